"""Questions to a person, and their answers and verdicts."""

from holt.blackboard.messages import (
    Action,
    JobFinished,
    Request,
    Result,
)
from holt.blackboard.records import TASKS, USER
from holt.blackboard.state import JobKind, JobRecord, JobState, Node
from holt.orchestrator.rules import claims, doubts, leases
from holt.orchestrator.rules.turn import Refused, Turn
from holt.text import first_line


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
    wanted = "asks for approval" if turn.state.asks_approval(job) else f"asks: {question.summary}"
    leases.close(turn, job, JobState.WAITING, f"{job.role} {wanted}")


def _question(turn: Turn, request: Request, *, approval: bool) -> tuple[JobRecord, Node]:
    for job, question in turn.state.open_questions():
        if question.id == request.question_id:
            if turn.state.asks_approval(job) == approval:
                return job, question
            raise Refused("it takes an answer" if approval else "it takes approve or reject")
    raise Refused("it is not open any more")


def answer(turn: Turn, request: Request) -> None:
    job, question = _question(turn, request, approval=False)
    summary = f"answered by {request.by}"
    reply = turn.add_artefact(
        "Answer", "Answer", request.text, [question.id], role=USER, summary=summary
    )
    leases.run_again(turn, job, [reply.id])


def decide(turn: Turn, request: Request) -> None:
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
        role=USER if job.kind is JobKind.ASK else job.role,
        job_id=job.id,
        summary=summary,
        commit=question.commit,
        tree=question.tree,
        approves=approves,
    )
    job.state, job.reason, job.result_id = JobState.DONE, "", review.id
    job.details = {**job.details, "decided_by": request.by, "decided_at_ms": turn.now_ms}
    claims.announce_verdict(turn, job.target_id, review, payload)
    state = turn.state
    if state.group and state.nodes[job.target_id].type == TASKS:
        state.group.is_approved = approves
        state.children = state.children if approves else []
    elif approves:
        doubts.settle(turn, question.tree, request.by)  # a human gate shows them too
    elif job.kind is JobKind.ASK and state.candidate:
        work = state.nodes[state.candidate.tip_ids[-1]]
        claims.send_back(turn, work, [review.id], state.candidate.commit, "")
