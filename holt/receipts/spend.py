"""What each agent spent on a workflow, as the receipt, the report and `status` all give it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from holt.blackboard.state import JobRecord, WorkflowState


@dataclass(frozen=True, kw_only=True)
class Spend:
    """What one agent spent.

    `cost_usd` is None if no job reported one. `details` are the jobs' own, the last on top.
    """

    agent: str
    jobs: int
    jobs_of_unknown_cost: int
    cost_usd: float | None
    is_estimate: bool
    seconds: float
    details: dict[str, Any]


def spend_of(*states: WorkflowState) -> list[Spend]:
    """The spend of each agent that has worked. A job that never started does not count."""
    jobs: dict[str, list[JobRecord]] = defaultdict(list)
    for job in (job for state in states for job in state.jobs.values()):
        if job.cost_usd is not None or (job.kind.is_work and job.started_ms):
            jobs[job.role].append(job)
    return [_total(role, own) for role, own in jobs.items()]


def _total(role: str, jobs: list[JobRecord]) -> Spend:
    costs = [job.cost_usd for job in jobs if job.cost_usd is not None]
    return Spend(
        agent=role,
        jobs=len(jobs),
        jobs_of_unknown_cost=len(jobs) - len(costs),
        cost_usd=round(sum(costs), 6) if costs else None,
        is_estimate=any(job.details.get("cost_is_estimate") for job in jobs),
        seconds=sum(job.seconds for job in jobs),
        details={key: value for job in jobs for key, value in job.details.items()},
    )
