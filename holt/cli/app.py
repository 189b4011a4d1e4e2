"""The cliff application: global flags, running one command, and reporting its error."""

import argparse
import contextlib
import inspect
import logging
import traceback
from collections.abc import Callable
from importlib.metadata import EntryPoint
from typing import Any, NamedTuple, TextIO

from cliff import app, command

from holt import __version__, plugins
from holt.cli.context import AppContext
from holt.cli.manager import LazyCommandManager
from holt.errors import EXIT_INTERRUPTED, HoltError
from holt.text import first_line, for_stream, printable, suggestion

_DESCRIPTION = "Hand a goal to a team of agents, and get back a branch that has passed your gates."


class PluginInfo(NamedTuple):
    problem: str = ""
    summary: str = ""
    topic: str = ""


class HoltApp(app.App):
    NAME = "holt"
    command_manager: LazyCommandManager

    def __init__(
        self,
        stdout: TextIO | None = None,
        stderr: TextIO | None = None,
        shell: Callable[["HoltApp"], int] = lambda app: 0,
    ) -> None:
        manager = LazyCommandManager(plugins.COMMANDS)
        super().__init__(
            _DESCRIPTION, __version__, manager, stdout=stdout, stderr=stderr, deferred_help=True
        )
        self.context = AppContext(warn=self.warn, say=self.say)
        self._shell = shell
        self.options = argparse.Namespace(debug=False, verbose_level=1)

    def build_option_parser(
        self,
        description: str | None,
        version: str | None,
        argparse_kwargs: dict[str, Any] | None = None,
    ) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(
            "holt", "holt [options] [COMMAND ...]", description, add_help=False, allow_abbrev=False
        )
        parser.add_argument("-h", "--help", action="store_true", help="show this help")
        parser.add_argument("--version", action="version", version=f"holt {version}")
        _add_noise_flags(parser)
        parser.add_argument("-f", "--config", help=argparse.SUPPRESS)
        # Everything from the command on is the command's, even a goal that looks like a flag.
        parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        return parser

    def run(self, argv: list[str]) -> int:
        logging.getLogger("holt").handlers = [_Warnings(self)]
        if words := self._read_global_flags(argv):
            return self.run_subcommand(words)
        self.interactive_mode = True
        return self._shell(self)

    def run_line(self, argv: list[str]) -> int:
        """Run one line of the shell. Its global flags last for that line."""
        options = self.options
        try:
            words = self._read_global_flags(argv)
            return self.run_subcommand(words) if words else 0
        except SystemExit as ended:
            return _status_of(ended)
        finally:
            self.options = options

    def _read_global_flags(self, argv: list[str]) -> list[str]:
        """Take the flags before the command, and return the command's words."""
        start = argparse.Namespace(
            debug=self.options.debug, verbose_level=self.options.verbose_level, log_file=None
        )
        self.options = self.parser.parse_args(argv, start)
        if self.options.config:
            self.warn("--config has no effect: holt reads holt.yml at the repository's root.")
        words: list[str] = self.options.command
        return ["help", *words] if self.options.help else words

    def run_subcommand(self, argv: list[str]) -> int:
        """Run one command and return its exit status. Only a closed pipe is raised."""
        options = self.options
        self.options = argparse.Namespace(**vars(options))  # flags last for one command
        try:
            return self._run_command(argv)
        except BrokenPipeError:
            raise
        except KeyboardInterrupt:
            return EXIT_INTERRUPTED
        except SystemExit as ended:  # argparse has printed its help or its complaint
            if isinstance(ended.code, str):
                self.warn(ended.code)
            return _status_of(ended)
        except Exception as error:
            return self._report(error)
        finally:
            self.options = options
            self.context._end_command()

    def build_command(
        self, argv: list[str]
    ) -> tuple[command.Command, argparse.ArgumentParser, list[str]]:
        """The command that `argv` names, its parser, and the arguments that are left for it."""
        factory, name, arguments = self.command_manager.find_command(argv)
        takes_name = "cmd_name" in inspect.signature(factory.__init__).parameters
        entry = plugins.available(plugins.COMMANDS).get(name)
        with plugins.guarded(entry, "Starting") if entry else contextlib.nullcontext():
            chosen = factory(self, self.options, **({"cmd_name": name} if takes_name else {}))
            parser = chosen.get_parser(name if self.interactive_mode else f"holt {name}")
            _add_noise_flags(parser)
        return chosen, parser, arguments

    def examine(self, entry: EntryPoint) -> PluginInfo:
        """Load a plugin, to learn why it cannot be used or else what a command does."""
        name = plugins.name_of(entry)
        holder = plugins.available(entry.group)[name]
        if holder is not entry:
            owner = "a built-in" if plugins.is_built_in(holder) else plugins.distribution_of(holder)
            return PluginInfo(f"ignored: the name is taken by {owner}")
        try:
            if entry.group != plugins.COMMANDS:
                plugins.load_entry(entry)
                return PluginInfo()
            chosen, parser, _ = self.build_command(name.split())
        except HoltError as error:
            return PluginInfo(error.explanation)
        summary = first_line(str(parser.description or ""), 200).partition(". ")[0]
        return PluginInfo("", summary.removesuffix("."), str(getattr(chosen, "topic", "")))

    def plugin_problems(self) -> list[tuple[str, str]]:
        """Each installed plugin's name, with why it cannot be used, or ''."""
        entries = (entry for group in plugins.NOUNS for entry in plugins.declared(group))
        return [(entry.name, self.examine(entry).problem) for entry in entries]

    def _run_command(self, argv: list[str]) -> int:
        chosen, parser, arguments = self.build_command(argv)
        parsed, unknown = parser.parse_known_args(arguments)
        if unknown:
            parser.error(_unrecognised(unknown, parser))
        self.options.debug = getattr(parsed, "debug", self.options.debug)
        self.options.verbose_level = getattr(parsed, "verbose_level", self.options.verbose_level)
        return int(chosen.run(parsed) or 0)

    def say(self, text: str) -> None:
        """Progress and hints go to stderr, and not at all under --quiet."""
        if self.options.verbose_level:
            self.warn(text)

    def warn(self, text: str) -> None:
        print(for_stream(text, self.stderr), file=self.stderr, flush=True)

    def _report(self, error: Exception) -> int:
        if self.options.debug:
            traceback.print_exception(error, file=self.stderr)
        explained = self._explain(error)
        self.warn(f"Error: {explained}")
        return explained.exit_code

    def _explain(self, error: Exception) -> HoltError:
        if isinstance(error := self.context._explain(error), HoltError):
            return error
        if isinstance(error, OSError) and error.strerror:
            return HoltError(
                error.strerror.lower(),
                f"It happened at {error.filename}." if error.filename else "",
                "Check the path, its permissions and the free space on its disk.",
            )
        return HoltError(
            f"unexpected {type(error).__name__}",
            str(error),
            "Run it again with --debug to see where it happened.",
        )


