"""Keeps workflows in memory and writes what each step changed, in the caller's transaction."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from holt.blackboard.flow import WORK_KINDS, Flow, JobRecord
from holt.blackboard.link import Link, Transaction
from holt.blackboard.records import Claim
from holt.blackboard.shapes import read_flow
from holt.orchestrator.rules.turn import Turn


class Ledger:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._flows: dict[str, Flow] = {}
        self._stored: dict[str, dict[str, str]] = {}

    def flow(self, workflow_id: str) -> Flow:
        if workflow_id not in self._flows:
            self._hold(workflow_id, self._link.redis.hgetall(self._link.keys.workflow(workflow_id)))
        return self._flows[workflow_id]

    def read_ahead(self, messages: Sequence[Mapping[str, Any]]) -> None:
        """Get a batch's workflows in at most one round trip. `flow` reports any malformed one."""
        for message in messages:
            if message.get("begins") and message["workflow_id"] not in self._flows:
                self._hold(message["workflow_id"], {"workflow": message["begins"]})
        named = {message["workflow_id"] for message in messages if "workflow_id" in message}
        if len(wanted := [each for each in named if each not in self._flows]) > 1:
            reads = (("HGETALL", self._link.keys.workflow(each)) for each in wanted)
            for workflow_id, fields in zip(wanted, self._link.read_many(reads), strict=True):
                with contextlib.suppress(ValueError):
                    self._hold(workflow_id, fields if isinstance(fields, dict) else {})

    def _hold(self, workflow_id: str, fields: dict[str, str]) -> None:
        self._flows[workflow_id], self._stored[workflow_id] = read_flow(fields), fields

    def held(self) -> set[str]:
        return set(self._flows)

    def forget_finished(self) -> None:
        """Call after a commit. Memory then follows the open work, not the history."""
        for workflow_id in [key for key, flow in self._flows.items() if not flow.workflow.is_open]:
            self.forget(workflow_id)

    def forget(self, workflow_id: str) -> None:
        self._flows.pop(workflow_id, None)
        self._stored.pop(workflow_id, None)

    def write(self, transaction: Transaction, turn: Turn, pup: str) -> None:
        workflow, keys = turn.flow.workflow, transaction.keys
        for artefact in turn.artefacts:
            transaction.add_artefact(artefact, workflow.id)
        write_changes(transaction, turn.flow, self._stored[workflow.id])
        for name, data in turn.events:
            if name == "claim_created":
                transaction.do("SET", keys.claim_by_artefact(data["artefact_id"]), data["id"])
                transaction.publish(keys.claim_channel, data)
            elif name == "claim_granted":
                grant = {"claim_id": data["claim_id"], "claim_type": data["grant_type"]}
                channel = keys.agent_channel(data["agent_name"])
                transaction.publish(channel, {"event_type": "grant", **grant})
        for job in turn.dispatched:
            order = {"pup": pup, "workflow": vars(workflow), "job": vars(job)}
            transaction.do("XADD", keys.work, "*", "message", json.dumps(order))
        if turn.events:
            transaction.announce(workflow.id, turn.events)


def write_changes(transaction: Transaction, flow: Flow, stored: dict[str, str]) -> None:
    """Compare with what is stored, so that no rule has to say what it touched."""
    workflow, keys = flow.workflow, transaction.keys
    changed = {}
    for name, record in flow.as_fields():
        kind = name.partition(":")[0]
        if kind == "node" and name in stored:
            continue
        if (text := json.dumps(record)) != stored.get(name):
            stored[name] = changed[name] = text
            if kind == "claim":
                _mirror_claim(transaction, flow, flow.claims[record["id"]])
            elif kind == "job":
                _mirror_queue(transaction, flow.jobs[record["id"]])
    if changed:
        transaction.set_fields(keys.workflow(workflow.id), changed)
    if "workflow" in changed:
        transaction.do("SADD" if workflow.is_open else "SREM", keys.open_workflows, workflow.id)


def _mirror_claim(transaction: Transaction, flow: Flow, claim: Claim) -> None:
    """Keep up the claim keys that existing tools read."""
    fields: dict[str, Any] = {**vars(claim), "phase_state": _phase_state(flow, claim)}
    if bids := fields.pop("bids"):
        transaction.set_fields(transaction.keys.bids(claim.id), bids)
    transaction.set_fields(transaction.keys.claim(claim.id), fields)


def _phase_state(flow: Flow, claim: Claim) -> dict[str, Any] | str:
    jobs = [job for job in flow.jobs_of(claim) if job.kind in WORK_KINDS]
    if not jobs:
        return ""
    phase = [job for job in jobs if job.kind == jobs[-1].kind]
    return {
        "current": "parallel" if phase[0].kind == "claim" else phase[0].kind,
        "granted_agents": [job.role for job in phase],
        "received": {job.role: job.result_id for job in phase if job.result_id},
        "all_bids": claim.bids,
        "start_time_ms": phase[0].queued_ms,
    }


def _mirror_queue(transaction: Transaction, job: JobRecord) -> None:
    if job.kind in WORK_KINDS:
        queue = transaction.keys.grant_queue(job.role)
        if job.state == "queued":
            transaction.do("ZADD", queue, job.queued_ms, job.claim_id)
        else:
            transaction.do("ZREM", queue, job.claim_id)
