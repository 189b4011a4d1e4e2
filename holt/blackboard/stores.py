"""Reads Redis and the archive as one record.

A record is in the archive before it leaves Redis, and never leaves the archive. So every read
asks Redis first, and misses nothing that moves meanwhile. Where both have a record, Redis's counts.
"""

import json
import math
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from holt.blackboard import codec, lines
from holt.blackboard.archive import Place, Position
from holt.blackboard.connection import Connection
from holt.blackboard.records import Artefact, Workflow
from holt.blackboard.state import WorkflowState
from holt.text import to_bytes

PAGE = 200
#: An entry of the history: its cursor and its fields.
Entry = tuple[str, Mapping[str, str]]
#: Places in the order of a listing, and whether Redis had the record of each.
Page = dict[Place, bool]
_T = TypeVar("_T")


class Stores:
    """In place of a record that is damaged or missing, a reader gives the ValueError."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._keys = connection.keys
        self._archive = connection.archive

    def artefacts(
        self, ids: Sequence[str], archived: Container[str] = ()
    ) -> list[Artefact | ValueError]:
        """Redis is not asked for those that are known to be `archived`."""
        asked = [it for it in ids if it not in archived]
        hashes = self._connection.read_many(("HGETALL", self._keys.artefact(it)) for it in asked)
        stored = list(map(dict(zip(asked, hashes, strict=True)).get, ids))
        return self._read("artefact", ids, stored, _artefact_of_hash, _artefact_of_line)

    def states(self, ids: Sequence[str]) -> list[WorkflowState | ValueError]:
        stored = self._connection.read_many(("HGETALL", self._keys.workflow(it)) for it in ids)
        return self._read("workflow", ids, stored, _state_of_hash, _state_of_line)

    def workflows(self, ids: Sequence[str]) -> list[Workflow | ValueError]:
        reads = (("HGET", self._keys.workflow(it), "workflow") for it in ids)
        stored, read = self._connection.read_many(reads), codec.read_workflow
        return self._read("workflow", ids, stored, read, read, "summary")

    def ids_starting_with(self, prefix: str, limit: int) -> list[tuple[str, str]]:
        """Pairs of an artefact's ID and its workflow's."""
        pairs = self._live_ids(prefix, limit)
        return sorted({*pairs, *self._archive.ids_starting_with(prefix, limit)})[:limit]

    def workflow_of(self, artefact_id: str) -> str | None:
        pairs = self._live_ids(f"{artefact_id} ", 1)
        return dict(pairs or self._archive.ids_starting_with(artefact_id, 1)).get(artefact_id)

    def workflows_of(self, artefact_ids: Sequence[str]) -> list[str | None]:
        """`workflow_of` for many, in one round trip if Redis has them all."""
        index = self._keys.artefact_ids
        reads = (("ZRANGEBYLEX", index, f"[{each} ", f"({each}!") for each in artefact_ids)
        return [
            found[0].partition(" ")[2] if found and type(found) is list else self.workflow_of(each)
            for each, found in zip(artefact_ids, self._connection.read_many(reads), strict=True)
        ]

    def thread(self, logical_id: str, workflow_id: str) -> list[str]:
        """The IDs of an artefact's versions, which all belong to one workflow."""
        live: list[str] = self._connection.read("ZRANGE", self._keys.thread(logical_id), 0, -1)
        if self._connection.read("EXISTS", self._keys.workflow(workflow_id)):
            return live  # so that no job depends on the archive
        archived = self._archive.artefacts_of(workflow_id, containing=logical_id)
        own = (it for it, text in archived.items() if json.loads(text)["logical_id"] == logical_id)
        return list(dict.fromkeys([*own, *live]))

    def pages(
        self,
        kind: str,
        low_us: float = 0,
        high_us: float = math.inf,
        *,
        newest_first: bool = False,
        size: int = PAGE,
        only_live: bool = False,
    ) -> Iterator[Page]:
        """The workflows or artefacts in a span of time, up to the newest that there is now.

        Each page begins at a place, not at a rank, since records come and go meanwhile.
        """
        low_us, high_us = float(low_us), float(high_us)
        if not newest_first:
            newest = next(self.pages(kind, low_us, high_us, newest_first=True, size=1), {})
            high_us = max((at_us for at_us, _ in newest), default=-1)
        after, last_us, step = (
            ((high_us, "~"), low_us, -1) if newest_first else ((low_us, ""), high_us, 1)
        )
        live, places = list[Place](), list[Place]()
        while True:
            if len(live) < size or live[0] in places:  # else the last page was all the archive's
                live = self._live_places(kind, after, last_us, step, size)
            archived = [] if only_live else self._archive.places(kind, after, last_us, step, size)
            found = dict.fromkeys(archived, False) | dict.fromkeys(live, True)
            places = sorted(found, reverse=newest_first)[:size]
            if places:
                yield {place: found[place] for place in places}
            if len(places) < size:
                return
            after, size = places[-1], min(size * 2, max(size, PAGE))

    def entries_after(self, cursor: str, limit: int, block_ms: int | None = None) -> list[Entry]:
        """The history's next entries. Its newest is always in Redis, so a wait misses none."""
        reply = self._connection.redis.xread({self._keys.events: cursor}, limit, block_ms)
        live: list[Entry] = reply[0][1] if reply else []
        if not live or not cursor[0].isdigit():  # `$` is the present
            return live
        if not (archived := self._archive.events_after(position(cursor), limit)):
            return live
        entries = {f"{ms}-{n}": _entry_of_line(text) for (ms, n), text in archived} | dict(live)
        return sorted(entries.items(), key=lambda it: position(it[0]))[:limit]

    def cursor(self) -> str:
        newest = self._connection.read("XREVRANGE", self._keys.events, "+", "-", "COUNT", 1)
        return str(newest[0][0]) if newest else "0"

    def _read(
        self,
        kind: str,
        ids: Sequence[str],
        stored: Sequence[Any],
        of_redis: Callable[[Any], _T],
        of_archive: Callable[[str], _T],
        column: str = "line",
    ) -> list[_T | ValueError]:
        pairs = list(zip(ids, stored, strict=True))
        archived = self._archive.texts(kind, [each for each, it in pairs if not it], column)
        found: list[_T | ValueError] = []
        for each, it in pairs:
            try:
                found.append(of_archive(archived[each]) if each in archived else of_redis(it))
            except ValueError as error:
                found.append(error)
        return found

    def _live_ids(self, prefix: str, limit: int) -> list[tuple[str, str]]:
        low = b"[" + to_bytes(prefix)
        members = self._connection.read(
            "ZRANGEBYLEX", self._keys.artefact_ids, low, low + b"\xff", "LIMIT", 0, limit
        )
        return [tuple(member.split(" ", 1)) for member in members]

    def _live_places(
        self, kind: str, after: Place, last_us: float, step: int, size: int
    ) -> list[Place]:
        index = self._keys.workflows_by_time if kind == "workflow" else self._keys.artefacts_by_time
        command, asked = "ZRANGEBYSCORE" if step > 0 else "ZREVRANGEBYSCORE", size + 1
        while True:
            flat = self._connection.read(
                command, index, after[0], last_us, "WITHSCORES", "LIMIT", 0, asked
            )
            places = zip(map(float, flat[1::2]), flat[::2], strict=True)
            new = [it for it in places if (it > after if step > 0 else it < after)]
            if len(new) >= size or len(flat) < 2 * asked:
                return new[:size]
            asked *= 2  # many share the time of the last page's end


def position(cursor: str) -> Position:
    """A cursor as numbers that sort as the history does."""
    ms, number, *_ = *map(int, re.findall(r"\d+", cursor)), 0, 0
    return ms, number


def _artefact_of_hash(fields: Any) -> Artefact:
    return Artefact._from_hash(fields if isinstance(fields, dict) else {})


def _artefact_of_line(text: str) -> Artefact:
    return lines.parse(text, lines.read_artefact)


def _state_of_hash(fields: Any) -> WorkflowState:
    return codec.read_state(fields if isinstance(fields, dict) else {})


def _state_of_line(text: str) -> WorkflowState:
    return lines.parse(text, lines.read_workflow)


def _entry_of_line(text: str) -> Mapping[str, str]:
    try:
        return lines.parse(text, lines.read_event)
    except ValueError:
        return {}  # which readers report as they do a damaged entry in Redis
