"""A job's log file, and beside it the whole transcript of an agent that has more to tell."""

import contextlib
import shutil
import textwrap
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from holt.config.secrets import Secrets
from holt.files import private_folder

MAX_LOG_BYTES = 32 * 1024 * 1024


def transcript_of(log: Path) -> Path:
    """Where a job's whole transcript is, if it holds more than the log."""
    return log.with_suffix(".full")


class JobLog:
    """What a job's processes printed, and holt's own notes. The transcript gets all that too.

    Written unbuffered, so that it can be followed. A log that fails never fails its job.
    """

    def __init__(
        self, path: Path | None, secrets: Secrets, on_progress: Callable[[str], None]
    ) -> None:
        self._path = path
        self._secrets = secrets
        self._on_progress = on_progress
        self._room = self._transcript_room = MAX_LOG_BYTES
        self._lock = threading.Lock()
        self._file = _opened(path) if path else None
        self._transcript: BinaryIO | None = None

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

    def record(self, title: str, text: str) -> None:
        """Write to the transcript alone. The margin keeps a tool's output from passing as ours."""
        if not (self._path and self._file and text.strip() and self._transcript_room > 0):
            return
        title, text = self._secrets.redact([title, text.rstrip()])
        entry = f"[{' '.join(title.split())}]\n{textwrap.indent(text, '  | ', bool)}\n"
        data = entry.encode(errors="replace")[: self._transcript_room]
        self._transcript_room -= len(data)
        if not self._transcript_room:
            data += f"\n[holt] the transcript is full at {MAX_LOG_BYTES >> 20} MiB\n".encode()
        with self._lock, contextlib.suppress(OSError):
            if not self._transcript:
                self._transcript = _opened(shutil.copyfile(self._path, transcript_of(self._path)))
            if self._transcript:
                self._transcript.write(data)

    def _write(self, data: bytes) -> None:
        try:
            with self._lock:
                for file in filter(None, (self._file, self._transcript)):
                    file.write(data)
        except OSError:
            self._room = 0

    def close(self) -> None:
        with self._lock:
            for file in filter(None, (self._file, self._transcript)):
                file.close()
            self._file = self._transcript = None


def _opened(path: Path) -> BinaryIO | None:
    with contextlib.suppress(OSError):
        private_folder(path.parent)
        return open(path, "ab", buffering=0)
    return None
