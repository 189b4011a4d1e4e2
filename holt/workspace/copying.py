"""Copies a commit from the store to the user's repository, at a cost that does not grow.

`git fetch` reads every ref on both sides, and each attempt adds one, so it is only the fallback.
"""

import os
import tempfile
from collections.abc import Iterable

from holt.git.command import NO_HOOKS, Git

_MOST_LOOSE_OBJECTS = 100  # as in git's own fetch, more than this stay in their pack


def copy_commit(store: Git, user: Git, commit: str, ref: str, theirs: Iterable[str]) -> bool:
    """Copy a commit to the user's repository, and set a ref to it.

    `theirs` are commits that the user had. Return False if it takes a real fetch after all.
    """
    wanted = "".join([f"{commit}\n", *(f"^{each}\n" for each in theirs)]).encode()
    with tempfile.TemporaryFile(dir=store.cwd, buffering=0) as pack:
        packing = ("pack-objects", "--quiet", "--revs", "--stdout")
        if store.run(*packing, stdin=wanted, stdout=pack, check=False).returncode:
            return False
        count = int.from_bytes(os.pread(pack.fileno(), 4, 8))
        how = (
            ("unpack-objects", "-q") if count <= _MOST_LOOSE_OBJECTS else ("index-pack", "--stdin")
        )
        pack.seek(0)
        # --strict checks each object, and that all it points to is there.
        if user.run(*how, "--strict", stdin=pack, check=False).returncode:
            return False
    return user.maybe(*NO_HOOKS, "update-ref", ref, commit) is not None
