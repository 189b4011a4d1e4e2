"""A workflow's claims or jobs, kept so that a step costs the same however many are finished."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _collections_abc import dict_items, dict_values

_R = TypeVar("_R")


class Table(dict[str, _R]):
    """Records by ID, in the order in which they were made. None is ever removed.

    Only a record that was handed out can have changed. So the *active* ones, which are those and
    the ones that were unfinished at the last `settle`, include all that are changed or unfinished.
    """

    def __init__(self, records: Mapping[str, _R] | Iterable[tuple[str, _R]] = ()) -> None:
        super().__init__(records)
        self._numbers = {key: number for number, key in enumerate(self)}
        self._active = set(self)
        self._indexes: dict[str, tuple[int, dict[object, list[str]]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(super().items()),)

    def __getitem__(self, key: str) -> _R:
        record = super().__getitem__(key)
        self._active.add(key)
        return record

    def __setitem__(self, key: str, record: _R) -> None:
        super().__setitem__(key, record)
        self._numbers.setdefault(key, len(self._numbers))
        self._active.add(key)

    def get(self, key: str) -> _R | None:  # type: ignore[override]
        if key in self:
            self._active.add(key)
        return super().get(key)

    def values(self) -> "dict_values[str, _R]":
        self._active.update(self)
        return super().values()

    def items(self) -> "dict_items[str, _R]":
        self._active.update(self)
        return super().items()

    def read_only(self) -> Iterable[_R]:
        """All the records, for a caller that changes none of them."""
        return super().values()

    def having(self, field: str, value: object) -> list[_R]:
        """The records with this value in a field that never changes."""
        indexed, index = self._indexes.get(field, (0, {}))
        newest = itertools.islice(reversed(super().items()), len(self) - indexed)
        for key, record in reversed(list(newest)):
            index.setdefault(getattr(record, field), []).append(key)
        self._indexes[field] = len(self), index
        return [self[key] for key in index.get(value, ())]

    def active(self) -> dict[int, _R]:
        """The active records in order, each under its number."""
        number_of, record_of = self._numbers.__getitem__, super().__getitem__
        return {number_of(key): record_of(key) for key in sorted(self._active, key=number_of)}

    def settle(self, is_unfinished: Callable[[_R], bool]) -> None:
        """Once every change is stored, let the finished records be."""
        record_of = super().__getitem__
        self._active = {key for key in self._active if is_unfinished(record_of(key))}
