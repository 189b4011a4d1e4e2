"""Checks a decoded record against its annotations, since a person may have edited it in Redis."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any

_SCALARS = (str, int, float, bool, type(None))


def check(value: Any, hint: Any, name: str) -> None:
    """Raise ValueError, naming the field, unless a value fits its annotation at every depth."""
    _checker(hint)(value, name)


@functools.cache
def _checker(hint: Any) -> Callable[[Any, str], None]:
    """A function that checks values against an annotation.

    Annotations are slow to inspect, so each is turned into a function once.
    """
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    choices = [it for it in arguments if it is not type(None)]
    if hint is Any or (origin is types.UnionType and len(choices) > 1):
        return lambda value, name: None
    if origin is types.UnionType:
        check_given = _checker(choices[0])
        return lambda value, name: None if value is None else check_given(value, name)
    kind: Any = (int, float) if hint is float else origin or hint
    if dataclasses.is_dataclass(hint):
        return _record_checker(hint)
    item = arguments[-1] if arguments else Any
    plain_items, check_item = _plain_types(item), _checker(item)

    def check_value(value: Any, name: str) -> None:
        if not isinstance(value, kind):
            raise ValueError(f"its {name} cannot be {value!r:.40}")
        if item is not Any:
            for held in value.values() if isinstance(value, dict) else value:
                if type(held) not in plain_items:
                    check_item(held, name)

    return check_value


def _record_checker(record_type: Any) -> Callable[[Any, str], None]:
    """Records of one type come in few patterns of their fields' types, so each is judged once."""
    hints = typing.get_type_hints(record_type)
    checks = {field: _checker(hint) for field, hint in hints.items()}
    to_open: dict[tuple[type, ...], list[str]] = {}  # for a good pattern, what has more inside

    def check_record(value: Any, name: str) -> None:
        if not isinstance(value, record_type):
            raise ValueError(f"its {name} cannot be {value!r:.40}")
        held = vars(value)
        if (fields := to_open.get(pattern := tuple(map(type, held.values())))) is None:
            for field, check_field in checks.items():
                check_field(held[field], field)
            to_open[pattern] = [it for it in checks if not isinstance(held[it], _SCALARS)]
        for field in fields or ():
            if held[field]:
                checks[field](held[field], field)

    return check_record


def _plain_types(hint: Any) -> set[type]:
    """The scalar types that an annotation allows, which can be checked without a call."""
    choices = typing.get_args(hint) if typing.get_origin(hint) is types.UnionType else [hint]
    return {it for it in choices if it in _SCALARS}
