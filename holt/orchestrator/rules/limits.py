"""What a whole workflow may use: jobs, money and time."""

from holt.blackboard.state import JobRecord, JobState, WorkflowState
from holt.config.model import MODEL_STAGE
from holt.durations import format_duration
from holt.orchestrator.rules import leases
from holt.orchestrator.rules.turn import Turn


def adopt_defaults(turn: Turn) -> None:
    workflow = turn.state.workflow
    if workflow.budget_usd is None:
        workflow.budget_usd = turn.config.budget_usd
    if workflow.budget_minutes is None:
        workflow.budget_minutes = turn.config.budget_minutes


def enforce(turn: Turn) -> bool:
    """Keep back the jobs that would start beyond a limit. Return whether there were any."""
    work = [job for job in turn.state.jobs.values() if job.kind.is_work]
    if not (queued := [job for job in work if job.state is JobState.QUEUED]):
        return False
    starting, most_jobs = _starting(turn), turn.renewed(turn.config.max_jobs)
    if starting and 0 < most_jobs < len(work):
        state, held = JobState.FAILED, starting
        reason = f"the workflow reached its limit of {most_jobs} jobs (orchestrator.max_jobs)"
        turn.fail("MaxJobsExceeded", reason, starting[0].target_id)
    elif reason := why_exhausted(turn):
        state, held = JobState.WAITING, queued
    else:
        return False
    for job in held:
        turn.recall(job)
        leases.close(turn, job, state, reason)
    return True


def allot(turn: Turn) -> None:
    """Tell each new job what is left. Models that start together share the money."""
    if not (starting := _starting(turn)):
        return
    usd, seconds = _usd_left(turn), seconds_left(turn.state, turn.now_ms)
    agents = turn.config.agents
    models = sum(agents[job.role].review_stage == MODEL_STAGE for job in starting)
    for job in starting:
        job.budget_usd = None if usd is None else usd / max(models, 1)
        job.budget_seconds = seconds


def why_exhausted(turn: Turn) -> str:
    workflow = turn.state.workflow
    if (usd := _usd_left(turn)) is not None and usd <= 0:
        return f"it has spent ${workflow.cost_usd:g} of its budget of ${workflow.budget_usd:g}"
    if (seconds := seconds_left(turn.state, turn.now_ms)) is not None and seconds <= 0:
        return (
            f"it has used its time budget of {format_duration(60 * (workflow.budget_minutes or 0))}"
        )
    return ""


def top_up(turn: Turn, usd: float | None, minutes: float | None) -> None:
    """Add to a budget, counting from what was really used if that is more. No limit stays none."""
    workflow = turn.state.workflow
    if usd and workflow.budget_usd:
        workflow.budget_usd = round(max(workflow.budget_usd, workflow.cost_usd or 0) + usd, 6)
    if minutes and workflow.budget_minutes:
        used = _seconds_used(turn.state, turn.now_ms) / 60
        workflow.budget_minutes = max(workflow.budget_minutes, used) + minutes


def _starting(turn: Turn) -> list[JobRecord]:
    return [job for job in turn.dispatched if job.kind.is_work and job.state is JobState.QUEUED]


def _usd_left(turn: Turn) -> float | None:
    workflow = turn.state.workflow
    return workflow.budget_usd - (workflow.cost_usd or 0) if workflow.budget_usd else None


def seconds_left(state: WorkflowState, now_ms: int) -> float | None:
    minutes = state.workflow.budget_minutes
    return minutes * 60 - _seconds_used(state, now_ms) if minutes else None


def _seconds_used(state: WorkflowState, now_ms: int) -> float:
    """The time during which some job ran. Queues, outages and people's thinking are free."""
    spans = []
    for job in state.jobs.values():
        if job.state is JobState.RUNNING and job.started_ms:
            spans.append((job.started_ms / 1000, now_ms / 1000))
        elif job.seconds and job.started_ms:
            spans.append((job.started_ms / 1000, job.started_ms / 1000 + job.seconds))
    used = reached = 0.0
    for start, end in sorted(spans):
        used += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return used
