"""Finds commands without importing them. Stock cliff imports every one at start."""

import difflib
from importlib.metadata import EntryPoint

from cliff import command, commandmanager

from holt import plugins
from holt.errors import UsageError

_NEVER_SUGGESTED = {"destroy"}


class LazyCommandManager(commandmanager.CommandManager):
    def load_commands(self, namespace: str) -> None:
        self.group_list.append(namespace)
        self.commands.update(plugins.available(namespace))

    def add_command(self, name: str, command_class: type[command.Command]) -> None:
        """cliff adds its own `help` and `complete`; holt's entry points for them win."""
        known = self.commands.get(name)
        if not (known and isinstance(known, EntryPoint) and plugins.is_built_in(known)):
            super().add_command(name, command_class)

    def name_in(self, argv: list[str]) -> str:
        """The longest command name that `argv` starts with, or ''."""
        names = (" ".join(argv[:length]) for length in range(len(argv), 0, -1))
        return next((name for name in names if name in self.commands), "")

    def find_command(self, argv: list[str]) -> tuple[type[command.Command], str, list[str]]:
        """Whole names only: an abbreviation that works today could be ambiguous tomorrow."""
        if not (name := self.name_in(argv)):
            raise self._unknown(argv)
        entry = self.commands[name]
        is_added = isinstance(entry, commandmanager.EntryPointWrapper)
        factory = entry.load() if is_added else plugins.load_entry(entry)  # type: ignore[arg-type]
        return factory, name, argv[1 if argv[0] == name else len(name.split()) :]

    def _unknown(self, argv: list[str]) -> UsageError:
        group = sorted(name for name in self.commands if name.startswith(f"{argv[0]} "))
        typed = " ".join(word for word in argv[: 2 if group else 1] if word[:1] != "-")
        harmless = self.commands.keys() - _NEVER_SUGGESTED
        nearest = (
            sorted(name for name in harmless if typed and name.startswith(typed.lower()))
            or difflib.get_close_matches(typed.lower(), group or harmless, n=3)
            or group
        )
        return UsageError(
            f"'{typed}' is not a holt command",
            "Did you mean:" + "".join(f"\n  holt {name}" for name in nearest) if nearest else "",
            "List the commands:\n  holt --help",
        )
