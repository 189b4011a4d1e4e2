"""Whom a job runs as, so that it is never the host's root and its files end up the caller's."""

import contextlib
import dataclasses
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from holt.api import Share
from holt.files import holt_home, remove

_STAND_IN = (1000, 1000)
Ids = tuple[int, int]


def job_user(caller: Ids, *, rootless: bool) -> Ids:
    if rootless:
        return 0, 0  # the one ID that such an engine maps to the caller
    return _STAND_IN if caller[0] == 0 else caller


@contextlib.contextmanager
def lent(shares: Sequence[Share], user: Ids) -> Iterator[list[Share]]:
    """The shares, made usable by `user`. That takes work only when the caller is root."""
    caller = os.getuid(), os.getgid()
    if caller[0] != 0 or user[0] == 0:
        yield list(shares)
        return
    with contextlib.ExitStack() as undo:
        usable = []
        for share in shares:
            source = share.source.resolve()
            if share.writable:
                undo.callback(_hand_over, source, user, caller)
                _hand_over(source, caller, user)
            elif source.is_relative_to(holt_home()):  # which keeps the host's other users out
                _open_to_all(source)
            elif any(_missing_bits(status) for _, status in _walk(source)):
                undo.callback(remove, folder := Path(tempfile.mkdtemp(prefix="holt-share-")))
                source = _readable_copy(source, folder / "copy")
            usable.append(dataclasses.replace(share, source=source))
        yield usable


def _walk(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything at or under `top`, following no symlink."""
    pending = [str(top)]
    while pending:
        path = pending.pop()
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                pending += (f"{path}/{name}" for name in os.listdir(path))


def _hand_over(top: Path, old: Ids, new: Ids) -> None:
    for path, status in _walk(top):
        if status.st_uid == old[0]:
            os.lchown(path, *new)  # the kernel clears any set-user-ID bit


def _missing_bits(status: os.stat_result) -> int:
    """The owner's permissions to read and run that others lack."""
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return 0
    return (status.st_mode >> 6) & 0o5 & ~status.st_mode


def _open_to_all(top: Path) -> None:
    for path, status in _walk(top):
        if bits := _missing_bits(status):
            with contextlib.suppress(FileNotFoundError):  # git's temporary files come and go
                os.chmod(path, stat.S_IMODE(status.st_mode) | bits)


def _readable_copy(source: Path, copy: Path) -> Path:
    if source.is_dir():
        shutil.copytree(source, copy, symlinks=True)
    else:
        shutil.copy2(source, copy)
    _open_to_all(copy)
    return copy
