"""Getting a stopped workflow going again: `resume`, and `waive`."""

import dataclasses

from holt.blackboard.messages import Request
from holt.blackboard.records import ORCHESTRATOR, USER, Claim
from holt.blackboard.state import ATTACHMENT, JobKind, JobRecord, JobState
from holt.config.model import MODEL_STAGE
from holt.orchestrator.rules import (
    children,
    claims,
    ending,
    leases,
    limits,
    reloading,
    stops,
    verdicts,
)
from holt.orchestrator.rules.turn import Refused, Turn

_STOPPED = ("failed", "cancelled")


def resume(turn: Turn, request: Request) -> None:
    state = turn.state
    parts = [it for it in (turn, *_unfinished_children(turn)) if _is_stuck(it)]
    if not (parts or (state.workflow.is_open and (request.usd or request.minutes))):
        now = "waiting for a reply" if state.open_questions() else state.workflow.state
        now = f"waiting, since {state.workflow.reason}" if state.holds else now
        raise Refused(f"its state is {now}, not failed, cancelled or paused")
    last_job = next(reversed(state.jobs.values()), None)
    if last_job and last_job.details.get("conflict"):
        raise Refused("its work would conflict again. Merge the attempts yourself, or start anew")
    for part in parts if request.reload else ():
        reloading.check(part)
    limits.afford(turn, request.usd, request.minutes)
    hints = [_add_hint(turn, request)] if request.text or request.allowed else []
    for part in parts:
        part.state.allowed += request.allowed
        part.state.inherited += hints if part is not turn else []
        _take_up(part, retries_gates=True, reload=request.reload)
    if request.reload and state.group:
        reloading.switch(turn)


def waive(turn: Turn, request: Request) -> None:
    """Overrule the gate that stopped a workflow, for the one tree that it stopped."""
    if turn.state.workflow.state not in ("waiting", "failed"):
        raise Refused(f"its state is {turn.state.workflow.state}, not waiting or failed")
    found = [
        (it, job) for it in (turn, *_unfinished_children(turn)) for job in stops.gates(it.state)
    ]
    if len(named := [pair for pair in found if pair[1].role == request.gate]) != 1:
        names = ", ".join(dict.fromkeys(job.role for _, job in found))
        shorts = ", ".join(it.state.workflow.id[:8] for it, _ in named)
        others = f"it was stopped by {names}" if names else "no gate stopped it"
        raise Refused(f"{request.gate} stopped several; waive each: {shorts}" if named else others)
    limits.afford(turn, request.usd, request.minutes)
    (turn, job), state = named[0], named[0][0].state
    details = {**job.details, "waived_by": request.by, "waiver_reason": request.text}
    if job.is_pending:
        leases.withdraw(turn, job, "it was waived")
    target, summary = state.nodes[job.target_id], f"waived by {request.by}: {request.text}"
    seen = state.nodes.get(job.result_id)
    waiver = verdicts.grant_approval(
        turn, job.role, target, summary, details, claim_id=job.claim_id
    )
    if seen and seen.tree:  # it differs from the artefact's where work was left uncommitted
        review = state.nodes[waiver.result_id]
        state.nodes[review.id] = dataclasses.replace(review, commit=seen.commit, tree=seen.tree)
    job.replaced_by = waiver.id
    claim = state.claims[job.claim_id]
    _recall_reworks(turn, only=claim)
    if not state.workflow.is_open:
        _take_up(turn, retries_gates=False)
    rest = claims.rejections_of(turn, claim)
    turn.hold(claim.id, claims.describe_rejections(rest) if rest else "")


def reopen_parent(turn: Turn) -> None:
    """Have a graph, or an undecided contest, wait for a child that is working again."""
    if not ((parent := turn.parent) and (group := parent.state.group)):
        return
    if not group.is_contest:
        group.taken = None
    if group.taken is None:
        parent.state.failures, parent.state.halted = [], {}
        ending.reopen(parent)


