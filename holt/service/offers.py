"""What a person can do about a workflow as it stands, for a face that shows buttons."""

from collections.abc import Iterator
from dataclasses import dataclass

from holt.blackboard.records import Workflow
from holt.blackboard.state import WorkflowState
from holt.errors import HoltError
from holt.orchestrator.rules import stops
from holt.service import advice, inbox, steering, workflows
from holt.service.base import Service


@dataclass(frozen=True)
class Offer:
    """One action, named as its command is.

    `subject` is the question's ID, the gate to waive, or `allow` for a `resume` that a protected
    path stands in the way of. `commit` is what the action is about.
    """

    action: str
    subject: str = ""
    commit: str = ""
    question: steering.Question | None = None


def of(service: Service, state: WorkflowState) -> list[Offer]:
    """The actions on this workflow itself. Its tasks and contenders have their own."""
    return list(_offers(service, state))


def to_land(workflow: Workflow) -> list[Offer]:
    """The offer to land a result that has not landed."""
    is_result = workflow.phase == "done" and not workflow.parent_id
    return [Offer("land", commit=workflow.commit)] if is_result and workflow.commit else []


def to_pick(contest: WorkflowState, contender: WorkflowState) -> list[Offer]:
    """The offer to take a contender that passed, in place of the winner."""
    own, taken = contender.workflow, contest.group.taken if contest.group else None
    is_rival = contender.contender and own.state == "succeeded" and taken not in (None, own.id)
    is_too_late = contest.landing and contest.landing.job_id
    return [Offer("pick", commit=own.commit)] if is_rival and own.commit and not is_too_late else []


def require(service: Service, workflow_id: str, seen: Offer) -> None:
    """Refuse an action unless the workflow still offers it, for the very commit that was seen."""
    state = workflows.state(service, workflow_id)
    (state.workflow,) = inbox.with_phases(service, [state.workflow])
    alike = [
        it for it in of(service, state) if (it.action, it.subject) == (seen.action, seen.subject)
    ]
    if any(it.commit == seen.commit for it in alike):
        return
    why = (
        f"It is now about commit {alike[0].commit[:12]}, and not the one that you saw."
        if alike
        else f"That is not open any more: the workflow's phase is {state.workflow.phase}."
    )
    raise HoltError(
        f"cannot {seen.action} {workflow_id[:8]}",
        f"Nothing was changed. {why}",
        "Look at it again.",
    )


def _offers(service: Service, state: WorkflowState) -> Iterator[Offer]:
    workflow, commit = state.workflow, state.workflow.commit or ""
    for it in steering.questions(service, workflow.id) if state.open_questions() else ():
        if it.workflow_id == workflow.id:
            actions = ("approve", "reject") if it.kind == "approval" else ("answer",)
            yield from (Offer(action, it.id, it.commit or "", it) for action in actions)
    commands = (line.split() for line in advice.next_steps(service, state))
    advised = {words[1]: words for words in commands if words[2] == workflow.id[:8]}
    if "resume" in advised:
        yield Offer("resume", "allow" if "[--allow" in advised["resume"] else "")
    if "waive" in advised:
        gates = {it.role: state.nodes[it.target_id].commit for it in stops.gates(state)}
        yield from (Offer("waive", gate, judged) for gate, judged in gates.items())
    if "land" in advised and (workflow.is_open or not workflow.parent_id):
        yield Offer("land", commit=commit)
    if state.contender and workflow.parent_id:
        yield from to_pick(workflows.state(service, workflow.parent_id), state)
    if workflow.state == "succeeded" and not (state.contender or state.is_discarded):
        yield Offer("revise", commit=commit)
    if workflow.is_open:
        yield from (Offer("tell"), Offer("cancel"))
