"""Finds commands without importing them. Stock cliff imports every one at start."""

import difflib

from cliff import command, commandmanager

from holt import plugins
from holt.errors import UsageError


class LazyCommandManager(commandmanager.CommandManager):
    def load_commands(self, namespace: str) -> None:
        self.group_list.append(namespace)
        for name, entry in plugins.available(namespace).items():
            self.commands.setdefault(name.replace("_", " "), entry)

    def add_command(self, name: str, command_class: type[command.Command]) -> None:
        """cliff adds its own `help` and `complete`; holt's entry points for them win."""
        known = self.commands.get(name)
        if not (known and known.value.startswith("holt_plugins.")):
            super().add_command(name, command_class)

    def find_command(self, argv: list[str]) -> tuple[type[command.Command], str, list[str]]:
        """Whole names only: an abbreviation that works today could be ambiguous tomorrow."""
        for length in range(self._get_last_possible_command_index(argv), 0, -1):
            if entry := self.commands.get(name := " ".join(argv[:length])):
                is_added = isinstance(entry, commandmanager.EntryPointWrapper)
                factory = entry.load() if is_added else plugins.load_entry(entry)  # type: ignore[arg-type]
                return factory, name, argv[length:]
        nearest = [name for name in self.commands if name.startswith(argv[0])]
        nearest = nearest or difflib.get_close_matches(argv[0], self.commands, n=3)
        raise UsageError(
            f"'{argv[0]}' is not a holt command",
            "Did you mean:" + "".join(f"\n  holt {name}" for name in nearest) if nearest else "",
            "List the commands:\n  holt --help",
        )
