"""Looking at workflows, and following one until it stops."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from holt.blackboard.records import Event, Workflow
from holt.blackboard.state import WorkflowState
from holt.service.base import Service
from holt.text import readable

_STOPS = ("workflow_finished", "workflow_waiting")


def find(service: Service, prefix: str) -> Workflow:
    return service.board.workflow(prefix)


def newest(service: Service, limit: int | None = None) -> Iterator[Workflow]:
    return itertools.islice(service.board.workflows(), limit)


def open_ones(service: Service) -> list[Workflow]:
    """The workflows that are running or waiting, newest first."""
    board = service.board
    found = board._read_workflows(
        list(board._connection.read("SMEMBERS", board._keys.open_workflows))
    )
    return sorted(found, key=lambda it: it.created_at_ms, reverse=True)


def state(service: Service, workflow_id: str) -> WorkflowState:
    """The artefacts, claims and jobs of the workflow with this full ID."""
    return service.board._state(workflow_id)


def family(service: Service, workflow_id: str) -> list[WorkflowState]:
    """The state of a workflow, and then those of its tasks or contenders."""
    own = state(service, workflow_id)
    return [own, *(state(service, child.id) for child in own.children if child.id)]


def open_states(service: Service) -> Iterator[WorkflowState]:
    board = service.board
    return map(board._state, board._connection.read("SMEMBERS", board._keys.open_workflows))


def warnings(state: WorkflowState) -> list[str]:
    """What its jobs want a person to know, such as work that is kept under a ref."""
    said = (text for job in state.jobs.values() for text in job.details.get("warnings", ()))
    return list(dict.fromkeys(map(str, said)))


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
    """Report a workflow's events, and its children's, until it ends or waits, or time is up.

    Return the workflow as it then stands, and the cursor from which to go on.
    """
    follower = Follower(service, [workflow_id], cursor, on_event)
    deadline = None if timeout is None else time.monotonic() + timeout
    while True:
        (workflow,) = follower.look()
        left = None if deadline is None else max(deadline - time.monotonic(), 0)
        if workflow.state != "running" or left == 0:
            return workflow, follower.cursor
        follower.await_stop(left)


class Follower:
    """Reports the events of some workflows and of their children, from a cursor on."""

    def __init__(
        self,
        service: Service,
        workflow_ids: Sequence[str],
        cursor: str,
        on_event: Callable[[Event], object],
    ) -> None:
        self.cursor = cursor
        self._board, self._ids, self._on_event = service.board, workflow_ids, on_event
        children = (it.id for each in workflow_ids for it in self._board._state(each).children)
        self._family = {*workflow_ids, *children}

    def look(self) -> list[Workflow]:
        """The workflows as they stand at one moment, with all their events up to it reported."""
        while True:
            found = [self._board.workflow(each) for each in self._ids]
            if not self._report(self._board.events(self.cursor, timeout=0), to_first_stop=False):
                return found

    def await_stop(self, timeout: float | None = None) -> None:
        """Report events until one of the workflows ends or waits."""
        self._report(self._board.events(self.cursor, timeout=timeout), to_first_stop=True)

    def _report(self, events: Iterable[Event], *, to_first_stop: bool) -> bool:
        """Return whether any of the workflows changed its state."""
        has_changed = False
        for event in events:
            self.cursor = event.cursor
            if event.workflow_id in self._family:
                self._on_event(event)
            if event.workflow_id not in self._ids:
                continue
            if event.name == "children_started":
                self._family.update(child["id"] for child in event.data["children"])
            has_changed |= event.name in (*_STOPS, "workflow_resumed")
            if to_first_stop and event.name in _STOPS:
                break
        return has_changed
