"""All that is known of one workflow, apart from payloads: the state that the rules work on."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from holt.blackboard.records import APPROVAL_REQUEST, Artefact, Claim, Workflow
from holt.blackboard.table import Table

OBJECTION = "objection"  # the `job_id` of a Review that holt wrote itself
WAS_RUNNING = "it was still running when it was exported"  # the reason of such a workflow
CONFLICT = "accepted work conflicts"  # begins the reason of a workflow that `resume` cannot help
QUEUE_HOLD = "landing"  # the key in `holds` of a wait in the merge queue
OUTDATED = "elsewhere"  # as the `ahead` of a try, it has the merge queue make another
ATTACHMENT = "attachment"  # the `job_id` of what was posted together with the goal


class JobKind(enum.StrEnum):
    BID = "bid"
    REVIEW = "review"
    CLAIM = "claim"
    EXCLUSIVE = "exclusive"
    MERGE = "merge"
    DELIVER = "deliver"
    PLAN = "plan"  # splitting a goal into tasks
    JUDGE = "judge"  # choosing among contenders
    ASK = "ask"  # holt's own question to a person, about doubts or a plan
    COMBINE = "combine"  # merging the results that a workflow starts from
    REBASE = "rebase"  # putting a result on the tip of the branch that it is to land on
    PUSH = "push"  # moving that branch
    WAKE = "wake"  # waiting for a provider's usage limit to end

    @property
    def is_work(self) -> bool:
        """Whether an agent does it, and it is more than a bid."""
        return self in _WORK

    @property
    def is_on_host(self) -> bool:
        """Whether holt does it itself, with no agent and no sandbox."""
        return self is not JobKind.BID and not self.is_work


_WORK = {JobKind.REVIEW, JobKind.CLAIM, JobKind.EXCLUSIVE, JobKind.PLAN, JobKind.JUDGE}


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
    base: str | None = None  # what its work is measured against, if not the workflow's base
    branch: str = ""  # the branch that the workflow is landing on
    onto: str = ""  # the commit on top of which the tree that it pushes was gated
    allowed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    doubts: list[dict[str, Any]] = field(default_factory=list)
    contender: int = 0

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


class LandingStage(enum.StrEnum):
    WANTED = "wanted"  # it joins the queue once it has a result
    QUEUED = "queued"
    LANDED = "landed"


@dataclass(kw_only=True)
class Landing:
    """A workflow's entry in the merge queue of `branch`, and its present try.

    The try is `commit`: the change on top of `onto`. That is the branch's tip or, if it
    `is_speculative`, the try of the entry `ahead`. An entry that `is_apart` has had trouble, so
    nobody builds on it. `final` is the commit with the receipt.
    """

    branch: str
    stage: LandingStage = LandingStage.WANTED
    is_apart: bool = False
    is_speculative: bool = False
    ahead: str = ""
    job_id: str = ""
    onto: str = ""
    commit: str = ""
    tree: str = ""
    artefact_id: str = ""
    final: str = ""


@dataclass(kw_only=True)
class Child:
    """A task of a graph or a contender of a contest, as its parent sees it.

    `goal` is emptied once it has a workflow, with `id`. `after` holds other children's keys.
    """

    key: str
    goal: str = ""
    after: list[str] = field(default_factory=list)
    id: str = ""
    title: str = ""
    state: str = "running"
    phase: str = "queued"
    reason: str = ""
    summary: str = ""


@dataclass(kw_only=True)
class Group:
    """What a workflow with children keeps about them as a whole.

    A graph's tasks land on `branch`, whose newest commit is `tip`, of `tree`, by `writer`. `taken`
    is the commit or the contender that the parent took as its own work. `busy` lists the children
    with a running job, and `seconds` is how long there was one before `busy_since_ms`.
    """

    is_contest: bool = False
    is_approved: bool = False
    branch: str = ""
    tip: str = ""
    tree: str = ""
    writer: str = ""
    taken: str | None = None
    busy: list[str] = field(default_factory=list)
    busy_since_ms: int = 0
    seconds: float = 0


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
    claims: Table[Claim] = field(default_factory=Table)
    jobs: Table[JobRecord] = field(default_factory=Table)
    candidate: Candidate | None = None
    failures: list[str] = field(default_factory=list)
    halted: dict[str, str] = field(default_factory=dict)
    renewals: int = 0
    joins: list[list[Any]] = field(default_factory=list)
    #: Why a claim, or another part of it, waits for a person.
    holds: dict[str, str] = field(default_factory=dict)
    #: The claims whose gates `resume` has run again.
    retried: list[str] = field(default_factory=list)
    #: The protected paths that this goal may change.
    allowed: list[str] = field(default_factory=list)
    #: How many nodes there were when it last moved to a new base. Their work is in that base.
    rebased_at: int = 0
    #: The paths in which its writer was given conflict markers.
    conflicts: list[str] = field(default_factory=list)
    #: The workflows that it waits for, whether it still does, and those that wait for it.
    after: list[str] = field(default_factory=list)
    is_blocked: bool = False
    watchers: list[str] = field(default_factory=list)
    #: Artefacts of its parent's that each job is given.
    inherited: list[str] = field(default_factory=list)
    contender: int = 0
    is_discarded: bool = False
    landing: Landing | None = None
    group: Group | None = None
    children: list[Child] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.claims, self.jobs = Table(self.claims), Table(self.jobs)

    def jobs_of(self, claim: Claim) -> list[JobRecord]:
        """The jobs that count for a claim: those that no other has replaced."""
        return [job for job in self.jobs.having("claim_id", claim.id) if not job.replaced_by]

    def open_questions(self) -> list[tuple[JobRecord, Node]]:
        waiting = (job for job in self.pending() if job.state is JobState.WAITING)
        return [(job, self.nodes[job.question_id]) for job in waiting if job.question_id]

    def asks_approval(self, job: JobRecord) -> bool:
        """Whether a job's question takes `approve` or `reject`, and not an answer."""
        can_ask = job.kind in (JobKind.REVIEW, JobKind.ASK)
        return can_ask and self.nodes[job.question_id].type == APPROVAL_REQUEST

    def pending(self, *kinds: JobKind) -> list[JobRecord]:
        """The jobs that have not ended, of these kinds or of any."""
        jobs = self.jobs.active().values()
        return [job for job in jobs if job.is_pending and (not kinds or job.kind in kinds)]

    def verdicts(self) -> Iterator[tuple[JobRecord, Node]]:
        """The reviews that count: those that a granted reviewer's own job returned."""
        for job in self.jobs.values():
            if job.kind is JobKind.REVIEW and job.state is JobState.DONE and not job.replaced_by:
                yield job, self.nodes[job.result_id]
