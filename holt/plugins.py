"""Entry points: listed without importing any, and loaded one at a time through stevedore."""

import functools
import importlib.metadata
from importlib.metadata import EntryPoint
from typing import Any

import stevedore

from holt.errors import HoltError, NotFoundError

COMMANDS = "holt.cli"
DRIVERS = "holt.drivers"
SANDBOXES = "holt.sandboxes"
PUBLISHERS = "holt.publishers"
_NOUNS = {COMMANDS: "command", DRIVERS: "driver", SANDBOXES: "sandbox", PUBLISHERS: "publisher"}


@functools.cache
def _installed() -> list[EntryPoint]:
    # Not stevedore's disk cache: it saves no time, and can miss a plugin installed just now.
    found = importlib.metadata.entry_points()
    groups = (group for group in found.groups if group.startswith(("holt.", "cliff.formatter.")))
    entries = {group: list(found.select(group=group)) for group in groups}
    # cliff asks stevedore for formatters and hooks; spare it a second search.
    stevedore.ExtensionManager.ENTRY_POINT_CACHE.update(entries)
    return [entry for group in entries.values() for entry in group]


def is_built_in(entry: EntryPoint) -> bool:
    return entry.value.startswith("holt_plugins.")


def declared(group: str) -> list[EntryPoint]:
    """Every entry point of a group, the built-in ones first."""
    entries = [entry for entry in _installed() if entry.group == group]
    return sorted(entries, key=lambda entry: (not is_built_in(entry), entry.name, entry.value))


@functools.cache
def available(group: str) -> dict[str, EntryPoint]:
    """The entry point that each name stands for. A built-in keeps its name."""
    entries: dict[str, EntryPoint] = {}
    for entry in declared(group):
        entries.setdefault(entry.name, entry)
    return entries


class _OnePlugin(stevedore.ExtensionManager[Any]):
    def __init__(self, entry: EntryPoint) -> None:
        self._entry = entry
        super().__init__(entry.group, on_load_failure_callback=self._reraise)

    def list_entry_points(self) -> list[EntryPoint]:
        return [self._entry]

    @staticmethod
    def _reraise(manager: object, entry: EntryPoint, error: BaseException) -> None:
        raise error


def load_entry(entry: EntryPoint) -> Any:
    try:
        return _OnePlugin(entry).extensions[0].plugin
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # even SystemExit: a plugin must not take holt down with it
        distribution = entry.dist.name if entry.dist else entry.module
        raise HoltError(
            f"plugin '{entry.name}' could not be loaded",
            f"Importing {entry.value} raised {type(error).__name__}: {error}",
            f"Repair or uninstall the package {distribution}.",
        ) from error


def load(group: str, name: str) -> Any:
    entries = available(group)
    if name not in entries:
        raise NotFoundError(
            f"unknown {_NOUNS[group]} '{name}'",
            f"Installed: {', '.join(sorted(entries)) or 'none'}.",
            f"Choose one of those, or install a package that adds '{name}' to {group}.",
        )
    return load_entry(entries[name])
