"""Moves finished workflows and old events to the archive, and brings a workflow back.

Each move is a durable copy, then one atomic deletion, so a kill leaves a record in both places at
worst, and the next move finishes the job.
"""

import hashlib
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from holt.blackboard import calls, lines, writing
from holt.blackboard.archive import Place, Row, row_of
from holt.blackboard.codec import read_state
from holt.blackboard.connection import BLOCK_MS, Connection
from holt.blackboard.records import Artefact, message_thread
from holt.blackboard.state import WorkflowState
from holt.blackboard.stores import Stores
from holt.text import compact_json, to_bytes

RESTORE = "restore"  # the name of the call
_EVENTS_AT_ONCE = 2000
_TRIES, _PAUSE = 20, 0.02
# A message stays in the inbox until its step is committed. So while that is empty, the orchestrator
# has no finished workflow in hand, and cannot write a part of one that is deleted here.
_DELETE = """
if redis.call('XLEN', KEYS[1]) > 0 then return false end
local deleted = 0
for _, move in ipairs(cjson.decode(ARGV[1])) do
    if redis.sha1hex(table.concat(redis.call('HVALS', move[1]))) == move[2] then
        for _, command in ipairs(move[3]) do redis.pcall(unpack(command)) end
        deleted = deleted + 1
    end
end
return deleted
"""
LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Move:
    """One workflow's rows for the archive, and what is to be deleted if it has not changed."""

    state: WorkflowState
    row: Row
    artefact_rows: list[Row]
    deletion: tuple[str, str, list[list[str]]]


def prepare(connection: Connection, place: Place) -> Move:
    """Read a workflow out of Redis. Raises ValueError if any part is damaged: it must stay."""
    (at_us, workflow_id), keys = place, connection.keys
    fields = connection.read("HGETALL", key := keys.workflow(workflow_id))
    state = read_state(fields)
    line = lines.workflow_line(workflow_id, state, at_us)
    commands = [["DEL", key], ["ZREM", keys.workflows_by_time, workflow_id]]
    for claim in state.claims.values():
        named = keys.claim(claim.id), keys.bids(claim.id), keys.claim_by_artefact(claim.artefact_id)
        commands.append(["DEL", *named])
    rows = []
    for artefact, made_us in _artefacts(connection, state):
        own = lines.artefact_line(artefact, workflow_id, made_us)
        rows.append(row_of(own, lines.text_of(own)))
        commands += [
            ["DEL", keys.artefact(artefact.id)],
            ["ZREM", keys.artefacts_by_time, artefact.id],
            ["ZREM", keys.artefact_ids, f"{artefact.id} {workflow_id}"],
            ["ZREM", keys.thread(artefact.logical_id), artefact.id],
        ]
    digest = hashlib.sha1(b"".join(map(to_bytes, fields.values())), usedforsecurity=False)
    return Move(state, row_of(line, lines.text_of(line)), rows, (key, digest.hexdigest(), commands))


def _artefacts(connection: Connection, state: WorkflowState) -> Iterator[tuple[Artefact, float]]:
    keys, own_id = connection.keys, state.workflow.id
    told = connection.read("ZRANGE", keys.thread(message_thread(own_id)), 0, -1)
    if not (ids := list(dict.fromkeys([*state.nodes, *told]))):
        return
    times, owned, *hashes = connection.read_many(
        [
            ("ZMSCORE", keys.artefacts_by_time, *ids),
            ("ZMSCORE", keys.artefact_ids, *(f"{each} {own_id}" for each in ids)),
            *(("HGETALL", keys.artefact(each)) for each in ids),
        ]
    )
    if not (isinstance(times, list) and isinstance(owned, list)):
        raise ValueError("an index of artefacts is not a sorted set")
    for each, at_us, is_own, fields in zip(ids, times, owned, hashes, strict=True):
        if at_us is not None and is_own is not None:
            artefact = Artefact._from_hash(fields if isinstance(fields, dict) else {})
            if artefact.id != each:
                raise ValueError(f"the id field of its artefact {each} differs from its key")
            yield artefact, float(at_us)


def move_workflows(connection: Connection, moves: Sequence[Move]) -> int:
    """Return how many left Redis. One that changed meanwhile stays, as all do if it is busy."""
    artefacts = [row for move in moves for row in move.artefact_rows]
    connection.archive.add({"workflow": [move.row for move in moves], "artefact": artefacts})
    mark_used(connection)
    deletions = to_bytes(compact_json([move.deletion for move in moves]))
    for _ in range(_TRIES):
        deleted = connection.redis.eval(_DELETE, 1, connection.keys.inbox, deletions)
        if deleted is not None:
            return int(deleted)
        time.sleep(_PAUSE)
    return 0


def move_events(connection: Connection, before_ms: int) -> bool:
    """Move a page of the events before a time, but never the newest. Return whether any moved."""
    stream = connection.keys.events
    entries = connection.read("XRANGE", stream, "-", before_ms, "COUNT", _EVENTS_AT_ONCE)
    if len(entries) < 2:
        return False
    rows = []
    for cursor, entry in entries[:-1]:
        try:
            line = lines.event_line(cursor, entry)
            rows.append(row_of(line, lines.text_of(line)))
        except ValueError as error:
            LOG.warning("dropped the malformed event %s (%s): %.2000r", cursor, error, entry)
    connection.archive.add({"event": rows})
    connection.redis.execute_command("XTRIM", stream, "MINID", entries[-1][0])
    return True


def mark_used(connection: Connection) -> None:
    """Tell the orchestrator that what Redis lacks may be in the archive."""
    connection.redis.set(connection.keys.has_archive, 1, nx=True)


def restore(connection: Connection, artefact_id: str) -> str | None:
    """Bring back the workflow that an artefact belongs to, and return its ID if there is one."""
    archive = connection.archive
    workflow_id = Stores(connection).workflow_of(artefact_id) or artefact_id
    if connection.redis.exists(connection.keys.workflow(workflow_id)):
        return workflow_id
    if not (text := archive.texts("workflow", [workflow_id]).get(workflow_id)):
        return None
    transaction = connection.transaction()
    for each in archive.artefacts_of(workflow_id).values():
        lines.parse(each, lambda line: writing.put_artefact(transaction, line))
    lines.parse(
        text, lambda it: writing.put_workflow(transaction, lines.read_workflow(it), it["at_us"])
    )
    transaction.commit()
    return workflow_id


def ask_to_restore(connection: Connection, artefact_id: str) -> str | None:
    """`restore`, by way of the pups: an orchestrator in a container cannot reach the file."""
    while connection.redis.exists(connection.keys.has_archive):
        try:
            found: str | None = calls.call(connection, RESTORE, BLOCK_MS / 1000, id=artefact_id)
            return found
        except TimeoutError:
            LOG.warning("waiting for the pups to look for %s in the archive", artefact_id)
    return None
