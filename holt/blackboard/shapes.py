"""Reads stored JSON with suspicion: a person may have written it."""

import dataclasses
import functools
import json
import types
import typing
from collections.abc import Mapping
from typing import Any

from holt.blackboard.flow import Flow
from holt.blackboard.records import Event, Workflow

_DAMAGE = (KeyError, TypeError, AttributeError, RecursionError)


def read_workflow(text: object) -> Workflow:
    """Raises ValueError, saying what is wrong."""
    if not isinstance(text, str):
        raise ValueError("its record is missing, or is not a hash")
    try:
        workflow = Workflow(**json.loads(text))
    except _DAMAGE as error:
        raise ValueError(_in_words(error)) from error
    check(workflow, Workflow, "workflow")
    return workflow


def read_flow(fields: Mapping[str, str]) -> Flow:
    """Raises ValueError, saying what is wrong."""
    try:
        flow = Flow.from_fields(fields)
    except _DAMAGE as error:
        raise ValueError(_in_words(error)) from error
    check(flow, Flow, "flow")
    return flow


def read_events(cursor: str, entry: Mapping[str, str]) -> list[Event]:
    """The events in one entry of the history. Raises ValueError, saying what is wrong."""
    at_ms = int(cursor.partition("-")[0])
    try:
        events = [
            Event(name=name, data=data, workflow_id=entry["workflow"], at_ms=at_ms, cursor=cursor)
            for name, data in json.loads(entry["events"])
        ]
        for event in events:
            check(event.name, str, "name")
            check(event.data, dict, "data")
            if event.name == "artefact_created":
                check(event.data["id"], str, "id")
    except _DAMAGE as error:
        raise ValueError(_in_words(error)) from error
    return events


def check(value: Any, hint: Any, name: str) -> None:
    """Raise ValueError, naming the field, unless a value fits its annotation at every depth."""
    if type(value) is hint and hint in (str, int, bool):
        return
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any or (origin is types.UnionType and value is None and type(None) in arguments):
        return
    if origin is types.UnionType:
        if len(choices := [it for it in arguments if it is not type(None)]) == 1:
            check(value, choices[0], name)
    elif not isinstance(value, (int, float) if hint is float else origin or hint):
        raise ValueError(f"its {name} cannot be {value!r:.40}")
    elif dataclasses.is_dataclass(value):
        for field, each in _hints(hint).items():
            check(getattr(value, field), each, field)
    elif arguments:
        items: Any = value.values() if isinstance(value, Mapping) else value
        for item in items:
            check(item, arguments[-1], name)


@functools.cache
def _hints(record: type) -> dict[str, Any]:
    return typing.get_type_hints(record)


def _in_words(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    return str(error).replace(".__init__()", "").replace("keyword argument", "field")
