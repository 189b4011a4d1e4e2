"""Base classes for commands: cliff's own, with the context, progress and safe output."""

import argparse
import inspect
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, cast

from cliff import command, lister, show

from holt.cli import tables
from holt.cli.cells import cell_for
from holt.errors import UsageError

if TYPE_CHECKING:
    from holt.cli.app import HoltApp
    from holt.cli.context import AppContext


class Command(command.Command):
    """A command that prints for itself. `take_action` may return an exit status."""

    #: Command lines that `--help` shows.
    examples: ClassVar[Sequence[str]] = ()
    #: The heading that `holt --help` lists it under.
    topic: ClassVar[str] = ""
    #: Whether it takes `-n/--name`, which arrives as `parsed_args.name`.
    uses_instance: ClassVar[bool] = False
    #: The exit status of a `Lister` or `ShowOne`, once its rows are printed.
    exit_code = 0

    @property
    def _holt(self) -> "HoltApp":
        return cast("HoltApp", self.app)

    @property
    def context(self) -> "AppContext":
        return self._holt.context

    def say(self, text: str) -> None:
        """Print progress or a hint on stderr, unless --quiet was given."""
        self._holt.say(text)

    def warn(self, text: str) -> None:
        self._holt.warn(f"Warning: {text}")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's own flags."""

    def check_columns(self, parsed_args: argparse.Namespace, columns: Sequence[str]) -> None:
        """Refuse a `-c` that is not among these. Call it early if the work is slow or paid for."""
        known = [name.lower().replace(" ", "_") for name in columns]
        for name in parsed_args.columns:
            if name.lower().strip().replace(" ", "_") not in known:
                listed = f"The columns are {', '.join(columns)}."
                raise UsageError(f"unknown column '{name}'", listed, "Pick one.")

    def get_description(self) -> str:
        return inspect.cleandoc(type(self).__doc__ or "")

    def get_epilog(self) -> str:
        # cliff's own reads the metadata of every installed distribution, on every run.
        return (
            "examples:" + "".join(f"\n  {line}" for line in self.examples) if self.examples else ""
        )

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.formatter_class = argparse.RawDescriptionHelpFormatter
        parser.allow_abbrev = False
        if output := getattr(self, "_formatter_group", None):
            _fold_formatter_flags(parser, output)
        self.add_arguments(parser)
        if self.uses_instance:
            parser.add_argument("-n", "--name", help="the instance (default: this workspace's)")
        return parser

    def _safe(self, parsed_args: argparse.Namespace, row: Iterable[Any]) -> list[Any]:
        cell = cell_for(parsed_args.formatter, self.app.stdout.isatty())
        return [cell(value) for value in row]


def _fold_formatter_flags(parser: argparse.ArgumentParser, output: Any) -> None:
    """Name cliff's rarer flags in one sentence; in full they would bury the command's own."""
    groups = parser._action_groups[parser._action_groups.index(output) :]
    actions = [action for group in groups for action in group._group_actions]
    rare = [action for action in actions if action.dest not in ("formatter", "columns")]
    for action in rare:
        action.help = argparse.SUPPRESS
    for group in groups:
        group.description = None
    # The argparse of Python 3.11 cannot print a usage line with a wholly hidden group.
    exclusive = parser._mutually_exclusive_groups
    exclusive[:] = [group for group in exclusive if set(group._group_actions) - set(rare)]
    flags = ", ".join(sorted(it.option_strings[-1] for it in rare if it.dest != "variables"))
    output.title = "output"
    output.description = textwrap.fill(f"Also {flags}.", 76, break_on_hyphens=False)


def _fit_tables(formatter: Any) -> None:
    if hasattr(formatter, "_assign_max_widths"):
        formatter._assign_max_widths = tables.fit


class ShowOne(Command, show.ShowOne):
    """A command that prints one record. `take_action` returns field names and their values."""

    #: Set it in `take_action` to return rows in place of values: they then print as a list.
    is_list = False

    def run(self, parsed_args: argparse.Namespace) -> int:
        return super().run(parsed_args) or self.exit_code

    def produce_output(
        self, parsed_args: argparse.Namespace, column_names: Sequence[str], data: Sequence[Any]
    ) -> int:
        self.check_columns(parsed_args, column_names)
        _fit_tables(self.formatter)
        rows = [self._safe(parsed_args, row) for row in (data if self.is_list else [data])]
        if self.is_list and (emit_list := getattr(self.formatter, "emit_list", None)):
            columns, selector = self._generate_columns_and_selector(parsed_args, column_names)
            chosen = [
                list(self._compress_iterable(it, selector)) if selector else it for it in rows
            ]
            emit_list(columns, chosen, self.app.stdout, parsed_args)
            return 0
        for row in rows:
            super().produce_output(parsed_args, column_names, row)
        return 0


class Lister(Command, lister.Lister):
    """A command that prints rows. `take_action` returns column names and rows."""

    #: Set it in `take_action` when the one row was asked for by ID: it then prints as a record.
    is_single = False

    def run(self, parsed_args: argparse.Namespace) -> int:
        limits = (getattr(parsed_args, flag, 0) for flag in ("max_width", "fit_width"))
        parsed_args.table_width = tables.room_for(*limits)
        return super().run(parsed_args) or self.exit_code

    def produce_output(
        self, parsed_args: argparse.Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        self.check_columns(parsed_args, column_names)
        _fit_tables(self.formatter)
        emit_one = getattr(self.formatter, "emit_one", None)
        if not (self.is_single and emit_one):
            return self._produce_list(parsed_args, column_names, data)
        columns, selector = self._generate_columns_and_selector(parsed_args, column_names)
        row = self._safe(parsed_args, next(iter(data)))
        values = list(self._compress_iterable(row, selector)) if selector else row
        emit_one(columns, values, self.app.stdout, parsed_args)
        return 0

    def _produce_list(
        self, parsed_args: argparse.Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        # cliff gives up on a sort that fails, and by then it would have used up a generator.
        rows = [list(row) for row in data] if parsed_args.sort_columns else data
        formatter = self.formatter
        self.formatter = cast(Any, _SafeRows(formatter, self._safe))
        try:
            return super().produce_output(parsed_args, column_names, rows)
        finally:
            self.formatter = formatter


class _SafeRows:
    """Makes rows safe only after cliff has sorted them, when a blank is still None."""

    def __init__(self, formatter: Any, safe: Callable[[Any, Any], list[Any]]) -> None:
        self._formatter, self._safe = formatter, safe

    def emit_list(self, columns: Any, rows: Iterable[Any], stdout: Any, parsed_args: Any) -> None:
        safe_rows = (self._safe(parsed_args, row) for row in rows)
        self._formatter.emit_list(columns, safe_rows, stdout, parsed_args)
