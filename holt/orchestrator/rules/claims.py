"""A claim's way through its phases: bids, review, parallel work, exclusive work, rework."""

from collections.abc import Container, Sequence
from typing import Any

from holt.blackboard.records import CODE_COMMIT, Claim
from holt.blackboard.state import OBJECTION, JobKind, JobState, Node
from holt.config.model import PEOPLE_STAGE
from holt.orchestrator.rules import bidding, lineage, verdicts
from holt.orchestrator.rules.turn import Turn
from holt.text import first_line


def open_claim(turn: Turn, target: Node, reviewers: Container[str] = ()) -> None:
    bidding.invite(turn, add_claim(turn, target), reviewers)


def reviewers_of(turn: Turn, works: Sequence[Node]) -> set[str]:
    """The agents who bid to review any version of these artefacts."""
    threads = {work.logical_id for work in works}
    return {
        role
        for claim in turn.state.claims.values()
        if turn.state.nodes[claim.artefact_id].logical_id in threads
        for role in bidding.bidders(claim, "review")
    }


def refuse(turn: Turn, target: Node, objection: str) -> None:
    """Reject work that breaks one of holt's own rules, before any agent is asked about it."""
    add_claim(turn, target)
    review = turn.add_artefact(
        "Review",
        "Review",
        objection,
        [target.id],
        summary=objection,
        job_id=OBJECTION,
        tree=target.tree,
    )
    announce_verdict(turn, target.id, review, objection)


def announce_verdict(turn: Turn, target_id: str, review: Node, payload: str) -> None:
    about = {"original_artefact_id": target_id, "reviewer_role": review.role}
    if review.approves:
        job = turn.state.jobs.get(review.job_id)
        skipped = {"not_applicable": True} if job and job.details.get("not_applicable") else {}
        turn.emit("review_approved", **about, **skipped)
    else:
        start = payload[:201].encode(errors="replace")
        feedback = start[:200].decode(errors="ignore") + ("..." if len(start) > 200 else "")
        turn.emit("review_rejected", **about, feedback=feedback)


def advance(turn: Turn, claim: Claim) -> bool:
    """Take the claim's next step, unless it waits for a job. Return whether it moved."""
    jobs = turn.state.jobs_of(claim)
    if claim.id in turn.state.holds or any(job.is_pending for job in jobs):
        return False
    failed = [job for job in jobs if job.state is JobState.FAILED and job.kind is not JobKind.BID]
    if failed:
        halt(turn, claim, f"{failed[0].role} failed: {failed[0].reason}")
    elif claim.status == "pending_assignment":
        claim.status = "complete"
    elif rejections := rejections_of(turn, claim):
        _reject(turn, claim, rejections)
    elif len(claim.bids) < len(turn.config.agents):
        halt(turn, claim, "a bid script failed")
    else:
        _next_phase(turn, claim)
    return True


def _next_phase(turn: Turn, claim: Claim) -> None:
    is_terminal = turn.state.nodes[claim.artefact_id].structural_type == "Terminal"
    workers_wanted = not (is_terminal or _is_candidate(turn, claim))
    parallel, exclusive = bidding.bidders(claim, "claim"), bidding.bidders(claim, "exclusive")
    if reviewers := _next_reviewers(turn, claim):
        claim.granted_review_agents += reviewers
        grant(turn, claim, JobKind.REVIEW, reviewers, **_review_terms(turn, claim))
    elif workers_wanted and parallel and not claim.granted_parallel_agents:
        claim.status, claim.granted_parallel_agents = "pending_parallel", parallel
        grant(turn, claim, JobKind.CLAIM, parallel)
    elif workers_wanted and exclusive and not claim.granted_exclusive_agent:
        # Contenders are spread over the writers. Otherwise the first name wins.
        winner = exclusive[max(turn.state.contender - 1, 0) % len(exclusive)]
        claim.status, claim.granted_exclusive_agent = "pending_exclusive", winner
        grant(turn, claim, JobKind.EXCLUSIVE, [winner])
    else:
        claim.status = "complete"


