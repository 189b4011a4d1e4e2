"""Stages what an agent left in a checkout, and corrects what `git add` alone would get wrong."""

import filecmp
import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from holt.files import is_plain_path
from holt.git.command import Git, GitError
from holt.workspace import small_commits
from holt.workspace.agent_repository import open_file, read_file
from holt.workspace.small_commits import Change, Delta
from holt.workspace.store import Store

GITLINK = "160000"
_CONVERTING = ("text", "eol", "crlf", "ident", "working-tree-encoding", "filter")
# These encrypt, and a clone that was never unlocked has no setting that says so.
_ALWAYS_REQUIRED = ("git-crypt", "crypt")


def changes(store: Store, old_tree: str, new_tree: str) -> list[Change]:
    """How two trees differ. A mode of zeros stands for no file."""
    if old_tree == new_tree:
        return []
    words = store.git.paths("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree)
    entries = ((path, line[1:].split()) for line, path in zip(words[::2], words[1::2], strict=True))
    return [Change(path, it[0], it[2], it[1], it[3]) for path, it in entries]


def as_input(paths: Collection[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Staging:
    """An index in the folder `scratch`, for the work that began at `start`."""

    def __init__(self, git: Git, store: Store, start: str, scratch: Path) -> None:
        self.git = git.with_env(GIT_INDEX_FILE=scratch / "index")
        self._store = store
        self._tree = git.cwd
        self._scratch = scratch
        self._parent, self._start = start, store.tree_of(start)
        # The index as it was laid. Its time says which entries git must read again.
        self._before = git.with_env(GIT_INDEX_FILE=scratch / "before")
        for name in ("index", "before"):
            shutil.copy2(git.env["GIT_INDEX_FILE"], scratch / name)

    def add_all(self) -> list[str]:
        """Stage every file. Delete and return those whose names git refuses, such as `git~1/a`."""
        try:
            self.git("add", "--all")
            return []
        except GitError:
            said = os.fsdecode(self.git.run("add", "--all", "--ignore-errors", check=False).stderr)
        left = self.git.paths("ls-files", "-zom", "--exclude-standard")
        refused = [path for path in left if f"invalid path '{path}'" in said]
        for path in refused:
            (self._tree / path).unlink()
        self.git("add", "--all")
        return refused

    def small_tree(self) -> Delta | None:
        """Store what is staged as a tree, unless that is better left to `git write-tree`."""
        store, indexes = self._store, (self._scratch / "before", self._scratch / "index")
        return small_commits.write_tree(
            store.path, store.object_format, self._parent, self._start, indexes
        )

    def agents_index(self, git_dir: Path, head: str) -> dict[str, bool] | None:
        """The paths that the agent's git tracks, each with whether its sparse checkout omits it.

        None if that index cannot be read, or has nothing to add.
        """
        theirs = self._scratch / "theirs"
        if not (index := open_file(git_dir, "index")):
            return None
        with index, open(theirs, "wb") as copy:
            shutil.copyfileobj(index, copy)
        if head == self._parent and filecmp.cmp(theirs, self._scratch / "before", shallow=False):
            return None
        listed = self._store.git.with_env(GIT_INDEX_FILE=theirs).maybe("ls-files", "-tz")
        if listed is None:
            return None
        is_sparse = bool(read_file(git_dir, "info/sparse-checkout"))
        return {it[2:]: is_sparse and it.startswith("S ") for it in listed.split("\0") if it}

    def track_as(self, theirs: Mapping[str, bool]) -> None:
        """Follow `git add --force` and `git rm --cached`, which decide about ignored files."""
        ours = set(self.git.paths("ls-files", "-z"))
        if dropped := ours - theirs.keys():
            dropped &= set(self.git.paths("ls-files", "-zci", "--exclude-standard"))
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=as_input(dropped))
        if added := [path for path, omitted in theirs.items() if not (omitted or path in ours)]:
            # Any ID will do: with no times recorded, `git add` reads each file.
            entries = [f"100644 {self._start}\t{path}" for path in added]
            self.git("update-index", "-z", "--index-info", stdin=as_input(entries))

    def skip_absent(self, paths: Collection[str]) -> None:
        """Take the absence of these paths for no deletion, and look at those that are there."""
        entries = self.git.paths("ls-files", "-tz")
        skipped = {*paths, *(entry[2:] for entry in entries if entry.startswith("S "))}
        skipped &= {entry[2:] for entry in entries}
        present = {path for path in skipped if os.path.lexists(self._tree / path)}
        for flag, chosen in (("--skip-worktree", skipped), ("--no-skip-worktree", present)):
            self.git("update-index", flag, "-z", "--stdin", stdin=as_input(chosen))

    def open_repositories(self, head: str) -> list[str]:
        """Drop the links that `git add` made of folders with a `.git`, so that their files count.

        A submodule that .gitmodules names stays. Return the paths of the others.
        """
        links = [
            it.path
            for it in changes(self._store, self._start, self._store.tree_of(head))
            if it.new_mode == GITLINK != it.old_mode
        ]
        if not links:
            return []
        asking = ("config", f"--blob={head}:.gitmodules", "-z", "--get-regexp", r"\.path$")
        entries = (self._store.git.maybe(*asking) or "").split("\0")
        declared = {entry.partition("\n")[2] for entry in entries}
        nested = [path for path in links if path not in declared]
        self.git("update-index", "--force-remove", "-z", "--stdin", stdin=as_input(nested))
        return nested

    def attributes(self, paths: Collection[str]) -> dict[str, set[tuple[str, str]]]:
        """The attributes that convert each path, before the work or after it."""
        found: dict[str, set[tuple[str, str]]] = {}
        users = ("-c", f"core.attributesFile={self._store.path / 'users-attributes'}")
        for git, flags in ((self._before, ["--cached"]), (self.git, [])) if paths else ():
            asking = (*users, "check-attr", *flags, "--all", "-z", "--stdin")
            words = git(*asking, stdin=as_input(paths)).split("\0")
            for path, name, value in zip(words[::3], words[1::3], words[2::3], strict=False):
                if name in _CONVERTING and value != "unset":
                    found.setdefault(path, set()).add((name, value))
        return found

    def untouched(self, modified: Collection[Change]) -> list[Change]:
        """Those files that still hold the bytes that were laid, whatever git makes of them."""
        files = [
            it
            for it in modified
            if it.old_mode == it.new_mode
            and it.old_mode.startswith("100")
            and is_plain_path(self._tree, it.path)
            and (self._tree / it.path).is_file()
        ]
        if not files:
            return []
        (laid := self._scratch / "laid").mkdir()
        git = Git(laid, self._before.env).with_env(GIT_WORK_TREE=laid)
        paths = as_input([it.path for it in files])
        git.run("checkout-index", "-z", "--stdin", stdin=paths, check=False)
        same = set(filecmp.cmpfiles(laid, self._tree, [it.path for it in files], shallow=False)[0])
        return [it for it in files if it.path in same]

    def undo(self, unwanted: Collection[Change]) -> str:
        """Stage these paths as they were at the start. Return the tree."""
        entries = [f"{it.old_mode} {it.old}\t{it.path}" for it in unwanted]
        self.git("update-index", "-z", "--index-info", stdin=as_input(entries))
        return self.git("write-tree")


def filter_of(attributes: Collection[tuple[str, str]], filters: Mapping[str, bool]) -> str:
    """`required` or `optional` if the user's git would filter a path with these attributes."""
    names = [value for name, value in attributes if name == "filter"]
    if any(filters.get(name) or name.startswith(_ALWAYS_REQUIRED) for name in names):
        return "required"
    return "optional" if any(name in filters for name in names) else ""
