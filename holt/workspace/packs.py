"""Git packs with just the objects that one job needs, for a sandbox on another machine."""

import contextlib
import hashlib
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from holt.files import locked, remove
from holt.workspace.store import Store

_KEPT_SECONDS = 3600
_FIXED_TIME = 10**9  # so that the same pack is the same file, whenever it was made


def packs_for(store: Store, shared: Iterable[str], own: Iterable[str]) -> list[Path]:
    """The files of two packs: all that `shared` leads to, and what `own` adds to that.

    Every job of a workflow has the same first pack, so it is made once.
    """
    history = sorted(set(shared) - {""})
    work = sorted(set(own) - {"", *history})
    revisions = (history, work and [*work, *(f"^{it}" for it in history)])
    return [file for each in revisions if each for file in _pack(store, each)]


def _pack(store: Store, revisions: list[str]) -> list[Path]:
    question = "".join(f"{it}\n" for it in revisions).encode()
    packs = store.path / "job-packs"
    folder = packs / hashlib.sha256(question).hexdigest()[:32]
    # One of a fixed number of locks, since they are never removed.
    with locked(packs / f"{folder.name[0]}.lock"):
        if not folder.is_dir():
            _prune(packs, folder.name[0])
            draft = Path(tempfile.mkdtemp(dir=packs, prefix=folder.name))
            missing = ["--missing=allow-any"] if store.is_partial else []
            packing = ("pack-objects", "--quiet", "--revs", "--delta-base-offset", *missing)
            store.git(*packing, draft / "pack", stdin=question)
            for file in draft.iterdir():
                os.utime(file, (_FIXED_TIME, _FIXED_TIME))
            draft.rename(folder)
        os.utime(folder)
    return [*folder.glob("*.pack"), *folder.glob("*.idx")]


def _prune(packs: Path, initial: str) -> None:
    for folder in packs.glob(f"{initial}*/"):
        with contextlib.suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                remove(folder)
