"""What a run says while its job works: progress lines or the whole log, and a heartbeat."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from holt.durations import format_duration
from holt.oneshot.supervisor import Supervisor


class RunProgress:
    """Shows a run's progress lines or, with `log`, all of that file."""

    def __init__(self, say: Callable[[str], None], heartbeat: float, log: Path | None) -> None:
        self._say = say
        self._heartbeat = heartbeat
        self._log = log
        self._started = self._last_said = time.monotonic()
        self._shown_bytes = 0

    def follow(self, supervisor: Supervisor) -> None:
        """Show progress until the job has ended."""
        for update in supervisor.updates():
            if self._log:
                self._show_log(self._log, to_the_end=bool(update and update.result))
            elif update and update.text:
                self.show(update.text)
            if (now := time.monotonic()) - self._last_said >= self._heartbeat:
                self.show(f"Still working, after {format_duration(now - self._started)}")

    def show(self, text: str) -> None:
        self._last_said = time.monotonic()
        with contextlib.suppress(OSError):  # the terminal may be gone; the output folder is not
            self._say(text)

    def _show_log(self, path: Path, *, to_the_end: bool) -> None:
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as log:
            log.seek(self._shown_bytes)
            lines, newline, rest = log.read().rpartition(b"\n")
            if fresh := lines + newline + (rest if to_the_end else b""):
                self._shown_bytes += len(fresh)
                self.show(fresh.decode(errors="replace").removesuffix("\n"))
