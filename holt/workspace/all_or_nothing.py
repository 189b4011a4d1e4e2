"""Makes a change to the user's working tree whole or undone, under Ctrl-C and beside another."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any

from holt.files import locked_if_free
from holt.git.command import NO_HOOKS, Git
from holt.workspace.repository import Workspace

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL = 0.05


@contextlib.contextmanager
def sole_use(workspace: Workspace, say: Callable[[str], None]) -> Iterator[None]:
    """Wait until no other holt is changing this working tree, and keep them out meanwhile."""
    has_said = False
    while True:
        # The folder itself is locked, so nothing is left in it.
        with locked_if_free(workspace._git_path("HEAD").parent) as is_free:
            if is_free:
                yield
                return
        if not has_said:
            has_said = True
            say("Waiting for another holt to finish with this working tree...")
        time.sleep(_POLL)


@contextlib.contextmanager
def _handling(handler: Any) -> Iterator[None]:
    with contextlib.ExitStack() as restore:
        for number in _STOPPING if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) != signal.SIG_IGN:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


def uninterrupted() -> contextlib.AbstractContextManager[None]:
    """Ignore Ctrl-C, here and in the programs that the block starts. For short steps only."""
    return _handling(signal.SIG_IGN)


@contextlib.contextmanager
def interrupts_noted() -> Iterator[list[int]]:
    """Let Ctrl-C stop the programs that the block starts, but only note it here."""
    noted: list[int] = []
    with _handling(lambda number, frame: noted.append(number)):
        yield noted


class Undo:
    """Takes back what a merge of these paths left, and none of the user's own edits.

    `git merge --abort` cannot: until the merge is under way on record, it finds nothing to abort.
    """

    def __init__(self, git: Git, paths: Collection[str]) -> None:
        self._git = git.with_env(GIT_LITERAL_PATHSPECS="1")
        self._paths = set(paths)
        self._absent = {path for path in paths if not os.path.lexists(git.cwd / path)}
        self._users = set(self._changes())

    def __call__(self) -> None:
        git, changes = self._git, self._changes()
        staged = {path for path, status in changes.items() if status[0] not in " ?"}
        ours = (changes.keys() & (self._paths | staged)) - self._users
        if ours & staged:
            reading = ("--pathspec-from-file=-", "--pathspec-file-nul")
            git(*NO_HOOKS, "reset", "--quiet", *reading, stdin=_listed(ours & staged))
        # git stages what it writes, so a file that has changed since then was saved by the user.
        saved = {path for path in staged if changes[path][1] == "M"}
        ours, tracked = ours - saved, set(git.paths("ls-files", "-z"))
        for path in (ours | self._absent) - self._users - saved - tracked:
            with contextlib.suppress(OSError):  # it was never written, or its folder holds more
                os.unlink(git.cwd / path)
                os.removedirs((git.cwd / path).parent)
        if ours & tracked:
            git(*NO_HOOKS, "checkout-index", "-fuz", "--stdin", stdin=_listed(ours & tracked))

    def _changes(self) -> dict[str, str]:
        listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return {entry[3:]: entry[:2] for entry in self._git.paths(*listing)}


def _listed(paths: Collection[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
