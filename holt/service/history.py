"""The record as a whole: its artefacts and its events, through filters."""

import fnmatch
import functools
import itertools
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from holt.blackboard.records import Artefact, Event
from holt.blackboard.stores import position
from holt.service.base import Service

_LAST_IN_MILLISECOND = 2**64 - 1
_YEAR = 365 * 86400


@dataclass(frozen=True)
class Filters:
    """Picks artefacts by a glob of their type, by their agent, and by a span of time."""

    type: str | None = None
    agent: str | None = None
    since_ms: int | None = None
    until_ms: int | None = None

    @property
    def picks_artefacts(self) -> bool:
        return bool(self.type or self.agent)

    @property
    def is_set(self) -> bool:
        return self.picks_artefacts or (self.since_ms, self.until_ms) != (None, None)

    def matches(self, artefact_type: str, role: str) -> bool:
        return (not self.agent or role == self.agent) and (
            not self.type or fnmatch.fnmatchcase(artefact_type, self.type)
        )


def artefacts(service: Service, filters: Filters, newest: int | None) -> Iterable[Artefact]:
    """The artefacts that match, oldest first: all of them, or only the `newest` so many."""
    stored = service.board.artefacts(
        since_ms=filters.since_ms or 0, until_ms=filters.until_ms, newest_first=bool(newest)
    )
    found = (it for it in stored if filters.matches(it.type, it.produced_by_role))
    return reversed(list(itertools.islice(found, newest))) if newest else found


def events(service: Service, filters: Filters, now: str, until_end: bool) -> Iterator[Event]:
    """Follow the events after the cursor `now`, preceded by any history that a filter picks.

    With `until_end`, stop when a workflow ends. All come from one read of one stream, so none is
    lost or repeated.
    """
    board = service.board
    start, timeout = "0" if filters.is_set else now, None
    if filters.since_ms:
        start = f"{filters.since_ms - 1}-{_LAST_IN_MILLISECOND}"
    if filters.until_ms is not None:
        timeout = min(max(filters.until_ms / 1000 - time.time(), 0), _YEAR)
    for event in board.events(start, timeout=timeout):
        if filters.until_ms is not None and event.at_ms > filters.until_ms:
            return
        is_live = position(event.cursor) > position(now)
        if _is_shown(event, filters, is_live):
            yield event
        if until_end and is_live and event.name == "workflow_finished":
            nodes = board._state(event.workflow_id).nodes.values()
            if not filters.picks_artefacts or any(filters.matches(n.type, n.role) for n in nodes):
                return


def next_events(service: Service, cursor: str, timeout: float) -> tuple[str, list[Event]]:
    """The events after a cursor, as soon as there are any or time is up, and the next cursor."""
    board = service.board
    read = functools.partial(board._events_after, cursor, int(timeout * 1000))
    return board._connection.outages.outlast(read)[:2]


def _is_shown(event: Event, filters: Filters, is_live: bool) -> bool:
    if event.name == "artefact_created":
        return filters.matches(event.data["type"], event.data["produced_by_role"])
    if event.name == "workflow_completed":
        return filters.matches(
            *(str(event.data.get(it)) for it in ("artefact_type", "produced_by"))
        )
    return is_live or not filters.picks_artefacts
