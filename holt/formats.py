"""Converts records to and from stored JSON, so that renaming an attribute changes no format."""

import dataclasses
import enum
import functools
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

_T = TypeVar("_T")
_Convert = Callable[[Any], Any]
_FORMATS: dict[type, "_Format"] = {}


def declare(record_type: type, fields: str, *, optional: str = "") -> None:
    """Name the stored fields of a dataclass, each as `name` or `name=attribute`.

    The `optional` ones came after format 1. They are written only where they differ from their
    default, so a record that does not use them keeps its bytes and its digest.
    """
    _FORMATS[record_type] = _Format(record_type, fields.split(), optional.split())


def names(record_type: type) -> list[str]:
    """The stored names of a record's fields."""
    return list(_FORMATS[record_type].attributes)


def encode(record: object) -> dict[str, Any]:
    """A record as data for `json.dumps`."""
    return _FORMATS[type(record)].encode(record)


def decode(record_type: type[_T], stored: Any) -> _T:
    """The record that `encode` gave this data for. Raises ValueError, naming the field."""
    record: _T = _FORMATS[record_type].decode(stored)
    return record


class _Format:
    def __init__(self, record_type: Any, fields: list[str], optional: list[str]) -> None:
        pairs = (word.partition("=") for word in (*fields, *optional))
        self._type = record_type
        self.attributes = {name: attribute or name for name, _, attribute in pairs}
        self._renamed = any(name != it for name, it in self.attributes.items())
        declared = {field.name: field for field in dataclasses.fields(record_type)}
        if unmatched := declared.keys() ^ set(self.attributes.values()):
            raise TypeError(f"{record_type.__name__} and its format differ in {unmatched}")
        self._defaults = {
            name: _default(declared[self.attributes[name]])
            for name in list(self.attributes)[len(fields) :]
        }

    def encode(self, record: object) -> dict[str, Any]:
        values = vars(record)
        stored = {name: values[attribute] for name, attribute in self.attributes.items()}
        for name, (write, _) in self._converters.items():
            stored[name] = write(stored[name])
        for name, default in self._defaults.items():
            if values[self.attributes[name]] == default:
                del stored[name]
        return stored

    def decode(self, stored: Any) -> Any:
        if not isinstance(stored, dict):
            raise ValueError(f"its {self._type.__name__} cannot be {stored!r:.40}")
        if not stored.keys() <= self.attributes.keys():
            unexpected = next(name for name in stored if name not in self.attributes)
            raise ValueError(f"it has an unexpected field {unexpected!r}")
        values = stored.copy()
        if self._renamed:
            values = {self.attributes[name]: value for name, value in stored.items()}
        try:
            for name in self._converters.keys() & stored.keys():
                values[self.attributes[name]] = self._converters[name][1](stored[name])
            return self._type(**values)
        except (TypeError, AttributeError) as error:
            raise ValueError(str(error).replace(".__init__()", "")) from error

    @functools.cached_property
    def _converters(self) -> dict[str, tuple[_Convert, _Convert]]:
        hints = typing.get_type_hints(self._type)
        found = {name: _converters(hints[it]) for name, it in self.attributes.items()}
        return {name: pair for name, pair in found.items() if pair}


def _default(field: "dataclasses.Field[Any]") -> object:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def _converters(hint: Any) -> tuple[_Convert, _Convert] | None:
    """How to write and read a value that holds an enum or a record. None for plain data."""
    if isinstance(hint, enum.EnumType):
        return str, hint
    if hint in _FORMATS:
        return _FORMATS[hint].encode, _FORMATS[hint].decode
    arguments = [it for it in typing.get_args(hint) if it is not type(None)]
    if not (inner := arguments and _converters(arguments[-1])):
        return None
    origin: Any = typing.get_origin(hint)

    def around(convert: _Convert) -> _Convert:
        if origin is types.UnionType:
            return lambda value: None if value is None else convert(value)
        if issubclass(origin, Mapping):
            return lambda value: {key: convert(item) for key, item in value.items()}
        return lambda value: [convert(item) for item in value]

    return around(inner[0]), around(inner[1])
