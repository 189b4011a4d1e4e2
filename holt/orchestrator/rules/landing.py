"""One entry's way through the merge queue: rebase, gate that exact tree, move the branch.

Each entry is tried on top of the one ahead, so their gates run at once. One that fails there may
not be to blame, so it steps apart and is tried again on the branch itself.
"""

from typing import Any

from holt.blackboard.messages import JobFinished
from holt.blackboard.records import CODE_COMMIT, ORCHESTRATOR, Claim
from holt.blackboard.state import (
    QUEUE_HOLD,
    JobKind,
    JobRecord,
    JobState,
    Landing,
    LandingStage,
    Node,
    WorkflowState,
)
from holt.config.model import MODEL_STAGE
from holt.orchestrator.rules import chains, claims, doubts, ending, leases, lineage, queue, verdicts
from holt.orchestrator.rules.turn import Turn

_MARKERS = (
    "Your checkout holds the merge. Resolve each conflict so that both sides keep their purpose, "
    "and leave no conflict marker."
)
_REJECTED = "Your checkout holds your change on top of that branch. Make the two work together."


def advance(turn: Turn) -> bool:
    """Take a queued workflow's next step. Return whether it moved."""
    state, landing = turn.state, turn.state.landing
    if not landing or landing.stage is not LandingStage.QUEUED:
        return False
    if state.failures or state.pending(JobKind.PUSH):
        return False
    if any(not claims.is_landing(turn, claim) for claim in turn.open_claims()):
        _drop_try(turn, landing)  # the change itself is changing
        landing.stage, landing.is_apart = LandingStage.WANTED, False
        return True
    if earlier := chains.unlanded(turn):
        return _wait_for(turn, landing, earlier[0])
    queue.sync(turn)
    ahead = queue.ahead_of(turn)
    onto = ahead.state.landing.commit if ahead and ahead.state.landing else ""
    if ahead and (landing.is_apart or not onto):
        return _drop_try(turn, landing)
    rebase = state.jobs.get(landing.job_id)
    if not rebase or rebase.state in (JobState.FAILED, JobState.CANCELLED) or landing.ahead != onto:
        _start_try(turn, landing, onto)
        return True
    if pending := state.pending():
        needs_person = any(job.state is JobState.WAITING for job in pending)
        return needs_person and _step_apart(turn, landing)
    if turn.open_claims():  # with no job to wait for, it waits for a person
        return _step_apart(turn, landing)
    return _conclude(turn, landing, ahead)


def _wait_for(turn: Turn, landing: Landing, earlier: WorkflowState) -> bool:
    """Stay out of the way until a result that this one builds on has landed."""
    short, landing.is_apart = earlier.workflow.id[:8], True
    if not (earlier.landing and earlier.workflow.is_open):
        turn.fail(
            "LandingFailed", f"it builds on {short}, which must land first", turn.state.workflow.id
        )
        return True
    turn.hold(
        QUEUE_HOLD, f"it lands after {short}, which waits" * (earlier.workflow.state == "waiting")
    )
    return False


def _conclude(turn: Turn, landing: Landing, ahead: Turn | None) -> bool:
    """Act on a try whose rebase and gates have ended."""
    state, claim = turn.state, _claim_of(turn, landing)
    found = state.jobs[landing.job_id].details
    if found.get("conflicts") or (claim and claim.status != "complete"):
        if landing.is_speculative:
            _step_apart(turn, landing)
            return _drop_try(turn, landing)
        _send_back(turn, landing, claims.rejections_of(turn, claim) if claim else [])
        return True
    if state.candidate:
        doubts.carry_over(turn, state.candidate.tree, landing.tree)
    if doubts.unsettled(turn, landing.tree):
        doubts.ask(turn, landing.commit, landing.tree)
        return True
    if landing.is_apart:
        landing.is_apart = False
        queue.wake_followers(turn)
    if ahead:
        short = ahead.state.workflow.id[:8]
        turn.hold(
            QUEUE_HOLD,
            f"it is queued behind {short}, which waits" * (QUEUE_HOLD in ahead.state.holds),
        )
    elif not (landing.final and QUEUE_HOLD in state.holds):
        turn.hold(QUEUE_HOLD, "")
        _add_job(turn, landing, JobKind.PUSH, landing.commit, landing.final).onto = landing.onto
        return True
    return False


def _start_try(turn: Turn, landing: Landing, onto: str) -> None:
    _drop_try(turn, landing)
    assert turn.state.candidate
    job = _add_job(turn, landing, JobKind.REBASE, turn.state.candidate.commit, onto)
    landing.job_id, landing.ahead, landing.is_speculative = job.id, onto, bool(onto)


def _add_job(turn: Turn, landing: Landing, kind: JobKind, start: str, tip: str) -> JobRecord:
    """Order a job of the queue's. A task's is told where its graph's branch should stand."""
    whole = turn.parent.state if turn.parent else None
    base = (whole.group.tip or whole.workflow.base) if whole and whole.group else None
    tips = [tip] if tip else []
    return turn.add_job(
        kind, ORCHESTRATOR, start=start, tips=tips, branch=landing.branch, base=base
    )


