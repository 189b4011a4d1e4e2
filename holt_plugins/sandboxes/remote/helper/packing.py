"""Finds what has changed in a folder, and writes that as an archive.

An archive is a series of lines of JSON, `[kind, path, mode, mtime, size or link]`. A file's bytes
follow its line. Sockets, pipes and devices are left out.
"""

from __future__ import annotations

import contextlib
import json
import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping

from holt_plugins.sandboxes.remote.helper.frames import CHUNK

FILE, FOLDER, LINK, GONE = "file", "folder", "link", "gone"
#: For each path: its mode, size, mtime, ctime and inode. A lone file has the path ''.
Listing = dict[str, tuple[int, int, int, int, int]]
_TICK = 0.02  # longer than one step of the clock that stamps files
_CARRIED = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def scan(root: str, skipped: Collection[str] = (), *, unlock: bool = False) -> Listing:
    """List all under `root`, following no symlink. `unlock` undoes an agent's `chmod 0`.

    Whatever changes after it returns will be listed differently by the next scan.
    """
    found: Listing = {}
    pending = [""] if os.path.isdir(root) else []
    if not pending:
        found[""] = _facts(os.stat(root))
    while pending:
        folder = pending.pop()
        for name in _names_in(path_of(root, folder)):
            relative = f"{folder}/{name}" if folder else name
            facts = None if relative in skipped else _status(path_of(root, relative), unlock)
            if facts and stat.S_IFMT(facts.st_mode) in _CARRIED:
                found[relative] = _facts(facts)
                if stat.S_ISDIR(facts.st_mode):
                    pending.append(relative)
    newest = max((facts[3] for facts in found.values()), default=0) / 1e9
    time.sleep(min(max(newest + _TICK - time.time(), 0), _TICK))
    return found


def changed(before: Listing, now: Listing) -> list[str]:
    """The paths that are new, different or gone. A folder comes before what it holds."""
    paths = {path for path, facts in now.items() if before.get(path) != facts}
    for path in before.keys() - now.keys():
        parent = path.rpartition("/")[0]
        if not parent or (parent in now and stat.S_ISDIR(now[parent][0])):
            paths.add(path)
    parents = {path.rpartition("/")[0] for path in paths} - {""}  # which a copy must date again
    return sorted(paths | parents)


def pack(root: str, paths: Iterable[str], listing: Listing, prefix: str = "") -> Iterator[bytes]:
    """An archive of these paths, under `prefix`. A process may be changing them meanwhile."""
    for path in paths:
        name = "/".join(filter(None, (prefix, path)))
        if path not in listing:
            yield _line(GONE, name)
            continue
        mode, _, mtime, *_ = listing[path]
        if stat.S_ISDIR(mode):
            yield _line(FOLDER, name, mode, mtime)
        elif stat.S_ISLNK(mode):
            with contextlib.suppress(OSError):
                yield _line(LINK, name, extra=os.readlink(path_of(root, path)))
        else:
            yield from _file(path_of(root, path), name)


def size_of(paths: Iterable[str], listing: Mapping[str, tuple[int, ...]]) -> int:
    return sum(listing[path][1] for path in paths if path in listing)


def path_of(root: str, relative: str) -> str:
    return f"{root}/{relative}" if relative else root


def _file(path: str, name: str) -> Iterator[bytes]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        yield _line(GONE, name)
        return
    try:
        if stat.S_ISREG((facts := os.fstat(descriptor)).st_mode):
            yield _line(FILE, name, facts.st_mode, facts.st_mtime_ns, left := facts.st_size)
            while left:  # one that shrinks is padded, and the next scan finds it changed
                chunk = os.read(descriptor, min(left, CHUNK)) or bytes(min(left, CHUNK))
                left -= len(chunk)
                yield chunk
    finally:
        os.close(descriptor)


def _line(kind: str, name: str, mode: int = 0, mtime: int = 0, extra: object = 0) -> bytes:
    return json.dumps([kind, name, mode & 0o777, mtime, extra]).encode() + b"\n"


def _facts(facts: os.stat_result) -> tuple[int, int, int, int, int]:
    size = facts.st_size if stat.S_ISREG(facts.st_mode) else 0
    return facts.st_mode, size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino


def _names_in(folder: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return os.listdir(folder)
    return []


def _status(path: str, unlock: bool) -> os.stat_result | None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        facts = os.lstat(path)
        needed = {stat.S_IFDIR: 0o500, stat.S_IFREG: 0o400}.get(stat.S_IFMT(facts.st_mode), 0)
        if unlock and facts.st_mode & needed != needed:
            os.chmod(path, stat.S_IMODE(facts.st_mode) | needed)
            return os.lstat(path)
        return facts
    return None
