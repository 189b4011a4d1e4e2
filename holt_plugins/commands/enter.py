"""`enter`: a shell in a fresh sandbox, on the tree that a gate or an agent saw."""

import contextlib
import os
import select
import sys
import termios
import threading
import tty
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from holt.api import Command

_CHUNK = 1 << 16


class Enter(Command):
    """Open a shell in a fresh sandbox on a workflow's or a job's tree, to see why a gate failed.

    It has the agent's image, `setup`, variables and network rules. For a workflow, that agent is
    the check that last rejected it. Changes are thrown away. The exit status is the command's.
    """

    topic = "looking closer"
    examples = ("holt enter last", "holt enter 9b1c04d7 -- python3 -m pytest -x")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or one of its jobs")
        parser.add_argument("words", nargs="*", metavar="COMMAND", help="after --; else a shell")

    def take_action(self, parsed_args: Namespace) -> int:
        from holt.service import entering

        terminal = None
        if sys.stdin.isatty() and sys.stdout.isatty():
            terminal = entering.Terminal(os.environ.get("TERM", "dumb"), *os.get_terminal_size())
        with contextlib.ExitStack() as held:

            def on_start(write: Callable[[bytes | None], None]) -> None:
                if terminal:  # the keys, Ctrl-C among them, are for the terminal inside
                    held.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
                    tty.setraw(0, termios.TCSADRAIN)
                held.callback((ended := threading.Event()).set)
                threading.Thread(target=_pass_stdin, args=(write, ended), daemon=True).start()

            return entering.enter(
                self.context.service(parsed_args.name),
                parsed_args.id,
                parsed_args.words,
                on_start=on_start,
                on_output=_print,
                terminal=terminal,
            )


def _pass_stdin(write: Callable[[bytes | None], None], ended: threading.Event) -> None:
    """It stops with the command, or it would take keys from the shell that comes after."""
    with contextlib.suppress(OSError, ValueError):
        while not ended.is_set():
            if select.select([sys.stdin], [], [], 0.1)[0] and not ended.is_set():
                if not (data := os.read(sys.stdin.fileno(), _CHUNK)):
                    break
                write(data)
    write(None)


def _print(stream: str, data: bytes) -> None:
    file = (sys.stdout if stream == "stdout" else sys.stderr).buffer
    file.write(data)
    file.flush()
