"""Reads an instance's whole record, a page at a time, while the instance goes on working."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

from holt.blackboard import lines
from holt.blackboard.archive import Place, Position
from holt.blackboard.connection import Connection
from holt.blackboard.keys import FORMAT_VERSION
from holt.blackboard.lines import Line
from holt.blackboard.records import Artefact, now_ms
from holt.blackboard.state import WorkflowState
from holt.blackboard.stores import PAGE, Stores, position

_EVENTS_AT_ONCE = 2000
LOG = logging.getLogger(__name__)


class Export:
    """The lines of an export, without their ends. The archive's are passed on as they are.

    The last has the `counts` of the others, so that a file which was cut short can be told.
    """

    def __init__(self, connection: Connection, instance_name: str) -> None:
        self.counts = dict.fromkeys(lines.KINDS, 0)
        self._connection = connection
        self._stores = Stores(connection)
        self._name = instance_name

    def __iter__(self) -> Iterator[str]:
        """Each kind is read before those that it refers to, so no reference can dangle."""
        about = {"format": FORMAT_VERSION, "instance": self._name, "exported_at_ms": now_ms()}
        yield lines.text_of({"record": "header", **about})
        for kind, texts in (
            ("workflow", self._records("workflow", self._stores.states, _workflow)),
            ("artefact", self._records("artefact", self._with_owners, _artefact)),
            ("config", self._configs()),
            ("event", self._events(position(self._stores.cursor()))),
        ):
            for text in filter(None, texts):
                self.counts[kind] += 1
                yield text
        yield lines.text_of({"record": "end", "counts": self.counts})

    def _records(
        self, kind: str, read: Callable[[list[str]], list[Any]], make: Callable[..., Line]
    ) -> Iterator[str]:
        for page in self._stores.pages(kind):
            live = [each for (_, each), is_live in page.items() if is_live]
            found = dict(zip(live, read(live), strict=True))
            others = [each for _, each in page if each not in found]
            archived = self._connection.archive.texts(kind, others)
            for place in page:
                each = place[1]
                yield archived.get(each) or _unless_malformed(kind, each, make, place, found[each])

    def _with_owners(self, ids: list[str]) -> list[Any]:
        return list(zip(self._stores.artefacts(ids), self._stores.workflows_of(ids), strict=True))

    def _configs(self) -> Iterator[str]:
        read, keys = self._connection.read, self._connection.keys
        for digest in sorted(read("HKEYS", keys.configs)):
            stored = [read("HGET", it, digest) for it in (keys.configs, keys.config_variables)]
            yield _unless_malformed("config", digest, _config, digest, *stored)

    def _events(self, end: Position) -> Iterator[str]:
        after = (0, 0)
        while after < end and (page := self._events_after(after)):
            yield from (text for place, text in page if place <= end)
            after = page[-1][0]

    def _events_after(self, after: Position) -> list[tuple[Position, str]]:
        archive, stream = self._connection.archive, self._connection.keys.events
        if page := archive.events_after(after, _EVENTS_AT_ONCE):
            return page
        live = self._connection.read("XRANGE", stream, "({}-{}".format(*after), "+", "COUNT", PAGE)
        return archive.events_after(after, _EVENTS_AT_ONCE) or [  # some may just have moved
            (position(cursor), _unless_malformed("event", cursor, lines.event_line, cursor, entry))
            for cursor, entry in live
        ]


def _config(digest: str, text: str, variables: str | None) -> Line:
    lines.read_config(line := lines.config_line(digest, text, variables))
    return line


def _workflow(place: Place, state: WorkflowState | ValueError) -> Line:
    if isinstance(state, ValueError):
        raise state
    return lines.workflow_line(place[1], state, place[0])


def _artefact(place: Place, found: tuple[Artefact | ValueError, str | None]) -> Line:
    artefact, workflow_id = found
    if isinstance(artefact, ValueError):
        raise artefact
    if artefact.id != place[1]:
        raise ValueError("its id field differs from its key")
    return lines.artefact_line(artefact, workflow_id or artefact.id, place[0])


def _unless_malformed(kind: str, name: str, make: Callable[..., Line], *stored: Any) -> str:
    """A record's line, or '': one that `import` would refuse must not spoil the whole file."""
    try:
        return lines.text_of(make(*stored))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        LOG.warning("Skipped the malformed %s %s: %s.", kind, name, error)
        return ""
