"""Reading folders that someone else filled, where any name may be a link, a pipe or huge."""

import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from holt.text import decode

MAX_FILES = 10_000
MAX_BYTES = 512 << 20
MAX_TEXT_BYTES = 1 << 20
_MAX_DEPTH = 30


def _size_if_plain(root: Path, relative: str) -> int | None:
    """None unless it is a regular file, or a link to one that lies under `root`."""
    real = Path(os.path.realpath(root / relative))
    try:
        facts = real.lstat()
    except OSError:
        return None
    is_plain = stat.S_ISREG(facts.st_mode) and real.is_relative_to(root.resolve())
    return facts.st_size if is_plain else None


def read_text(root: Path, relative: str) -> str | None:
    """Up to `MAX_TEXT_BYTES` of a file, or None if there is no plain file to read."""
    if _size_if_plain(root, relative) is None or not os.access(root / relative, os.R_OK):
        return None
    with open(root / relative, "rb") as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        return data[:MAX_TEXT_BYTES].decode(errors="ignore") + "\n\n[cut at 1 MiB]\n"
    return decode(data)


def read_object(root: Path, relative: str) -> dict[str, Any] | None:
    """A JSON object, or None if nothing has that name. Raises `ValueError` for anything else."""
    if not os.path.lexists(root / relative):
        return None
    try:
        found = json.loads(read_text(root, relative) or "")
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise ValueError(f"its {relative} is not a JSON object in a plain file of up to 1 MiB")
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
    """Files before folders, so that a limit spares those at the top."""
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
