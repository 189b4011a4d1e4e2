"""Checks a decoded record against its annotations, since a person may have edited it in Redis."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any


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
    """The scalar types that an annotation allows, which can be checked without a call."""
    choices = typing.get_args(hint) if typing.get_origin(hint) is types.UnionType else [hint]
    return {it for it in choices if it in (str, int, float, bool, type(None))}
