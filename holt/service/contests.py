"""A contest's contenders, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from holt.blackboard.state import JobKind, WorkflowState
from holt.receipts.gates import verdict_of


@dataclass(frozen=True, kw_only=True)
class Contender:
    """One attempt at a contest's goal. `verdicts` holds each gate's last word on it."""

    number: int
    workflow_id: str
    agent: str
    state: str
    phase: str
    is_winner: bool
    verdicts: dict[str, str]
    doubts: int
    changed_lines: int | None
    cost_usd: float | None
    seconds: float
    commit: str | None
    reason: str


def contenders(family: Sequence[WorkflowState]) -> list[Contender]:
    """The contenders in a workflow's `family`, which has none unless it is a contest."""
    winner = family[0].group.taken if family[0].group else None
    return [_contender(it, it.workflow.id == winner) for it in family[1:] if it.contender]


def _contender(state: WorkflowState, is_winner: bool) -> Contender:
    workflow, jobs = state.workflow, list(state.jobs.values())
    last = {job.role: (job, review) for job, review in state.verdicts()}
    sizes = [job.details["changed_lines"] for job in jobs if "changed_lines" in job.details]
    return Contender(
        number=state.contender,
        workflow_id=workflow.id,
        agent=next((job.role for job in jobs if job.kind is JobKind.EXCLUSIVE), ""),
        state=workflow.state,
        phase=workflow.phase,
        is_winner=is_winner,
        verdicts={role: verdict_of(it.approves, job.details) for role, (job, it) in last.items()},
        doubts=sum(len(job.details.get("doubts", ())) for job, _ in last.values()),
        changed_lines=sizes[-1] if sizes else None,
        cost_usd=workflow.cost_usd,
        seconds=round(sum(job.seconds for job in jobs), 3),
        commit=workflow.commit,
        reason=workflow.reason,
    )
