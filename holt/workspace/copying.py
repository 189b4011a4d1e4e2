"""Copies a commit between the store and the user's repository, at a cost that does not grow.

`git fetch` reads every ref on both sides, and each attempt adds one, so it is only the fallback.
"""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from holt.git.command import NO_HOOKS, Git

_MOST_LOOSE_OBJECTS = 100  # as in git's own fetch, more than this stay in their pack


def copy_commit(
    source: Git, target: Git, commit: str, ref: str, *, known: Iterable[str], scratch: Path
) -> bool:
    """Copy a commit to another repository, and set a ref to it there.

    `known` are commits that both have. Return False if it takes a real fetch after all.
    """
    wanted = "".join([f"{commit}\n", *(f"^{each}\n" for each in known)]).encode()
    with tempfile.TemporaryFile(dir=scratch, buffering=0) as pack:
        packing = ("pack-objects", "--quiet", "--revs", "--stdout")
        if source.run(*packing, stdin=wanted, stdout=pack, check=False).returncode:
            return False
        pack.seek(0)
        return copy_pack(target, pack, commit, ref)


def copy_pack(target: Git, pack: bytes | IO[bytes], commit: str, ref: str) -> bool:
    """Add a pack's objects to a repository, and set a ref. Return whether that worked."""
    count = int.from_bytes(pack[8:12] if isinstance(pack, bytes) else os.pread(pack.fileno(), 4, 8))
    how = ("unpack-objects", "-q") if count <= _MOST_LOOSE_OBJECTS else ("index-pack", "--stdin")
    # --strict checks each object, and that all it points to is there.
    if target.run(*how, "--strict", stdin=pack, check=False).returncode:
        return False
    return target.maybe(*NO_HOOKS, "update-ref", ref, commit) is not None
