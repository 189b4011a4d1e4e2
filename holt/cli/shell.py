"""The interactive shell: many commands in one process, typed or piped in."""

import contextlib
import importlib
import io
import shlex
import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from holt import __version__
from holt.cli.completion import completions
from holt.errors import EXIT_INTERRUPTED, EXIT_USAGE, HoltError
from holt.files import holt_home, private_folder

if TYPE_CHECKING:
    from holt.cli.app import HoltApp

_QUIT = ("quit", "exit")
_HISTORY_LINES = 2000
_MOST_NOTICES = 10


class Shell:
    def __init__(self, app: "HoltApp") -> None:
        self._app = app
        self._is_typed = app.stdin.isatty()
        self._history = holt_home() / "history"
        self._readline: Any = None
        self._offers: list[str] = []
        self._cursors: dict[str, str] = {}

    def run(self) -> int:
        """Piped input that runs out exits as its last command did, like a shell script."""
        if isinstance(self._app.stdin, io.TextIOWrapper):
            self._app.stdin.reconfigure(errors="surrogateescape")  # as arguments are read
        if not self._is_typed:
            return self._run_all(iter(self._app.stdin.readline, ""))
        self._start_editor()
        self._app.say(
            f"holt {__version__}. `help` lists the commands, Tab completes, `quit` exits."
        )
        self._run_all(self._typed_lines())
        return 0

    def _run_all(self, lines: Iterator[str]) -> int:
        status = 0
        for line in lines:
            if line.lstrip().startswith("!"):
                status = _run_in_sh(line.lstrip()[1:], self._is_typed)
                continue
            try:
                words = _words(line)
            except ValueError as error:
                self._app.warn(f"Error: {str(error).lower()}\n\nPut the text in double quotes.")
                status = EXIT_USAGE
                continue
            if words and words[0] in _QUIT:
                return 0
            if words:
                status = self._app.run_line(words)
                self._app.stdout.flush()
                if status == EXIT_INTERRUPTED and not self._is_typed:
                    break
        return status

    def _typed_lines(self) -> Iterator[str]:
        while True:
            try:
                line = input(self._prompt())
            except KeyboardInterrupt:
                self._app.warn("")
            except EOFError:
                self._app.warn("")
                return
            else:
                self._remember(line)
                yield line

    def _prompt(self) -> str:
        context = self._app.context
        try:
            instance = context.instance_for(None)
            status = context.resolver.status(instance).lower()
            if status == "running":
                self._mention_news(instance.name)
            return f"holt ({instance.name}{'' if status == 'running' else f', {status}'})> "
        except (HoltError, OSError):
            return "holt> "
        finally:
            context._end_command()

    def _mention_news(self, name: str) -> None:
        from holt.blackboard.outages import OUTAGES
        from holt.service import notices

        with contextlib.suppress(*OUTAGES):  # the next prompt tries again
            found, self._cursors[name] = notices.since(
                self._app.context.service(), self._cursors.get(name)
            )
            for notice in found[-_MOST_NOTICES:]:
                self._app.say(f"• {notice.message}")
            if (more := len(found) - _MOST_NOTICES) > 0:
                self._app.say(f"  and {more} before those; `status` lists them")

    def _start_editor(self) -> None:
        try:
            readline = self._readline = importlib.import_module("readline")
        except ImportError:  # a Python built without it still gets a plain prompt
            return
        is_libedit = "libedit" in (readline.__doc__ or "")
        readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
        readline.set_completer_delims(" \t")
        readline.set_completer(self._complete)
        readline.set_auto_history(False)
        readline.set_history_length(_HISTORY_LINES)
        with contextlib.suppress(OSError):
            private_folder(self._history.parent)
            self._history.touch(mode=0o600)
            readline.read_history_file(self._history)

    def _remember(self, line: str) -> None:
        """Add a line to the history at once, so that no crash or second shell loses it."""
        if self._readline and line.strip() and not line.startswith(" "):
            self._readline.add_history(line)
            with contextlib.suppress(OSError, AttributeError):  # libedit may lack it
                self._readline.append_history_file(1, self._history)

    def _complete(self, prefix: str, index: int) -> str | None:
        """Answer Tab. readline asks for one offer at a time, and hides whatever this raises."""
        if index == 0:
            self._offers = []
            words = _words(self._readline.get_line_buffer()[: self._readline.get_begidx()])
            own = [] if words else [word for word in _QUIT if word.startswith(prefix)]
            found = map(shlex.quote, [*completions(self._app, words, prefix), *own])
            self._offers = [word if word.endswith("/") else f"{word} " for word in found]
        return self._offers[index] if index < len(self._offers) else None


def _run_in_sh(command: str, is_typed: bool) -> int:
    """Run a `!` line. Piped commands keep their stdin to themselves."""
    try:
        return subprocess.call(command, shell=True, stdin=None if is_typed else subprocess.DEVNULL)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except ValueError:  # a NUL
        return EXIT_USAGE


def _words(line: str) -> list[str]:
    """A leading `holt` is dropped, so that a hint can be pasted. `#` is text inside a line."""
    line = line.removeprefix("\ufeff").strip()
    words = [] if line.startswith("#") else shlex.split(line)
    return words[1:] if words[:1] == ["holt"] else words
