"""One step of one workflow: what the rules may read, and the effects that they ask for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from holt.blackboard.records import ORCHESTRATOR, Artefact, Claim
from holt.blackboard.state import JobKind, JobRecord, Node, WorkflowState
from holt.config.model import Config


@dataclass
class Turn:
    state: WorkflowState
    config: Config
    now_ms: int
    new_id: Callable[[], str]
    images: Mapping[str, str] = field(default_factory=dict)
    artefacts: list[Artefact] = field(default_factory=list)
    events: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    dispatched: list[JobRecord] = field(default_factory=list)

    def open_claims(self) -> list[Claim]:
        return [claim for claim in self.state.claims.values() if claim.is_open]

    def renewed(self, limit: int) -> int:
        """A limit as it stands after each time that a person asked for more. 0 is still none."""
        return limit and (limit + 1) * (self.state.renewals + 1) - 1

    def recall(self, job: JobRecord) -> None:
        """Withdraw a job that is being closed.

        Its order is dropped if it is still here. Otherwise another is sent, since an order for a
        closed job stops it.
        """
        others = [each for each in self.dispatched if each is not job]
        self.dispatched[:] = others if len(others) < len(self.dispatched) else [*others, job]

    def emit(self, name: str, **data: Any) -> None:
        self.events.append((name, data))

    def add_job(self, kind: JobKind, role: str, **fields: Any) -> JobRecord:
        job = JobRecord(id=self.new_id(), kind=kind, role=role, queued_ms=self.now_ms, **fields)
        self.state.jobs[job.id] = job
        self.dispatched.append(job)
        return job

    def add_artefact(
        self,
        structural_type: str,
        artefact_type: str,
        payload: str,
        sources: Sequence[str],
        *,
        role: str = ORCHESTRATOR,
        replaces: Node | None = None,
        **beside: Any,
    ) -> Node:
        artefact_id = self.new_id()
        artefact = Artefact(
            id=artefact_id,
            logical_id=replaces.logical_id if replaces else artefact_id,
            version=replaces.version + 1 if replaces else 1,
            structural_type=structural_type,
            type=replaces.type if replaces else artefact_type,
            payload=payload,
            source_artefacts=tuple(sources),
            produced_by_role=role,
            created_at_ms=self.now_ms,
        )
        node = self.state.nodes[artefact_id] = Node.of(artefact, **beside)
        self.artefacts.append(artefact)
        self.emit("artefact_created", id=artefact_id)
        if structural_type == "Terminal":
            self.announce_terminal(node)
        return node

    def announce_terminal(self, node: Node) -> None:
        self.emit(
            "workflow_completed",
            artefact_id=node.id,
            artefact_type=node.type,
            produced_by=node.role,
        )

    def fail(self, failure_type: str, reason: str, source_id: str) -> None:
        """Record a failure of the orchestrator's own finding. The workflow can no longer pass."""
        self.add_artefact("Failure", failure_type, reason, [source_id], summary=reason)
        self.state.failures.append(reason)
