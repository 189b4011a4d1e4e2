"""The public records: artefacts, claims, workflows and events."""

import json
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

STRUCTURAL_TYPES = ("Standard", "Review", "Question", "Answer", "Failure", "Terminal")
GOAL = "GoalDefined"
CODE_COMMIT = "CodeCommit"
ISSUE = "GitHubIssue"  # an attachment whose JSON has the `ref` and `title` of the goal's issue
USER_MESSAGE = "UserMessage"  # what `tell` posts
SPLIT_REQUEST = "SplitRequest"  # what a planner is asked with
TASKS = "Tasks"  # its answer
TASK_CONTEXT = "TaskContext"  # what a task is told of the others
APPROVAL_REQUEST = "ApprovalRequest"
USER = "user"
ORCHESTRATOR = "orchestrator"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def new_id() -> str:
    return str(uuid.uuid4())


def message_thread(workflow_id: str) -> str:
    """The logical ID that a workflow's user messages share."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{workflow_id} {USER_MESSAGE}"))


@dataclass(frozen=True, kw_only=True)
class Artefact:
    """A piece of work that never changes. Scripts rely on the order of these fields."""

    id: str = field(default_factory=new_id)
    logical_id: str = field(default_factory=new_id)
    version: int = 1
    structural_type: str = "Standard"
    type: str
    payload: str = ""
    source_artefacts: Sequence[str] = ()
    produced_by_role: str = USER
    created_at_ms: int = field(default_factory=now_ms)

    STRUCTURAL_TYPES = STRUCTURAL_TYPES

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "source_artefacts": list(self.source_artefacts)}

    @classmethod
    def _from_hash(cls, fields: Mapping[str, str]) -> Self:
        """Read an artefact's Redis hash. Raises ValueError, naming any wrong field."""
        version, created = cls._check_header(fields)
        try:
            sources = json.loads(fields.get("source_artefacts") or "null") or []
        except ValueError:
            sources = None
        if not isinstance(sources, list) or not all(isinstance(item, str) for item in sources):
            raise ValueError("its source_artefacts is not a JSON list of IDs")
        return cls(
            id=fields["id"],
            logical_id=fields.get("logical_id") or fields["id"],
            version=version,
            structural_type=fields["structural_type"],
            type=fields["type"],
            payload=fields.get("payload", ""),
            source_artefacts=tuple(sources),
            produced_by_role=fields["produced_by_role"],
            created_at_ms=created,
        )

    @staticmethod
    def _check_header(fields: Mapping[str, str]) -> tuple[int, int]:
        """Check what needs no JSON, and return the version and the time."""
        for name in ("id", "type", "structural_type", "produced_by_role"):
            if not fields.get(name):
                raise ValueError(f"it has no {name}")
        if fields["structural_type"] not in STRUCTURAL_TYPES:
            raise ValueError(f"its structural_type is not one of {', '.join(STRUCTURAL_TYPES)}")
        version, created = fields.get("version") or "1", fields.get("created_at_ms") or "0"
        if not (version.isdecimal() and created.isdecimal() and int(version) > 0):
            raise ValueError("its version or created_at_ms is not a positive whole number")
        return int(version), int(created)


def is_approval(review_payload: str) -> bool:
    """Whether a review approves, which only an empty JSON object or list does."""
    try:
        return json.loads(review_payload) in ({}, [])
    except (ValueError, RecursionError):
        return False


@dataclass(kw_only=True)
class Claim:
    """The team's turn at one artefact: its bids, and who was granted what."""

    id: str
    artefact_id: str
    status: str = "pending_review"
    granted_review_agents: list[str] = field(default_factory=list)
    granted_parallel_agents: list[str] = field(default_factory=list)
    granted_exclusive_agent: str = ""
    additional_context_ids: list[str] = field(default_factory=list)
    termination_reason: str = ""
    bids: dict[str, str] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.status.startswith("pending_")

    def as_dict(self) -> dict[str, Any]:
        optional = ("additional_context_ids", "termination_reason")
        return {
            name: list(value) if isinstance(value, list) else value
            for name, value in vars(self).items()
            if name != "bids" and (value or name not in optional)
        }


@dataclass(kw_only=True)
class Workflow:
    """A goal and what came of it. Its ID is the goal's.

    `base` is the commit that work starts from: empty in a repository with no commit, and None
    until the first job if the goal was not set by `forage`. `head` is the user's HEAD, which
    differs from `base` only when the base is a snapshot of uncommitted work. `base_branch` is
    the branch that the goal was set on, if any. `phase` says more exactly than `state` where it
    stands. `parent_id` is the whole that a task or a contender belongs to.
    """

    id: str
    title: str = ""
    state: str = "running"
    reason: str = ""
    base: str | None = None
    head: str | None = None
    config_digest: str = ""
    branch: str | None = None
    commit: str | None = None
    cost_usd: float | None = None
    budget_usd: float | None = None
    budget_minutes: float | None = None
    created_at_ms: int = field(default_factory=now_ms)
    ended_at_ms: int | None = None
    base_branch: str = ""
    phase: str = ""
    parent_id: str | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("running", "waiting")


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened. Pass `cursor` to `Blackboard.events` to read on from here."""

    name: str
    data: Mapping[str, Any]
    workflow_id: str
    at_ms: int
    cursor: str
