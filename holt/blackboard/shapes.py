"""Reads stored JSON with suspicion: a person may have written it."""

import dataclasses
import functools
import json
import types
import typing
from collections.abc import Callable, Mapping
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
    _checker(hint)(value, name)


@functools.cache
def _checker(hint: Any) -> Callable[[Any, str], None]:
    """Annotations are slow to inspect, so each is turned into a function once."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    choices = [it for it in arguments if it is not type(None)]
    if hint is Any or (origin is types.UnionType and len(choices) > 1):
        return lambda value, name: None
    if origin is types.UnionType:
        check_given = _checker(choices[0])
        return lambda value, name: None if value is None else check_given(value, name)
    kind: Any = (int, float) if hint is float else origin or hint
    fields = typing.get_type_hints(hint) if dataclasses.is_dataclass(hint) else {}
    field_checks = [(field, _checker(each)) for field, each in fields.items()]
    check_item = _checker(arguments[-1]) if arguments else None

    def check_value(value: Any, name: str) -> None:
        if not isinstance(value, kind):
            raise ValueError(f"its {name} cannot be {value!r:.40}")
        for field, check_field in field_checks:
            check_field(getattr(value, field), field)
        if check_item:
            for item in value.values() if isinstance(value, dict) else value:
                check_item(item, name)

    return check_value


def _in_words(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    return str(error).replace(".__init__()", "").replace("keyword argument", "field")