def _status_of(ended: SystemExit) -> int:
    return ended.code if isinstance(ended.code, int) else int(ended.code is not None)


def _unrecognised(words: list[str], parser: argparse.ArgumentParser) -> str:
    flags = [flag for flag in parser._option_string_actions if flag.startswith("--")]
    hint = suggestion(words[0].partition("=")[0], flags) if words[0].startswith("-") else ""
    return printable(f"unrecognized arguments: {' '.join(words)}{hint}")


def _add_noise_flags(parser: argparse.ArgumentParser) -> None:
    """Add --debug and --quiet, unless the parser has flags of those names."""
    group = parser.add_mutually_exclusive_group()
    flags: list[tuple[tuple[str, ...], str, object, str]] = [
        (("-d", "--debug"), "debug", True, "show the traceback of an error"),
        (("-q", "--quiet"), "verbose_level", 0, "print no progress and no hints"),
    ]
    for names, dest, value, meaning in flags:
        with contextlib.suppress(argparse.ArgumentError):
            if free := [name for name in names if name not in parser._option_string_actions]:
                group.add_argument(
                    *free,
                    action="store_const",
                    dest=dest,
                    const=value,
                    default=argparse.SUPPRESS,
                    help=meaning,
                )


class _Warnings(logging.Handler):
    def __init__(self, holt: HoltApp) -> None:
        super().__init__(logging.WARNING)
        self._app = holt

    def emit(self, record: logging.LogRecord) -> None:
        self._app.warn(record.getMessage())
