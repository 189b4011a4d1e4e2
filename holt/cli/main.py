"""The `holt` program."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from holt.errors import EXIT_CLOSED_PIPE, EXIT_INTERRUPTED

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def program() -> int:
    """`main`, as a process of its own.

    Imports make many objects and no garbage, so collecting while they load, and again at exit,
    would be a fifth of a short command's time.
    """
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        return main()
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # the locale may not be UTF-8
    try:
        from holt.cli.app import HoltApp

        code = HoltApp(shell=_run_shell).run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain of the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_CLOSED_PIPE
    return code


def _run_shell(app: Any) -> int:
    from holt.cli.shell import Shell  # in place of cliff's, which cmd2 4 has broken

    return Shell(app).run()
