"""A job's private checkout: laid from the store, and harvested once its sandbox is dead."""

import contextlib
import fcntl
import itertools
import json
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from holt.files import empty, is_plain_path, private_folder, remove
from holt.git.command import Git, GitError
from holt.workspace import agent_repository
from holt.workspace.external_content import LargeFiles, fill_submodules
from holt.workspace.stamp import stamp_of
from holt.workspace.store import Store


@dataclass
class _Laid:
    """How a checkout was laid. It is kept on disk, so that a harvest can follow a crash."""

    start: str = ""
    submodules: list[str] = field(default_factory=list)
    large_files: list[str] = field(default_factory=list)
    lent: list[str] = field(default_factory=list)
    opened_for: list[str] = field(default_factory=list)
    stamp: str = ""


class Checkout:
    """A job's working tree.

    `tree` is the agent's. Holt's index for it lies outside, where the agent cannot reach.
    """

    def __init__(self, folder: Path, store: Store, large_files: LargeFiles) -> None:
        self.folder = folder
        self.tree = folder / "tree"
        self._store = store
        self._large_files = large_files
        self._index = folder / "index"
        self._note = folder / "laid.json"
        self.git = Git(self.tree, store.git.env).with_env(
            GIT_INDEX_FILE=self._index, GIT_WORK_TREE=self.tree
        )

    @property
    def start(self) -> str:
        """The commit that was laid last."""
        return self._laid().start

    def lay(self, commit: str) -> None:
        """Make `tree` hold exactly `commit`, rewriting only the files that differ."""
        if (laid := self._laid()).start == commit and self._is_untouched(laid):
            return
        tree_id = self._store.tree_of(commit)
        self.tree.mkdir(exist_ok=True)
        self._disarm()
        (self.folder / "index.lock").unlink(missing_ok=True)
        try:
            self._reset(tree_id)
        except GitError:  # whatever the last job left, an empty folder will do
            empty(self.tree)
            remove(self._index)
            self._reset(tree_id)
        submodules = fill_submodules(self.git, self.tree, self._store.workspace.root)
        filled = self._large_files.fill(self.git, self.tree) if self._large_files.in_use() else []
        self._remember(_Laid(commit, submodules, filled))

    def _reset(self, tree_id: str) -> None:
        for path in self._laid().submodules:  # `git clean` does not look inside these
            self._remove(path)
        self.git("clean", "-ffdxq")
        self.git("read-tree", "--reset", "-u", tree_id)

    def open_to_agent(
        self, objects_at: str, identity: dict[str, str], lent: Sequence[str], head: str = ""
    ) -> None:
        """Give the tree a fresh `.git`. `lent` names files added to it that are never committed.

        With `head`, whatever the tree holds beyond that commit is uncommitted.
        """
        laid = self._laid()
        terms = [objects_at, *identity.values()]
        is_plain = not (lent or head)
        if is_plain and laid.opened_for == terms and self._is_untouched(laid):
            return
        laid.lent, laid.opened_for, laid.stamp = list(lent), terms, ""
        git_dir = self.tree / ".git"
        remove(git_dir)
        agent_repository.lay(
            git_dir,
            self._store,
            head or laid.start,
            index=self._index,
            objects_at=objects_at,
            identity=identity,
            excluded=lent,
        )
        git = self.git.with_env(GIT_INDEX_FILE=git_dir / "index")
        if head:
            git("read-tree", "--reset", head)
        if laid.large_files:  # the agent's git has no LFS filter, and would call them all modified
            paths = b"".join(os.fsencode(path) + b"\0" for path in laid.large_files)
            mark = ("update-index", "--assume-unchanged", "-z", "--stdin")
            git.run(*mark, stdin=paths, check=not head)  # an uncommitted file is in no index
        laid.stamp = stamp_of(self.tree) if is_plain else ""
        self._remember(laid)

    def _is_untouched(self, laid: _Laid) -> bool:
        return bool(laid.stamp) and laid.stamp == stamp_of(self.tree)

    def harvest(self, message: str, identity: dict[str, str]) -> str:
        """Take in the agent's commits, and commit what it left on top. Return the last commit."""
        laid, store = self._laid(), self._store
        start = laid.start
        self.tree.chmod(0o755)
        agent_repository.take_objects(self.tree / ".git", store)
        head = agent_repository.read_head(self.tree / ".git")
        for path in laid.lent:
            self._remove(path)
        self._disarm()
        if head != start and store.find_commit(head, start):
            # Its index decides which ignored files are tracked, so begin from its last commit.
            self.git("read-tree", "--reset", head)
        else:
            head = start
        if self._large_files.in_use():
            self._large_files.put_away(self.git, self.tree)
        self.git("add", "--all")
        tree_id = self.git("write-tree")
        if tree_id == store.tree_of(head):
            return head
        return store.commit(tree_id, [head], message, identity)

    def untracked(self) -> list[str]:
        """The outermost paths that the commit does not have, ignored ones too."""
        self._disarm()
        return [path.rstrip("/") for path in self.git.paths("ls-files", "-zo", "--directory")]

    def _remember(self, laid: _Laid) -> None:
        self._note.write_text(json.dumps(vars(laid)))

    def _laid(self) -> _Laid:
        try:
            return _Laid(**json.loads(self._note.read_text()))
        except (FileNotFoundError, ValueError):
            return _Laid()

    def _remove(self, path: str) -> None:
        parent = os.path.dirname(path)
        if not parent or is_plain_path(self.tree, parent):
            remove(self.tree / path)

    def _disarm(self) -> None:
        """Remove every `.git`, since git would enter one and obey its configuration."""
        folders = [str(self.tree)]
        while folders:
            folder = folders.pop()
            if os.lstat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(folder, 0o755)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if len(entry.name) == 4 and entry.name.lower() == ".git":
                        remove(Path(entry.path))
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)


class CheckoutPool:
    """Reuses checkouts, since resetting one costs a fraction of a clone."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = private_folder(folder)
        self._store = store
        self._large_files = LargeFiles(store.workspace)

    def at(self, name: str) -> Checkout:
        return Checkout(self.folder / name, self._store, self._large_files)

    @contextlib.contextmanager
    def acquire(self, purpose: str) -> Iterator[Checkout]:
        """The first free checkout of a purpose. A file lock marks it busy to all processes."""
        for number in itertools.count():
            name = f"{purpose}-{number}"
            with open(self.folder / f"{name}.lock", "ab") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                (self.folder / name).mkdir(exist_ok=True)
                yield self.at(name)
                return
