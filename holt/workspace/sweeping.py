"""Makes a tree that an agent had safe for git, and rids it of what git would not notice."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from holt.files import remove
from holt.workspace.agent_repository import read_file
from holt.workspace.index import INODE, Entry


class Disarmed(NamedTuple):
    repositories: dict[str, str]  # the folders below the top that had a `.git`, and its text
    has_attributes: bool  # whether any folder has a .gitattributes, even an ignored one


def disarm(tree: Path) -> Disarmed:
    """Remove every `.git`, and all that is no file, folder or symlink.

    git would enter a `.git` and obey its configuration.
    """
    folders, repositories, has_attributes = [str(tree)], {}, False
    usual = _usual_mode(tree)
    while folders:
        folder = folders.pop()
        if os.lstat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(folder, usual)
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name.casefold() if entry.name[0] == "." else ""
                has_attributes |= name == ".gitattributes"
                if name == ".git":
                    repositories[os.path.relpath(folder, tree)] = read_file(Path(folder), ".git")
                    remove(Path(entry.path))
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()):
                    os.unlink(entry.path)
    repositories.pop(".", None)
    return Disarmed(repositories, has_attributes)


def cut_deep(tree: Path) -> list[str]:
    """Remove the folders whose files no path can name, as a copy into itself leaves. List them."""
    longest, top = os.pathconf(tree, "PC_PATH_MAX"), os.fsencode(tree)
    folders, cut = [top], []
    while folders:
        if not os.access(folder := folders.pop(), os.R_OK | os.W_OK | os.X_OK):
            os.chmod(folder, _usual_mode(tree))
        entries = list(os.scandir(folder))
        if any(len(it.path) >= longest for it in entries):
            remove(Path(os.fsdecode(folder)))
            cut.append(os.fsdecode(os.path.relpath(folder, top)))
        else:
            folders += [it.path for it in entries if it.is_dir(follow_symlinks=False)]
    return cut


def sweep(tree: Path, entries: Mapping[bytes, Entry], laid_ns: int) -> list[bytes]:
    """Remove all but the index's files that are as they were laid. Return the paths now missing.

    git sees neither most of a mode, nor an edit that keeps a file's size and second. A change time
    shows both, and an inode shows a file that came with a renamed folder.
    """
    missing, usual, top = dict(entries), _usual_mode(tree), os.fsencode(tree) + b"/"
    pending, bare = [(b"", os.lstat(tree).st_mode)], []
    while pending:
        prefix, mode = pending.pop()
        if stat.S_IMODE(mode) != usual:
            os.chmod(top + prefix, usual)
        missing_before = len(missing)
        folder = os.open(top + prefix, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in os.listdir(top + prefix):
                status, path = os.lstat(name, dir_fd=folder), prefix + name
                if stat.S_ISDIR(status.st_mode):
                    pending.append((path + b"/", status.st_mode))
                elif (
                    status.st_ctime_ns < laid_ns
                    and (entry := missing.get(path))
                    and entry[INODE] == status.st_ino & 0xFFFFFFFF
                ):
                    del missing[path]
                else:
                    os.unlink(name, dir_fd=folder)
        finally:
            os.close(folder)
        if prefix and len(missing) == missing_before:
            bare.append(top + prefix)
    for path in reversed(bare):  # a folder comes after those in it
        if not os.listdir(path):
            os.rmdir(path)
    return list(missing)


def _usual_mode(tree: Path) -> int:
    """A folder's mode as the umask has it."""
    return stat.S_IMODE(tree.parent.stat().st_mode) | stat.S_IRWXU
