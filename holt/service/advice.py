"""The commands that get a workflow past whatever has stopped it."""

import shlex

from holt.blackboard.state import CONFLICT, QUEUE_HOLD, JobKind, JobState, WorkflowState
from holt.orchestrator.rules import stops
from holt.service import steering
from holt.service.base import Service

_MOST_CHILDREN = 3
_BUDGET = "[--budget-usd N] [--budget-minutes N]"


def next_steps(service: Service, state: WorkflowState) -> list[str]:
    """Command lines for a workflow that is not running."""
    workflow, short = state.workflow, service.hint(state.workflow.id)
    if workflow.state == "running" or workflow.phase in ("landed", "discarded"):
        return []
    if workflow.state == "succeeded":
        verbs = ("diff", "pick") if state.contender else ("diff", "apply", "land")
        return [f"holt {verb} {short}" for verb in verbs if workflow.commit]
    if workflow.state == "unclaimed" or workflow.reason.startswith(CONFLICT):
        return []
    if questions := steering.questions(service, workflow.id):
        replies = (steering.how_to_reply(service, it) for it in questions[:_MOST_CHILDREN])
        return [line.strip() for reply in replies for line in reply.splitlines()]
    if state.is_blocked:
        earlier = service.board._read_workflows(state.after)
        return [f"holt status {service.hint(it.id)}" for it in earlier if it.state != "succeeded"]
    if QUEUE_HOLD in state.holds:
        return [f"holt land {short}"]
    stopped = [it for it in state.children if it.state != "succeeded" and it.phase != "blocked"]
    parts = [service.board._state(it.id) for it in stopped[:_MOST_CHILDREN] if it.id]
    ready = [f"holt land {service.hint(it.workflow.id)}" for it in parts if QUEUE_HOLD in it.holds]
    return ready or [
        *_to_look_at(service, state),
        _resume(short, [state, *parts]),
        *(line for it in (state, *parts) for line in _waivers(service, it)),
    ]


def _to_look_at(service: Service, state: WorkflowState) -> list[str]:
    """The work that gates have stopped, and what they printed."""
    reviews = stops.gates(state)
    objected = (each for it in stops.objections(state) for each in it.sources)
    stopped = dict.fromkeys([*(it.target_id for it in reviews), *objected])
    judged = [it for it in stopped if it in state.nodes and state.nodes[it].commit]
    return [
        *(f"holt diff {service.hint(it)}" for it in judged),
        *(f"holt logs {service.hint(it.id)}" for it in reviews if it.started_ms),
    ]


def _resume(short: str, states: list[WorkflowState]) -> str:
    jobs = [job for state in states for job in state.jobs.values()]
    if any(job.state is JobState.WAITING for job in jobs):
        return f"holt resume {short} {_BUDGET}"
    if any("protects" in it.summary for state in states for it in stops.objections(state)):
        return f"holt resume {short} [--allow PATH]"
    was_rejected = any(job.kind is JobKind.REVIEW for it in states for job in stops.gates(it))
    return f"holt resume {short}" + ' ["a hint for the writer"]' * was_rejected


def _waivers(service: Service, state: WorkflowState) -> list[str]:
    if state.workflow.state == "cancelled":
        return []
    short, gates = (
        service.hint(state.workflow.id),
        dict.fromkeys(it.role for it in stops.gates(state)),
    )
    return [f'holt waive {short} {shlex.quote(gate)} --reason "why it is wrong"' for gate in gates]
