"""Entry points: listed without importing any, and loaded one at a time through stevedore."""

import contextlib
import functools
import importlib.metadata
import signal
import sys
import threading
from collections.abc import Iterator
from importlib.metadata import EntryPoint
from typing import Any

import stevedore

from holt.errors import HoltError, NotFoundError

COMMANDS = "holt.cli"
DRIVERS = "holt.drivers"
SANDBOXES = "holt.sandboxes"
PUBLISHERS = "holt.publishers"
NOUNS = {COMMANDS: "command", DRIVERS: "driver", SANDBOXES: "sandbox", PUBLISHERS: "publisher"}
_METHODS = {COMMANDS: "get_parser", DRIVERS: "run", SANDBOXES: "start", PUBLISHERS: "publish"}


@functools.cache
def _installed() -> list[EntryPoint]:
    # Not stevedore's disk cache: it saves no time, and can miss a plugin installed just now.
    found = importlib.metadata.entry_points()
    groups = (group for group in found.groups if group.startswith(("holt.", "cliff.formatter.")))
    entries = {group: list(found.select(group=group)) for group in groups}
    # cliff asks stevedore for formatters and hooks; spare it a second search.
    hooks: dict[str, list[EntryPoint]]
    hooks = {f"{COMMANDS}.{it.name.replace(' ', '_')}": [] for it in entries.get(COMMANDS, ())}
    stevedore.ExtensionManager.ENTRY_POINT_CACHE.update({**hooks, **entries})
    return [entry for group in entries.values() for entry in group]


def is_built_in(entry: EntryPoint) -> bool:
    return entry.value.startswith(("holt_plugins.", "holt.cli."))


def declared(group: str) -> list[EntryPoint]:
    """Every entry point of a group, the built-in ones first."""
    entries = [entry for entry in _installed() if entry.group == group]
    return sorted(entries, key=lambda entry: (not is_built_in(entry), entry.name, entry.value))


@functools.cache
def available(group: str) -> dict[str, EntryPoint]:
    """The entry point that each name stands for. A built-in keeps its name."""
    entries: dict[str, EntryPoint] = {}
    for entry in declared(group):
        entries.setdefault(name_of(entry), entry)
    return entries


def name_of(entry: EntryPoint) -> str:
    """What users type. In a command's name, `_` stands for a space."""
    return entry.name.replace("_", " ") if entry.group == COMMANDS else entry.name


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
    with guarded(entry, "Importing"):
        plugin = _OnePlugin(entry).extensions[0].plugin
        method = _METHODS.get(entry.group)
        if method and not (isinstance(plugin, type) and hasattr(plugin, method)):
            raise TypeError(f"it is not a {NOUNS[entry.group]} class")
        return plugin


class _CtrlC(KeyboardInterrupt):
    """The user's own, as opposed to a KeyboardInterrupt that a plugin raises."""


def _interrupt(*_: object) -> None:
    raise _CtrlC


@contextlib.contextmanager
def guarded(entry: EntryPoint, doing: str) -> Iterator[None]:
    """Turn whatever a plugin raises into an error that names it. Even SystemExit."""
    with contextlib.ExitStack() as undo:
        is_watched = (
            not is_built_in(entry) and threading.current_thread() is threading.main_thread()
        )
        if is_watched:
            undo.enter_context(contextlib.redirect_stdout(sys.stderr))  # stdout is for data
            if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                undo.callback(
                    signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _interrupt)
                )
        try:
            yield
        except BaseException as error:
            if isinstance(error, _CtrlC if is_watched else KeyboardInterrupt):
                raise
            raise HoltError(
                f"plugin '{entry.name}' could not be loaded",
                f"{doing} {entry.value} raised {type(error).__name__}: {error}".removesuffix(": "),
                f"Repair or uninstall the package {distribution_of(entry)}.",
            ) from error


def distribution_of(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


@functools.cache
def load(group: str, name: str) -> Any:
    entries = available(group)
    if name not in entries:
        raise NotFoundError(
            f"unknown {NOUNS[group]} '{name}'",
            f"Installed: {', '.join(sorted(entries)) or 'none'}.",
            f"Choose one of those, or install a package that adds '{name}' to {group}.",
        )
    return load_entry(entries[name])
