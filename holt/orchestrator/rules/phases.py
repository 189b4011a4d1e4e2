"""Where a workflow stands, as its `state` and its `phase` tell a person."""

from holt.blackboard.state import QUEUE_HOLD, JobKind, JobState, LandingStage, WorkflowState
from holt.orchestrator.rules.turn import Turn

_PHASES = {JobKind.REVIEW: "reviewing", JobKind.PLAN: "planning", JobKind.JUDGE: "judging"}


def update(turn: Turn) -> None:
    """Mark a workflow as `waiting` while nothing but a person can move it on, and set its phase."""
    state, workflow = turn.state, turn.state.workflow
    before = workflow.state, workflow.reason
    if workflow.is_open:
        jobs = state.pending()
        waits = (it.reason for it in jobs if it.state is JobState.WAITING)
        is_busy = any(job.is_open and job.kind is not JobKind.WAKE for job in jobs)
        reason = "" if is_busy else "; ".join(dict.fromkeys([*waits, *state.holds.values()]))
        workflow.state, workflow.reason = "waiting" if reason else "running", reason
    workflow.phase = _phase_of(state)
    if workflow.state == "waiting" and before != (workflow.state, workflow.reason):
        turn.emit(
            "workflow_waiting",
            workflow_id=workflow.id,
            reason=workflow.reason,
            phase=workflow.phase,
        )
    elif (before[0], workflow.state) == ("waiting", "running"):
        turn.emit("workflow_resumed", workflow_id=workflow.id)


def has_landed(state: WorkflowState) -> bool:
    is_landed = state.landing is not None and state.landing.stage is LandingStage.LANDED
    return is_landed and state.workflow.state == "succeeded"


def _phase_of(state: WorkflowState) -> str:
    workflow, landing = state.workflow, state.landing
    if has_landed(state):
        return "landed"
    if state.is_discarded:
        return "discarded"
    if workflow.state == "succeeded":
        return "done"
    if not workflow.is_open:
        return workflow.state
    if state.is_blocked:
        return "blocked"
    if workflow.state == "waiting":
        if landing and QUEUE_HOLD in state.holds:
            return "ready" if landing.final else "blocked"
        return "asking" if state.open_questions() else "stuck" if state.holds else "paused"
    if landing and landing.stage is LandingStage.QUEUED:
        return "landing"
    jobs = [job for job in state.pending() if job.is_open]
    running = [job for job in jobs if job.state is JobState.RUNNING and job.kind.is_work]
    if running:
        return _PHASES.get(running[0].kind, "working")
    is_working = not jobs or any(job.kind.is_on_host for job in jobs)
    return "working" if is_working else "queued"
