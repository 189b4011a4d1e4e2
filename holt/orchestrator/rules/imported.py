"""Workflows that arrive in an export. Reading a file must not start its agents."""

from holt.blackboard.records import new_id
from holt.blackboard.state import WAS_RUNNING, WorkflowState
from holt.config.model import Config
from holt.orchestrator.rules import ending, phases
from holt.orchestrator.rules.turn import World


def put_at_rest(state: WorkflowState, exported_at_ms: int) -> None:
    """Cancel what was running, so that `resume` can continue it."""
    world = World(exported_at_ms, new_id, lambda _: (state, Config()), lambda: ("", Config()))
    turn = world.turn(state.workflow.id)
    if state.workflow.is_open and not state.nodes:  # there is no step to resume from
        ending.finish(turn, "unclaimed", "it was exported before the orchestrator had seen it")
    elif state.workflow.state == "running" or any(job.is_open for job in state.jobs.values()):
        ending.stop(turn, WAS_RUNNING)
    for child in (it for it in state.children if it.id and it.state == "running"):
        child.state = child.phase = "cancelled"  # as its own record is, so `resume` finds it
    if state.group:
        state.group.busy = []
    if state.workflow.phase and not state.workflow.is_open:
        phases.update(turn)
