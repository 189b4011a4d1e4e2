"""Where holt's own files live, and how to read, write, lock and remove files safely."""

import contextlib
import fcntl
import os
import shutil
import stat
import threading
from collections.abc import Iterator
from pathlib import Path

from holt.errors import HoltError


def holt_home() -> Path:
    """The folder for all state: `HOLT_HOME`, else the user's state folder."""
    if chosen := os.environ.get("HOLT_HOME"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_state_path("holt").resolve()


def private_folder(path: Path) -> Path:
    """Make `path`, and each missing parent, for its owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def read_up_to(path: Path | str, limit: int, what: str) -> bytes:
    """Read a file that the user named. If it is too large, the result has `limit` + 1 bytes."""
    try:
        with open(path, "rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise HoltError(
            f"cannot read {what}", f"{path}: {error.strerror}.", "Check the path."
        ) from error


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """A crash leaves the old file or the new one, never part of either."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Exclude other threads and processes. The kernel frees the lock if the holder dies."""
    private_folder(path.parent)
    with open(path, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    """Lock a file or a folder without waiting. Yield whether that worked."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_free = False
        else:
            is_free = True
        yield is_free
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def own_folder(path: Path, in_use: HoltError) -> Iterator[None]:
    """Make a folder if need be, and keep other processes out. Raise `in_use` if one is in it."""
    path.mkdir(parents=True, exist_ok=True)
    with locked_if_free(path) as is_free:
        if not is_free:
            raise in_use
        yield


def remove(path: Path) -> None:
    """Delete a file or a tree, whatever its permissions. Symlinks are never followed."""
    try:
        if not stat.S_ISDIR(path.lstat().st_mode):
            path.unlink()
            return
    except (FileNotFoundError, NotADirectoryError):
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        empty(path)
        path.rmdir()


def empty(folder: Path) -> None:
    """Delete what a folder holds but keep the folder, which a container may have mounted."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for name in os.listdir(folder):
        remove(folder / name)


def is_plain_path(root: Path, relative: str) -> bool:
    """Whether `relative` stays under `root` with no symlink on the way to it, or at it."""
    return os.path.realpath(root / relative) == os.path.join(os.path.realpath(root), relative)
