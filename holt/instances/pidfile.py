"""Whether a background process lives, told by a lock that it holds until it dies.

A process ID alone could since have gone to some other program.
"""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from holt.files import private_folder

_CHECK_EVERY = 0.01


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    """Poll a condition that no event announces. Return whether it came true in time."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_CHECK_EVERY)
    return True


class PidFile:
    def __init__(self, instance_folder: Path, service: str) -> None:
        self.path = instance_folder / "run" / f"{service}.pid"

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], log: Path, **options: Any
    ) -> subprocess.Popen[bytes]:
        """Start a detached process that inherits the lock."""
        private_folder(self.path.parent)
        private_folder(log.parent)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)

        def sign(pid: object) -> None:
            # Overwritten in place: on a full disk, a truncated file could not grow again.
            os.pwrite(descriptor, f"{pid:<10}\n".encode(), 0)

        with open(descriptor, "rb") as lock, open(log, "ab") as output:
            fcntl.flock(lock, fcntl.LOCK_EX)
            sign("")
            return subprocess.Popen(
                argv,
                env=env,
                cwd="/",
                stdout=output,
                stderr=output,
                pass_fds=[descriptor],
                start_new_session=True,
                # The child signs, so that it can be found even if we are killed right now.
                preexec_fn=lambda: sign(os.getpid()),  # noqa: PLW1509 - it takes no lock
                **{"stdin": subprocess.DEVNULL, **options},
            )

    def is_alive(self) -> bool:
        try:
            with open(self.path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def pid(self) -> int | None:
        text = self.path.read_text().strip() if self.is_alive() else ""
        return int(text) if text.isdecimal() else None

    def is_paused(self) -> bool:
        import psutil

        try:
            return bool(pid := self.pid()) and psutil.Process(pid).status() == psutil.STATUS_STOPPED
        except psutil.Error:
            return False

    def stop(self, grace: float) -> None:
        for signals, patience in (
            ((signal.SIGTERM, signal.SIGCONT), grace),
            ((signal.SIGKILL,), 5),
        ):
            wait_until(lambda: self.pid() or not self.is_alive(), 1)  # one that is just starting
            if pid := self.pid():
                with contextlib.suppress(ProcessLookupError):
                    for number in signals:
                        os.kill(pid, number)
            if wait_until(lambda: not self.is_alive(), patience):
                return
