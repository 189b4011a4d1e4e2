"""diff.patch: all that a job changed, written straight to disk and proved to apply."""

from collections.abc import Sequence
from pathlib import Path

from holt.errors import HoltError
from holt.git.command import Git
from holt.oneshot.snapshot import Snapshot
from holt.text import tail
from holt.workspace.external_content import LFS_POINTER, LFS_POINTER_SIZE

_FULL_PATCH = ("diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames")


def write_patch(snapshot: Snapshot, commit: str, path: Path) -> int:
    """Write a job's change as a patch, prove that it applies, and return its number of files."""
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
    """The new tree, with each changed LFS pointer replaced by its content.

    The run's LFS objects go when it ends, so the patch must carry what they hold.
    """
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


def write_bundle(snapshot: Snapshot, refs: Sequence[str], path: Path) -> None:
    """Save refs that the patch does not hold, such as a stash, since the run's store goes."""
    theirs = [f"^{snapshot.head}"] if snapshot.head else []
    snapshot.runner.store.git("bundle", "create", "--quiet", path, *refs, *theirs)
