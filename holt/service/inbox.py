"""Workflows as someone with many of them sees them: each one's phase, and what needs them."""

import dataclasses
import itertools
from collections.abc import Iterable

from holt.blackboard.records import Workflow
from holt.receipts.statement import TRAILER, trailer_of
from holt.service import workflows
from holt.service.base import Service
from holt.workspace.stores import reading_stores

_CLOCK_SKEW = 86400  # seconds by which a commit's date may be wrong


def needs_person(workflow: Workflow) -> bool:
    """Whether it waits for a person itself, and not for another workflow that does."""
    return workflow.state == "waiting" and workflow.phase != "blocked"


def by_urgency(service: Service, limit: int | None = None) -> list[Workflow]:
    """All that wait for a person, then the newest goals with the failed ones first.

    A task or a contender is left to its parent, unless it waits for a person.
    """
    waiting = [it for it in workflows.open_ones(service) if needs_person(it)]
    listed = {it.id for it in waiting}
    others = (it for it in service.board.workflows() if not (it.parent_id or it.id in listed))
    found = list(itertools.islice(itertools.chain(waiting, others), limit))
    found.sort(
        key=lambda it: (it.id not in listed, it.state != "failed" or it.phase == "discarded")
    )
    return with_phases(service, found)


def with_phases(service: Service, found: Iterable[Workflow]) -> list[Workflow]:
    """Give each its phase. A result that the user has merged themselves has `landed` too."""
    phased = [dataclasses.replace(it, phase=it.phase or _phase_of_old(it)) for it in found]
    merged = _merged(service, [it for it in phased if it.phase == "done" and it.commit])
    return [dataclasses.replace(it, phase="landed") if it.id in merged else it for it in phased]


def _phase_of_old(workflow: Workflow) -> str:
    """A phase for a workflow that was stored without one."""
    return {"succeeded": "done", "running": "working"}.get(workflow.state, workflow.state)


def _merged(service: Service, results: list[Workflow]) -> set[str]:
    """Those whose receipt is named on their branch, as after a merge, rebase or cherry-pick."""
    if not (results and service.project.root.is_dir()):
        return set()
    git, listed = service.project._git, "".join(f"{it.commit}\n" for it in results).encode()
    asking = ("log", "-z", "--no-show-signature", "--ignore-missing", "--format=%H %B")
    # A result that was cherry-picked may by now be in the store alone.
    reading = reading_stores(git, service.instance._folder)
    entries = reading.run(*asking, "--no-walk", "--stdin", stdin=listed, check=False).stdout
    pairs = (it.partition(" ") for it in entries.decode(errors="replace").split("\0"))
    receipts = {commit: trailer_of(message) for commit, _, message in pairs}
    since = min(it.created_at_ms for it in results) // 1000 - _CLOCK_SKEW
    histories: dict[str, str] = {}
    for branch in {it.base_branch for it in results}:
        tip = f"refs/heads/{branch}" if branch else "HEAD"
        histories[branch] = (
            git.maybe(*asking, f"--max-age={max(since, 1)}", f"--grep={TRAILER}", tip, "--") or ""
        )
    return {
        it.id
        for it in results
        if (own := receipts.get(it.commit or "")) and own in histories[it.base_branch]
    }
