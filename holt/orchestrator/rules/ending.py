"""How a workflow ends: one candidate, every gate on exactly that tree, then the branch."""

from holt.blackboard.messages import JobFinished
from holt.blackboard.records import CODE_COMMIT, GOAL, ORCHESTRATOR
from holt.blackboard.state import Candidate, JobKind, JobRecord, Node
from holt.config.model import fixed_bid
from holt.orchestrator.rules import claims, lineage
from holt.orchestrator.rules.turn import Turn


def advance(turn: Turn) -> bool:
    """Take the next step towards the end, once all else is done. Return whether it moved."""
    state = turn.state
    if not state.nodes or turn.open_claims() or any(job.is_pending for job in state.jobs.values()):
        return False
    tips = lineage.tips(state)
    candidate = state.candidate
    if state.failures:
        finish(turn, "failed", state.failures[0])
    elif _nobody_took_the_goal(turn):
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
    else:
        turn.add_job(JobKind.DELIVER, ORCHESTRATOR, start=candidate.commit)
    return True


def on_host_job(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    state, candidate = turn.state, turn.state.candidate
    if failure := message.failure:
        job.reason = failure["reason"]
        kind = "MergeFailed" if job.kind is JobKind.MERGE else "DeliveryFailed"
        turn.fail(kind, job.reason, state.workflow.id)
    elif job.kind is JobKind.MERGE and candidate:
        candidate.commit, candidate.tree = message.commit, message.tree
        candidate.differs_from_base = message.differs_from_base
    else:
        state.workflow.branch, state.workflow.commit = message.branch, message.commit
        # Something posted meanwhile may have set the team to work again.
        settled = not turn.open_claims() and not state.failures
        if settled and candidate and candidate.tip_ids == [tip.id for tip in lineage.tips(state)]:
            finish(turn, "succeeded", message.warning)


def finish(turn: Turn, state: str, reason: str = "") -> None:
    workflow = turn.state.workflow
    workflow.state, workflow.reason, workflow.ended_at_ms = state, reason, turn.now_ms
    turn.emit(
        "workflow_finished",
        workflow_id=workflow.id,
        state=state,
        reason=reason,
        branch=workflow.branch,
        commit=workflow.commit,
    )


def _finish_unchanged(turn: Turn) -> None:
    turn.state.workflow.branch = turn.state.workflow.commit = None  # a revision may have undone all
    finish(turn, "succeeded", "no file was changed")


def reopen(turn: Turn) -> None:
    workflow = turn.state.workflow
    if not workflow.is_open:
        workflow.state, workflow.reason, workflow.ended_at_ms = "running", "", None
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
    passed = claims.passed_by(turn, candidate.tree)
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
