"""Files that set an agent up. They come from the user or the base commit, which no agent wrote."""

import functools
import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from holt.errors import HoltError
from holt.files import remove
from holt.jobs.sandbox import Share
from holt.jobs.workbench import Workbench


class TrustedFiles:
    """Folders that last as long as one job. `shares` are those that its sandbox must show."""

    def __init__(self, bench: Workbench) -> None:
        self.shares: list[Share] = []
        self._bench = bench

    def folder(self, name: str, *, writable: bool = False) -> tuple[Path, str]:
        """A new shared folder: its path on the host, and in the sandbox."""
        self.shares.append(share := Share(self._scratch(name), f"/holt/{name}", writable))
        return share.source, self._bench.locate(share)

    @functools.cached_property
    def given(self) -> tuple[Path, str]:
        """The folder for files that a driver writes, which may hold secrets."""
        return self.folder("given")

    def find(self, key: str, written: str) -> Path:
        """What holt.yml names: on this machine if it starts with / or ~, else in the base."""
        if written.startswith(("/", "~")):
            if (path := Path(os.path.expanduser(written))).exists():
                return path
            why, remedy = f"There is nothing at {path}.", "Correct the path."
        else:
            path = Path(os.path.realpath(self._base / written))
            if path.exists() and path.is_relative_to(self._base):
                return path
            why = f"The commit that the work began at has no {written}."
            remedy = "Commit it, or give a path that starts with / or ~."
        raise HoltError(f"{self._bench.agent.name} cannot use its `{key}`", why, remedy)

    def start_folder(self, command: Sequence[str]) -> str:
        """A copy of the base if a command names one of its files or modules, else ''.

        Started in the checkout, that command would run whatever a writer has made of the file.
        """
        files = self._bench.list_files(at_base=True)
        words = [part.rpartition("=")[2].strip("'\"") for it in command for part in it.split()]
        modules = [word.replace(".", "/") for word in words if "-m" in words]
        named = [*words, *(f"{it}{end}" for it in modules for end in (".py", "/__main__.py"))]
        if not any(posixpath.normpath(word) in files for word in [*command, *named]):
            return ""
        if (share := Share(self._base, "/holt/base")) not in self.shares:
            self.shares.append(share)
        return self._bench.locate(share)

    @functools.cached_property
    def _base(self) -> Path:
        folder, store = self._scratch("base"), self._bench._store
        git = store.git.with_env(GIT_INDEX_FILE=folder.with_name("index"), GIT_WORK_TREE=folder)
        git("read-tree", "--reset", "-u", store.tree_of(self._bench._job.base))
        return folder

    def _scratch(self, name: str) -> Path:
        (folder := self._root / name).mkdir()
        return folder

    @functools.cached_property
    def _root(self) -> Path:
        # Beside the checkout, where an engine can mount it, and the next job clears a crash's.
        context = self._bench._context
        remove(root := context.checkout.folder / "trusted")
        root.mkdir(mode=0o700)
        context.held.callback(remove, root)
        return root.resolve()
