"""After a git was killed: clearing the locks that it left, and knowing when to run it again."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from holt.files import holt_home

STALE_AFTER = 5.0  # a living git holds a ref's lock for milliseconds
_LOCK = re.compile(r"(?<![\w.-])/.*\.lock\b")  # git translates the words around the path
_HOLTS_REFS = re.compile(r"/refs/(holt/|heads/holt/|notes/holt)")
_SAFE_TO_REPEAT = {
    *("add", "cat-file", "clean", "commit-tree", "config", "diff-tree", "fetch", "for-each-ref"),
    *("hash-object", "ls-files", "ls-tree", "merge-base", "merge-tree", "read-tree", "rev-list"),
    *("notes", "rev-parse", "update-index", "update-ref", "write-tree"),
    *("check-attr", "check-ignore", "diff", "diff-index", "grep", "log", "show-ref", "status"),
    *("symbolic-ref", "worktree"),  # holt only ever reads with these two
}


def worth_repeating(done: subprocess.CompletedProcess[bytes]) -> bool:
    """Whether a git failed only because it, or an earlier one, was killed."""
    words = [str(word) for word in done.args[1:]]
    verb = next((word for word in words if word[:1] != "-" and "=" not in word), "")
    if done.returncode == 0:
        return False
    cleared = [_clear(Path(path)) for path in _LOCK.findall(os.fsdecode(done.stderr))]
    # A local fetch that loses one of its helper processes cannot say why.
    is_local_fetch = verb == "fetch" and "protocol.file.allow=always" in words
    was_killed = done.returncode == -signal.SIGKILL
    return verb in _SAFE_TO_REPEAT and (any(cleared) or was_killed or is_local_fetch)


def _clear(lock: Path) -> bool:
    """Remove a stale lock file.

    Only holt's own locks: in the user's repository, those on holt's refs and no other.
    """
    if not (_HOLTS_REFS.search(str(lock)) or lock.resolve().is_relative_to(holt_home())):
        return False
    try:
        first = lock.stat()
        deadline = time.monotonic() + min(STALE_AFTER, first.st_mtime + STALE_AFTER - time.time())
        while lock.stat().st_mtime_ns == first.st_mtime_ns:
            if time.monotonic() >= deadline:
                lock.unlink()
                break
            time.sleep(0.05)
    except FileNotFoundError:
        pass
    except OSError:
        return False
    return True
