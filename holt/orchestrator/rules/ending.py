"""How a workflow ends: one candidate, every gate on exactly that tree, then the branch."""

from typing import Any

from holt.blackboard.messages import JobFinished
from holt.blackboard.records import CODE_COMMIT, GOAL, ORCHESTRATOR
from holt.blackboard.state import (
    Candidate,
    JobKind,
    JobRecord,
    JobState,
    Landing,
    LandingStage,
    Node,
    WorkflowState,
)
from holt.config.model import fixed_bid
from holt.orchestrator.rules import claims, doubts, leases, lineage, verdicts
from holt.orchestrator.rules.turn import Turn


def advance(turn: Turn) -> bool:
    """Take the next step towards the end, once all else is done. Return whether it moved."""
    state = turn.state
    if not state.nodes or turn.open_claims() or state.pending():
        return False
    tips, candidate = lineage.tips(state), state.candidate
    if state.failures:
        finish(turn, "failed", state.failures[0])
    elif _is_in_other_hands(state):
        return False
    elif not state.group and _nobody_took_the_goal(turn):
        finish(turn, "unclaimed", "no agent bid to work on the goal")
    elif not tips:
        _finish_unchanged(turn)
    elif not (candidate and candidate.commit and candidate.tip_ids == [tip.id for tip in tips]):
        _form_candidate(turn, tips)
    elif not candidate.differs_from_base:
        _finish_unchanged(turn)
    elif not candidate.artefact_id and _gates_remain(turn, candidate):
        _offer_to_gates(turn, candidate)
    elif candidate.artefact_id and not _was_approved(turn, candidate):
        finish(turn, "failed", "the gates did not approve the result")
    elif doubts.unsettled(turn, candidate.tree):
        doubts.ask(turn, candidate.commit, candidate.tree)
    elif state.workflow.parent_id and state.landing:  # a task's result is what it lands
        state.landing.stage = LandingStage.QUEUED
    else:
        onto = (state.group and state.group.tip) or None
        turn.add_job(JobKind.DELIVER, ORCHESTRATOR, start=candidate.commit, base=onto)
    return True


def _is_in_other_hands(state: WorkflowState) -> bool:
    """Whether it waits for other workflows: those before it, its children, or the merge queue."""
    is_queued = state.landing and state.landing.stage is LandingStage.QUEUED
    return bool(state.is_blocked or is_queued or (state.group and state.group.taken is None))


