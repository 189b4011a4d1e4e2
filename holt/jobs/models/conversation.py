"""Keeps an agent's conversation from one of its jobs to the next, as one JSON file."""

import contextlib
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from holt import untrusted
from holt.config.secrets import Secrets
from holt.files import empty, write_atomically
from holt.text import from_bytes, to_bytes

MAX_BYTES = 64 << 20
_ID = re.compile(r"\w[\w.:-]{0,127}")  # it becomes an argument


class Conversation:
    """The files in which a program keeps its conversation, at `path` inside the sandbox.

    `id` is that of the one to continue, or empty to begin one. `cost_usd` is what the program last
    said that it had cost.
    """

    def __init__(self, folder: Path, path: str) -> None:
        self.path = path
        self.id = ""
        self.cost_usd = 0.0
        self._folder = folder

    def _restore(self, saved: Path) -> None:
        """Lay out a saved conversation. One that is missing or damaged is begun anew."""
        self._forget()
        try:
            found = json.loads(saved.read_bytes())
            for name, text in found["files"].items():
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self._folder / name).write_bytes(to_bytes(text))
            self.id, self.cost_usd = found["id"], found["cost_usd"]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self._forget()

    def _forget(self) -> None:
        self.id, self.cost_usd = "", 0.0
        empty(self._folder)

    def _save(self, saved: Path, kept: Callable[[str, str], str | None], secrets: Secrets) -> None:
        """Save what `kept` leaves of each plain file. Like the log, this never fails a job."""
        with contextlib.suppress(OSError):
            saved.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder.parent) as plain:
                untrusted.copy_files(self._folder, Path(plain))
                paths = [path for path in Path(plain).rglob("*") if path.is_file()]
                if not _ID.fullmatch(self.id) or sum(it.stat().st_size for it in paths) > MAX_BYTES:
                    return
                texts = {str(it.relative_to(plain)): from_bytes(it.read_bytes()) for it in paths}
            files = {
                name: it for name, text in texts.items() if (it := kept(name, text)) is not None
            }
            record = {"id": self.id, "cost_usd": self.cost_usd, "files": secrets.redact(files)}
            if files:
                write_atomically(saved, json.dumps(record).encode())
