"""Puts a checked export into an instance. Nothing that the instance holds is ever replaced."""

import json
import logging
from collections.abc import Callable, Iterator

import redis

from holt.blackboard import archiving, lines, retention, writing
from holt.blackboard.connection import Connection
from holt.blackboard.lines import Line
from holt.blackboard.state import WAS_RUNNING, WorkflowState
from holt.blackboard.stores import Stores, position
from holt.blackboard.transfer.spool import Spool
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
        self._stores = Stores(connection)
        self._name = instance_name
        self._spool = spool
        self._put_at_rest = put_at_rest
        self.added = {"workflow": 0, "artefact": 0, "event": 0}
        self.cancelled = 0

    def check(self) -> None:
        """Refuse an instance that holds a record which the export does not."""
        for kind in ("workflow", "artefact"):
            held = others = 0
            for page in self._stores.pages(kind):
                held += len(page)
                others += len(page) - self._count_equal(kind, [each for _, each in page])
            if others:
                raise HoltError(
                    f"instance '{self._name}' already holds other records",
                    f"{others} of its {kind}s are not in the export, or differ from it, "
                    "and two histories cannot be merged. Nothing was changed.",
                    "Import into a new instance:\n  holt up --force --name imported\n"
                    "  holt import --name imported FILE",
                )
            self.added[kind] = self._spool.counts[kind] - held

    def load(self) -> None:
        """What is referred to goes in first, so a reader never meets a dangling ID."""
        self._load_configs()
        self._load_archive()
        self._load_artefacts()
        self._load_workflows()
        self._load_events()

    def _count_equal(self, kind: str, ids: list[str]) -> int:
        read = self._stores.states if kind == "workflow" else self._stores.artefacts
        given = self._spool.lines_of(kind, ids)
        pairs = [
            (it, given[each]) for each, it in zip(ids, read(ids), strict=True) if each in given
        ]
        if kind == "artefact":
            return sum(held == lines.read_artefact(line) for held, line in pairs)
        return sum(
            held == lines.read_workflow(it) or held == self._at_rest(it) for held, it in pairs
        )

    def _missing(self, kind: str, index: str) -> Iterator[list[Line]]:
        for page in self._spool.pages(kind):
            ids = [line["id"] for line in page]
            times = self._connection.read("ZMSCORE", index, *ids)
            archived = self._connection.archive.texts(kind, ids, "id")
            pairs = zip(page, times, strict=True)
            yield [line for line, time in pairs if time is None and line["id"] not in archived]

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

    def _load_archive(self) -> None:
        """What the instance would soon archive goes straight there, and never through Redis."""
        keep = retention.keep(self._connection)
        if keep is None or not self._spool.set_aside_all_but(keep):
            return
        archiving.mark_used(self._connection)
        oldest = self._connection.read("XRANGE", self._keys.events, "-", "+", "COUNT", 1)
        before = position(oldest[0][0]) if oldest else None
        self.added["event"] += self._spool.copy_to(self._connection.archive, before)

    def _load_artefacts(self) -> None:
        for page in self._missing("artefact", self._keys.artefacts_by_time):
            transaction = self._connection.transaction()
            for line in page:
                writing.put_artefact(transaction, line)
            transaction.commit()

    def _load_workflows(self) -> None:
        for page in self._missing("workflow", self._keys.workflows_by_time):
            transaction = self._connection.transaction()
            for line in page:
                state = self._at_rest(line)
                self.cancelled += state.workflow.reason == WAS_RUNNING
                writing.put_workflow(transaction, state, line["at_us"])
            transaction.commit()

    def _at_rest(self, line: Line) -> WorkflowState:
        state = lines.read_workflow(line)
        self._put_at_rest(state, self._spool.exported_at_ms)
        return state

    def _load_events(self) -> None:
        after = position(self._stores.cursor())
        for page in self._spool.pages("event"):
            transaction = self._connection.transaction()
            new = [line for line in page if position(line["id"]) > after]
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
        held = self._connection.read("XLEN", self._keys.events)
        if held + self._connection.archive.count("event") < self._spool.counts["event"]:
            LOG.warning("Warning: the instance has newer events, so older ones were left out.")
