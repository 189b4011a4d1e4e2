"""Puts a checked export into an instance. Nothing that the instance holds is ever replaced."""

import json
import logging
from collections.abc import Iterator

import redis

from holt.blackboard.flow import Flow
from holt.blackboard.link import Link
from holt.blackboard.records import Artefact, new_id
from holt.blackboard.shapes import read_flow
from holt.config.model import Config
from holt.errors import HoltError
from holt.orchestrator.ledger import write_changes
from holt.orchestrator.rules import claims, ending, leases
from holt.orchestrator.rules.turn import Turn
from holt.transfer import lines
from holt.transfer.lines import Line
from holt.transfer.spool import Spool

_WAS_RUNNING = "it was still running when it was exported"
LOG = logging.getLogger(__name__)


class Loader:
    """The instance must be empty, or hold only a part of this export, as a broken import leaves."""

    def __init__(self, link: Link, instance_name: str, spool: Spool) -> None:
        self._link = link
        self._keys = link.keys
        self._name = instance_name
        self._spool = spool
        self.added = {"workflow": 0, "artefact": 0, "event": 0}
        self.cancelled = 0

    def check(self) -> None:
        """Raises `HoltError` if the instance holds a record that the export does not."""
        for kind, index in (
            ("workflow", self._keys.workflows_by_time),
            ("artefact", self._keys.artefacts_by_time),
        ):
            if held := self._link.read("ZCARD", index):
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
        stored = self._link.read_many(("HGETALL", key(line["id"])) for line in page)
        for line, fields in zip(page, stored, strict=True):
            try:
                if not isinstance(fields, dict) or not fields:
                    continue
                if kind == "artefact":
                    equal += Artefact._from_hash(fields) == lines.read_artefact(line)
                else:
                    equal += read_flow(fields) in (lines.read_workflow(line), self._at_rest(line))
            except ValueError:
                continue
        return equal

    def _missing(self, kind: str, index: str) -> Iterator[list[Line]]:
        for page in self._spool.pages(kind):
            times = self._link.read("ZMSCORE", index, *(line["id"] for line in page))
            new = [line for line, time in zip(page, times, strict=True) if time is None]
            yield new
            self.added[kind] += len(new)

    def _load_configs(self) -> None:
        for page in self._spool.pages("config"):
            transaction = self._link.transaction()
            for line in page:
                for key, field in (
                    (self._keys.configs, "config"),
                    (self._keys.config_variables, "variables"),
                ):
                    transaction.do("HSETNX", key, line["id"], json.dumps(line[field]))
            transaction.commit()

    def _load_artefacts(self) -> None:
        for page in self._missing("artefact", self._keys.artefacts_by_time):
            transaction = self._link.transaction()
            for line in page:
                artefact = lines.read_artefact(line)
                transaction.set_fields(self._keys.artefact(artefact.id), artefact.as_dict())
                transaction.index_artefact(artefact, line["workflow_id"], line["at_us"])
            transaction.commit()

    def _load_workflows(self) -> None:
        for page in self._missing("workflow", self._keys.workflows_by_time):
            transaction = self._link.transaction()
            for line in page:
                flow = self._at_rest(line)
                self.cancelled += flow.workflow.reason == _WAS_RUNNING
                write_changes(transaction, flow, {})
                transaction.do("ZADD", self._keys.workflows_by_time, line["at_us"], line["id"])
                for claim in flow.claims.values():
                    transaction.do("SET", self._keys.claim_by_artefact(claim.artefact_id), claim.id)
            transaction.commit()

    def _at_rest(self, line: Line) -> Flow:
        """Reading a file must not start its agents, so what was running arrives cancelled."""
        flow = lines.read_workflow(line)
        turn = Turn(flow, Config(), self._spool.exported_at_ms, new_id)
        if flow.workflow.is_open and not flow.nodes:  # there is no step to resume from
            ending.finish(turn, "unclaimed", "it was exported before the orchestrator had seen it")
        elif flow.workflow.state == "running" or any(job.is_open for job in flow.jobs.values()):
            for job in flow.jobs.values():
                if job.is_pending:
                    leases.close(turn, job, "cancelled", _WAS_RUNNING)
            for claim in turn.open_claims():
                claims.halt(turn, claim, _WAS_RUNNING)
            flow.failures.append(_WAS_RUNNING)
            ending.finish(turn, "cancelled", _WAS_RUNNING)
        return flow

    def _load_events(self) -> None:
        newest = self._link.read("XREVRANGE", self._keys.events, "+", "-", "COUNT", 1)
        after = _position(newest[0][0] if newest else "0-0")
        for page in self._spool.pages("event"):
            transaction = self._link.transaction()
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
        if self._link.read("XLEN", self._keys.events) < self._spool.counts["event"]:
            LOG.warning("Warning: the instance has newer events, so older ones were left out.")


def _position(cursor: str) -> tuple[int, ...]:
    return tuple(map(int, cursor.split("-")))
