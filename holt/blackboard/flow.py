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

    Its lease is (`pup`, `attempt`): a report from any other attempt is refused.
    """

    id: str
    kind: str
    role: str
    claim_id: str = ""
    target_id: str = ""
    context_ids: list[str] = field(default_factory=list)
    feedback_ids: list[str] = field(default_factory=list)
    start: str = ""
    tips: list[str] = field(default_factory=list)
    state: str = "queued"  # then running; then done, failed or cancelled
    attempt: int = 1
    crashes: int = 0
    pup: str = ""
    queued_ms: int = 0
    started_ms: int | None = None
    ended_ms: int | None = None
    result_id: str = ""
    reason: str = ""
    refs: list[str] = field(default_factory=list)
    cost_usd: float | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running")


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
    """Nodes, claims and jobs each keep the order in which they were made."""

    workflow: Workflow
    nodes: dict[str, Node] = field(default_factory=dict)
    claims: dict[str, Claim] = field(default_factory=dict)
    jobs: dict[str, JobRecord] = field(default_factory=dict)
    candidate: Candidate | None = None
    failures: list[str] = field(default_factory=list)

    def jobs_of(self, claim: Claim) -> list[JobRecord]:
        return [job for job in self.jobs.values() if job.claim_id == claim.id]

    def verdicts(self) -> Iterator[tuple[JobRecord, Node]]:
        """The reviews that count: those that a granted reviewer's own job returned."""
        for job in self.jobs.values():
            if job.kind == "review" and job.state == "done":
                yield job, self.nodes[job.result_id]

    def as_fields(self) -> Iterator[tuple[str, Any]]:
        """The fields of this flow's Redis hash. The numbers keep the order."""
        yield "workflow", vars(self.workflow)
        yield "ending", [self.candidate and vars(self.candidate), self.failures]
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

        candidate, failures = json.loads(fields.get("ending", "[null,[]]"))
        return cls(
            Workflow(**json.loads(fields["workflow"])),
            {node["id"]: Node(**node) for node in numbered("node")},
            {claim["id"]: Claim(**claim) for claim in numbered("claim")},
            {job["id"]: JobRecord(**job) for job in numbered("job")},
            candidate and Candidate(**candidate),
            failures,
        )
