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
    return [
        Event(name=name, data=data, workflow_id=entry["workflow"], at_ms=at_ms, cursor=cursor)
        for name, data in read_announcements(entry)
    ]


def read_announcements(entry: Mapping[str, str]) -> list[list[Any]]:
    """The same as they are stored: pairs of a name and data."""
    try:
        check(entry["workflow"], str, "workflow")
        pairs: list[list[Any]] = json.loads(entry["events"])
    except _DAMAGE as error:
        raise ValueError(_in_words(error)) from error
    check_announcements(pairs)
    return pairs


def check_announcements(pairs: Any) -> None:
    check(pairs, list[list[Any]], "events")
    for name, data in pairs:
        if not (isinstance(name, str) and isinstance(data, dict)):
            raise ValueError(f"an event cannot be {[name, data]!r:.40}")
        if name == "artefact_created":
            check(data.get("id"), str, "id")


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
    field_checks = [(field, _plain_types(it), _checker(it)) for field, it in fields.items()]
    item = arguments[-1] if arguments else Any
    plain_items, check_item = _plain_types(item), _checker(item)

    def check_value(value: Any, name: str) -> None:
        if not isinstance(value, kind):
            raise ValueError(f"its {name} cannot be {value!r:.40}")
        for field, plain, check_field in field_checks:
            if type(held := getattr(value, field)) not in plain:
                check_field(held, field)
        if item is not Any:
            for held in value.values() if isinstance(value, dict) else value:
                if type(held) not in plain_items:
                    check_item(held, name)

    return check_value


def _plain_types(hint: Any) -> set[type]:
    """Those that fit with no look inside. Most values have one, which saves a call for each."""
    choices = typing.get_args(hint) if typing.get_origin(hint) is types.UnionType else [hint]
    return {it for it in choices if it in (str, int, float, bool, type(None))}


def _in_words(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    return str(error).replace(".__init__()", "").replace("keyword argument", "field")
