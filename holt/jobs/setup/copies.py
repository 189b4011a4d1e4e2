"""Copies of folders that write as little as they can: by reflink, or by mending an old copy."""

import functools
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

from holt.errors import HoltError
from holt.files import remove

_CHUNK = 1 << 20


def copy(source: Path, destination: Path) -> None:
    if sys.platform == "linux" and source.is_dir():  # several times faster, and shares blocks
        argv = ["cp", "-a", "--reflink=auto", str(source), str(destination)]
        done = subprocess.run(argv, capture_output=True, errors="replace")
        if done.returncode:
            why = done.stderr.partition("\n")[0]
            raise HoltError("cannot copy files for a job", why, "Remove that cause, and resume.")
    elif source.is_dir() and not source.is_symlink():
        shutil.copytree(source, destination, symlinks=True)
    else:
        shutil.copy2(source, destination, follow_symlinks=False)


def copy_over(source: Path, destination: Path, spare: Path) -> None:
    """Copy `source`, out of an old copy at `spare` if there is one. Anyone may have edited that."""
    if _is_folder(source) and _is_folder(spare) and not _has_reflinks(spare.parent):
        spare.rename(destination)
        _mend(str(source), str(destination))
    else:
        copy(source, destination)


def copy_linking(source: Path, destination: Path, earlier: Path) -> None:
    """Copy `source`, with hard links to the files of `earlier` that are the same."""
    if not (_is_folder(source) and _is_folder(earlier)):
        copy(source, destination)
        return
    destination.mkdir()
    shared = set(os.listdir(earlier))
    for name in os.listdir(source):
        if name in shared and _is_same_file(str(source / name), str(earlier / name)):
            os.link(earlier / name, destination / name)
        else:
            copy_linking(source / name, destination / name, earlier / name)
    shutil.copystat(source, destination)


def _mend(source: str, copied: str) -> None:
    os.chmod(copied, stat.S_IRWXU)
    with os.scandir(source) as listed, os.scandir(copied) as found:
        wanted, present = list(listed), {entry.name: entry for entry in found}
    for entry in wanted:
        old = present.pop(entry.name, None)
        if old and entry.is_dir(follow_symlinks=False) and old.is_dir(follow_symlinks=False):
            _mend(entry.path, old.path)
        elif not (old and _is_same_file(entry.path, old.path, alone=True)):
            remove(place := Path(copied, entry.name))
            copy(Path(entry.path), place)
    for extra in present.values():
        remove(Path(extra.path))
    shutil.copystat(source, copied)


def _is_same_file(one: str, other: str, *, alone: bool = False) -> bool:
    """Whether two regular files are alike to the last byte. `other` may have to have one name."""
    a, b = os.lstat(one), os.lstat(other)
    if (a.st_mode, a.st_size, a.st_mtime_ns) != (b.st_mode, b.st_size, b.st_mtime_ns):
        return False
    if not stat.S_ISREG(a.st_mode) or (alone and b.st_nlink > 1):
        return False
    with open(one, "rb", buffering=0) as first, open(other, "rb", buffering=0) as second:
        size = min(a.st_size, _CHUNK)
        return all(first.read(size) == second.read(size) for _ in range(0, a.st_size, _CHUNK))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


@functools.cache
def _has_reflinks(folder: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        Path(scratch, "a").write_text("a")
        trial = ["cp", "--reflink=always", f"{scratch}/a", f"{scratch}/b"]
        return subprocess.run(trial, capture_output=True).returncode == 0
