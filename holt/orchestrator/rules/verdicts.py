"""Which gates have passed a tree, and verdicts that no job had to run for."""

from collections.abc import Mapping
from typing import Any

from holt.blackboard.records import CODE_COMMIT
from holt.blackboard.state import JobKind, JobRecord, JobState, Node, WorkflowState
from holt.config.model import PEOPLE_STAGE
from holt.orchestrator.rules.turn import Turn


def approvals(state: WorkflowState, tree: str) -> dict[str, JobRecord]:
    """The job of each gate whose latest word on exactly this tree, as code, was an approval."""
    latest = {
        job.role: (job, review)
        for job, review in state.verdicts()
        if review.tree == tree and state.nodes[job.target_id].type == CODE_COMMIT
    }
    return {role: job for role, (job, review) in latest.items() if review.approves}


def left_to_parent(turn: Turn) -> set[str]:
    """The gates that a task or a contender skips: people are asked once, about the whole."""
    agents = turn.config.agents.values() if turn.state.workflow.parent_id else ()
    return {agent.name for agent in agents if agent.review_stage == PEOPLE_STAGE}


def settled(turn: Turn, tree: str) -> set[str]:
    """The gates that need not see this tree."""
    return approvals(turn.state, tree).keys() | left_to_parent(turn)


def grant_approval(
    turn: Turn, role: str, target: Node, summary: str, details: Mapping[str, Any], **fields: Any
) -> JobRecord:
    """Record a gate's approval of a tree without running it. `details` say on what grounds."""
    job = turn.add_job(JobKind.REVIEW, role, target_id=target.id, details=dict(details), **fields)
    turn.recall(job)
    review = turn.add_artefact(
        "Review",
        "Review",
        "{}",
        [target.id],
        role=role,
        job_id=job.id,
        summary=summary,
        commit=target.commit,
        tree=target.tree,
        approves=True,
    )
    job.state, job.ended_ms, job.result_id = JobState.DONE, turn.now_ms, review.id
    return job


def doubts_of(jobs: list[JobRecord]) -> list[dict[str, Any]]:
    """The doubts that these reviews raised, each with the name of its gate."""
    return [{**it, "gate": job.role} for job in jobs for it in job.details.get("doubts", ())]