def on_merged(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    if candidate := turn.state.candidate:
        candidate.commit, candidate.tree = message.commit, message.tree
        candidate.differs_from_base = message.differs_from_base


def on_delivered(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    state, candidate = turn.state, turn.state.candidate
    state.workflow.branch, state.workflow.commit = message.branch, message.commit
    # Something posted meanwhile may have set the team to work again.
    is_settled = not turn.open_claims() and not state.failures
    if not (
        is_settled and candidate and candidate.tip_ids == [it.id for it in lineage.tips(state)]
    ):
        return
    if state.landing and state.landing.stage is LandingStage.WANTED:
        state.landing.stage = LandingStage.QUEUED
    else:
        state.landing = None  # what it landed before is not this result
        finish(turn, "succeeded", message.warning)


def finish(turn: Turn, state: str, reason: str = "") -> None:
    workflow = turn.state.workflow
    workflow.state, workflow.reason, workflow.ended_at_ms = state, reason, turn.now_ms
    turn.state.holds.clear()
    turn.emit(
        "workflow_finished",
        workflow_id=workflow.id,
        state=state,
        reason=reason,
        branch=workflow.branch,
        commit=workflow.commit,
    )


def _finish_unchanged(turn: Turn) -> None:
    state, workflow = turn.state, turn.state.workflow
    workflow.branch = workflow.commit = None  # a revision may have undone all
    if (push := _landed_before(state)) and workflow.base:
        landed: dict[str, Any] = {"onto": push.onto, "commit": push.start, "final": workflow.base}
        state.landing = Landing(branch=push.branch, stage=LandingStage.LANDED, **landed)
        workflow.commit, workflow.base, workflow.head = workflow.base, push.onto, push.onto
        finish(turn, "succeeded", "the revision changed no file")
    else:
        finish(turn, "succeeded", "no file was changed")


def _landed_before(state: WorkflowState) -> JobRecord | None:
    """The push that landed a goal which has since been revised. Its commit is now the base."""
    tries = [it for it in state.jobs.read_only() if it.kind in (JobKind.REBASE, JobKind.PUSH)]
    if state.workflow.parent_id or not tries or tries[-1].kind is not JobKind.PUSH:
        return None
    return tries[-1] if tries[-1].state is JobState.DONE and not tries[-1].details else None


def reopen(turn: Turn) -> None:
    workflow = turn.state.workflow
    if not workflow.is_open:
        workflow.state, workflow.reason, workflow.ended_at_ms = "running", "", None
        turn.state.is_discarded = False
        turn.emit("workflow_resumed", workflow_id=workflow.id)


def _nobody_took_the_goal(turn: Turn) -> bool:
    """Whether no agent worked. Reviewing counts as work on anything but a goal."""
    state = turn.state
    root = state.nodes.get(state.workflow.id)
    kinds = {job.kind for job in state.jobs.values() if job.kind.is_work}
    if root and root.type == GOAL:
        kinds.discard(JobKind.REVIEW)
    return bool(state.claims) and not kinds


def _form_candidate(turn: Turn, tips: list[Node]) -> None:
    candidate = turn.state.candidate = Candidate(tip_ids=[tip.id for tip in tips])
    commits = list(dict.fromkeys(tip.commit for tip in tips))
    if len(commits) > 1:
        turn.add_job(JobKind.MERGE, ORCHESTRATOR, tips=commits)
    else:
        candidate.commit, candidate.tree = tips[0].commit, tips[0].tree
        candidate.differs_from_base = tips[0].differs_from_base


def _gates_remain(turn: Turn, candidate: Candidate) -> bool:
    """Whether any agent might review this tree as a CodeCommit and has yet to pass it."""
    passed = verdicts.settled(turn, candidate.tree)
    return any(
        _may_want(turn, agent.name, candidate)
        if agent.bid_script
        else fixed_bid(agent, CODE_COMMIT) == "review"
        for agent in turn.config.agents.values()
        if agent.name not in passed
    )


def _may_want(turn: Turn, role: str, candidate: Candidate) -> bool:
    """Whether an agent with a bid script might review the candidate.

    It would not if its script has seen this very tree, and never bid to review the work.
    """
    state = turn.state
    bids = [
        state.claims[job.claim_id].bids.get(role)
        for job in state.jobs.values()
        if (job.kind, job.role) == (JobKind.BID, role)
        and _is_commit_of(state.nodes[job.target_id], candidate.tree)
    ]
    return not bids or "review" in bids or role in _gates_of_tips(turn, candidate)


def _is_commit_of(node: Node, tree: str) -> bool:
    return node.type == CODE_COMMIT and node.tree == tree and node.payload_commit == node.commit


def _gates_of_tips(turn: Turn, candidate: Candidate) -> set[str]:
    """The agents who reviewed the work in a candidate, and so must review the candidate.

    Their bid scripts are not asked, since a script may not recognise a merge as that work.
    """
    tips = (turn.state.nodes[each] for each in candidate.tip_ids)
    return claims.reviewers_of(turn, [tip for tip in tips if tip.type == CODE_COMMIT])


def _offer_to_gates(turn: Turn, candidate: Candidate) -> None:
    node = turn.add_artefact(
        "Standard",
        CODE_COMMIT,
        candidate.commit,
        candidate.tip_ids,
        summary="all accepted work, for the gates that have not passed this exact tree",
        commit=candidate.commit,
        payload_commit=candidate.commit,
        tree=candidate.tree,
        differs_from_base=True,
    )
    candidate.artefact_id = node.id
    claims.open_claim(turn, node, _gates_of_tips(turn, candidate))


def _was_approved(turn: Turn, candidate: Candidate) -> bool:
    return any(
        claim.artefact_id == candidate.artefact_id and claim.status == "complete"
        for claim in turn.state.claims.values()
    )


def stop(turn: Turn, reason: str) -> None:
    """End a workflow as cancelled, in such a way that `resume` can take it up again."""
    for job in turn.state.pending():
        leases.withdraw(turn, job, reason)
    for claim in turn.open_claims():
        claims.halt(turn, claim, reason)
    turn.state.failures.append(reason)
    finish(turn, "cancelled", reason)
