"""Attempts at a job. Only the current one may report, and a lost one is retried a few times."""

from collections.abc import Sequence
from typing import Any

from holt.blackboard.messages import (
    JobInterrupted,
    JobReport,
    JobStarted,
    PupStarted,
)
from holt.blackboard.state import JobKind, JobRecord, JobState
from holt.durations import format_duration
from holt.errors import OUTAGE_DELAYS
from holt.orchestrator.rules import bidding, lineage
from holt.orchestrator.rules.turn import Turn

MAX_CRASHES = 3


def current_job(turn: Turn, message: JobReport) -> JobRecord | None:
    """The job that a report is about, unless the report is stale or repeated."""
    job = turn.state.jobs.get(message.job_id)
    if job is None:
        return None
    # Whatever becomes of the report, its work must stay findable and its cost must count.
    job.refs += [ref for ref in message.refs if ref not in job.refs]
    if message.cost_usd is not None and message.attempt not in job.billed_attempts:
        job.billed_attempts.append(message.attempt)
        job.cost_usd = round((job.cost_usd or 0) + message.cost_usd, 6)
        for workflow in (it.state.workflow for it in (turn, turn.parent) if it):
            workflow.cost_usd = round((workflow.cost_usd or 0) + message.cost_usd, 6)
    return job if job.is_open and job.attempt == message.attempt else None


def on_started(turn: Turn, message: JobStarted) -> None:
    job = current_job(turn, message)
    if job and job.state is JobState.QUEUED:
        job.state, job.pup, job.started_ms = JobState.RUNNING, message.pup, turn.now_ms
        if job.kind.is_work:
            turn.emit("job_started", **describe(job))


def on_interrupted(turn: Turn, message: JobInterrupted) -> None:
    """Run a job again that the pup gave up: at `down`, after a crash, or in an outage."""
    if not (job := current_job(turn, message)):
        return
    if message.outage:
        _wait_out(turn, job, message.outage)
    else:
        _retry(turn, job, crashed=message.crashed)


def on_new_pup(turn: Turn, message: PupStarted) -> None:
    """A new pup knows of no earlier grant, so each open job is sent to it again."""
    for job in turn.state.pending():
        if job.state is JobState.QUEUED:
            turn.dispatched.append(job)
        elif job.state is JobState.RUNNING and job.pup != message.pup:
            _retry(turn, job, crashed=True)


def close(turn: Turn, job: JobRecord, state: JobState, reason: str = "") -> None:
    job.state, job.reason, job.ended_ms = state, reason, turn.now_ms
    if job.kind.is_work:
        turn.emit("job_finished", **describe(job), state=state, reason=reason)


def withdraw(turn: Turn, job: JobRecord, reason: str) -> None:
    """Cancel a job that has not ended, and stop it if it is running."""
    if job.is_open:
        turn.recall(job)
    if job.state is JobState.RUNNING and job.started_ms:  # its own report will come too late
        job.seconds = (turn.now_ms - job.started_ms) / 1000
    close(turn, job, JobState.CANCELLED, reason)


def run_again(turn: Turn, job: JobRecord, cited_ids: Sequence[str] = ()) -> None:
    """Replace a job that asked, paused or failed with a new one, from the same commit."""
    state = turn.state
    target = state.nodes[job.target_id]
    context = {*job.context_ids, *lineage.context_chain(turn.state, target, cited_ids)}
    if job.state is JobState.WAITING:
        job.state = JobState.DONE if job.question_id else JobState.CANCELLED
    job.replaced_by = turn.add_job(
        job.kind,
        job.role,
        claim_id=job.claim_id,
        target_id=job.target_id,
        context_ids=[*(each for each in state.nodes if each in context), *state.inherited],
        feedback_ids=list(job.feedback_ids),
        cited_ids=[*job.cited_ids, *cited_ids],
        start=job.start,
        tips=list(job.tips),
        base=job.base,
        branch=job.branch,
        doubts=job.doubts,
    ).id


def describe(job: JobRecord) -> dict[str, Any]:
    return {"job_id": job.id, "agent_name": job.role, "kind": job.kind, "attempt": job.attempt}


def _retry(turn: Turn, job: JobRecord, *, crashed: bool) -> None:
    job.crashes += crashed
    if job.crashes <= MAX_CRASHES:
        _requeue(turn, job)
        return
    reason = f"its job was lost to a crash {job.crashes} times"
    close(turn, job, JobState.FAILED, reason)
    if job.kind is JobKind.BID:
        bidding.on_script_bid(turn, turn.state.claims[job.claim_id], job.role, "", reason)
    else:
        source_id = job.target_id or turn.state.workflow.id
        turn.fail("JobLost", f"{job.role} failed: {reason}", source_id)


def _wait_out(turn: Turn, job: JobRecord, outage: str) -> None:
    """Try an unavailable sandbox again, ever later. If it stays away, wait for `resume`."""
    job.outages += 1
    if job.outages > len(OUTAGE_DELAYS):
        close(turn, job, JobState.WAITING, outage)
        return
    delay = OUTAGE_DELAYS[job.outages - 1]
    job.not_before_ms = turn.now_ms + 1000 * delay
    _requeue(turn, job)
    text = f"{outage}; trying again in {format_duration(delay)}"
    turn.emit("job_progress", job_id=job.id, agent_name=job.role, text=text)


def _requeue(turn: Turn, job: JobRecord) -> None:
    job.state, job.attempt, job.pup = JobState.QUEUED, job.attempt + 1, ""
    turn.dispatched.append(job)
