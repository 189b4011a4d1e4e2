"""Workflows that wait for others, and start from their results."""

from holt.blackboard.messages import JobFinished
from holt.blackboard.records import ORCHESTRATOR, TASK_CONTEXT
from holt.blackboard.state import ATTACHMENT, JobKind, JobRecord, LandingStage, WorkflowState
from holt.orchestrator.rules import claims, phases
from holt.orchestrator.rules.turn import Turn

HOLD = "after"
_ONE_TASK = "Your goal is one task of a whole goal, which comes with it. Others do the rest."


def wait_for(turn: Turn, earlier_ids: list[str]) -> None:
    turn.state.after, turn.state.is_blocked = earlier_ids, True
    for each in earlier_ids:
        turn.world.turn(each).state.watchers.append(turn.state.workflow.id)


def advance(turn: Turn) -> bool:
    """Start a workflow once all that it waits for have succeeded. Return whether it moved."""
    state = turn.state
    if not state.is_blocked or state.failures or state.pending():
        return False
    earlier = [turn.world.turn(each).state for each in state.after]
    unfinished = [it.workflow for it in earlier if it.workflow.state != "succeeded"]
    stopped = [it for it in unfinished if it.state != "running"]
    turn.hold(HOLD, "; ".join(f"it comes after {it.id[:8]}, which is {it.state}" for it in stopped))
    if unfinished:
        return False
    if parent := turn.parent:
        _start_child(turn, parent.state)
    elif len(commits := list(dict.fromkeys(map(_result_of, earlier)))) > 1:
        turn.add_job(JobKind.COMBINE, ORCHESTRATOR, tips=commits)
    else:
        _start_after(turn, commits[0])
    return True


def on_combined(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    _start_after(turn, message.commit)


def unlanded(turn: Turn) -> list[WorkflowState]:
    """The workflows whose results this one holds, and which are not on its target yet."""
    earlier = (turn.world.turn(each).state for each in turn.state.after if not turn.parent)
    return [it for it in earlier if it.workflow.commit and not phases.has_landed(it)]


def _result_of(state: WorkflowState) -> str:
    if state.landing and state.landing.stage is LandingStage.LANDED:
        return state.landing.final
    return state.workflow.commit or state.workflow.base or ""


def _start_after(turn: Turn, commit: str) -> None:
    earlier = (turn.world.turn(each).state.workflow for each in turn.state.after)
    # A base that holds a snapshot of uncommitted work keeps the user's own HEAD beside it.
    head = next((it.head for it in earlier if it.head != it.base), commit)
    turn.state.workflow.base, turn.state.workflow.head = commit, head
    _start(turn)


def _start_child(turn: Turn, parent: WorkflowState) -> None:
    assert parent.group
    workflow = turn.state.workflow
    workflow.base = workflow.head = parent.group.tip or parent.workflow.base
    if not turn.state.contender:
        done = (it for it in parent.children if it.state == "succeeded")
        lines = [f"- {it.key} ({it.title}): {it.summary}" for it in done]
        text = "\n".join(
            [
                _ONE_TASK,
                *(["", "These tasks are in your checkout already:", *lines] if lines else []),
            ]
        )
        turn.add_artefact("Standard", TASK_CONTEXT, text, [], job_id=ATTACHMENT)
    _start(turn)


def _start(turn: Turn) -> None:
    turn.state.is_blocked = False
    if not turn.state.group:
        claims.open_claim(turn, turn.state.nodes[turn.state.workflow.id])
