"""What a person asks of a workflow. They hear back either way."""

from collections.abc import Callable

from holt.blackboard.messages import Action, Request
from holt.blackboard.records import USER
from holt.blackboard.state import OUTDATED, QUEUE_HOLD, JobKind, Landing, LandingStage
from holt.orchestrator.rules import (
    chains,
    children,
    claims,
    contests,
    ending,
    limits,
    lineage,
    people,
    queue,
    recovery,
)
from holt.orchestrator.rules.turn import Refused, Turn


def on_request(turn: Turn, request: Request) -> None:
    """Carry out what a person asked, or say why not."""
    refusal = ""
    try:
        _ACTIONS[request.action](turn, request)
    except Refused as refused:
        refusal = str(refused)
    about = {"request_id": request.request_id, "action": request.action, "by": request.by}
    turn.events.insert(0, ("person_acted", {**about, "refusal": refusal}))


def _cancel(turn: Turn, request: Request) -> None:
    state, reason = turn.state, f"cancelled by {request.by}"
    parts = [
        it
        for it in (turn, *children.turns_of(turn, "running", "waiting"))
        if it.state.workflow.is_open
    ]
    if not parts:
        raise Refused(f"it has already ended as {state.workflow.state}")
    if state.pending(JobKind.DELIVER, JobKind.PUSH):
        raise Refused("it has passed its gates, and its branch is being made")
    for part in parts:
        if not part.state.pending(JobKind.DELIVER, JobKind.PUSH):
            ending.stop(part, reason)


def _revise(turn: Turn, request: Request) -> None:
    state, parent = turn.state, turn.parent
    if state.workflow.state != "succeeded":
        raise Refused(f"its state is {state.workflow.state}, and only a result can be revised")
    if state.contender:
        raise Refused("it is a contender; pick it, then revise the contest")
    if parent and parent.state.group and parent.state.group.taken and parent.state.workflow.is_open:
        raise Refused("the whole is under review; reject or cancel that first")
    made = [
        node
        for node in state.nodes.values()
        if node.role in turn.config.agents and node.structural_type in ("Standard", "Terminal")
    ]
    if not (candidates := lineage.tips(state) or made):
        raise Refused("no agent made anything in it")
    limits.afford(turn, request.usd, request.minutes)
    ending.reopen(turn)
    recovery.reopen_parent(turn)
    state.renewals += 1
    start = state.candidate.commit if state.candidate else ""
    if state.landing and state.landing.stage is LandingStage.LANDED:
        lineage.move_base(state, start := state.landing.final)  # only the revision is still to land
        state.landing = Landing(branch=state.landing.branch) if parent else None
    work, summary = candidates[-1], f"revision asked for by {request.by}"
    review = turn.add_artefact(
        "Review", "Review", request.text, [work.id], role=USER, summary=summary
    )
    claims.send_back(turn, work, [review.id], start, "")


def _land(turn: Turn, request: Request) -> None:
    """Queue a result, have a running workflow queue its own, or finish one that is ready."""
    state, workflow, entry = turn.state, turn.state.workflow, turn.state.landing
    branch = request.branch or (entry.branch if entry else workflow.base_branch)
    if state.contender:
        raise Refused("it is a contender; pick it, then land the contest")
    if not branch:
        raise Refused("its goal was set on no branch; name one with --onto")
    if entry and entry.branch != branch and (workflow.is_open or workflow.parent_id):
        raise Refused(f"it is on its way to {entry.branch}")
    if (
        entry
        and entry.branch == branch
        and (workflow.is_open or entry.stage is LandingStage.LANDED)
    ):
        turn.hold(QUEUE_HOLD, "")
        return
    if not (workflow.is_open or (workflow.commit and (workflow.state == "succeeded" or entry))):
        raise Refused(f"it has no result: {workflow.reason}")
    if earlier := [it for it in chains.unlanded(turn) if not (it.landing and it.workflow.is_open)]:
        raise Refused(f"it builds on {earlier[0].workflow.id[:8]}, which must land first")
    if workflow.state in ("failed", "cancelled") and entry:
        recovery.resume(turn, request)
        entry.branch, entry.ahead = branch, OUTDATED
        return
    stage = LandingStage.WANTED if workflow.is_open else LandingStage.QUEUED
    state.landing = Landing(branch=branch, stage=stage)
    ending.reopen(turn)
    queue.sync(turn)  # now, so that several join in the order in which they were named


def _discard(turn: Turn, request: Request) -> None:
    workflow = turn.state.workflow
    if workflow.is_open:
        raise Refused(f"its state is {workflow.state}; cancel it first")
    turn.state.is_discarded, workflow.branch = True, None


_ACTIONS: dict[Action, Callable[[Turn, Request], None]] = {
    Action.ANSWER: people.answer,
    Action.APPROVE: people.decide,
    Action.REJECT: people.decide,
    Action.CANCEL: _cancel,
    Action.RESUME: recovery.resume,
    Action.REVISE: _revise,
    Action.WAIVE: recovery.waive,
    Action.LAND: _land,
    Action.PICK: contests.pick,
    Action.DISCARD: _discard,
}
