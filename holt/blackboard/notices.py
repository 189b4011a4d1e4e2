"""The events that a person wants to hear of: a workflow needs them, has ended, or has landed."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from holt.blackboard.client import Blackboard
from holt.blackboard.codec import read_events
from holt.blackboard.records import Event, Workflow
from holt.text import first_line

_PAGE = 500
_EVENTS = ("workflow_landed", "workflow_finished", "workflow_waiting")  # the first that is there


@dataclass(frozen=True, kw_only=True)
class Notice:
    """One such event. `message` says it in a line. `branch` is the result's, or where it landed."""

    event: str
    workflow_id: str
    goal: str
    state: str
    phase: str
    reason: str
    branch: str | None
    commit: str | None
    at_ms: int
    message: str


def notices_after(
    board: Blackboard, cursor: str, block_ms: int | None = None
) -> tuple[list[Notice], str]:
    """The notices since a cursor, and the cursor to go on from. It may wait for any one event."""
    found: list[Notice] = []
    while entries := board._stores.entries_after(cursor, _PAGE, block_ms):
        for entry_id, entry in entries:
            with contextlib.suppress(ValueError):  # `watch` reports a malformed entry
                found += _notices_in(board, entry_id, entry)
        cursor, block_ms = entries[-1][0], None
    return found, cursor


def _notices_in(board: Blackboard, cursor: str, entry: Mapping[str, str]) -> list[Notice]:
    if '["workflow_' not in entry.get("events", ""):  # most entries need no parsing
        return []
    events = {event.name: event for event in read_events(cursor, entry)}
    event = next((events[name] for name in _EVENTS if name in events), None)
    if not event or event.data.get("phase") == "blocked":
        return []
    # A task or a contender ends as a part of its parent, and is news only if it needs a person.
    found = board._read_workflows([event.workflow_id])
    return [_notice(event, it) for it in found if event.name == _EVENTS[-1] or not it.parent_id]


def _notice(event: Event, workflow: Workflow) -> Notice:
    data, reason = event.data, str(event.data.get("reason", ""))
    if event.name == "workflow_landed":
        state, phase, said = "succeeded", "landed", f"landed on {data.get('branch')}"
    elif event.name == "workflow_waiting":
        state, phase, said = "waiting", str(data.get("phase", "")), f"needs you: {reason}"
    else:
        state = str(data.get("state"))
        phase = "done" if state == "succeeded" else state
        said = f"{state}: {reason or data.get('branch')}"
    return Notice(
        event=event.name,
        workflow_id=workflow.id,
        goal=workflow.title,
        state=state,
        phase=phase,
        reason=reason,
        branch=data.get("branch"),
        commit=data.get("commit"),
        at_ms=event.at_ms,
        message=f"{workflow.id[:8]} ({first_line(workflow.title, 50)}) {first_line(said, 200)}",
    )
