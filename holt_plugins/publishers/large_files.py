"""Git LFS. A run's patch holds large files whole; a workflow's are in the user's LFS store."""

import tempfile

from holt.git.remote import PrivateClone
from holt.text import to_bytes

_ADDS_A_POINTER = "-G^oid sha256:[0-9a-f]{64}$"


def swap_for_pointers(clone: PrivateClone, parent: str) -> None:
    """Move the large files that the index changes into the clone's own LFS store."""
    git, storage = clone.git, clone.git.cwd / "lfs"
    entries = git.paths("diff-index", "--cached", "-z", "--no-renames", "--diff-filter=AM", parent)
    changed = dict(zip(entries[1::2], entries[::2], strict=True))
    asked = to_bytes("\0".join(changed))
    answers = git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=asked).split("\0")
    for path, filter_name in zip(answers[:-1:3], answers[2::3], strict=True):
        _, mode, _, blob, _ = changed[path].split()
        if filter_name != "lfs" or not mode.startswith("100"):
            continue
        with tempfile.TemporaryFile() as content:
            git.run("cat-file", "blob", blob, stdout=content)
            content.seek(0)
            pointer = git.run("-c", f"lfs.storage={storage}", "lfs", "clean", stdin=content).stdout
        if (swapped := git("hash-object", "-w", "--stdin", stdin=pointer)) != blob:
            git("update-index", "--cacheinfo", f"{mode},{swapped},{path}")
            clone.lfs_storage = storage


def upload(clone: PrivateClone, commit: str, known: list[str]) -> None:
    """Send the content that the commits beyond `known` point to."""
    git = clone.git
    if not (
        clone.lfs_storage
        and git("log", "-1", "--format=%H", _ADDS_A_POINTER, commit, "--not", *known)
    ):
        return
    git("update-ref", "HEAD", commit)  # where git-lfs looks for .lfsconfig
    for number, each in enumerate(known):  # it skips what remote-tracking refs hold
        git("update-ref", f"refs/remotes/origin/known-{number}", each)
    storage = f"lfs.storage={clone.lfs_storage}"
    clone.talk("upload large files to", "-c", storage, "lfs", "push", "origin", commit)