def _next_reviewers(turn: Turn, claim: Claim) -> list[str]:
    """The cheapest stage that has yet to run: scripts, then models, then people."""
    done = {*claim.granted_review_agents, *verdicts.left_to_parent(turn)}
    work = turn.state.nodes[claim.artefact_id]
    if _is_candidate(turn, claim):
        done |= verdicts.settled(turn, work.tree)
    elif turn.state.landing and work.payload_commit == work.commit:
        # A writer may stand by the tree that the queue sent back, and then the change is the same.
        passed = verdicts.approvals(turn.state, work.tree)
        done |= {role for role, job in passed.items() if "carried_from_tree" in job.details}
    stages = {
        role: turn.config.agents[role].review_stage
        for role in bidding.bidders(claim, "review")
        if role not in done
    }
    if _can_wait_for_candidate(turn, claim):
        stages = {role: stage for role, stage in stages.items() if stage < PEOPLE_STAGE}
    return [role for role, stage in stages.items() if stage == min(stages.values())]


def _can_wait_for_candidate(turn: Turn, claim: Claim) -> bool:
    """Whether people's review of a commit can be put off until the final candidate.

    A commit with uncommitted work on top is never the result, so they would be asked twice. It
    cannot wait if another agent would build on the commit.
    """
    work = turn.state.nodes[claim.artefact_id]
    has_takers = any(bid in ("claim", "exclusive") for bid in claim.bids.values())
    has_joins = any(agent.synchronize for agent in turn.config.agents.values())
    is_partial = work.type == CODE_COMMIT and work.wrote and lineage.has_uncommitted(work)
    return is_partial and not (has_takers or has_joins)


def _review_terms(turn: Turn, claim: Claim) -> dict[str, Any]:
    """What a reviewer is given beyond the usual: earlier gates' doubts, and a landing's base."""
    state = turn.state
    earlier = state.jobs_of(claim)
    if _is_candidate(turn, claim):
        earlier = list(verdicts.approvals(state, state.nodes[claim.artefact_id].tree).values())
    terms: dict[str, Any] = {"doubts": verdicts.doubts_of(earlier)}
    if state.landing and is_landing(turn, claim):
        terms |= {"base": state.landing.onto, "branch": state.landing.branch}
    return terms


def is_landing(turn: Turn, claim: Claim) -> bool:
    """Whether a claim is on the tree that the merge queue made."""
    return turn.state.landing is not None and turn.state.landing.artefact_id == claim.artefact_id


def _is_candidate(turn: Turn, claim: Claim) -> bool:
    """Whether a claim is on a tree that holt made, which gates judge and nobody builds on."""
    candidate = turn.state.candidate
    return is_landing(turn, claim) or bool(candidate and candidate.artefact_id == claim.artefact_id)


def rejections_of(turn: Turn, claim: Claim) -> list[Node]:
    """The reviews that speak against a claim's artefact."""
    jobs = (job for job in turn.state.jobs_of(claim) if job.state is JobState.DONE)
    reviews = [turn.state.nodes[job.result_id] for job in jobs if job.kind is JobKind.REVIEW]
    if not claim.bids:  # nobody was invited, so it may be one that holt itself refused
        nodes = turn.state.nodes.values()
        reviews += [
            it for it in nodes if it.job_id == OBJECTION and claim.artefact_id in it.sources
        ]
    return [review for review in reviews if not review.approves]


