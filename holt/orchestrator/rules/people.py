"""A person's part: answering, approving, cancelling, resuming and asking for a revision."""

from collections.abc import Callable, Mapping
from typing import Any

from holt.blackboard.flow import JobRecord, Node
from holt.blackboard.records import APPROVAL_REQUEST, ORCHESTRATOR, USER, Claim
from holt.orchestrator.rules import claims, ending, leases, limits, lineage
from holt.orchestrator.rules.turn import Turn
from holt.text import first_line

Request = Mapping[str, Any]


class _Refused(Exception):
    """Raised before anything is changed."""


def ask(turn: Turn, job: JobRecord, message: Mapping[str, Any]) -> None:
    """A job ended with a Question. It holds no slot while its claim waits for the reply."""
    result = message["result"]
    question = turn.add_artefact(
        "Question",
        result["type"],
        result["payload"] or result["summary"],
        [job.target_id],
        role=job.role,
        job_id=job.id,
        summary=first_line(result["payload"] or result["summary"], 200),
        # Only a reviewer's is kept: a writer starts afresh once it has its answer.
        commit=message["commit"] if job.kind == "review" else "",
        tree=message["tree"] if job.kind == "review" else "",
    )
    job.question_id = job.result_id = question.id
    wanted = "asks for approval" if is_approval(turn, job) else f"asks: {question.summary}"
    leases.close(turn, job, "waiting", f"{job.role} {wanted}")


def is_approval(turn: Turn, job: JobRecord) -> bool:
    return job.kind == "review" and turn.flow.nodes[job.question_id].type == APPROVAL_REQUEST


def note_waiting(turn: Turn) -> None:
    """A workflow is `waiting` when nothing but a person can move it on."""
    workflow, jobs = turn.flow.workflow, turn.flow.jobs.values()
    if not workflow.is_open:
        return
    reasons = dict.fromkeys(job.reason for job in jobs if job.state == "waiting")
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
        _ACTIONS[request["action"]](turn, request)
    except _Refused as refused:
        refusal = str(refused)
    about = {name: request[name] for name in ("request_id", "action", "by")}
    turn.events.insert(0, ("person_acted", {**about, "refusal": refusal}))


def _question(turn: Turn, request: Request, *, approval: bool) -> tuple[JobRecord, Node]:
    for job, question in turn.flow.open_questions():
        if question.id == request["question_id"]:
            if is_approval(turn, job) == approval:
                return job, question
            raise _Refused("it takes an answer" if approval else "it takes approve or reject")
    raise _Refused("it is not open any more")


def _answer(turn: Turn, request: Request) -> None:
    job, question = _question(turn, request, approval=False)
    summary = f"answered by {request['by']}"
    answer = turn.add_artefact(
        "Answer", "Answer", request["text"], [question.id], role=USER, summary=summary
    )
    leases.run_again(turn, job, [answer.id])


def _decide(turn: Turn, request: Request) -> None:
    """The verdict is on the commit that the question showed, and on no other."""
    job, question = _question(turn, request, approval=True)
    approves = request["action"] == "approve"
    summary = f"{'approved' if approves else 'rejected'} by {request['by']}"
    payload = "{}" if approves else f"{request['text']}\n\n({summary})"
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
    job.state, job.reason, job.result_id = "done", "", review.id
    job.details = {**job.details, "decided_by": request["by"], "decided_at_ms": turn.now_ms}
    claims.announce_verdict(turn, job.target_id, review, payload)


def _cancel(turn: Turn, request: Request) -> None:
    flow = turn.flow
    pending = [job for job in flow.jobs.values() if job.is_pending]
    if not flow.workflow.is_open:
        raise _Refused(f"it has already ended as {flow.workflow.state}")
    if any(job.kind == "deliver" for job in pending):
        raise _Refused("it has passed its gates, and its branch is being made")
    reason = f"cancelled by {request['by']}"
    for job in pending:
        if job.is_open:
            turn.recall(job)
        if job.state == "running" and job.started_ms:  # its own report will come too late
            job.seconds = (turn.now_ms - job.started_ms) / 1000
        leases.close(turn, job, "cancelled", reason)
    for claim in turn.open_claims():
        claims.halt(turn, claim, reason)
    flow.failures.append(reason)
    ending.finish(turn, "cancelled", reason)


