"""Gates' doubts about a tree. A person is asked about them once, after all gates have passed."""

from typing import Any

from holt.blackboard.records import APPROVAL_REQUEST, ORCHESTRATOR
from holt.blackboard.state import JobKind, JobRecord, JobState, Node
from holt.orchestrator.rules import verdicts
from holt.orchestrator.rules.turn import Turn
from holt.text import first_line

_MOST_LISTED = 30


def unsettled(turn: Turn, tree: str) -> list[JobRecord]:
    """The reviews of this tree with doubts that a person has yet to see."""
    if turn.state.workflow.parent_id:  # they come up again for the whole
        return []
    jobs = verdicts.approvals(turn.state, tree).values()
    wanted = (job for job in jobs if job.details.get("ask") and job.details.get("doubts"))
    return [job for job in wanted if "doubts_settled_by" not in job.details]


def settle(turn: Turn, tree: str, by: str) -> None:
    for job in unsettled(turn, tree):
        job.details = {**job.details, "doubts_settled_by": by}


def carry_over(turn: Turn, old_tree: str, new_tree: str) -> None:
    """Keep settled, on a new tree, the very doubts that a person settled on the old one."""

    def topics(job: JobRecord) -> set[tuple[str, str]]:
        return {(it["path"], it["text"]) for it in job.details["doubts"]}

    earlier = verdicts.approvals(turn.state, old_tree)
    for job in unsettled(turn, new_tree):
        by = (old := earlier.get(job.role)) and old.details.get("doubts_settled_by")
        if old and by and topics(job) <= topics(old):
            job.details = {**job.details, "doubts_settled_by": by}


def ask(turn: Turn, commit: str, tree: str) -> None:
    """Put a tree's doubts to a person."""
    jobs = unsettled(turn, tree)
    found, gates = verdicts.doubts_of(jobs), ", ".join(job.role for job in jobs)
    lines = [f"  {_place(it)}: {first_line(it['text'], 300)}" for it in found[:_MOST_LISTED]]
    more = [f"  and {len(found) - len(lines)} more"] * (len(found) > len(lines))
    text = [f"Approve commit {commit[:12]}? It passed, but {gates} has doubts:", *lines, *more]
    target = turn.state.nodes[jobs[0].target_id]
    reason = f"{gates} has doubts about {_place(found[0])}"
    ask_approval(turn, jobs[0].role, target, "\n".join(text), reason, commit=commit, tree=tree)


def ask_approval(turn: Turn, role: str, target: Node, text: str, reason: str, **about: Any) -> None:
    """Ask a person a question of holt's own, which takes `approve` or `reject`."""
    job = turn.add_job(JobKind.ASK, ORCHESTRATOR, target_id=target.id)
    turn.recall(job)
    question = turn.add_artefact(
        "Question",
        APPROVAL_REQUEST,
        text,
        [target.id],
        role=role,
        job_id=job.id,
        summary=reason,
        **about,
    )
    job.state, job.reason = JobState.WAITING, reason
    job.question_id = job.result_id = question.id


def _place(doubt: dict[str, object]) -> str:
    start, end = doubt.get("start"), doubt.get("end")
    lines = f":{start}" * bool(start) + f"-{end}" * bool(start and end and end != start)
    return f"{doubt['path']}{lines}"
