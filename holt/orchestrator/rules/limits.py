"""What a whole workflow may use: jobs, money and time."""

from holt.blackboard.messages import JobFinished
from holt.blackboard.records import ORCHESTRATOR
from holt.blackboard.state import JobKind, JobRecord, JobState, WorkflowState
from holt.config.model import MODEL_STAGE
from holt.durations import format_duration
from holt.orchestrator.rules import leases
from holt.orchestrator.rules.turn import Refused, Turn

_SHORTEST_PAUSE_MS = 1000
_SPENDING = ("queued", "working", "reviewing")


def adopt_defaults(turn: Turn) -> None:
    workflow = turn.state.workflow
    if workflow.budget_usd is None:
        workflow.budget_usd = turn.config.budget_usd
    if workflow.budget_minutes is None:
        workflow.budget_minutes = turn.config.budget_minutes


def enforce(turn: Turn) -> bool:
    """Keep back the jobs that would start beyond a limit. Return whether there were any."""
    queued = [it for it in turn.state.pending() if it.kind.is_work and it.state is JobState.QUEUED]
    if not queued:
        return False
    starting, most_jobs = _starting(turn), turn.renewed(turn.config.max_jobs)
    if starting and _has_more_work_than(turn.state, most_jobs):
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


def _has_more_work_than(state: WorkflowState, limit: int) -> bool:
    jobs = state.jobs
    return 0 < limit < len(jobs) and limit < sum(job.kind.is_work for job in jobs.read_only())


def allot(turn: Turn) -> None:
    """Tell each new job what is left. Models that start together share the money."""
    if not (starting := _starting(turn)):
        return
    payer = _payer(turn)
    usd, seconds = _usd_left(payer), seconds_left(payer, turn.now_ms)
    agents = turn.config.agents
    models = sum(agents[job.role].review_stage == MODEL_STAGE for job in starting)
    siblings = sum(child.phase in _SPENDING for child in payer.children)
    for job in starting:
        at_once = min(siblings, agents[job.role].max_concurrent)
        job.budget_usd = None if usd is None else usd / max(models, at_once, 1)
        job.budget_seconds = seconds


def _payer(turn: Turn) -> WorkflowState:
    """The workflow whose budget this one spends: one covers a whole graph or contest."""
    return (turn.parent or turn).state


def why_exhausted(turn: Turn) -> str:
    workflow = (payer := _payer(turn)).workflow
    if (usd := _usd_left(payer)) is not None and usd <= 0:
        return f"it has spent ${workflow.cost_usd:g} of its budget of ${workflow.budget_usd:g}"
    if (seconds := seconds_left(payer, turn.now_ms)) is not None and seconds <= 0:
        return (
            f"it has used its time budget of {format_duration(60 * (workflow.budget_minutes or 0))}"
        )
    return ""


def afford(turn: Turn, usd: float | None, minutes: float | None) -> None:
    """Add to the budget for more work, or refuse if that leaves nothing to spend."""
    workflow = _payer(turn).workflow
    before = workflow.budget_usd, workflow.budget_minutes
    _top_up(turn, usd, minutes)
    if why := why_exhausted(turn):
        workflow.budget_usd, workflow.budget_minutes = before
        raise Refused(f"{why}; add to it with --budget-usd or --budget-minutes")


def _top_up(turn: Turn, usd: float | None, minutes: float | None) -> None:
    """Add to a budget, counting from what was really used if that is more. No limit stays none."""
    workflow = (payer := _payer(turn)).workflow
    if usd and workflow.budget_usd:
        workflow.budget_usd = round(max(workflow.budget_usd, workflow.cost_usd or 0) + usd, 6)
    if minutes and workflow.budget_minutes:
        used = _seconds_used(payer, turn.now_ms) / 60
        workflow.budget_minutes = max(workflow.budget_minutes, used) + minutes


def _starting(turn: Turn) -> list[JobRecord]:
    return [job for job in turn.dispatched if job.kind.is_work and job.state is JobState.QUEUED]


def _usd_left(state: WorkflowState) -> float | None:
    workflow = state.workflow
    return workflow.budget_usd - (workflow.cost_usd or 0) if workflow.budget_usd else None


def seconds_left(state: WorkflowState, now_ms: int) -> float | None:
    minutes = state.workflow.budget_minutes
    return minutes * 60 - _seconds_used(state, now_ms) if minutes else None


def _seconds_used(state: WorkflowState, now_ms: int) -> float:
    """The time during which some job ran. Queues, outages and people's thinking are free."""
    running, now = JobState.RUNNING, now_ms / 1000
    spans = [
        (start := job.started_ms / 1000, now if job.state is running else start + job.seconds)
        for job in state.jobs.read_only()
        if job.started_ms
    ]
    used = reached = 0.0
    for start, end in sorted(spans):
        if end > reached and end > start:
            used, reached = used + end - (start if start > reached else reached), end
    if group := state.group:
        used += group.seconds + (now_ms - group.busy_since_ms) / 1000 * bool(group.busy)
    return used


def clock_child(turn: Turn) -> None:
    """Run the parent's clock for as long as any of its children has a job running."""
    if not (turn.parent and (group := turn.parent.state.group)):
        return
    own_id = turn.state.workflow.id
    is_busy = any(it.state is JobState.RUNNING and it.kind.is_work for it in turn.state.pending())
    if is_busy != (own_id in group.busy):
        group.seconds += (turn.now_ms - group.busy_since_ms) / 1000 * bool(group.busy)
        group.busy_since_ms = turn.now_ms
        (group.busy.append if is_busy else group.busy.remove)(own_id)


def pause(turn: Turn, job: JobRecord, reason: str) -> None:
    """Have a job wait that a limit stopped. If the provider said until when, it resumes then."""
    if isinstance(until := job.details.get("resume_at_ms"), int):
        delay = max(until - turn.now_ms, _SHORTEST_PAUSE_MS)
        reason += f"; it resumes by itself after {format_duration(delay / 1000)}"
        turn.add_job(
            JobKind.WAKE, ORCHESTRATOR, cited_ids=[job.id], not_before_ms=turn.now_ms + delay
        )
    leases.close(turn, job, JobState.WAITING, reason)


def on_woken(turn: Turn, timer: JobRecord, message: JobFinished) -> None:
    leases.run_again(turn, turn.state.jobs[timer.cited_ids[0]])


def drop_idle_timers(turn: Turn) -> None:
    """Withdraw the timer of a job that no longer waits."""
    for timer in turn.state.pending(JobKind.WAKE):
        if turn.state.jobs[timer.cited_ids[0]].state is not JobState.WAITING:
            leases.withdraw(turn, timer, "it was resumed")
