"""Attempts at a job. Only the current one may report, and a lost one is retried a few times."""

from collections.abc import Mapping, Sequence
from typing import Any

from holt.blackboard.flow import WORK_KINDS, JobRecord
from holt.orchestrator.rules import bidding, lineage
from holt.orchestrator.rules.turn import Turn

MAX_CRASHES = 3


def current_job(turn: Turn, message: Mapping[str, Any]) -> JobRecord | None:
    """The job that a report is about, unless the report is stale or repeated."""
    job = turn.flow.jobs.get(message["job_id"])
    if job is None:
        return None
    # Whatever becomes of the report, its work must stay findable and its cost must count.
    job.refs += [ref for ref in message.get("refs", ()) if ref not in job.refs]
    if message.get("cost_usd") is not None and message["attempt"] not in job.billed_attempts:
        job.billed_attempts.append(message["attempt"])
        job.cost_usd = round((job.cost_usd or 0) + message["cost_usd"], 6)
        workflow = turn.flow.workflow
        workflow.cost_usd = round((workflow.cost_usd or 0) + message["cost_usd"], 6)
    return job if job.is_open and job.attempt == message["attempt"] else None


def on_started(turn: Turn, message: Mapping[str, Any]) -> None:
    job = current_job(turn, message)
    if job and job.state == "queued":
        job.state, job.pup, job.started_ms = "running", message["pup"], turn.now_ms
        if job.kind in WORK_KINDS:
            turn.emit("job_started", **describe(job))


def on_interrupted(turn: Turn, message: Mapping[str, Any]) -> None:
    """The pup gave the job up, at `down` or because it crashed."""
    if job := current_job(turn, message):
        _retry(turn, job, crashed=message["crashed"])


def on_new_pup(turn: Turn, message: Mapping[str, Any]) -> None:
    """A new pup knows of no earlier grant, so each open job is sent to it again."""
    for job in list(turn.flow.jobs.values()):
        if job.state == "queued":
            turn.dispatched.append(job)
        elif job.state == "running" and job.pup != message["pup"]:
            _retry(turn, job, crashed=True)


def close(turn: Turn, job: JobRecord, state: str, reason: str = "") -> None:
    job.state, job.reason, job.ended_ms = state, reason, turn.now_ms
    if job.kind in WORK_KINDS:
        turn.emit("job_finished", **describe(job), state=state, reason=reason)


def run_again(turn: Turn, job: JobRecord, cited_ids: Sequence[str] = ()) -> None:
    """Replace a job that asked, paused or failed with a new one, from the same commit."""
    target = turn.flow.nodes[job.target_id]
    context = {*job.context_ids, *lineage.context_chain(turn.flow, target, cited_ids)}
    if job.state == "waiting":
        job.state = "done" if job.question_id else "cancelled"
    job.replaced_by = turn.add_job(
        job.kind,
        job.role,
        claim_id=job.claim_id,
        target_id=job.target_id,
        context_ids=[node_id for node_id in turn.flow.nodes if node_id in context],
        feedback_ids=list(job.feedback_ids),
        cited_ids=[*job.cited_ids, *cited_ids],
        start=job.start,
        tips=list(job.tips),
    ).id


def describe(job: JobRecord) -> dict[str, Any]:
    return {"job_id": job.id, "agent_name": job.role, "kind": job.kind, "attempt": job.attempt}


def _retry(turn: Turn, job: JobRecord, *, crashed: bool) -> None:
    job.crashes += crashed
    if job.crashes <= MAX_CRASHES:
        job.state, job.attempt, job.pup = "queued", job.attempt + 1, ""
        turn.dispatched.append(job)
        return
    reason = f"its job was lost to a crash {job.crashes} times"
    close(turn, job, "failed", reason)
    if job.kind == "bid":
        bidding.on_script_bid(turn, turn.flow.claims[job.claim_id], job.role, "", reason)
    else:
        source_id = job.target_id or turn.flow.workflow.id
        turn.fail("JobLost", f"{job.role} failed: {reason}", source_id)
