"""The lines of an export and of the archive: one function writes each kind, and one reads it.

Readers check every field. They raise ValueError, saying what is wrong.
docs/reliability.md describes the format.
"""

import base64
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from holt import formats
from holt.blackboard.codec import (
    NUMBERED,
    assemble_state,
    check_announcements,
    encode,
    explained,
    read_announcements,
    state_fields,
)
from holt.blackboard.records import Artefact
from holt.blackboard.state import WorkflowState
from holt.blackboard.validation import check
from holt.config.model import Config
from holt.text import from_bytes, to_bytes

Line = dict[str, Any]
KINDS = ("config", "workflow", "artefact", "event")
# These become file names, ref names and arguments to git.
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_COMMIT = re.compile(r"([0-9a-f]{40}|[0-9a-f]{64})?")
_ROLE = re.compile(r"[A-Za-z0-9-]{1,64}")
_CURSOR = re.compile(r"[1-9][0-9]{0,17}-(0|[1-9][0-9]{0,17})")
_LATEST_US = 2**53 - 1
_ARTEFACT_FIELDS = [name for name in formats.names(Artefact) if name != "payload"]
_IDS = list[str]
_T = TypeVar("_T")
text_of = json.JSONEncoder(separators=(",", ":")).encode


def parse(text: str, read: Callable[[Line], _T]) -> _T:
    with explained():
        return read(json.loads(text))


def artefact_line(artefact: Artefact, workflow_id: str, at_us: float) -> Line:
    _require(_UUID, id=artefact.id, workflow_id=workflow_id)
    line = {"record": "artefact", **encode(artefact), "workflow_id": workflow_id}
    line["at_us"] = int(min(at_us, _LATEST_US))
    try:
        artefact.payload.encode()
    except UnicodeEncodeError:  # bytes that are not UTF-8, which JSON cannot hold
        line["payload_base64"] = base64.b64encode(to_bytes(line.pop("payload"))).decode()
    return line


def read_artefact(line: Line) -> Artefact:
    fields = {name: line[name] for name in _ARTEFACT_FIELDS}
    if "payload_base64" in line:
        payload = from_bytes(base64.b64decode(line["payload_base64"], validate=True))
    else:
        payload = line["payload"]
    check(fields["source_artefacts"], _IDS, "source_artefacts")
    fields["source_artefacts"] = tuple(fields["source_artefacts"])
    if fields["logical_id"] == "":
        fields["logical_id"] = fields["id"]
    artefact = Artefact(**fields, payload=payload)
    check(artefact, Artefact, "artefact")
    _require(_UUID, id=artefact.id, workflow_id=line["workflow_id"])
    _check_time(line)
    Artefact._check_header(
        fields | {name: str(fields[name]) for name in ("version", "created_at_ms")}
    )
    return artefact


def workflow_line(workflow_id: str, state: WorkflowState, at_us: float) -> Line:
    _check_names(state, workflow_id)
    line: Line = {"record": "workflow", "id": workflow_id, "at_us": int(min(at_us, _LATEST_US))}
    _check_time(line)
    line |= {name: [] for name in NUMBERED.values()}
    for name, value in state_fields(state):
        if (kind := name.partition(":")[0]) in NUMBERED:
            line[NUMBERED[kind]].append(value)
        else:
            line[name] = value
    return line


def read_workflow(line: Line) -> WorkflowState:
    given = {"children": [], "course": {}, **line}  # older exports have no children
    for name in NUMBERED.values():
        check(given[name], list, name)
    with explained():
        state = assemble_state(given)
    _check_names(state, line["id"])
    _check_time(line)
    return state


def _check_names(state: WorkflowState, workflow_id: object) -> None:
    workflow = state.workflow
    _require(_UUID, id=workflow.id)
    if workflow_id != workflow.id:
        raise ValueError("its two IDs differ")
    _require(
        _COMMIT, base=workflow.base or "", head=workflow.head or "", commit=workflow.commit or ""
    )
    for node in state.nodes.values():
        _require(_COMMIT, commit=node.commit, tree=node.tree, payload_commit=node.payload_commit)
    for job in state.jobs.values():
        _require(_UUID, job_id=job.id)
        _require(_ROLE, role=job.role)
        _require(_COMMIT, start=job.start, base=job.base or "", onto=job.onto)
    if it := state.landing:
        _require(_COMMIT, onto=it.onto, commit=it.commit, tree=it.tree, final=it.final)
    if state.group:
        _require(_COMMIT, tip=state.group.tip, tree=state.group.tree)


def config_line(digest: str, text: str, variables: str | None) -> Line:
    names = json.loads(variables or "[]")
    return {"record": "config", "id": digest, "config": json.loads(text), "variables": names}


def read_config(line: Line) -> Config:
    check(line["variables"], list[str], "variables")
    config = Config._from_json(json.dumps(line["config"]))
    for role in config.agents:
        _require(_ROLE, role=role)
    return config


def event_line(cursor: str, entry: Mapping[str, str]) -> Line:
    events = read_announcements(entry)
    return {"record": "event", "id": cursor, "workflow_id": entry["workflow"], "events": events}


def read_event(line: Line) -> dict[str, str]:
    check_event(line)
    return {"workflow": line["workflow_id"], "events": json.dumps(line["events"])}


def check_event(line: Line) -> None:
    _require(_CURSOR, id=line["id"])
    check(line["workflow_id"], str, "workflow_id")
    check_announcements(line["events"])


def _check_time(line: Line) -> None:
    if type(line["at_us"]) is not int or not 0 <= line["at_us"] <= _LATEST_US:
        raise ValueError(f"its at_us cannot be {line['at_us']!r:.40}")


def _require(pattern: re.Pattern[str], **values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, str) and pattern.fullmatch(value)):
            raise ValueError(f"its {name} cannot be {value!r:.40}")
