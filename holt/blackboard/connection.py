"""One instance's Redis connection, and the transaction that every write goes through."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from holt.blackboard import codec, messages
from holt.blackboard.archive import Archive
from holt.blackboard.keys import Keys
from holt.blackboard.messages import Message
from holt.blackboard.outages import Outages
from holt.blackboard.records import ORCHESTRATOR, USER, USER_MESSAGE, Artefact, Workflow
from holt.blackboard.wrong_types import RepairingRedis, is_wrong_type
from holt.text import compact_json, to_bytes

SOCKET_TIMEOUT = 15
BLOCK_MS = 10_000  # a blocking read must return before the socket gives up on it
Announcement = tuple[str, Mapping[str, Any]]
# As atomic as MULTI, but one argument to pack and one reply to parse, however many commands there
# are, and with the check on the orchestrator in the same round trip.
_APPLY = """
if ARGV[1] ~= '' and redis.pcall('GET', KEYS[1]) ~= ARGV[1] then return false end
local last, refusals = false, {}
for number, command in ipairs(cjson.decode(ARGV[2])) do
    last = redis.pcall(unpack(command))
    if type(last) == 'table' and last.err then
        table.insert(refusals, {number - 1, last.err})
        last = false
    end
end
return {last, refusals}
"""
_MOST_WORDS = 2000  # in one command; Lua's stack has room for 8,000
#: Ends each artefact that holt publishes, which spares the adopter a look-up. JSON ignores it.
INDEXED_MARK = " \t"
_CHANNEL_ONLY_EVENTS = ("artefact_created", "claim_created")


class Connection:
    def __init__(
        self, instance: str, host: str, port: int, password: str, archive: Path | None = None
    ) -> None:
        self.keys = Keys(instance)
        self.archive = Archive(archive)
        # Typed loosely: redis-py declares every reply as possibly awaitable.
        self.redis: Any = RepairingRedis(
            host,
            port,
            password=password,
            protocol=2,
            decode_responses=True,
            encoding_errors="surrogateescape",
            socket_connect_timeout=2,
            socket_timeout=SOCKET_TIMEOUT,
            retry=Retry(NoBackoff(), 0),  # a retry could repeat a write
            driver_info=None,
        )
        self.outages = Outages(self.redis.connection_pool)

    def read(self, *command: Any) -> Any:
        """Run a command that changes nothing, and so can be repeated after an outage."""
        return self.outages.outlast(lambda: self.redis.execute_command(*command))

    def read_many(self, commands: Iterable[Sequence[Any]]) -> list[Any]:
        """Run several reads in one round trip. The reply to one that failed is its error."""
        if not (listed := list(commands)):
            return []

        def run() -> list[Any]:
            pipeline = self.redis.pipeline(transaction=False)
            for command in listed:
                pipeline.execute_command(*command)
            return list(pipeline.execute(raise_on_error=False))

        return self.outages.outlast(run)

    def transaction(self) -> "Transaction":
        return Transaction(self)

    def send(self, message: Message) -> None:
        """Tell the orchestrator something. Once this returns, it is on disk."""
        transaction = self.transaction()
        transaction.send(message)
        transaction.commit()


class Transaction:
    """Writes that happen together or not at all: a record, its indexes and its stream entries."""

    def __init__(self, connection: Connection) -> None:
        self.keys = connection.keys
        self._redis = connection.redis
        self._commands: list[Sequence[str | int]] = []

    def do(self, *command: str | int) -> None:
        self._commands.append(command)

    def commit(self, *, as_orchestrator: str = "") -> Any:
        """Apply all the writes at once.

        Return the last command's reply. With `as_orchestrator`, raise `WatchError` instead if
        another has taken over.
        """
        commands, self._commands = self._commands, []
        packed = to_bytes(compact_json(commands))
        done = self._redis.eval(_APPLY, 1, self.keys.orchestrator, as_orchestrator, packed)
        if done is None:
            raise redis.WatchError("another orchestrator has taken over")
        last, refusals = done
        for index, text in refusals:  # Redis has applied the rest, and cannot undo it
            if not is_wrong_type(error := redis.ResponseError(text)):
                raise error
            reply = self._redis.execute_command(*commands[index])  # which mends the key
            last = reply if index == len(commands) - 1 else last
        return last

    def set_fields(self, key: str, fields: Mapping[str, Any]) -> None:
        """Lists and objects are stored as JSON text."""
        flat: list[str] = []
        for name, value in fields.items():
            flat += (name, value if isinstance(value, str) else compact_json(value))
        for start in range(0, len(flat), _MOST_WORDS):
            self.do("HSET", key, *flat[start : start + _MOST_WORDS])

    def publish(self, channel: str, message: Mapping[str, Any], ending: str = "") -> None:
        self.do("PUBLISH", channel, compact_json(message) + ending)

    def send(self, message: Message) -> None:
        self.do("XADD", self.keys.inbox, "*", "message", json.dumps(messages.encode(message)))

    def add_artefact(self, artefact: Artefact, workflow_id: str) -> None:
        record = codec.encode(artefact)
        self.set_fields(self.keys.artefact(artefact.id), record)
        self.index_artefact(artefact, workflow_id)
        self.publish(self.keys.artefact_channel, record, INDEXED_MARK)

    def index_artefact(self, artefact: Artefact, workflow_id: str, at_us: int = 0) -> None:
        score = at_us or _score(artefact.created_at_ms)
        self.do("ZADD", self.keys.artefacts_by_time, score, artefact.id)
        self.do("ZADD", self.keys.artefact_ids, 0, f"{artefact.id} {workflow_id}")
        if artefact.produced_by_role not in (USER, ORCHESTRATOR) or artefact.type == USER_MESSAGE:
            self.do("ZADD", self.keys.thread(artefact.logical_id), artefact.version, artefact.id)

    def add_workflow(self, workflow: Workflow) -> None:
        self.set_fields(self.keys.workflow(workflow.id), {"workflow": codec.encode(workflow)})
        self.do("ZADD", self.keys.workflows_by_time, _score(workflow.created_at_ms), workflow.id)
        self.do("SADD", self.keys.open_workflows, workflow.id)

    def announce(self, workflow_id: str, events: Sequence[Announcement]) -> None:
        """Add events to the history, as one entry, and to the Pub/Sub channel."""
        for name, data in events:
            if name not in _CHANNEL_ONLY_EVENTS:
                self.publish(self.keys.workflow_channel, {"event": name, "data": data})
        self.do(
            "XADD", self.keys.events, "*", "workflow", workflow_id, "events", json.dumps(events)
        )

    def acknowledge(self, stream: str, entry_ids: Iterable[str]) -> None:
        if entry_ids := list(entry_ids):
            self.do("XACK", stream, "holt", *entry_ids)
            self.do("XDEL", stream, *entry_ids)


class _Score:
    """A time in thousandths of a millisecond, so that records of one millisecond keep order."""

    def __init__(self) -> None:
        self._last = 0

    def __call__(self, at_ms: int) -> int:
        score = at_ms * 1000 + min(999, max(0, time.time_ns() // 1000 - at_ms * 1000))
        if self._last // 1000 == at_ms:
            score = max(score, self._last + 1)
        self._last = score
        return score


_score = _Score()
