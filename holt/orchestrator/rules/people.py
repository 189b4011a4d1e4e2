"""A person's part: answering, approving, cancelling, resuming and asking for a revision."""

from collections.abc import Callable

from holt.blackboard.messages import (
    Action,
    JobFinished,
    Request,
    Result,
)
from holt.blackboard.records import APPROVAL_REQUEST, ORCHESTRATOR, USER, Claim
from holt.blackboard.state import JobKind, JobRecord, JobState, Node
from holt.orchestrator.rules import claims, ending, leases, limits, lineage
from holt.orchestrator.rules.turn import Turn
from holt.text import first_line


class _Refused(Exception):
    """A request cannot be carried out. It is raised before anything is changed."""


def ask(turn: Turn, job: JobRecord, message: JobFinished, result: Result) -> None:
    """A job ended with a Question. It holds no slot while its claim waits for the reply."""
    question = turn.add_artefact(
        "Question",
        result.type,
        result.payload or result.summary,
        [job.target_id],
        role=job.role,
        job_id=job.id,
        summary=first_line(result.payload or result.summary, 200),
        # Only a reviewer's is kept: a writer starts afresh once it has its answer.
        commit=message.commit if job.kind is JobKind.REVIEW else "",
        tree=message.tree if job.kind is JobKind.REVIEW else "",
    )
    job.question_id = job.result_id = question.id
    wanted = "asks for approval" if is_approval(turn, job) else f"asks: {question.summary}"
    leases.close(turn, job, JobState.WAITING, f"{job.role} {wanted}")


def is_approval(turn: Turn, job: JobRecord) -> bool:
    return job.kind is JobKind.REVIEW and turn.state.nodes[job.question_id].type == APPROVAL_REQUEST


def note_waiting(turn: Turn) -> None:
    """Mark a workflow as `waiting` while nothing but a person can move it on."""
    workflow, jobs = turn.state.workflow, turn.state.jobs.values()
    if not workflow.is_open:
        return
    reasons = dict.fromkeys(job.reason for job in jobs if job.state is JobState.WAITING)
    reason = "" if any(job.is_open for job in jobs) else "; ".join(reasons)
    if reason and (workflow.state, workflow.reason) != ("waiting", reason):
        turn.emit("workflow_waiting", workflow_id=workflow.id, reason=reason)
    elif not reason and workflow.state == "waiting":
        turn.emit("workflow_resumed", workflow_id=workflow.id)
    workflow.state, workflow.reason = "waiting" if reason else "running", reason


def on_request(turn: Turn, request: Request) -> None:
    """Carry out what a person asked, or say why not. Either way they hear back."""
    refusal = ""
    try:
        _ACTIONS[request.action](turn, request)
    except _Refused as refused:
        refusal = str(refused)
    about = {"request_id": request.request_id, "action": request.action, "by": request.by}
    turn.events.insert(0, ("person_acted", {**about, "refusal": refusal}))


def _question(turn: Turn, request: Request, *, approval: bool) -> tuple[JobRecord, Node]:
    for job, question in turn.state.open_questions():
        if question.id == request.question_id:
            if is_approval(turn, job) == approval:
                return job, question
            raise _Refused("it takes an answer" if approval else "it takes approve or reject")
    raise _Refused("it is not open any more")


def _answer(turn: Turn, request: Request) -> None:
    job, question = _question(turn, request, approval=False)
    summary = f"answered by {request.by}"
    answer = turn.add_artefact(
        "Answer", "Answer", request.text, [question.id], role=USER, summary=summary
    )
    leases.run_again(turn, job, [answer.id])


def _decide(turn: Turn, request: Request) -> None:
    """Record a person's verdict, on the commit that the question showed and on no other."""
    job, question = _question(turn, request, approval=True)
    approves = request.action is Action.APPROVE
    summary = f"{'approved' if approves else 'rejected'} by {request.by}"
    payload = "{}" if approves else f"{request.text}\n\n({summary})"
    review = turn.add_artefact(
        "Review",
        "Review",
        payload,
        [job.target_id, question.id],
        role=job.role,
        job_id=job.id,
        summary=summary,
        commit=question.commit,
        tree=question.tree,
        approves=approves,
    )
    job.state, job.reason, job.result_id = JobState.DONE, "", review.id
    job.details = {**job.details, "decided_by": request.by, "decided_at_ms": turn.now_ms}
    claims.announce_verdict(turn, job.target_id, review, payload)


