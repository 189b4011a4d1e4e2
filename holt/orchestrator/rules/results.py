"""New artefacts: those that jobs return, and those posted from outside."""

from collections.abc import Mapping
from typing import Any

from holt.blackboard.messages import (
    Intent,
    JobFinished,
    Posted,
    Result,
)
from holt.blackboard.records import is_approval
from holt.blackboard.state import ATTACHMENT, JobKind, JobRecord, JobState, Landing, Node
from holt.orchestrator.rules import (
    bidding,
    chains,
    claims,
    contests,
    ending,
    graphs,
    landing,
    leases,
    limits,
    people,
)
from holt.orchestrator.rules.turn import Turn
from holt.text import compact_json

_SUMMARY_LIMIT = 2000
_REWORK_TYPES = ("Standard", "Terminal")
_HOST_JOBS = {
    JobKind.MERGE: ending.on_merged,
    JobKind.DELIVER: ending.on_delivered,
    JobKind.COMBINE: chains.on_combined,
    JobKind.REBASE: landing.on_rebased,
    JobKind.PUSH: landing.on_pushed,
    JobKind.WAKE: limits.on_woken,
}


def on_posted(turn: Turn, message: Posted) -> None:
    state, node = turn.state, Node.of(message.artefact)
    if node.id in state.nodes:
        return
    state.nodes[node.id] = node
    for attached in message.attachments:
        state.nodes[attached.id] = Node.of(attached, job_id=ATTACHMENT)
    asking = [job for job, question in state.open_questions() if question.id in node.sources]
    if message.intent:
        _begin(turn, message.intent)
    elif node.structural_type == "Answer" and asking and not state.asks_approval(asking[0]):
        leases.run_again(turn, asking[0], [node.id])
    elif node.structural_type in ("Standard", "Question", "Answer"):
        ending.reopen(turn)
        claims.open_claim(turn, node)
    elif node.structural_type == "Terminal":
        turn.announce_terminal(node)


def _begin(turn: Turn, intent: Intent) -> None:
    state = turn.state
    state.allowed, state.group, state.children = intent.allowed, intent.group, intent.children
    state.landing = Landing(branch=intent.land_on) if intent.land_on else None
    if intent.after or state.group:  # there is no claim to show that it was taken up
        turn.emit("goal_accepted", workflow_id=state.workflow.id, after=intent.after)
    if intent.after:
        chains.wait_for(turn, intent.after)
    elif not state.group:
        claims.open_claim(turn, state.nodes[state.workflow.id])


def on_finished(turn: Turn, message: JobFinished) -> None:
    job = leases.current_job(turn, message)
    if job is None:
        return
    workflow = turn.state.workflow
    if workflow.base is None and not job.kind.is_on_host:
        workflow.base = workflow.head = message.base
    job.start = job.start if message.start is None else message.start
    job.details, job.seconds = message.details, message.seconds
    failure = message.failure
    ended = JobState.FAILED if failure else JobState.DONE
    if job.kind is JobKind.BID:
        problem = failure["reason"] if failure else ""
        leases.close(turn, job, ended, problem)
        bidding.on_script_bid(turn, turn.state.claims[job.claim_id], job.role, message.bid, problem)
    elif job.kind.is_on_host:
        leases.close(turn, job, ended, failure["reason"] if failure else "")
        if failure:
            kind = "MergeFailed" if job.kind is JobKind.MERGE else "DeliveryFailed"
            turn.fail(kind, job.reason, workflow.id)
        else:
            _HOST_JOBS[job.kind](turn, job, message)
    elif failure and message.status == "limited":
        reason = f"{job.role} stopped: {failure['reason']}"
        limits.pause(turn, job, reason[:_SUMMARY_LIMIT])
    elif job.kind is JobKind.JUDGE:
        contests.on_judged(turn, job, message)
    elif failure:
        _record_breakdown(turn, job, failure)
    elif (result := message.result) is None:
        raise ValueError("it has neither a result nor a failure")
    elif result.structural_type == "Question":
        people.ask(turn, job, message, result)
    elif result.structural_type == "Failure":
        _record_failure(turn, job, result.type, result.payload, result.summary)
    elif job.kind is JobKind.PLAN:
        graphs.on_planned(turn, job, message, result)
    elif reason := _why_unfit(job, result):
        _record_breakdown(turn, job, {"reason": reason, "stdout": result.payload[:5000]})
    else:
        _record_result(turn, job, message, result)


def _why_unfit(job: JobRecord, result: Result) -> str:
    """Why this job may not return this kind of artefact, or '' if it may.

    Gates fail closed, and a writer cannot dodge a rejection by answering with something else.
    """
    found = result.structural_type
    if job.kind is JobKind.REVIEW and found != "Review":
        return f"it was granted a review, but returned a {found} artefact, not a Review"
    if job.feedback_ids and found not in _REWORK_TYPES:
        return f"it was asked for a new version, but returned a {found} artefact"
    return ""


def _record_breakdown(turn: Turn, job: JobRecord, failure: Mapping[str, Any]) -> None:
    _record_failure(turn, job, "ToolExecutionFailure", compact_json(failure), failure["reason"])


def _record_failure(turn: Turn, job: JobRecord, kind: str, payload: str, reason: str) -> None:
    reason = reason[:_SUMMARY_LIMIT]
    leases.close(turn, job, JobState.FAILED, reason)
    job.result_id = turn.add_artefact(
        "Failure", kind, payload, [job.target_id], role=job.role, job_id=job.id, summary=reason
    ).id
    turn.state.failures.append(f"{job.role} failed: {reason}")


def _record_result(turn: Turn, job: JobRecord, message: JobFinished, result: Result) -> None:
    target = turn.state.nodes[job.target_id]
    reworks = bool(job.feedback_ids)
    commit = message.commit
    leases.close(turn, job, JobState.DONE)
    node = turn.add_artefact(
        result.structural_type,
        result.type,
        result.payload,
        [target.id, *job.feedback_ids, *job.cited_ids],
        role=job.role,
        replaces=target if reworks else None,
        job_id=job.id,
        summary=result.summary[:_SUMMARY_LIMIT],
        commit=commit,
        tree=message.tree,
        payload_commit=message.payload_commit,
        wrote=message.writer and bool(commit) and (reworks or commit != job.start),
        differs_from_base=message.differs_from_base,
        approves=job.kind is JobKind.REVIEW and is_approval(result.payload),
    )
    job.result_id = node.id
    if reworks:
        turn.emit(
            "artefact_reworked",
            new_artefact_id=node.id,
            logical_id=node.logical_id,
            new_version=node.version,
            previous_version_id=target.id,
            artefact_type=node.type,
            produced_by_role=job.role,
        )
    if job.kind is JobKind.REVIEW:
        claims.announce_verdict(turn, target.id, node, result.payload)
    elif objection := message.objection:
        claims.refuse(turn, node, objection)
    elif node.structural_type in ("Standard", "Answer"):
        claims.open_claim(turn, node)
    elif reviewers := claims.reviewers_of(turn, [node]):
        claims.open_claim(turn, node, reviewers)  # a Terminal is no way round a rejection
