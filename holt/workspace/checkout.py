"""A job's private checkout, laid from the store and reused from job to job."""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from holt.files import is_plain_path, private_folder, remove
from holt.git.command import Git, GitError
from holt.workspace import agent_repository, submodules
from holt.workspace.external_content import LargeFiles
from holt.workspace.index import MODE, OBJECT_ID, Entry, Unsure, read_index
from holt.workspace.staging import as_input
from holt.workspace.stamp import stamp_of
from holt.workspace.store import Store
from holt.workspace.sweeping import cut_deep, disarm, sweep
from holt.workspace.users_view import View


@dataclass
class Laid:
    """How a checkout was laid. It is kept on disk, so that a harvest can follow a crash."""

    start: str = ""
    submodules: list[str] = field(default_factory=list)
    large_files: list[str] = field(default_factory=list)
    lent: list[str] = field(default_factory=list)
    opened_for: list[str] = field(default_factory=list)
    stamp: str = ""
    at_ns: int = 0  # by the file system's clock
    attributes: list[str] = field(default_factory=list)
    sparse: str = ""
    plain_files: list[str] = field(default_factory=list)
    submodule_files: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def is_sparse(self) -> bool:
        return bool(self.sparse)


class Checkout:
    """A job's working tree.

    `tree` is the agent's. Holt's index for it lies outside, where the agent cannot reach. `view` is
    what it shows of the user's repository, from the next `lay` on.
    """

    def __init__(self, folder: Path, store: Store, large_files: LargeFiles) -> None:
        self.folder = folder
        self.tree = folder / "tree"
        self.store = store
        self.large_files = large_files
        self.view = View()
        self._index = folder / "index"
        self._note = folder / "laid.json"
        self._spares = folder / "spare"
        self.git = Git(self.tree, store.git.env).with_env(
            GIT_INDEX_FILE=self._index, GIT_WORK_TREE=self.tree
        )

    @property
    def start(self) -> str:
        """The commit that was laid last."""
        return self.laid().start

    def lay(self, commit: str) -> None:
        """Make `tree` hold exactly `commit`, rewriting only the files that differ."""
        before, sparse = self.laid(), self._sparse_patterns(commit)
        if (before.start, before.sparse) == (commit, sparse) and self._is_untouched(before):
            return
        tree_id = self.store.tree_of(commit)
        self.tree.mkdir(exist_ok=True)
        self.take_back_lent()
        self._note.unlink(missing_ok=True)  # after a crash from here on, nothing is reused
        (self.folder / "index.lock").unlink(missing_ok=True)
        entries = None
        if before.at_ns and before.is_sparse == bool(sparse):
            with contextlib.suppress(GitError, Unsure, struct.error, OSError):
                entries = self._reuse(before, tree_id, sparse)
        # git does not rewrite a file for a new rule on its line endings.
        if entries is None or _attributes_in(entries) != before.attributes:
            cut_deep(self.tree)
            sweep(self.tree, {}, 0)
            remove(self._index)
            entries = self._read_tree(tree_id, sparse)
        laid = Laid(commit, attributes=_attributes_in(entries), sparse=sparse)
        links = submodules.links_in(entries)
        submodules.fill(links, self.tree, self.store.workspace.root)
        laid.submodules = list(links)
        laid.submodule_files = {path: submodules.files_in(self.tree / path) for path in links}
        if self.large_files.in_use() or (laid.attributes and self.large_files.is_installed):
            laid.large_files, laid.plain_files = self.large_files.fill(self.git, self.tree)
        # Linux times a change finely only if the last was looked at. The files are then all older.
        for _ in range(2):
            self._note.touch()
            laid.at_ns = self._note.stat().st_ctime_ns
        self._remember(laid)

    def _sparse_patterns(self, commit: str) -> str:
        """The user's own, widened to all that the work changed: a gate must see that."""
        if not self.view.sparse:
            return ""
        changed = self.store.changed_paths(self.view.base, commit)
        return os.fsdecode(self.view.sparse + agent_repository.patterns_for(changed))

    def _reuse(self, before: Laid, tree_id: str, sparse: str) -> list[str]:
        """Keep the files that nobody touched, and write the rest. Return the special entries."""
        entries = self._entries()
        for path in before.large_files:  # these must be pointers again
            entries.pop(os.fsencode(path), None)
        missing = sweep(self.tree, entries, before.at_ns)
        os.utime(self._index)  # or git reads every file that is as new as its index
        if sparse or before.large_files or tree_id != self.store.tree_of(before.start):
            return self._read_tree(tree_id, sparse)
        if missing:
            paths = b"".join(path + b"\0" for path in missing)
            self.git("checkout-index", "--force", "--index", "-z", "--stdin", stdin=paths)
        return _special(entries)

    def _entries(self) -> dict[bytes, Entry]:
        return read_index(self._index.read_bytes(), self.store.object_format).entries

    def _read_tree(self, tree_id: str, sparse: str) -> list[str]:
        """Write the files that differ from the index. Return its new special entries."""
        git, settings = self.git, []
        if sparse:  # git reads the patterns from its own folder, so each checkout needs one
            (own := self.folder / "sparse.git").joinpath("info").mkdir(parents=True, exist_ok=True)
            (own / "commondir").write_bytes(os.fsencode(self.store.path))
            (own / "HEAD").write_text("ref: refs/heads/unused\n")
            (own / "info/sparse-checkout").write_bytes(os.fsencode(sparse))
            git, settings = git.with_env(GIT_DIR=own), ["-c", "core.sparseCheckout=true"]
        git(*settings, "read-tree", "--reset", "-u", tree_id)
        return _special(self._entries())

    def open_to_agent(
        self, objects_at: str, identity: dict[str, str], lent: Sequence[str], head: str = ""
    ) -> None:
        """Give the tree a fresh `.git`. `lent` names files added to it that are never committed.

        With `head`, whatever the tree holds beyond that commit is uncommitted.
        """
        laid = self.laid()
        shown = hashlib.sha256(ascii([self.view.refs, self.view.ignores]).encode()).hexdigest()
        terms = [objects_at, *identity.values(), shown, self.view.first_branch]
        is_plain = not (lent or head)
        if is_plain and laid.opened_for == terms and self._is_untouched(laid):
            return
        laid.lent, laid.opened_for, laid.stamp = list(lent), terms, ""
        git_dir = self.tree / ".git"
        remove(git_dir)
        agent_repository.lay(
            git_dir,
            self.store,
            head or laid.start,
            index=self._index,
            objects_at=objects_at,
            identity=identity,
            excluded=lent,
            view=self.view,
            sparse=os.fsencode(laid.sparse),
        )
        git = self.git.with_env(GIT_INDEX_FILE=git_dir / "index")
        if head:
            git("read-tree", "--reset", head)
            self._stage_ignored(git)
        if laid.large_files:  # the agent's git has no LFS filter, and would call them all modified
            mark = ("update-index", "--assume-unchanged", "-z", "--stdin")
            # An uncommitted file is in no index.
            git.run(*mark, stdin=as_input(laid.large_files), check=not head)
        laid.stamp = stamp_of(self.tree) if is_plain else ""
        self._remember(laid)

    def _stage_ignored(self, theirs: Git) -> None:
        """Stage the laid files that ignore rules would otherwise hide from the agent's git."""
        if entries := self.git.paths("ls-files", "-zci", "--stage", "--exclude-standard"):
            known = set(theirs.paths("ls-files", "-z"))
            new = [entry for entry in entries if entry.partition("\t")[2] not in known]
            theirs("update-index", "-z", "--index-info", stdin=as_input(new))

    def _is_untouched(self, laid: Laid) -> bool:
        return bool(laid.stamp) and laid.stamp == stamp_of(self.tree)

    def touch(self, paths: Sequence[str]) -> None:
        """Give those of these files that exist the present time."""
        for path in paths:
            if is_plain_path(self.tree, path) and (self.tree / path).is_file():
                os.utime(self.tree / path)
        self.git.maybe("update-index", "-q", "--refresh")

    def untracked(self) -> list[str]:
        """The outermost paths that the commit does not have, ignored ones too."""
        disarm(self.tree)
        return [path.rstrip("/") for path in self.git.paths("ls-files", "-zo", "--directory")]

    def take_back_lent(self) -> None:
        """Take the lent paths out of the tree. Folders are set aside, to spare the next a copy."""
        for path in self.laid().lent:
            if is_plain_path(self.tree, path) and os.path.isdir(self.tree / path):
                remove(spare := self.spare_for(path))
                with contextlib.suppress(OSError):
                    private_folder(self._spares)
                    (self.tree / path).rename(spare)
            self._remove(path)

    def spare_for(self, path: str) -> Path:
        """Where the folder that was lent at `path` may lie, in the state that a job left it in."""
        return self._spares / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]

    def drop_spares(self) -> None:
        remove(self._spares)

    def laid(self) -> Laid:
        try:
            return Laid(**json.loads(self._note.read_text()))
        except (FileNotFoundError, ValueError):
            return Laid()

    def _remember(self, laid: Laid) -> None:
        self._note.write_text(json.dumps(vars(laid)))

    def _remove(self, path: str) -> None:
        parent = os.path.dirname(path)
        if not parent or is_plain_path(self.tree, parent):
            try:
                remove(self.tree / path)
            except PermissionError:
                disarm(self.tree)  # which opens the folders on the way
                remove(self.tree / path)


def _special(entries: Mapping[bytes, Entry]) -> list[str]:
    """The submodules and attribute files, as `git ls-files --stage` lists them."""
    return [
        f"{entry[MODE]:o} {entry[OBJECT_ID].hex()} 0\t{os.fsdecode(path)}"
        for path, entry in entries.items()
        if entry[MODE] == 0o160000 or path.endswith(b".gitattributes")
    ]


def _attributes_in(entries: Sequence[str]) -> list[str]:
    return [entry for entry in entries if entry.endswith(".gitattributes")]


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
