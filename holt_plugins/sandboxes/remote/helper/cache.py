"""Archives that many jobs need, kept under their hashes on a volume that outlasts them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import time
from typing import IO

from holt_plugins.sandboxes.remote.helper.archives import digest_of
from holt_plugins.sandboxes.remote.helper.frames import CHUNK

_KEPT_SECONDS = 14 * 86400


class Cache:
    """It only saves time: if it is absent, full or damaged, the archive is sent again."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._claimed: IO[bytes] | None = None

    def find(self, digest: str) -> IO[bytes] | None:
        """Open an archive. If it is missing, other jobs wait until `keep` is given it."""
        self._release()
        with contextlib.suppress(OSError):
            descriptor = os.open(f"{self._folder}/{digest}", os.O_RDWR | os.O_CREAT, 0o644)
            self._claimed = file = open(descriptor, "r+b")  # noqa: SIM115 - it holds the lock
            for lock in (fcntl.LOCK_SH, fcntl.LOCK_EX):
                fcntl.flock(file, lock)
                file.seek(0)
                if digest_of(iter(lambda: file.read(CHUNK), b"")) == digest:
                    os.utime(descriptor)
                    fcntl.flock(file, fcntl.LOCK_UN)
                    file.seek(0)
                    self._claimed = None
                    return file
                fcntl.flock(file, fcntl.LOCK_UN if lock == fcntl.LOCK_SH else lock)
        return None

    def keep(self, archive: IO[bytes]) -> None:
        """Store the archive that `find` has just missed, if any."""
        if file := self._claimed:
            with contextlib.suppress(OSError):
                file.seek(0)
                file.truncate()
                self._make_room(os.fstat(archive.fileno()).st_size)
                shutil.copyfileobj(archive, file, CHUNK)
            archive.seek(0)
        self._release()

    def _make_room(self, size: int) -> None:
        """Remove what has long been unused, and then the oldest until there is space."""
        entries = [it for it in os.scandir(self._folder) if len(it.name) == 64]
        for entry in sorted(entries, key=lambda it: it.stat().st_mtime):
            is_old = entry.stat().st_mtime < time.time() - _KEPT_SECONDS
            if is_old or (entry.stat().st_size and shutil.disk_usage(self._folder).free < size):
                os.unlink(entry.path)

    def _release(self) -> None:
        file, self._claimed = self._claimed, None
        if file:
            with contextlib.suppress(OSError):
                file.close()