def _reject(turn: Turn, claim: Claim, reviews: Sequence[Node]) -> None:
    reviewers = ", ".join(review.role for review in reviews)
    rejected = work = turn.state.nodes[claim.artefact_id]
    if is_landing(turn, claim):  # the queue knows whether the change is to blame
        claim.status, claim.termination_reason = "terminated", f"rejected by {reviewers}"
        return
    if turn.state.candidate and _is_candidate(turn, claim):
        # No agent made the candidate, so it goes back to whoever wrote last.
        work = turn.state.nodes[turn.state.candidate.tip_ids[-1]]
    if work.role not in turn.config.agents:
        reason = f"{reviewers} rejected {work.type}, and no agent made it, so none can rework it"
        halt(turn, claim, f"rejected by {reviewers}")
        turn.fail("MissingAgentConfiguration", reason, work.id)
    elif rejected.type == CODE_COMMIT and _is_stalemate(turn, claim, work, reviews):
        said = f"{work.role} changed nothing: {first_line(work.summary, 500)}"
        turn.hold(claim.id, f"{describe_rejections(reviews)}, and {said}")
    elif is_out_of_reworks(turn, work):
        reason = (
            f"{reviewers} still rejected {work.role}'s {work.type} at version {work.version}; "
            f"max_review_iterations is {turn.config.max_review_iterations}"
        )
        if reviews[0].job_id == OBJECTION:  # there is no gate whose name would say why
            reason += f". {first_line(reviews[0].summary, 300)}"
        halt(turn, claim, f"rejected by {reviewers}")
        turn.fail("MaxIterationsExceeded", reason, work.id)
    else:
        claim.status, claim.termination_reason = "terminated", f"rejected by {reviewers}"
        send_back(turn, work, [review.id for review in reviews], rejected.commit, claim.id)


def describe_rejections(reviews: Sequence[Node]) -> str:
    names = {OBJECTION: "holt itself"}
    said = (f"{names.get(it.job_id, it.role)} ({first_line(it.summary, 200)})" for it in reviews)
    return f"rejected by {', '.join(said)}"


def _is_stalemate(turn: Turn, claim: Claim, work: Node, reviews: Sequence[Node]) -> bool:
    """Whether a gate has now rejected one tree twice, and no person has said to go on."""
    state = turn.state
    job = state.jobs.get(work.job_id)
    earlier = (state.nodes[each] for each in (job.feedback_ids if job else ()))
    repeats = {(it.role, it.tree) for it in earlier} & {(it.role, it.tree) for it in reviews}
    return bool(repeats) and claim.id not in state.retried


def is_out_of_reworks(turn: Turn, work: Node) -> bool:
    return 0 < turn.renewed(turn.config.max_review_iterations) < work.version


def send_back(
    turn: Turn, work: Node, feedback_ids: list[str], start: str, original_claim_id: str
) -> None:
    """Have an artefact's producer make its next version, starting at the commit `start`."""
    claim = add_claim(
        turn,
        work,
        status="pending_assignment",
        granted_exclusive_agent=work.role,
        additional_context_ids=feedback_ids,
    )
    turn.emit(
        "feedback_claim_created",
        feedback_claim_id=claim.id,
        original_claim_id=original_claim_id,
        target_agent_role=work.role,
        iteration=work.version,
    )
    grant(turn, claim, JobKind.EXCLUSIVE, [work.role], start=start or work.commit)


def add_claim(turn: Turn, target: Node, **fields: Any) -> Claim:
    claim = Claim(id=turn.world.new_id(), artefact_id=target.id, **fields)
    turn.state.claims[claim.id] = claim
    turn.emit("claim_created", **claim.as_dict())
    return claim


def grant(turn: Turn, claim: Claim, kind: JobKind, roles: Sequence[str], **fields: Any) -> None:
    """Give each role a job on a claim. `fields` go to each job, over the usual ones."""
    state, target = turn.state, turn.state.nodes[claim.artefact_id]
    extra_ids = [*claim.additional_context_ids, *fields.get("cited_ids", ())]
    for role in roles:
        usual = {
            "context_ids": [*lineage.context_chain(state, target, extra_ids), *state.inherited],
            "feedback_ids": list(claim.additional_context_ids),
            "start": lineage.start_commit(state, target),
        }
        turn.add_job(kind, role, claim_id=claim.id, target_id=target.id, **{**usual, **fields})
        turn.emit(
            "claim_granted",
            claim_id=claim.id,
            agent_name=role,
            grant_type=kind,
            agent_image_id=turn.world.images.get(role, ""),
        )


def halt(turn: Turn, claim: Claim, reason: str) -> None:
    """End a claim in such a way that `resume` can take it up again."""
    turn.state.halted[claim.id] = claim.status
    claim.status, claim.termination_reason = "terminated", reason
