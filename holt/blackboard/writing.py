"""Writes a workflow's state, with the keys that tools for the Go version read."""

import copy
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from holt.blackboard import lines
from holt.blackboard.codec import encode, own_fields
from holt.blackboard.connection import Transaction
from holt.blackboard.records import Claim
from holt.blackboard.state import JobKind, JobRecord, JobState, WorkflowState


class StoredState:
    """What Redis holds of one workflow, so that no rule need say what it has changed."""

    def __init__(self, fields: dict[str, str]) -> None:
        self._texts = fields
        self._node_count = 0
        # Comparing a record with a copy is many times quicker than encoding it.
        self._copies: dict[str, dict[str, Any]] = {}

    def write_changes(self, transaction: Transaction, state: WorkflowState) -> None:
        workflow, keys = state.workflow, transaction.keys
        changed = {name: text for name, it in own_fields(state) if (text := self._news(name, it))}
        for name, record in self._may_have_changed(state):
            if vars(record) == self._copies.get(name):
                continue
            self._copies[name] = {
                key: copy.copy(it) if type(it) in (list, dict) else it
                for key, it in vars(record).items()
            }
            if text := self._news(name, encode(record)):
                changed[name] = text
                if isinstance(record, Claim):
                    _mirror_claim(transaction, state, record)
                elif isinstance(record, JobRecord):
                    _mirror_queue(transaction, record)
        number = len(state.children)
        while self._texts.pop(name := f"child:{number}", None):  # those of a rejected plan
            self._copies.pop(name, None)
            transaction.do("HDEL", keys.workflow(workflow.id), name)
            number += 1
        if changed:
            transaction.set_fields(keys.workflow(workflow.id), changed)
        if "workflow" in changed:
            transaction.do("SADD" if workflow.is_open else "SREM", keys.open_workflows, workflow.id)
        state.claims.settle(lambda claim: claim.is_open)
        state.jobs.settle(lambda job: job.is_pending)

    def _may_have_changed(self, state: WorkflowState) -> Iterator[tuple[str, object]]:
        """Records, each with the name of its field. No later step changes a node."""
        first, self._node_count = self._node_count, len(state.nodes)
        kinds: dict[str, Iterable[tuple[int, object]]] = {
            "node": enumerate(itertools.islice(state.nodes.values(), first, None), first),
            "claim": state.claims.active().items(),
            "job": state.jobs.active().items(),
            "child": enumerate(state.children),
        }
        return ((f"{kind}:{number}", it) for kind, listed in kinds.items() for number, it in listed)

    def _news(self, name: str, record: object) -> str:
        """A field's text if that is new, or else ''."""
        if (text := json.dumps(record)) == self._texts.get(name):
            return ""
        self._texts[name] = text
        return text


def put_workflow(transaction: Transaction, state: WorkflowState, at_us: int) -> None:
    """Store a workflow that was kept outside Redis, in its old place. Nobody is told."""
    keys = transaction.keys
    StoredState({}).write_changes(transaction, state)
    transaction.do("ZADD", keys.workflows_by_time, at_us, state.workflow.id)
    for claim in state.claims.values():
        transaction.do("SET", keys.claim_by_artefact(claim.artefact_id), claim.id)


def put_artefact(transaction: Transaction, line: lines.Line) -> None:
    """The same for an artefact."""
    artefact = lines.read_artefact(line)
    transaction.set_fields(transaction.keys.artefact(artefact.id), encode(artefact))
    transaction.index_artefact(artefact, line["workflow_id"], line["at_us"])


def _mirror_claim(transaction: Transaction, state: WorkflowState, claim: Claim) -> None:
    """Keep up the claim keys that existing tools read."""
    fields: dict[str, Any] = {**encode(claim), "phase_state": _phase_state(state, claim)}
    if bids := fields.pop("bids"):
        transaction.set_fields(transaction.keys.bids(claim.id), bids)
    transaction.set_fields(transaction.keys.claim(claim.id), fields)


def _phase_state(state: WorkflowState, claim: Claim) -> dict[str, Any] | str:
    jobs = [job for job in state.jobs_of(claim) if job.kind.is_work]
    if not jobs:
        return ""
    phase = [job for job in jobs if job.kind == jobs[-1].kind]
    return {
        "current": "parallel" if phase[0].kind is JobKind.CLAIM else phase[0].kind,
        "granted_agents": [job.role for job in phase],
        "received": {job.role: job.result_id for job in phase if job.result_id},
        "all_bids": claim.bids,
        "start_time_ms": phase[0].queued_ms,
    }


def _mirror_queue(transaction: Transaction, job: JobRecord) -> None:
    if job.kind.is_work and job.claim_id:
        queue = transaction.keys.grant_queue(job.role)
        if job.state is JobState.QUEUED:
            transaction.do("ZADD", queue, job.queued_ms, job.claim_id)
        else:
            transaction.do("ZREM", queue, job.claim_id)
