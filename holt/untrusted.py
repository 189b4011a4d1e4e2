"""Reading folders that someone else filled, where any name may be a link, a pipe or huge."""

import contextlib
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from holt.errors import HoltError
from holt.files import read_up_to
from holt.text import decode

MAX_FILES = 10_000
MAX_BYTES = 512 << 20
MAX_TEXT_BYTES = 4 << 20
_MAX_DEPTH = 30


def _size_if_plain(root: Path, relative: str) -> int | None:
    """The size of a regular file, or of a link to one under `root`. None for anything else."""
    real = Path(os.path.realpath(root / relative))
    try:
        facts = real.lstat()
    except OSError:
        return None
    is_plain = stat.S_ISREG(facts.st_mode) and real.is_relative_to(root.resolve())
    return facts.st_size if is_plain else None


class UnreadableFile(HoltError):
    """A file is not plain, is too large, or does not hold what it should."""


def plain_file(root: Path, name: str) -> Path | None:
    """The path of a file that is safe to open, or None if nothing has that name."""
    path = root / name
    if not os.path.lexists(path):
        return None
    if _size_if_plain(root, name) is None or not os.access(path, os.R_OK):
        raise UnreadableFile(
            f"{name} is not a regular file", f"See {path}.", "Replace or remove it."
        )
    return path


def read_text(root: Path, name: str) -> str | None:
    """A file's text, or None if nothing has that name."""
    if not (path := plain_file(root, name)):
        return None
    if path.stat().st_size > MAX_TEXT_BYTES:
        limit = f"{path} may have up to {MAX_TEXT_BYTES >> 20} MiB."
        raise UnreadableFile(f"{name} is too large", limit, "Shorten it.")
    return decode(path.read_bytes())


def read_start(root: Path, name: str, limit: int = 1 << 20) -> str:
    """The start of a file, marked if there is more. Empty if there is no plain file to read."""
    with contextlib.suppress(UnreadableFile):
        if path := plain_file(root, name):
            data = read_up_to(path, limit, name)
            return decode(data[:limit]) + "\n\n[the rest is cut]\n" * (len(data) > limit)
    return ""


def read_object(root: Path, name: str) -> dict[str, Any] | None:
    """A file's JSON object, or None if nothing has that name."""
    if (text := read_text(root, name)) is None:
        return None
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableFile(
            f"{name} is not valid JSON", f"{root / name}: {error}.", "Correct it."
        ) from error
    if not isinstance(found, dict):
        raise UnreadableFile(f"{name} is not a JSON object", f"See {root / name}.", "Correct it.")
    return found


def copy_files(
    source: Path,
    destination: Path,
    rename: Callable[[str], str | None] = lambda path: path,
) -> dict[str, str]:
    """Copy the plain files, and return why each other path was left out.

    `rename` gives a file's or folder's new relative path, or None to pass over it.
    """
    left_out, room = {}, MAX_BYTES
    for count, path in enumerate(_walk(source, "", rename)):
        size = _size_if_plain(source, path)
        if count == MAX_FILES:
            left_out[path] = f"it and the rest are beyond the limit of {MAX_FILES:,} files"
            break
        if size is None:
            left_out[path] = "it is not a plain file"
        elif size > room:
            left_out[path] = f"it is beyond the limit of {MAX_BYTES >> 20} MiB in all"
        else:
            target = destination / (rename(path) or path)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / path, target)
            except OSError as error:
                left_out[path] = (error.strerror or str(error)).lower()
            room -= size
    return left_out


def _walk(root: Path, folder: str, rename: Callable[[str], str | None]) -> Iterator[str]:
    """The paths under a folder. Files come before folders, so that a limit spares the top ones."""
    with os.scandir(root / folder) as found:
        entries = sorted((entry.is_dir(follow_symlinks=False), entry.name) for entry in found)
    for is_folder, name in entries:
        path = f"{folder}/{name}".lstrip("/")
        if name.lower() == ".git" or rename(path) is None:
            continue
        if is_folder and path.count("/") < _MAX_DEPTH and os.access(root / path, os.R_OK | os.X_OK):
            yield from _walk(root, path, rename)
        else:
            yield path
