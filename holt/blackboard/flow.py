"""All that is known of one workflow, apart from payloads: the state that the rules work on."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from holt.blackboard.records import Artefact, Claim, Workflow

WORK_KINDS = ("review", "claim", "exclusive")  # the jobs that bids win


@dataclass(frozen=True, kw_only=True)
class Node:
    """An artefact without its payload, with what its job recorded beside it.

    For a writer's artefact, `commit` and `tree` are its work, leftovers included. For any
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
    """One grant. `kind` is `bid`, one of `WORK_KINDS`, or the host's `merge` or `deliver`.

    Its lease is (`pup`, `attempt`): a report from any other attempt is refused. A job that is
    `waiting` needs a person: for the answer to `question_id`, or else to be resumed. Running it
    again is a new job, which `replaced_by` names. `cited_ids` are further sources of its result.
    """

    id: str
    kind: str
    role: str
    claim_id: str = ""
    target_id: str = ""
    context_ids: list[str] = field(default_factory=list)
    feedback_ids: list[str] = field(default_factory=list)
    cited_ids: list[str] = field(default_factory=list)
    start: str = ""
    tips: list[str] = field(default_factory=list)
    state: str = "queued"  # then running; then waiting, done, failed or cancelled
    attempt: int = 1
    crashes: int = 0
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
        return self.state in ("queued", "running")

    @property
    def is_pending(self) -> bool:
        return self.is_open or self.state == "waiting"


@dataclass(kw_only=True)
class Candidate:
    """The one tree on offer as the result, and the accepted tips that it was formed from."""

    tip_ids: list[str]
    commit: str = ""
    tree: str = ""
    differs_from_base: bool = False
    artefact_id: str = ""


@dataclass
class Flow:
    """Nodes, claims and jobs each keep the order in which they were made.

    `halted` maps each claim that a failure or a cancellation cut short to the status it had.
    `renewals` counts the times that a person has asked for more, each of which renews the limits.
    `joins` holds (role, ancestor, members) for each `synchronize` that has fired.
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
        waiting = (job for job in self.jobs.values() if job.state == "waiting")
        return [(job, self.nodes[job.question_id]) for job in waiting if job.question_id]

    def verdicts(self) -> Iterator[tuple[JobRecord, Node]]:
        """The reviews that count: those that a granted reviewer's own job returned."""
        for job in self.jobs.values():
            if job.kind == "review" and job.state == "done" and not job.replaced_by:
                yield job, self.nodes[job.result_id]

    def as_fields(self) -> Iterator[tuple[str, Any]]:
        """The fields of this flow's Redis hash. The numbers keep the order."""
        yield "workflow", vars(self.workflow)
        course = {name: getattr(self, name) for name in ("failures", "halted", "renewals", "joins")}
        yield "course", {**course, "candidate": self.candidate and vars(self.candidate)}
        for kind, records in (("node", self.nodes), ("claim", self.claims), ("job", self.jobs)):
            for number, record in enumerate(records.values()):
                yield f"{kind}:{number}", vars(record)

    @classmethod
    def from_fields(cls, fields: Mapping[str, str]) -> Self:
        def numbered(kind: str) -> Iterator[dict[str, Any]]:
            number = 0
            while text := fields.get(f"{kind}:{number}"):
                yield json.loads(text)
                number += 1

        course = json.loads(fields.get("course", "{}"))
        candidate = course.pop("candidate", None)
        return cls(
            Workflow(**json.loads(fields["workflow"])),
            {node["id"]: Node(**node) for node in numbered("node")},
            {claim["id"]: Claim(**claim) for claim in numbered("claim")},
            {job["id"]: JobRecord(**job) for job in numbered("job")},
            candidate and Candidate(**candidate),
            **course,
        )