def _resume(turn: Turn, request: Request) -> None:
    flow = turn.flow
    paused = [job for job in flow.jobs.values() if job.state == "waiting" and not job.question_id]
    has_stopped = flow.workflow.state in ("failed", "cancelled")
    tops_up = flow.workflow.is_open and (request.get("usd") or request.get("minutes"))
    if not (paused or has_stopped or tops_up):
        state = "waiting for a reply" if flow.open_questions() else flow.workflow.state
        raise _Refused(f"its state is {state}, not failed, cancelled or paused")
    last_job = next(reversed(flow.jobs.values()), None)
    if last_job and last_job.kind == "merge" and last_job.details.get("conflict"):
        raise _Refused("its work would conflict again. Merge the attempts yourself, or start anew")
    _afford(turn, request)
    for job in _take_up_halted_claims(turn) if has_stopped else paused:
        leases.run_again(turn, job)


def _take_up_halted_claims(turn: Turn) -> list[JobRecord]:
    """Undo the stop, and return the jobs that it cut short."""
    flow, cut_short = turn.flow, []
    ending.reopen(turn)
    for claim_id, status in flow.halted.items():
        claim = flow.claims[claim_id]
        claim.status, claim.termination_reason = status, ""
        cut_short += [job for job in flow.jobs_of(claim) if _is_due_again(turn, claim, job)]
    flow.failures, flow.halted, flow.renewals = [], {}, flow.renewals + 1
    return cut_short


def _is_due_again(turn: Turn, claim: Claim, job: JobRecord) -> bool:
    nodes = turn.flow.nodes
    if job.kind == "review" and job.state == "done":
        # Nobody can rework a goal, so the only way on is that its reviewer thinks again.
        has_writer = nodes[job.target_id].role in (*turn.config.agents, ORCHESTRATOR)
        return not (has_writer or nodes[job.result_id].approves)
    has_bid = job.kind == "bid" and job.role in claim.bids
    return job.state in ("failed", "cancelled") and not has_bid


def _revise(turn: Turn, request: Request) -> None:
    flow = turn.flow
    if flow.workflow.state != "succeeded":
        raise _Refused(f"its state is {flow.workflow.state}, and only a result can be revised")
    made = [
        node
        for node in flow.nodes.values()
        if node.role in turn.config.agents and node.structural_type in ("Standard", "Terminal")
    ]
    if not (candidates := lineage.tips(flow) or made):
        raise _Refused("no agent made anything in it")
    _afford(turn, request)
    ending.reopen(turn)
    flow.renewals += 1
    work, summary = candidates[-1], f"revision asked for by {request['by']}"
    review = turn.add_artefact(
        "Review", "Review", request["text"], [work.id], role=USER, summary=summary
    )
    claims.send_back(turn, work, [review.id], flow.candidate.commit if flow.candidate else "", "")


def _afford(turn: Turn, request: Request) -> None:
    workflow = turn.flow.workflow
    before = workflow.budget_usd, workflow.budget_minutes
    limits.top_up(turn, request.get("usd"), request.get("minutes"))
    if why := limits.why_exhausted(turn):
        workflow.budget_usd, workflow.budget_minutes = before
        raise _Refused(f"{why}; add to it with --budget-usd or --budget-minutes")


_ACTIONS: dict[str, Callable[[Turn, Request], None]] = {
    "answer": _answer,
    "approve": _decide,
    "reject": _decide,
    "cancel": _cancel,
    "resume": _resume,
    "revise": _revise,
}
