"""The messages on the `inbox` stream: all that the orchestrator can be told."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from holt import formats
from holt.blackboard import codec
from holt.blackboard.records import Artefact
from holt.blackboard.state import Child, Group


@dataclass(frozen=True, kw_only=True)
class Intent:
    """How a new goal is to be pursued, beyond handing it to the team.

    With a `group`, it is a graph or a contest of `children`; a graph with none gets a planner.
    """

    allowed: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    land_on: str = ""
    group: Group | None = None
    children: list[Child] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Posted:
    """An artefact came from outside any job. Payloads are left out.

    `begins` is the stored record of a workflow that starts here, which saves a read of it.
    """

    workflow_id: str
    artefact: Artefact
    attachments: list[Artefact] = field(default_factory=list)
    begins: str | None = None
    intent: Intent | None = None


@dataclass(frozen=True, kw_only=True)
class JobReport:
    """What a pup says of one attempt at a job."""

    workflow_id: str
    job_id: str
    attempt: int
    refs: list[str] = field(default_factory=list)
    cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class JobStarted(JobReport):
    pup: str


@dataclass(frozen=True, kw_only=True)
class JobInterrupted(JobReport):
    """The attempt ended through no fault of its agent: at `down`, in a crash, or in an outage.

    `outage` says why its sandbox was unavailable.
    """

    crashed: bool = False
    outage: str = ""


@dataclass(frozen=True, kw_only=True)
class Result:
    """The artefact that an agent returned."""

    type: str
    structural_type: str
    payload: str
    summary: str


@dataclass(frozen=True, kw_only=True)
class JobFinished(JobReport):
    """The attempt ran to its end. It has a `failure`, or else what its kind of job gives."""

    status: str = "done"
    failure: dict[str, Any] | None = None  # its `reason`, and any evidence
    base: str | None = None
    start: str | None = None
    seconds: float = 0
    details: dict[str, Any] = field(default_factory=dict)
    bid: str = ""
    result: Result | None = None
    writer: bool = False
    commit: str = ""
    tree: str = ""
    payload_commit: str = ""
    differs_from_base: bool = False
    objection: str = ""
    branch: str | None = None
    warning: str = ""
    tasks: list[Child] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class PupStarted:
    """A new pup holds the leases from now on. It concerns every open workflow."""

    pup: str


@dataclass(frozen=True)
class TeamChanged:
    """The instance's present configuration was replaced."""


class Action(enum.StrEnum):
    ANSWER = "answer"
    APPROVE = "approve"
    REJECT = "reject"
    CANCEL = "cancel"
    RESUME = "resume"
    REVISE = "revise"
    WAIVE = "waive"
    LAND = "land"
    PICK = "pick"
    DISCARD = "discard"


@dataclass(frozen=True, kw_only=True)
class Request:
    """A person asks for something, of one workflow and in the same step of any `others`.

    `usd` and `minutes` add to the budget. `gate` is the one to waive, and `branch` where to land.
    """

    workflow_id: str
    request_id: str
    action: Action
    by: str
    text: str = ""
    question_id: str = ""
    usd: float | None = None
    minutes: float | None = None
    others: list[str] = field(default_factory=list)
    gate: str = ""
    branch: str = ""
    allowed: list[str] = field(default_factory=list)
    reload: bool = False


Message = Posted | JobReport | PupStarted | TeamChanged | Request

_REPORT = "workflow_id job_id attempt refs cost_usd"
formats.declare(Intent, "allowed after land_on group children")
formats.declare(Posted, "workflow_id artefact attachments begins", optional="intent")
formats.declare(JobStarted, f"{_REPORT} pup")
formats.declare(JobInterrupted, f"{_REPORT} crashed", optional="outage")
formats.declare(Result, "type structural_type payload summary")
formats.declare(
    JobFinished,
    f"{_REPORT} status failure base start seconds details bid result writer commit tree "
    "payload_commit differs_from_base objection branch warning",
    optional="tasks",
)
formats.declare(PupStarted, "pup")
formats.declare(
    Request,
    "workflow_id request_id action by text question_id usd minutes",
    optional="others gate branch allowed reload",
)
formats.declare(TeamChanged, "")
_KINDS: Mapping[type[Message], str] = {
    Posted: "posted",
    JobStarted: "job_started",
    JobInterrupted: "job_interrupted",
    JobFinished: "job_finished",
    PupStarted: "pup_started",
    Request: "request",
    TeamChanged: "team_changed",
}
_TYPES = {kind: message_type for message_type, kind in _KINDS.items()}


def encode(message: Message) -> dict[str, Any]:
    return {"kind": _KINDS[type(message)], **codec.encode(message)}


def decode(stored: Mapping[str, Any]) -> Message:
    """Read a message. Raises ValueError, KeyError or TypeError if it is malformed."""
    fields = {**stored}
    return codec.decode(_TYPES[fields.pop("kind")], fields)
