"""One step of the rules: what they may read, and the effects that they ask for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from holt.blackboard.records import ORCHESTRATOR, Artefact, Claim
from holt.blackboard.state import JobKind, JobRecord, Node, WorkflowState
from holt.config.model import Config


@dataclass
class World:
    """All that one message may touch: the workflows, as turns, and the merge queues.

    `load` gives a workflow's state and configuration. `team` gives the instance's present
    configuration, with its digest.
    """

    now_ms: int
    new_id: Callable[[], str]
    load: Callable[[str], tuple[WorkflowState, Config]]
    team: Callable[[], tuple[str, Config]]
    queues: dict[str, list[str]] = field(default_factory=dict)
    images: Mapping[str, str] = field(default_factory=dict)
    turns: dict[str, "Turn"] = field(default_factory=dict)
    awake: dict[str, "Turn"] = field(default_factory=dict)

    def turn(self, workflow_id: str) -> "Turn":
        if workflow_id not in self.turns:
            self.turns[workflow_id] = Turn(*self.load(workflow_id), self)
        return self.turns[workflow_id]

    def wake(self, workflow_id: str) -> "Turn":
        """Have the rules look at a workflow before this step ends."""
        return self.awake.setdefault(workflow_id, self.turn(workflow_id))

    def begin(self, state: WorkflowState, config: Config) -> "Turn":
        self.turns[state.workflow.id] = Turn(state, config, self, is_new=True)
        return self.wake(state.workflow.id)


class Refused(Exception):
    """A request cannot be carried out. It is raised before anything is changed."""


@dataclass
class Turn:
    """One workflow's part in a step, and the effects that the rules ask for."""

    state: WorkflowState
    config: Config
    world: World
    is_new: bool = False
    artefacts: list[Artefact] = field(default_factory=list)
    events: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    dispatched: list[JobRecord] = field(default_factory=list)

    def __post_init__(self) -> None:
        #: The state and phase that other workflows last heard of.
        self.told = (self.state.workflow.state, self.state.workflow.phase)

    @property
    def now_ms(self) -> int:
        return self.world.now_ms

    @property
    def parent(self) -> "Turn | None":
        parent_id = self.state.workflow.parent_id
        return self.world.turn(parent_id) if parent_id else None

    def hold(self, key: str, reason: str) -> None:
        """Have a part of the workflow wait for a person or, with no reason, go on."""
        if reason:
            self.state.holds[key] = reason
        else:
            self.state.holds.pop(key, None)

    def open_claims(self) -> list[Claim]:
        return [claim for claim in self.state.claims.active().values() if claim.is_open]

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
        job = JobRecord(
            id=self.world.new_id(), kind=kind, role=role, queued_ms=self.now_ms, **fields
        )
        job.allowed, job.conflicts = list(self.state.allowed), list(self.state.conflicts)
        job.contender = self.state.contender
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
        artefact_id: str = "",
        **beside: Any,
    ) -> Node:
        artefact_id = artefact_id or self.world.new_id()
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