def _drop_try(turn: Turn, landing: Landing) -> bool:
    """Abandon the present try. Return whether there was one."""
    turn.hold(QUEUE_HOLD, "")
    if not landing.job_id:
        return False
    reason, claim = "the merge queue tries again", _claim_of(turn, landing)
    for job in turn.state.pending():
        if job.kind in (JobKind.REBASE, JobKind.ASK) or (claim and job.claim_id == claim.id):
            leases.withdraw(turn, job, reason)
    if claim and claim.is_open:
        claim.status, claim.termination_reason = "terminated", reason
        turn.hold(claim.id, "")
    landing.job_id = landing.commit = landing.tree = landing.artefact_id = landing.final = ""
    queue.wake_followers(turn)
    return True


def _step_apart(turn: Turn, landing: Landing) -> bool:
    """Let the followers go on without this entry. Return whether that is news."""
    was_apart, landing.is_apart = landing.is_apart, True
    if not was_apart:
        queue.wake_followers(turn)
    return not was_apart


def _claim_of(turn: Turn, landing: Landing) -> Claim | None:
    newest_first = reversed(turn.state.claims.values())
    return next((it for it in newest_first if it.artefact_id == landing.artefact_id), None)


def on_rebased(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    state, landing = turn.state, turn.state.landing
    assert landing and state.candidate
    landing.onto, landing.commit, landing.tree = message.base or "", message.commit, message.tree
    conflicts = message.details.get("conflicts", [])
    tried = {"branch": landing.branch, "onto": landing.onto, "commit": landing.commit}
    turn.emit(
        "landing_tried", **tried, is_speculative=landing.is_speculative, conflicts=conflicts[:20]
    )
    if conflicts:
        return
    queue.wake_followers(turn)
    if message.differs_from_base:  # else the branch has this change already
        node = _add_node(turn, landing, f"the change on top of {landing.branch}")
        landing.artefact_id = node.id
        passed = verdicts.approvals(state, state.candidate.tree)
        _carry_verdicts(turn, node, passed, state.candidate.tree)
        claims.open_claim(turn, node, passed)


def _add_node(turn: Turn, landing: Landing, summary: str) -> Node:
    assert turn.state.candidate
    commits: dict[str, Any] = {
        "commit": landing.commit,
        "payload_commit": landing.commit,
        "tree": landing.tree,
    }
    sources = turn.state.candidate.tip_ids
    return turn.add_artefact(
        "Standard", CODE_COMMIT, landing.commit, sources, summary=summary, **commits
    )


def _carry_verdicts(turn: Turn, node: Node, passed: dict[str, JobRecord], tree: str) -> None:
    """Spare people and models a second look at a change that has not changed."""
    for role, job in passed.items():
        agent = turn.config.agents.get(role)
        if agent and agent.review_stage >= MODEL_STAGE and node.tree != tree:
            details = {"carried_from_tree": tree, **job.details}
            verdicts.grant_approval(turn, role, node, f"approved as tree {tree[:12]}", details)


def _send_back(turn: Turn, landing: Landing, reviews: list[Node]) -> None:
    """Move the workflow onto the branch's tip, and have its writer mend the merged tree."""
    state = turn.state
    assert state.candidate
    work, found = state.nodes[state.candidate.tip_ids[-1]], state.jobs[landing.job_id].details
    conflicts, start, onto = found.get("conflicts", []), landing.commit, landing.onto
    trouble = f"it conflicts in {', '.join(conflicts[:20])}"
    trouble = claims.describe_rejections(reviews) if reviews else trouble
    _drop_try(turn, landing)
    landing.is_apart = False
    if work.role not in turn.config.agents or claims.is_out_of_reworks(turn, work):
        reason = f"it cannot land on {landing.branch}: {trouble}, and it is out of reworks"
        turn.fail("LandingFailed", reason, work.id)
        return
    advice = _MARKERS if conflicts else _REJECTED
    text = f"On {landing.branch}, {trouble}\n\n{advice}\n\n{found.get('news', '')}".strip()
    note = turn.add_artefact("Review", "Review", text, [work.id], summary=text.partition("\n")[0])
    claims.announce_verdict(turn, work.id, note, text)
    landing.stage, state.conflicts = LandingStage.WANTED, conflicts
    lineage.move_base(state, onto)
    claims.send_back(turn, work, [*(it.id for it in reviews), note.id], start, "")


def on_pushed(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    landing, workflow = turn.state.landing, turn.state.workflow
    assert landing
    if message.details.get("moved"):
        _drop_try(turn, landing)
        return
    landing.final = message.commit
    if place := message.details.get("checked_out_at"):
        turn.hold(
            QUEUE_HOLD, f"it is ready to land, but {landing.branch} is checked out in {place}"
        )
        return
    for follower in queue.wake_followers(turn):
        if follower.ahead == landing.commit:  # it has been tried on what is now the tip
            follower.ahead = ""
    landing.stage = LandingStage.LANDED
    if workflow.parent_id:
        workflow.base = workflow.head = message.base
        workflow.commit = message.commit if message.commit != message.base else None
    turn.emit(
        "workflow_landed", workflow_id=workflow.id, branch=landing.branch, commit=landing.final
    )
    if not (turn.open_claims() or turn.state.failures):
        ending.finish(turn, "succeeded", message.warning)
