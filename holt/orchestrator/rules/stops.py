"""What keeps a workflow from going on. `waive` acts on it, and the advice to a person names it."""

from holt.blackboard.records import Claim
from holt.blackboard.state import OBJECTION, JobKind, JobRecord, JobState, Node, WorkflowState


def gates(state: WorkflowState) -> list[JobRecord]:
    """The reviews that stand in the way: rejected, broken, or waiting."""
    judged = {
        it.id: it for claim in _stuck(state) for it in (claim, rejected_before(state, claim)) if it
    }
    return [
        job
        for claim in judged.values()
        for job in state.jobs_of(claim)
        if job.kind is JobKind.REVIEW and not job.is_open and not approves(state, job)
    ]


def objections(state: WorkflowState) -> list[Node]:
    """Holt's own objections that stand in the way."""
    works = {claim.artefact_id for claim in _stuck(state)}
    return [it for it in state.nodes.values() if it.job_id == OBJECTION and works & {*it.sources}]


def rejected_before(state: WorkflowState, rework: Claim) -> Claim | None:
    """The claim whose gates sent work back, if this one is that rework and is not running."""
    jobs = (state.jobs.get(state.nodes[each].job_id) for each in rework.additional_context_ids)
    reviews = [job for job in jobs if job and job.kind is JobKind.REVIEW and job.base is None]
    is_idle = not any(job.is_open for job in state.jobs_of(rework))
    return state.claims[reviews[0].claim_id] if reviews and is_idle else None


def approves(state: WorkflowState, job: JobRecord) -> bool:
    return job.state is JobState.DONE and state.nodes[job.result_id].approves


def _stuck(state: WorkflowState) -> list[Claim]:
    return [it for it in state.claims.values() if it.is_open or it.id in state.halted]
