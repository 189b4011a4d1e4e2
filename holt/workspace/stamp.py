"""Proves a small checkout untouched, for far less than it costs to start git and reset it."""

import hashlib
import os
import stat
from pathlib import Path

_MOST_ENTRIES = 500  # in a larger tree, git is the quicker


def stamp_of(tree: Path) -> str:
    """Changes if anything under `tree` does, since nobody can set a ctime. '' if it cannot tell."""
    found: list[tuple[str, int, int, int, int]] = []
    pending = [str(tree)]
    try:
        while pending and len(found) + len(pending) <= _MOST_ENTRIES:
            facts = os.lstat(path := pending.pop())
            found.append((path, facts.st_ctime_ns, facts.st_ino, facts.st_size, facts.st_mode))
            if stat.S_ISDIR(facts.st_mode):
                pending += [f"{path}/{name}" for name in sorted(os.listdir(path))]
    except OSError:
        return ""
    # `.git` is made last. A file that is no older could yet change in that same tick of the clock.
    git_dir = f"{tree}/.git"
    opened = min((it[1] for it in found if f"{it[0]}/".startswith(f"{git_dir}/")), default=0)
    files = (it for it in found if not stat.S_ISDIR(it[4]) and not it[0].startswith(f"{git_dir}/"))
    if pending or any(ctime >= opened for _, ctime, *_ in files):
        return ""
    return hashlib.sha256(ascii(found).encode()).hexdigest()
