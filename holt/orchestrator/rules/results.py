"""New artefacts: those that jobs return, and those posted from outside."""

from collections.abc import Mapping
from typing import Any

from holt.blackboard.flow import JobRecord, Node
from holt.blackboard.records import Artefact, is_approval
from holt.orchestrator.rules import bidding, claims, ending, leases, lineage, people
from holt.orchestrator.rules.turn import Turn
from holt.text import compact_json

_SUMMARY_LIMIT = 2000
_REWORK_TYPES = ("Standard", "Terminal")


def on_posted(turn: Turn, message: Mapping[str, Any]) -> None:
    flow, node = turn.flow, Node.of(Artefact(**message["artefact"]))
    if node.id in flow.nodes:
        return
    flow.nodes[node.id] = node
    for fields in message.get("attachments", ()):
        flow.nodes[fields["id"]] = Node.of(Artefact(**fields), job_id=lineage.ATTACHMENT)
    asking = [job for job, question in flow.open_questions() if question.id in node.sources]
    if node.structural_type == "Answer" and asking and not people.is_approval(turn, asking[0]):
        leases.run_again(turn, asking[0], [node.id])
    elif node.structural_type in ("Standard", "Question", "Answer"):
        ending.reopen(turn)
        claims.open_claim(turn, node)
    elif node.structural_type == "Terminal":
        turn.announce_terminal(node)


def on_finished(turn: Turn, message: Mapping[str, Any]) -> None:
    job = leases.current_job(turn, message)
    if job is None:
        return
    workflow = turn.flow.workflow
    if workflow.base is None and "base" in message:
        workflow.base = workflow.head = message["base"]
    job.start = message.get("start", job.start)
    job.details = message.get("details", {})
    job.seconds = message.get("seconds", 0)
    failure = message.get("failure")
    if job.kind == "bid":
        problem = failure["reason"] if failure else ""
        leases.close(turn, job, "failed" if failure else "done", problem)
        claim = turn.flow.claims[job.claim_id]
        bidding.on_script_bid(turn, claim, job.role, message.get("bid", ""), problem)
    elif job.kind in ("merge", "deliver"):
        leases.close(turn, job, "failed" if failure else "done")
        ending.on_host_job(turn, job, message)
    elif failure and message.get("status") == "limited":
        leases.close(
            turn, job, "waiting", f"{job.role} stopped: {failure['reason']}"[:_SUMMARY_LIMIT]
        )
    elif not failure and message["result"]["structural_type"] == "Question":
        people.ask(turn, job, message)
    elif failure := failure or _misfit(job, message["result"]):
        _record_failure(turn, job, "ToolExecutionFailure", compact_json(failure), failure["reason"])
    elif (result := message["result"])["structural_type"] == "Failure":
        _record_failure(turn, job, result["type"], result["payload"], result["summary"])
    else:
        _record_result(turn, job, message)


def _misfit(job: JobRecord, result: Mapping[str, str]) -> dict[str, str] | None:
    """Gates fail closed, and a rejection cannot be dodged by answering with something else."""
    found = result["structural_type"]
    if job.kind == "review" and found not in ("Review", "Failure"):
        reason = f"it was granted a review, but returned a {found} artefact, not a Review"
    elif job.feedback_ids and found not in (*_REWORK_TYPES, "Failure"):
        reason = f"it was asked for a new version, but returned a {found} artefact"
    else:
        return None
    return {"reason": reason, "stdout": result["payload"][:5000]}


def _record_failure(turn: Turn, job: JobRecord, kind: str, payload: str, reason: str) -> None:
    reason = reason[:_SUMMARY_LIMIT]
    leases.close(turn, job, "failed", reason)
    job.result_id = turn.add_artefact(
        "Failure", kind, payload, [job.target_id], role=job.role, job_id=job.id, summary=reason
    ).id
    turn.flow.failures.append(f"{job.role} failed: {reason}")


def _record_result(turn: Turn, job: JobRecord, message: Mapping[str, Any]) -> None:
    result, target = message["result"], turn.flow.nodes[job.target_id]
    reworks = bool(job.feedback_ids)
    commit = message.get("commit", "")
    leases.close(turn, job, "done")
    node = turn.add_artefact(
        result["structural_type"],
        result["type"],
        result["payload"],
        [target.id, *job.feedback_ids, *job.cited_ids],
        role=job.role,
        replaces=target if reworks else None,
        job_id=job.id,
        summary=result["summary"][:_SUMMARY_LIMIT],
        commit=commit,
        tree=message.get("tree", ""),
        payload_commit=message.get("payload_commit", ""),
        wrote=message.get("writer", False) and bool(commit) and (reworks or commit != job.start),
        differs_from_base=message.get("differs_from_base", False),
        approves=job.kind == "review" and is_approval(result["payload"]),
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
    if job.kind == "review":
        claims.announce_verdict(turn, target.id, node, result["payload"])
    elif objection := message.get("objection"):
        claims.refuse(turn, node, objection)
    elif node.structural_type in ("Standard", "Answer"):
        claims.open_claim(turn, node)
    elif reworks and (reviewers := claims.reviewers_of(turn, [node])):
        claims.open_claim(turn, node, reviewers)  # a Terminal is no way round a rejection
