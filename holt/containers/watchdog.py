"""Removes containers when the process that made them dies, even by SIGKILL.

A container is the engine's child, so nothing ends it when holt does. This small process waits on
a pipe from holt instead: if the pipe closes before it is dismissed, it clears up.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence

from holt.containers.engine import Engine
from holt.errors import HoltError


class Watchdog:
    """Removes the containers and volumes that have all these labels, if this process dies first."""

    def __init__(self, engine: Engine, labels: Sequence[str]) -> None:
        kept = ("DOCKER_", "PYTHON", "HOME", "PATH", "LD_LIBRARY_PATH", "SSH_AUTH_SOCK")
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, engine.choice, *labels],
            env={name: text for name, text in os.environ.items() if name.startswith(kept)},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def dismiss(self) -> None:
        self._child.kill()
        self._child.communicate()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    for _ in range(2):  # the engine may have been in the middle of making one
        with contextlib.suppress(HoltError):
            Engine(sys.argv[1]).remove_all(*sys.argv[2:])
