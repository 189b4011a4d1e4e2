"""Makes a tree that an agent had safe for git, and rids it of what git would not notice."""

import os
import stat
from pathlib import Path

from holt.files import remove


def disarm(tree: Path, touched_since_ns: int | None = None) -> list[str]:
    """Remove every `.git`, and all that is no file, folder or symlink. List where a `.git` was.

    git would enter a `.git` and obey its configuration. With a time, also remove the files that
    changed since, and reset the modes of such folders: git sees neither most of a mode, nor an edit
    that keeps a file's size and second.
    """
    folders, repositories = [str(tree)], []
    usual = stat.S_IMODE(tree.parent.stat().st_mode) | stat.S_IRWXU  # as the umask has it
    while folders:
        folder = folders.pop()
        mode = stat.S_IMODE(os.lstat(folder).st_mode)
        if mode & stat.S_IRWXU != stat.S_IRWXU or (touched_since_ns is not None and mode != usual):
            os.chmod(folder, usual)
        with os.scandir(folder) as entries:
            for entry in entries:
                if len(entry.name) == 4 and entry.name.lower() == ".git":
                    remove(Path(entry.path))
                    repositories.append(os.path.relpath(folder, tree))
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()) or (
                    touched_since_ns is not None
                    and entry.stat(follow_symlinks=False).st_ctime_ns >= touched_since_ns
                ):
                    os.unlink(entry.path)
    return sorted(set(repositories) - {"."})
