"""The stored format of the blackboard's records: each field's name, and how records are read.

Every reader raises ValueError, saying what is wrong.
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from holt import formats
from holt.blackboard.records import Artefact, Claim, Event, Workflow
from holt.blackboard.state import Candidate, Child, Group, JobRecord, Landing, Node, WorkflowState
from holt.blackboard.table import Table
from holt.blackboard.validation import check
from holt.formats import encode as encode

_T = TypeVar("_T")
NUMBERED = {"node": "nodes", "claim": "claims", "job": "jobs", "child": "children"}
_OWN_FIELDS = ("workflow", "nodes", "claims", "jobs")  # the rest is in the hash's field `course`

formats.declare(
    Artefact,
    "id logical_id version structural_type type payload source_artefacts produced_by_role "
    "created_at_ms",
)
formats.declare(
    Workflow,
    "id title state reason base head config_digest branch commit cost_usd budget_usd "
    "budget_minutes created_at_ms ended_at_ms",
    optional="base_branch phase parent_id",
)
formats.declare(
    Claim,
    "id artefact_id status granted_review_agents granted_parallel_agents granted_exclusive_agent "
    "additional_context_ids termination_reason bids",
)
formats.declare(
    Node,
    "id logical_id version structural_type type sources role job_id summary commit tree "
    "payload_commit wrote differs_from_base approves",
)
formats.declare(
    JobRecord,
    "id kind role claim_id target_id context_ids feedback_ids cited_ids start tips state attempt "
    "crashes pup queued_ms started_ms ended_ms result_id reason refs question_id replaced_by "
    "budget_usd budget_seconds seconds cost_usd billed_attempts details",
    optional="outages not_before_ms base branch onto allowed conflicts doubts contender",
)
formats.declare(Candidate, "tip_ids commit tree differs_from_base artefact_id")
formats.declare(
    Landing,
    "branch stage is_apart is_speculative ahead job_id onto commit tree artefact_id final",
)
formats.declare(Child, "key goal after id title state phase reason summary")
formats.declare(
    Group, "is_contest is_approved branch tip tree writer taken busy busy_since_ms seconds"
)
formats.declare(
    WorkflowState,
    "workflow nodes claims jobs failures halted renewals joins candidate",
    optional="holds retried allowed rebased_at conflicts after is_blocked watchers inherited "
    "contender is_discarded landing group children",
)


def decode(record_type: type[_T], stored: Any) -> _T:
    """A record from its stored data, with the type of every field checked."""
    record = formats.decode(record_type, stored)
    check(record, record_type, record_type.__name__)
    return record


def read_workflow(text: object) -> Workflow:
    """The `workflow` field of a workflow's hash."""
    if not isinstance(text, str):
        raise ValueError("its record is missing, or is not a hash")
    with explained():
        return decode(Workflow, json.loads(text))


def state_fields(state: WorkflowState) -> Iterator[tuple[str, Any]]:
    """The fields of a workflow's hash, before they become JSON."""
    yield from own_fields(state)
    yield from ((name, encode(record)) for name, record in _numbered_records(state))


def own_fields(state: WorkflowState) -> Iterator[tuple[str, Any]]:
    """The two fields that hold all but its numbered records."""
    yield "workflow", encode(state.workflow)
    course = encode(dataclasses.replace(state, nodes={}, claims=Table(), jobs=Table(), children=[]))
    yield "course", {name: it for name, it in course.items() if name not in _OWN_FIELDS}


def _numbered_records(
    state: WorkflowState,
) -> Iterator[tuple[str, Node | Claim | JobRecord | Child]]:
    """Each record that has a field to itself, with that field's name."""
    kinds: dict[str, Iterable[Node | Claim | JobRecord | Child]] = {
        "node": state.nodes.values(),
        "claim": state.claims.values(),
        "job": state.jobs.values(),
        "child": state.children,
    }
    for kind, records in kinds.items():
        for number, record in enumerate(records):
            yield f"{kind}:{number}", record


def read_state(fields: Mapping[str, str]) -> WorkflowState:
    """A workflow's whole hash."""

    def numbered(kind: str) -> list[Any]:
        records: list[Any] = []
        while text := fields.get(f"{kind}:{len(records)}"):
            records.append(json.loads(text))
        return records

    with explained():
        own = {"workflow": fields["workflow"], "course": fields.get("course", "{}")}
        parts = {name: json.loads(text) for name, text in own.items()}
        return assemble_state(parts | {name: numbered(kind) for kind, name in NUMBERED.items()})


def assemble_state(parts: Mapping[str, Any]) -> WorkflowState:
    """A state from its `workflow`, its `course`, and a list of each kind of numbered record."""
    by_id = {name: {it["id"]: it for it in parts[name]} for name in ("nodes", "claims", "jobs")}
    own = {"workflow": parts["workflow"], "children": parts["children"]}
    return decode(WorkflowState, {**parts["course"], **own, **by_id})


def read_events(cursor: str, entry: Mapping[str, str]) -> list[Event]:
    """The events in one entry of the history."""
    at_ms = int(cursor.partition("-")[0])
    return [
        Event(name=name, data=data, workflow_id=entry["workflow"], at_ms=at_ms, cursor=cursor)
        for name, data in read_announcements(entry)
    ]


def read_announcements(entry: Mapping[str, str]) -> list[list[Any]]:
    """One entry's events as they are stored: pairs of a name and data."""
    with explained():
        check(entry["workflow"], str, "workflow")
        pairs: list[list[Any]] = json.loads(entry["events"])
    check_announcements(pairs)
    return pairs


def check_announcements(pairs: Any) -> None:
    check(pairs, list, "events")
    for pair in pairs:
        if type(pair) is not list:
            raise ValueError(f"its events cannot be {pair!r:.40}")
        name, data = pair
        if not (isinstance(name, str) and isinstance(data, dict)):
            raise ValueError(f"an event cannot be {[name, data]!r:.40}")
        if name == "artefact_created":
            check(data.get("id"), str, "id")


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn what reading damaged data raises into a ValueError in plain words."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"it has no {error}") from error
    except (TypeError, AttributeError, RecursionError) as error:
        said = str(error).replace(".__init__()", "").replace("keyword argument", "field")
        raise ValueError(said) from error
