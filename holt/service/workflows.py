"""Looking at workflows, and following one until it stops."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator

from holt.blackboard.records import Event, Workflow
from holt.blackboard.state import WorkflowState
from holt.service.base import Service
from holt.text import readable

_STOPS = ("workflow_finished", "workflow_waiting")


def find(service: Service, prefix: str) -> Workflow:
    return service.board.workflow(prefix)


def newest(service: Service, limit: int | None = None) -> Iterator[Workflow]:
    return itertools.islice(service.board.workflows(), limit)


def state(service: Service, workflow_id: str) -> WorkflowState:
    """The artefacts, claims and jobs of the workflow with this full ID."""
    return service.board._state(workflow_id)


def open_states(service: Service) -> Iterator[WorkflowState]:
    board = service.board
    return map(board._state, board._connection.read("SMEMBERS", board._keys.open_workflows))


def texts(service: Service, artefact_ids: Iterable[str]) -> dict[str, str]:
    """The payload of each of these artefacts, as text."""
    found = service.board._read_artefacts(list(artefact_ids))
    return {artefact.id: readable(artefact.payload) for artefact in found}


def follow(
    service: Service,
    workflow_id: str,
    cursor: str,
    on_event: Callable[[Event], object],
    timeout: float | None = None,
) -> tuple[Workflow, str]:
    """Report a workflow's events after `cursor` until it ends, needs a person, or time is up.

    Return the workflow as it then stands, and the cursor from which to go on.
    """
    board, deadline = service.board, None if timeout is None else time.monotonic() + timeout
    while True:
        workflow = board.workflow(workflow_id)
        left = None if deadline is None else max(deadline - time.monotonic(), 0)
        goes_on = workflow.state == "running" and left != 0
        for event in board.events(cursor, timeout=left if goes_on else 0):
            cursor = event.cursor
            if event.workflow_id == workflow_id:
                on_event(event)
                if goes_on and event.name in _STOPS:
                    break
        if not goes_on:
            return workflow, cursor
