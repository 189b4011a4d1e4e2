"""Writes a workflow's changed state, with the keys that tools for the Go version read."""

import json
from typing import Any

from holt.blackboard.codec import encode, state_fields
from holt.blackboard.connection import Transaction
from holt.blackboard.records import Claim
from holt.blackboard.state import JobKind, JobRecord, JobState, WorkflowState


def write_changes(transaction: Transaction, state: WorkflowState, stored: dict[str, str]) -> None:
    """Write the fields that differ from `stored`, so that no rule need say what it touched."""
    workflow, keys = state.workflow, transaction.keys
    changed = {}
    for name, record in state_fields(state):
        kind = name.partition(":")[0]
        if kind == "node" and name in stored:
            continue
        if (text := json.dumps(record)) != stored.get(name):
            stored[name] = changed[name] = text
            if kind == "claim":
                _mirror_claim(transaction, state, state.claims[record["id"]])
            elif kind == "job":
                _mirror_queue(transaction, state.jobs[record["id"]])
    if changed:
        transaction.set_fields(keys.workflow(workflow.id), changed)
    if "workflow" in changed:
        transaction.do("SADD" if workflow.is_open else "SREM", keys.open_workflows, workflow.id)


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
