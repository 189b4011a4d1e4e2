"""Drawing with rich. Text goes in only through `styled`, so none of it is read as markup."""

import os
from argparse import Namespace
from typing import TYPE_CHECKING, Protocol, TextIO, cast

from holt.api import Command
from holt.text import for_stream

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_STYLES = {"✓": "green", "✗": "red", "⏳": "yellow", "⚠": "yellow", "■": "bold", "•": "cyan"}
_UNLIMITED_WIDTH = 10_000


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def console_for(stream: TextIO) -> "Console":
    from rich.console import Console

    class PipeAwareConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit 1

    return PipeAwareConsole(
        file=stream,
        force_terminal=is_terminal(stream),
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        width=None if stream.isatty() else _UNLIMITED_WIDTH,
    )


def one_line(text: str, stream: TextIO) -> str:
    """Spell out line breaks, so that an agent's text cannot pass for a line of holt's."""
    return for_stream(text, stream).replace("\n", "\\n")


def styled(text: str, stream: TextIO, style: str = "") -> "Text":
    """One line, coloured by the mark that it starts with."""
    from rich.text import Text

    return Text(one_line(text, stream), style or _STYLES.get(text[:1], ""))


class App(Protocol):
    """The parts of the application that the built-in commands draw with."""

    stderr: TextIO
    options: Namespace

    def warn(self, text: str) -> None: ...

    def plugin_problems(self) -> list[tuple[str, str]]: ...


def app_of(command: Command) -> App:
    return cast(App, command.app)


def confirms(command: Command, question: str) -> bool:
    """Ask the person at the terminal a question whose answer is no unless they say yes."""
    if not command.app.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=command.app.stderr, flush=True)
    return command.app.stdin.readline().strip().lower() in ("y", "yes")
