"""Applies an archive to a folder. Whatever the archive says, nothing outside it is touched."""

from __future__ import annotations

import contextlib
import json
import os
import stat
from typing import IO

from holt_plugins.sandboxes.remote.helper.frames import CHUNK
from holt_plugins.sandboxes.remote.helper.packing import FILE, FOLDER, GONE, LINK

MOST_BYTES, MOST_PATHS = 8 << 30, 2_000_000
TOO_LARGE = f"more than {MOST_BYTES >> 30} GiB, or {MOST_PATHS:,} files, have changed"
_LONGEST_LINE = 1 << 16


class Refused(Exception):
    """An archive is malformed, or asks for something that is not allowed."""


def unpack(archive: IO[bytes], root: str) -> None:
    """Nothing else may write under `root` meanwhile."""
    folder = _Folder(root)
    try:
        for count, line in enumerate(iter(lambda: archive.readline(_LONGEST_LINE), b"")):
            if count == MOST_PATHS:
                raise Refused(TOO_LARGE)
            folder.apply(archive, *json.loads(line))
        folder.date_folders()
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise Refused(f"an archive is malformed: {error}") from error


def empty(folder: str) -> None:
    for name in os.listdir(folder):
        remove(f"{folder}/{name}")


def remove(path: str) -> None:
    """Delete a file or a tree, whatever its permissions and its depth."""
    pending, folders = [path], []
    while pending:
        if _is_folder(path := pending.pop()):
            os.chmod(path, 0o700)
            folders.append(path)
            pending += [f"{path}/{name}" for name in os.listdir(path)]
        else:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
    for folder in reversed(folders):
        os.rmdir(folder)


class _Folder:
    def __init__(self, root: str) -> None:
        self._root = root
        self._checked = ""  # the last entry's folder, to which no symlink leads
        self._times: dict[str, int] = {}

    def apply(
        self, archive: IO[bytes], kind: str, name: str, mode: int, mtime: int, extra: int | str
    ) -> None:
        path = self._place(name)
        if kind == FOLDER:
            self._make_folder(path)
            os.chmod(path, mode & 0o777 | 0o700)
            self._times[name] = mtime
            return
        remove(path)
        if kind == LINK:
            os.symlink(str(extra), path)
        elif kind == FILE:
            with open(path, "xb") as file:
                _copy(archive, file, int(extra))
            os.chmod(path, mode & 0o777 | 0o400)
            os.utime(path, ns=(mtime, mtime))
        elif kind != GONE:
            raise Refused("an archive has an entry of no known kind")

    def date_folders(self) -> None:
        for name, mtime in self._times.items():
            if _is_folder(path := self._place(name)):
                os.utime(path, ns=(mtime, mtime))

    def _place(self, name: str) -> str:
        """The path for an entry, with real folders all the way to it."""
        parts = name.split("/")
        if {"", ".", ".."} & set(parts):
            raise Refused(f"an archive names the path {name[:200]!r}")
        if (parent := "/".join(parts[:-1])) != self._checked:
            for count in range(1, len(parts)):
                self._make_folder("/".join([self._root, *parts[:count]]))
            self._checked = parent
        return f"{self._root}/{name}"

    def _make_folder(self, path: str) -> None:
        if not _is_folder(path):
            remove(path)
            os.mkdir(path)
        elif (mode := os.lstat(path).st_mode) & 0o700 != 0o700:
            os.chmod(path, stat.S_IMODE(mode) | 0o700)


def _is_folder(path: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return False


def _copy(archive: IO[bytes], file: IO[bytes], left: int) -> None:
    while left > 0:
        if not (chunk := archive.read(min(left, CHUNK))):
            raise Refused("an archive ends in the middle of a file")
        file.write(chunk)
        left -= len(chunk)
