"""A goal as a graph of tasks: planning it, approving the plan, and finishing the whole."""

from holt.blackboard.messages import JobFinished, Result
from holt.blackboard.records import SPLIT_REQUEST, TASKS
from holt.blackboard.state import Child, Group, JobKind, JobRecord, JobState, Node
from holt.config.model import planner_of
from holt.orchestrator.rules import children, claims, doubts, leases, lineage
from holt.orchestrator.rules.turn import Turn
from holt.text import first_line


def advance(turn: Turn) -> bool:
    """Take a graph's next step. Return whether it moved."""
    state, group = turn.state, turn.state.group
    if not group or group.is_contest or group.taken is not None:
        return False
    if state.is_blocked or state.failures or state.pending():
        return False
    if not state.children:
        _plan(turn)
    elif not group.is_approved:
        _show_plan(turn)
    elif not state.children[0].id:
        children.spawn(turn)
    else:
        return _follow_tasks(turn, group)
    return True


def _follow_tasks(turn: Turn, group: Group) -> bool:
    tasks = turn.state.children
    stopped = [it for it in tasks if it.state != "succeeded" and it.phase != "blocked"]
    is_moving = any(it.state == "running" for it in tasks)
    waiting = [it for it in stopped if it.state == "waiting" and not is_moving]
    turn.hold(children.HOLD, children.describe("task", waiting))
    if is_moving or waiting:
        return False
    if stopped:
        turn.fail("TaskFailed", children.describe("task", stopped), turn.state.workflow.id)
    elif group.tip:
        children.take(turn, group.writer, group.tip, group.tree, f"all {len(tasks)} tasks")
        group.taken = group.tip
    else:
        group.taken = ""  # no task changed a file
    return True


def _plan(turn: Turn) -> None:
    state = turn.state
    request = next(node for node in state.nodes.values() if node.type == SPLIT_REQUEST)
    feedback = [it.id for it in state.nodes.values() if it.structural_type == "Review"]
    if not (planner := planner_of(turn.config.agents.values(), SPLIT_REQUEST)):
        reason = f"no agent can split the goal: none bids on {SPLIT_REQUEST}, and none is a model"
        turn.fail("MissingAgentConfiguration", reason, request.id)
        return
    context = lineage.context_chain(state, request, feedback)
    turn.add_job(
        JobKind.PLAN,
        planner.name,
        target_id=request.id,
        context_ids=context,
        feedback_ids=feedback[-1:],
    )


def on_planned(turn: Turn, job: JobRecord, message: JobFinished, result: Result) -> None:
    """Keep a planner's graph, or send it back with what is wrong."""
    leases.close(turn, job, JobState.DONE)
    plan = turn.add_artefact(
        "Standard",
        TASKS,
        result.payload,
        [job.target_id],
        role=job.role,
        replaces=_newest_plan(turn),
        job_id=job.id,
        summary=f"{len(message.tasks)} tasks",
    )
    job.result_id, turn.state.children = plan.id, list(message.tasks)
    if message.objection:
        review = turn.add_artefact(
            "Review", "Review", message.objection, [plan.id], summary=message.objection
        )
        claims.announce_verdict(turn, plan.id, review, message.objection)
        if claims.is_out_of_reworks(turn, plan):
            reason = f"{job.role} wrote no valid graph: {first_line(message.objection, 300)}"
            turn.fail("MaxIterationsExceeded", reason, plan.id)


def _newest_plan(turn: Turn) -> Node | None:
    return next((it for it in reversed(turn.state.nodes.values()) if it.type == TASKS), None)


def _show_plan(turn: Turn) -> None:
    tasks, plan = turn.state.children, _newest_plan(turn)
    assert plan
    text = "\n".join([f"Run these {len(tasks)} tasks?", *map(_describe, tasks)])
    doubts.ask_approval(turn, plan.role, plan, text, f"{plan.role} asks for approval of its tasks")


def _describe(task: Child) -> str:
    after = f" (after {', '.join(task.after)})" if task.after else ""
    return f"  {task.key}{after}: {' '.join(task.goal.split())}"