def _unfinished_children(turn: Turn) -> list[Turn]:
    is_over = turn.state.group and turn.state.group.taken is not None
    return [] if is_over else children.turns_of(turn, "waiting", *_STOPPED)


def _is_stuck(turn: Turn) -> bool:
    state = turn.state
    has_stalemate = not state.holds.keys().isdisjoint(state.claims)
    return state.workflow.state in _STOPPED or has_stalemate or bool(_paused(turn))


def _paused(turn: Turn) -> list[JobRecord]:
    jobs = turn.state.jobs.values()
    return [job for job in jobs if job.state is JobState.WAITING and not job.question_id]


def _add_hint(turn: Turn, request: Request) -> str:
    summary = f"a hint from {request.by}"
    opened = f"You may change these paths after all: {', '.join(request.allowed)}"
    text = "\n\n".join(filter(None, (request.text, opened * bool(request.allowed))))
    return turn.add_artefact(
        "Answer", "Hint", text, [], role=USER, job_id=ATTACHMENT, summary=summary
    ).id


def _take_up(turn: Turn, *, retries_gates: bool, reload: bool = False) -> None:
    """Undo a stop or a pause, and run again the jobs that it cut short."""
    state = turn.state
    has_stopped, held = not state.workflow.is_open, state.holds.keys() & state.claims.keys()
    if has_stopped and retries_gates:
        _recall_reworks(turn)
    stuck = [it for it in state.claims.values() if it.id in state.halted or it.id in held]
    if has_stopped or held:
        state.renewals += 1
    ending.reopen(turn)
    reopen_parent(turn)
    for claim in stuck:
        claim.status, claim.termination_reason = state.halted.pop(claim.id, claim.status), ""
        turn.hold(claim.id, "")
        state.retried += [claim.id] * retries_gates
    state.failures = []
    if reload:
        reloading.switch(turn)
    jobs = [job for claim in stuck if claim.is_open for job in state.jobs_of(claim)]
    for job in [*(it for it in jobs if _is_due_again(turn, it, retries_gates)), *_paused(turn)]:
        leases.run_again(turn, job)


def _recall_reworks(turn: Turn, only: Claim | None = None) -> None:
    """Put rejected work before its gates again, in place of a rework that did not finish."""
    state = turn.state
    for rework in [it for it in state.claims.values() if it.is_open or it.id in state.halted]:
        judged = stops.rejected_before(state, rework)
        if judged and (judged is only if only else _has_cheap_rejection(turn, judged)):
            for job in (it for it in state.jobs_of(rework) if it.is_pending):
                leases.withdraw(turn, job, "its gates are asked again")
            rework.status, rework.termination_reason = "terminated", "its gates are asked again"
            state.halted.pop(rework.id, None)
            judged.status, judged.termination_reason = "pending_review", ""
            if not state.workflow.is_open:
                claims.halt(turn, judged, "")


def _has_cheap_rejection(turn: Turn, claim: Claim) -> bool:
    jobs = turn.state.jobs_of(claim)
    return any(
        _is_script(turn, it) and it.kind is JobKind.REVIEW and not stops.approves(turn.state, it)
        for it in jobs
    )


def _is_script(turn: Turn, job: JobRecord) -> bool:
    agent = turn.config.agents.get(job.role)
    return agent is not None and agent.review_stage < MODEL_STAGE


def _is_due_again(turn: Turn, job: JobRecord, retries_gates: bool) -> bool:
    state = turn.state
    if job.kind is JobKind.REVIEW and job.state is JobState.DONE:
        # A script costs nothing to ask again. Nobody can rework a goal, so its reviewer must.
        has_writer = state.nodes[job.target_id].role in (*turn.config.agents, ORCHESTRATOR)
        is_worth_it = _is_script(turn, job) or not has_writer
        return retries_gates and is_worth_it and not stops.approves(turn.state, job)
    has_bid = job.kind is JobKind.BID and job.role in state.claims[job.claim_id].bids
    return job.state in (JobState.FAILED, JobState.CANCELLED) and not has_bid
