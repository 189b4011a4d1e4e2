"""All that is known of one workflow, apart from payloads: the state that the rules work on."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from holt.blackboard.records import Artefact, Claim, Workflow

OBJECTION = "objection"  # the `job_id` of a Review that holt wrote itself
WAS_RUNNING = "it was still running when it was exported"  # the reason of such a workflow
CONFLICT = "accepted work conflicts"  # begins the reason of a workflow that `resume` cannot help
ATTACHMENT = "attachment"  # the `job_id` of what was posted together with the goal


class JobKind(enum.StrEnum):
    BID = "bid"
    REVIEW = "review"
    CLAIM = "claim"
    EXCLUSIVE = "exclusive"
    MERGE = "merge"
    DELIVER = "deliver"

    @property
    def is_work(self) -> bool:
        """Whether an agent won it with a bid."""
        return self in (JobKind.REVIEW, JobKind.CLAIM, JobKind.EXCLUSIVE)

    @property
    def is_on_host(self) -> bool:
        """Whether holt does it itself, with no agent and no sandbox."""
        return self is not JobKind.BID and not self.is_work


class JobState(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, kw_only=True)
class Node:
    """An artefact without its payload, with what its job recorded beside it.

    For a writer's artefact, `commit` and `tree` are its work, uncommitted too. For any
    other, they are what the agent was looking at.
    """

    id: str
    logical_id: str
    version: int
    structural_type: str
    type: str
    sources: list[str]
    role: str
    job_id: str = ""
    summary: str = ""
    commit: str = ""
    tree: str = ""
    payload_commit: str = ""
    wrote: bool = False
    differs_from_base: bool = False
    approves: bool = False

    @classmethod
    def of(cls, artefact: Artefact, **beside: Any) -> Self:
        return cls(
            id=artefact.id,
            logical_id=artefact.logical_id,
            version=artefact.version,
            structural_type=artefact.structural_type,
            type=artefact.type,
            sources=list(artefact.source_artefacts),
            role=artefact.produced_by_role,
            **beside,
        )


@dataclass(kw_only=True)
class JobRecord:
    """One job of a workflow, through all its attempts.

    Its lease is (`pup`, `attempt`): a report from any other attempt is refused. A job that is
    `waiting` needs a person: for the answer to `question_id`, or else to be resumed. Running it
    again is a new job, which `replaced_by` names. `cited_ids` are further sources of its result.
    """

    id: str
    kind: JobKind
    role: str
    claim_id: str = ""
    target_id: str = ""
    context_ids: list[str] = field(default_factory=list)
    feedback_ids: list[str] = field(default_factory=list)
    cited_ids: list[str] = field(default_factory=list)
    start: str = ""
    tips: list[str] = field(default_factory=list)
    state: JobState = JobState.QUEUED
    attempt: int = 1
    crashes: int = 0
    outages: int = 0  # the attempts that found their sandbox unavailable
    not_before_ms: int = 0
    pup: str = ""
    queued_ms: int = 0
    started_ms: int | None = None
    ended_ms: int | None = None
    result_id: str = ""
    reason: str = ""
    refs: list[str] = field(default_factory=list)
    question_id: str = ""
    replaced_by: str = ""
    budget_usd: float | None = None
    budget_seconds: float | None = None
    seconds: float = 0
    cost_usd: float | None = None
    billed_attempts: list[int] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.state in (JobState.QUEUED, JobState.RUNNING)

    @property
    def is_pending(self) -> bool:
        return self.is_open or self.state is JobState.WAITING


@dataclass(kw_only=True)
class Candidate:
    """The one tree on offer as the result, and the accepted tips that it was formed from."""

    tip_ids: list[str]
    commit: str = ""
    tree: str = ""
    differs_from_base: bool = False
    artefact_id: str = ""


@dataclass
class WorkflowState:
    """One workflow with its artefacts, claims and jobs.

    Nodes, claims and jobs each keep the order in which they were made. `halted` maps each claim
    that a failure or a cancellation cut short to the status it had. `renewals` counts the times
    that a person has asked for more, each of which renews the limits. `joins` holds (role,
    ancestor, members) for each `synchronize` that has fired.
    """

    workflow: Workflow
    nodes: dict[str, Node] = field(default_factory=dict)
    claims: dict[str, Claim] = field(default_factory=dict)
    jobs: dict[str, JobRecord] = field(default_factory=dict)
    candidate: Candidate | None = None
    failures: list[str] = field(default_factory=list)
    halted: dict[str, str] = field(default_factory=dict)
    renewals: int = 0
    joins: list[list[Any]] = field(default_factory=list)

    def jobs_of(self, claim: Claim) -> list[JobRecord]:
        """The jobs that count for a claim: those that no other has replaced."""
        jobs = self.jobs.values()
        return [job for job in jobs if job.claim_id == claim.id and not job.replaced_by]

    def open_questions(self) -> list[tuple[JobRecord, Node]]:
        waiting = (job for job in self.jobs.values() if job.state is JobState.WAITING)
        return [(job, self.nodes[job.question_id]) for job in waiting if job.question_id]

    def verdicts(self) -> Iterator[tuple[JobRecord, Node]]:
        """The reviews that count: those that a granted reviewer's own job returned."""
        for job in self.jobs.values():
            if job.kind is JobKind.REVIEW and job.state is JobState.DONE and not job.replaced_by:
                yield job, self.nodes[job.result_id]
