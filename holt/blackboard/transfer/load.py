"""Puts a checked export into an instance. Nothing that the instance holds is ever replaced."""

import json
import logging
from collections.abc import Callable, Iterator

import redis

from holt.blackboard.codec import encode, read_state
from holt.blackboard.connection import Connection
from holt.blackboard.records import Artefact
from holt.blackboard.state import WAS_RUNNING, WorkflowState
from holt.blackboard.transfer import lines
from holt.blackboard.transfer.lines import Line
from holt.blackboard.transfer.spool import Spool
from holt.blackboard.writing import StoredState
from holt.errors import HoltError

LOG = logging.getLogger(__name__)


class Loader:
    """Adds an export's records to an instance.

    The instance must be empty, or hold only a part of this export, as a broken import leaves.
    """

    def __init__(
        self,
        connection: Connection,
        instance_name: str,
        spool: Spool,
        put_at_rest: Callable[[WorkflowState, int], None],
    ) -> None:
        self._connection = connection
        self._keys = connection.keys
        self._name = instance_name
        self._spool = spool
        self._put_at_rest = put_at_rest
        self.added = {"workflow": 0, "artefact": 0, "event": 0}
        self.cancelled = 0

    def check(self) -> None:
        """Refuse an instance that holds a record which the export does not."""
        for kind, index in (
            ("workflow", self._keys.workflows_by_time),
            ("artefact", self._keys.artefacts_by_time),
        ):
            if held := self._connection.read("ZCARD", index):
                shared = sum(self._count_equal(kind, page) for page in self._spool.pages(kind))
                if shared < held:
                    raise HoltError(
                        f"instance '{self._name}' already holds other records",
                        f"{held - shared} of its {kind}s are not in the export, or differ from it, "
                        "and two histories cannot be merged. Nothing was changed.",
                        "Import into a new instance:\n  holt up --force --name imported\n"
                        "  holt import --name imported FILE",
                    )

    def load(self) -> None:
        """What is referred to goes in first, so a reader never meets a dangling ID."""
        self._load_configs()
        self._load_artefacts()
        self._load_workflows()
        self._load_events()

    def _count_equal(self, kind: str, page: list[Line]) -> int:
        key = self._keys.workflow if kind == "workflow" else self._keys.artefact
        equal = 0
        stored = self._connection.read_many(("HGETALL", key(line["id"])) for line in page)
        for line, fields in zip(page, stored, strict=True):
            try:
                if not isinstance(fields, dict) or not fields:
                    continue
                if kind == "artefact":
                    equal += Artefact._from_hash(fields) == lines.read_artefact(line)
                else:
                    equal += read_state(fields) in (lines.read_workflow(line), self._at_rest(line))
            except ValueError:
                continue
        return equal

    def _missing(self, kind: str, index: str) -> Iterator[list[Line]]:
        for page in self._spool.pages(kind):
            times = self._connection.read("ZMSCORE", index, *(line["id"] for line in page))
            new = [line for line, time in zip(page, times, strict=True) if time is None]
            yield new
            self.added[kind] += len(new)

    def _load_configs(self) -> None:
        for page in self._spool.pages("config"):
            transaction = self._connection.transaction()
            for line in page:
                for key, field in (
                    (self._keys.configs, "config"),
                    (self._keys.config_variables, "variables"),
                ):
                    transaction.do("HSETNX", key, line["id"], json.dumps(line[field]))
            transaction.commit()

    def _load_artefacts(self) -> None:
        for page in self._missing("artefact", self._keys.artefacts_by_time):
            transaction = self._connection.transaction()
            for line in page:
                artefact = lines.read_artefact(line)
                transaction.set_fields(self._keys.artefact(artefact.id), encode(artefact))
                transaction.index_artefact(artefact, line["workflow_id"], line["at_us"])
            transaction.commit()

    def _load_workflows(self) -> None:
        for page in self._missing("workflow", self._keys.workflows_by_time):
            transaction = self._connection.transaction()
            for line in page:
                state = self._at_rest(line)
                self.cancelled += state.workflow.reason == WAS_RUNNING
                StoredState({}).write_changes(transaction, state)
                transaction.do("ZADD", self._keys.workflows_by_time, line["at_us"], line["id"])
                for claim in state.claims.values():
                    transaction.do("SET", self._keys.claim_by_artefact(claim.artefact_id), claim.id)
            transaction.commit()

    def _at_rest(self, line: Line) -> WorkflowState:
        state = lines.read_workflow(line)
        self._put_at_rest(state, self._spool.exported_at_ms)
        return state

    def _load_events(self) -> None:
        newest = self._connection.read("XREVRANGE", self._keys.events, "+", "-", "COUNT", 1)
        after = _position(newest[0][0] if newest else "0-0")
        for page in self._spool.pages("event"):
            transaction = self._connection.transaction()
            new = [line for line in page if _position(line["id"]) > after]
            for line in new:
                fields = (word for pair in lines.read_event(line).items() for word in pair)
                transaction.do("XADD", self._keys.events, line["id"], *fields)
            try:
                transaction.commit()
            except redis.ResponseError as error:
                if "equal or smaller" not in str(error):
                    raise
                break
            self.added["event"] += len(new)
        if self._connection.read("XLEN", self._keys.events) < self._spool.counts["event"]:
            LOG.warning("Warning: the instance has newer events, so older ones were left out.")


def _position(cursor: str) -> tuple[int, ...]:
    return tuple(map(int, cursor.split("-")))