def _cancel(turn: Turn, request: Request) -> None:
    state = turn.state
    if not state.workflow.is_open:
        raise _Refused(f"it has already ended as {state.workflow.state}")
    if any(job.kind is JobKind.DELIVER and job.is_pending for job in state.jobs.values()):
        raise _Refused("it has passed its gates, and its branch is being made")
    for job in state.jobs.values():
        if job.state is JobState.RUNNING and job.started_ms:  # its own report will come too late
            job.seconds = (turn.now_ms - job.started_ms) / 1000
    stop(turn, f"cancelled by {request.by}")


def stop(turn: Turn, reason: str) -> None:
    """End a workflow as cancelled, in such a way that `resume` can take it up again."""
    for job in turn.state.jobs.values():
        if job.is_open:
            turn.recall(job)
        if job.is_pending:
            leases.close(turn, job, JobState.CANCELLED, reason)
    for claim in turn.open_claims():
        claims.halt(turn, claim, reason)
    turn.state.failures.append(reason)
    ending.finish(turn, "cancelled", reason)


def _resume(turn: Turn, request: Request) -> None:
    state = turn.state
    paused = [
        job for job in state.jobs.values() if job.state is JobState.WAITING and not job.question_id
    ]
    has_stopped = state.workflow.state in ("failed", "cancelled")
    tops_up = state.workflow.is_open and (request.usd or request.minutes)
    if not (paused or has_stopped or tops_up):
        now = "waiting for a reply" if state.open_questions() else state.workflow.state
        raise _Refused(f"its state is {now}, not failed, cancelled or paused")
    last_job = next(reversed(state.jobs.values()), None)
    if last_job and last_job.kind is JobKind.MERGE and last_job.details.get("conflict"):
        raise _Refused("its work would conflict again. Merge the attempts yourself, or start anew")
    _afford(turn, request)
    for job in _take_up_halted_claims(turn) if has_stopped else paused:
        leases.run_again(turn, job)


def _take_up_halted_claims(turn: Turn) -> list[JobRecord]:
    """Undo the stop, and return the jobs that it cut short."""
    state, cut_short = turn.state, []
    ending.reopen(turn)
    for claim_id, status in state.halted.items():
        claim = state.claims[claim_id]
        claim.status, claim.termination_reason = status, ""
        cut_short += [job for job in state.jobs_of(claim) if _is_due_again(turn, claim, job)]
    state.failures, state.halted, state.renewals = [], {}, state.renewals + 1
    return cut_short


def _is_due_again(turn: Turn, claim: Claim, job: JobRecord) -> bool:
    nodes = turn.state.nodes
    if job.kind is JobKind.REVIEW and job.state is JobState.DONE:
        # Nobody can rework a goal, so the only way on is that its reviewer thinks again.
        has_writer = nodes[job.target_id].role in (*turn.config.agents, ORCHESTRATOR)
        return not (has_writer or nodes[job.result_id].approves)
    has_bid = job.kind is JobKind.BID and job.role in claim.bids
    return job.state in (JobState.FAILED, JobState.CANCELLED) and not has_bid


def _revise(turn: Turn, request: Request) -> None:
    state = turn.state
    if state.workflow.state != "succeeded":
        raise _Refused(f"its state is {state.workflow.state}, and only a result can be revised")
    made = [
        node
        for node in state.nodes.values()
        if node.role in turn.config.agents and node.structural_type in ("Standard", "Terminal")
    ]
    if not (candidates := lineage.tips(state) or made):
        raise _Refused("no agent made anything in it")
    _afford(turn, request)
    ending.reopen(turn)
    state.renewals += 1
    work, summary = candidates[-1], f"revision asked for by {request.by}"
    review = turn.add_artefact(
        "Review", "Review", request.text, [work.id], role=USER, summary=summary
    )
    claims.send_back(turn, work, [review.id], state.candidate.commit if state.candidate else "", "")


def _afford(turn: Turn, request: Request) -> None:
    workflow = turn.state.workflow
    before = workflow.budget_usd, workflow.budget_minutes
    limits.top_up(turn, request.usd, request.minutes)
    if why := limits.why_exhausted(turn):
        workflow.budget_usd, workflow.budget_minutes = before
        raise _Refused(f"{why}; add to it with --budget-usd or --budget-minutes")


_ACTIONS: dict[Action, Callable[[Turn, Request], None]] = {
    Action.ANSWER: _answer,
    Action.APPROVE: _decide,
    Action.REJECT: _decide,
    Action.CANCEL: _cancel,
    Action.RESUME: _resume,
    Action.REVISE: _revise,
}
