"""A job's log file: what its processes printed, and holt's own notes."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from holt.config.secrets import Secrets
from holt.files import private_folder

MAX_LOG_BYTES = 32 * 1024 * 1024


class JobLog:
    """A job's log file.

    Written unbuffered, so that it can be followed. A log that fails never fails its job.
    """

    def __init__(
        self, path: Path | None, secrets: Secrets, on_progress: Callable[[str], None]
    ) -> None:
        self._secrets = secrets
        self._on_progress = on_progress
        self._room = MAX_LOG_BYTES
        self._file = None
        if path:
            with contextlib.suppress(OSError):
                private_folder(path.parent)
                self._file = open(path, "ab", buffering=0)  # noqa: SIM115 - closed by `close`

    def output(self, data: bytes) -> None:
        """What a process printed, which `Monitor` has redacted."""
        if self._room > 0:
            self._room -= len(data)
            self._write(data)
            if self._room <= 0:
                self.note(
                    f"the log is full at {MAX_LOG_BYTES >> 20} MiB; further output is dropped"
                )

    def note(self, text: str) -> None:
        self._write(f"[holt] {self._secrets.redact(text)}\n".encode(errors="replace"))

    def progress(self, text: str) -> None:
        text = self._secrets.redact(text)
        self._write(f"{text}\n".encode(errors="replace"))
        self._on_progress(text)

    def _write(self, data: bytes) -> None:
        try:
            if self._file:
                self._file.write(data)
        except OSError:
            self._room = 0

    def close(self) -> None:
        if self._file:
            self._file.close()
