"""diff.patch: all that a job changed, written straight to disk and proved to apply."""

import os
import shlex
from pathlib import Path

from holt.api import HoltError, Workspace
from holt.text import tail
from holt.workspace.borrowed import LFS_POINTER, LFS_POINTER_SIZE
from holt.workspace.git import Git
from holt_plugins.runner.snapshot import Snapshot

_FULL_PATCH = ("diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames")


def write_patch(snapshot: Snapshot, commit: str, path: Path) -> int:
    """Return the number of files that it changes. Raises `HoltError` if it would not apply."""
    store = snapshot.runner.store
    git = store.git.with_env(GIT_INDEX_FILE=snapshot.folder / "patch-index")
    old, new = store.tree_of(snapshot.base), store.tree_of(commit)
    if (large_files := snapshot.folder / "lfs/objects").is_dir():
        new = _with_content_for_pointers(git, old, new, large_files)
    with open(path, "wb") as file:
        git.run(*_FULL_PATCH, old, new, stdout=file)
    if old != new:
        git("read-tree", old)
        done = git.run("apply", "--cached", "--whitespace=nowarn", path, check=False)
        if done.returncode or git("write-tree") != new:
            raise HoltError("diff.patch does not apply to its base", tail(done.stderr, 500).strip())
    return len(store.changed_paths(snapshot.base, commit))


def _with_content_for_pointers(git: Git, old: str, new: str, large_files: Path) -> str:
    """The run's LFS objects go when it ends, so the patch must carry what they hold."""
    git("read-tree", new)
    entries = git.paths("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AM", old, new)
    for entry, path in zip(entries[::2], entries[1::2], strict=True):
        _, mode, _, blob, _ = entry.split()
        if mode.startswith("100") and int(git("cat-file", "-s", blob)) <= LFS_POINTER_SIZE:
            pointer = LFS_POINTER.match(git.run("cat-file", "blob", blob).stdout)
            oid = pointer[1].decode() if pointer else ""
            if oid and (content := large_files / oid[:2] / oid[2:4] / oid).exists():
                whole = git("hash-object", "-w", "--no-filters", content)
                git("update-index", "--cacheinfo", f"{mode},{whole},{path}")
    return git("write-tree")


def shown(path: Path) -> str:
    """A path as one would type it here."""
    return shlex.quote(min(str(path), os.path.relpath(path), key=len))


def apply_command(workspace: Path, patch: Path) -> str:
    """Below the top of a repository, a plain `git apply` would skip files without a word."""
    try:
        top = Workspace.find(workspace).root
    except HoltError:
        top = workspace
    inside = f" --directory={shlex.quote(str(workspace.relative_to(top)))}" * (top != workspace)
    if top == Path.cwd().resolve():
        return f"git apply{inside} {shown(patch)}"
    return f"git -C {shown(top)} apply{inside} {shlex.quote(str(patch))}"
