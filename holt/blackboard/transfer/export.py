"""Reads an instance's whole record, a page at a time, while the instance goes on working."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from holt.blackboard.codec import read_state
from holt.blackboard.connection import Connection
from holt.blackboard.keys import FORMAT_VERSION
from holt.blackboard.records import Artefact, now_ms
from holt.blackboard.transfer import lines
from holt.blackboard.transfer.lines import Line

_PAGE = 100
_Entry = tuple[str, int]
LOG = logging.getLogger(__name__)


def export_lines(connection: Connection, instance_name: str) -> Iterator[Line]:
    """The last line counts the others, so that a file which was cut short can be told."""
    yield {
        "record": "header",
        "format": FORMAT_VERSION,
        "instance": instance_name,
        "exported_at_ms": now_ms(),
    }
    counts = Counter(dict.fromkeys(lines.KINDS, 0))
    for line in _records(connection):
        counts[line["record"]] += 1
        yield line
    yield {"record": "end", "counts": dict(counts)}


def _records(connection: Connection) -> Iterator[Line]:
    """Every record as a line.

    Each kind is read before those that it refers to, so no reference can dangle.
    """
    keys = connection.keys
    last_event = connection.read("XREVRANGE", keys.events, "+", "-", "COUNT", 1)
    for page in _pages(connection, keys.workflows_by_time):
        hashes = connection.read_many(("HGETALL", keys.workflow(each)) for each, _ in page)
        for (each, at_us), fields in zip(page, hashes, strict=True):
            yield from _unless_malformed("workflow", each, _workflow, each, fields, at_us)
    for page in _pages(connection, keys.artefacts_by_time):
        hashes = connection.read_many(("HGETALL", keys.artefact(each)) for each, _ in page)
        owners = connection.read_many(
            ("ZRANGEBYLEX", keys.artefact_ids, f"[{each} ", f"({each}!") for each, _ in page
        )
        for (each, at_us), fields, owner in zip(page, hashes, owners, strict=True):
            yield from _unless_malformed("artefact", each, _artefact, each, fields, owner, at_us)
    for digest in sorted(connection.read("HKEYS", keys.configs)):
        stored = [
            connection.read("HGET", it, digest) for it in (keys.configs, keys.config_variables)
        ]
        yield from _unless_malformed("config", digest, _config, digest, *stored)
    after = "-"
    while last_event and (
        entries := connection.read("XRANGE", keys.events, after, last_event[0][0], "COUNT", _PAGE)
    ):
        for cursor, entry in entries:
            yield from _unless_malformed("event", cursor, lines.event_line, cursor, entry)
        after = f"({entries[-1][0]}"


def _config(digest: str, text: str, variables: str | None) -> Line:
    lines.read_config(line := lines.config_line(digest, text, variables))
    return line


def _workflow(workflow_id: str, fields: Any, at_us: int) -> Line:
    state = read_state(fields if isinstance(fields, dict) else {})
    return lines.workflow_line(workflow_id, state, min(at_us, lines.LATEST_US))


def _artefact(artefact_id: str, fields: Any, owner: Any, at_us: int) -> Line:
    artefact = Artefact._from_hash(fields if isinstance(fields, dict) else {})
    if artefact.id != artefact_id:
        raise ValueError("its id field differs from its key")
    workflow_id = owner[0].partition(" ")[2] if isinstance(owner, list) and owner else artefact.id
    return lines.artefact_line(artefact, workflow_id, min(at_us, lines.LATEST_US))


def _unless_malformed(kind: str, name: str, make: Callable[..., Line], *stored: Any) -> list[Line]:
    """One record that `import` would refuse must not spoil the whole file."""
    try:
        return [make(*stored)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        LOG.warning("Skipped the malformed %s %s: %s.", kind, name, error)
        return []


def _pages(connection: Connection, index: str) -> Iterator[list[_Entry]]:
    """IDs and times up to the present end. Others' additions shift ranks, but repeat nothing."""

    def entries(first: int, last: int) -> list[_Entry]:
        found = connection.outages.outlast(
            lambda: connection.redis.zrange(index, first, last, withscores=True)
        )
        return [(member, int(score)) for member, score in found]

    if not (end := entries(-1, -1)):
        return
    rank, last, final = 0, (-1, ""), end[0][::-1]
    while last < final and (found := entries(rank, rank + _PAGE - 1)):
        rank += len(found)
        yield [entry for entry in found if last < entry[::-1] <= final]
        last = max(last, found[-1][::-1])
