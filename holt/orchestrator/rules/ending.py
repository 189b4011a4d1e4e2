"""How a workflow ends: one candidate, every gate on exactly that tree, then the branch."""

from collections.abc import Mapping
from typing import Any

from holt.blackboard.flow import Candidate, JobRecord, Node
from holt.blackboard.records import CODE_COMMIT, GOAL, ORCHESTRATOR
from holt.config.model import fixed_bid
from holt.orchestrator.rules import claims, lineage
from holt.orchestrator.rules.turn import Turn


def advance(turn: Turn) -> bool:
    """Take the next step towards the end, once all else is done. Return whether it moved."""
    flow = turn.flow
    if not flow.nodes or turn.open_claims() or any(job.is_pending for job in flow.jobs.values()):
        return False
    tips = lineage.tips(flow)
    candidate = flow.candidate
    if flow.failures:
        finish(turn, "failed", flow.failures[0])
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
        turn.add_job("deliver", ORCHESTRATOR, start=candidate.commit)
    return True


def on_host_job(turn: Turn, job: JobRecord, message: Mapping[str, Any]) -> None:
    flow, candidate = turn.flow, turn.flow.candidate
    if failure := message.get("failure"):
        job.reason = failure["reason"]
        kind = "MergeFailed" if job.kind == "merge" else "DeliveryFailed"
        turn.fail(kind, job.reason, flow.workflow.id)
    elif job.kind == "merge" and candidate:
        candidate.commit, candidate.tree = message["commit"], message["tree"]
        candidate.differs_from_base = message["differs_from_base"]
    else:
        flow.workflow.branch, flow.workflow.commit = message["branch"], message["commit"]
        # Something posted meanwhile may have set the team to work again.
        settled = not turn.open_claims() and not flow.failures
        if settled and candidate and candidate.tip_ids == [tip.id for tip in lineage.tips(flow)]:
            finish(turn, "succeeded", message.get("warning", ""))


def finish(turn: Turn, state: str, reason: str = "") -> None:
    workflow = turn.flow.workflow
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
    turn.flow.workflow.branch = turn.flow.workflow.commit = None  # a revision may have undone all
    finish(turn, "succeeded", "no file was changed")


def reopen(turn: Turn) -> None:
    workflow = turn.flow.workflow
    if not workflow.is_open:
        workflow.state, workflow.reason, workflow.ended_at_ms = "running", "", None
        turn.emit("workflow_resumed", workflow_id=workflow.id)


def _nobody_took_the_goal(turn: Turn) -> bool:
    flow = turn.flow
    root = flow.nodes.get(flow.workflow.id)
    wanted = (
        ("claim", "exclusive") if root and root.type == GOAL else ("claim", "exclusive", "review")
    )
    return bool(flow.claims) and not any(job.kind in wanted for job in flow.jobs.values())


def _form_candidate(turn: Turn, tips: list[Node]) -> None:
    candidate = turn.flow.candidate = Candidate(tip_ids=[tip.id for tip in tips])
    commits = list(dict.fromkeys(tip.commit for tip in tips))
    if len(commits) > 1:
        turn.add_job("merge", ORCHESTRATOR, tips=commits)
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
    """Unless its bid script has seen this very tree, and never wanted to review the work."""
    flow = turn.flow
    bids = [
        flow.claims[job.claim_id].bids.get(role)
        for job in flow.jobs.values()
        if (job.kind, job.role) == ("bid", role)
        and _is_commit_of(flow.nodes[job.target_id], candidate.tree)
    ]
    return not bids or "review" in bids or role in _gates_of_tips(turn, candidate)


def _is_commit_of(node: Node, tree: str) -> bool:
    return node.type == CODE_COMMIT and node.tree == tree and node.payload_commit == node.commit


def _gates_of_tips(turn: Turn, candidate: Candidate) -> set[str]:
    """These get no choice, since a bid script may not know a merge or leftovers for its work."""
    tips = (turn.flow.nodes[each] for each in candidate.tip_ids)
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
        for claim in turn.flow.claims.values()
    )
