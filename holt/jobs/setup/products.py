"""What one run of `setup` or `rebuild` made, as it is kept in the cache. It never changes."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from holt.files import holt_home, locked_if_free, remove, write_atomically
from holt.jobs.setup.inputs import Files

_RECORD = "products.json"
# How many entries are kept that no job is using.
_MOST_KEPT = {"base": 6, "tree": 12}


@dataclass(frozen=True, kw_only=True)
class Products:
    """One entry of the cache, made from the git tree `tree`.

    Each job gets its own copy of the `copied` paths. The `layered` ones are mounted beneath the
    checkout, on top of those of the entry `below`. `hosts` are those that the run reached.
    """

    folder: Path
    tree: str
    copied: Sequence[str]
    layered: Sequence[str]
    below: str
    hosts: Sequence[str]
    made_ns: int

    @classmethod
    def hold(cls, folder: Path, held: contextlib.ExitStack) -> Self | None:
        """The entry in a folder, if there is one. It is not removed until `held` is closed."""
        with contextlib.ExitStack() as undo, contextlib.suppress(OSError, ValueError, TypeError):
            undo.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            found = cls(folder=folder, **json.loads((folder / _RECORD).read_text()))
            held.push(undo.pop_all())
            return found
        return None

    def save(self, files: Files) -> None:
        """Declare the entry whole. `files` are those of its tree, which another store may lack."""
        (self.folder / "files.json").write_text(json.dumps(files))
        record = {name: value for name, value in vars(self).items() if name != "folder"}
        write_atomically(self.folder / _RECORD, json.dumps(record).encode())

    @functools.cached_property
    def files(self) -> Files:
        found: Files = json.loads((self.folder / "files.json").read_text())
        return found

    @property
    def layers(self) -> list[Path]:
        """The folders to mount, the lowest first."""
        entries = [self.folder.with_name(self.below)] if self.below else []
        return [it / "layered" for it in (*entries, self.folder)] if self.layered else []


def cache_of(workspace: Path) -> Path:
    """One for each repository, shared by its instances, its runs and `doctor`."""
    return holt_home() / "setup" / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]


def discard(folder: Path) -> None:
    (folder / _RECORD).unlink(missing_ok=True)  # first, so that half an entry is none
    remove(folder)


def newest_first(cache: Path, pattern: str) -> list[Path]:
    """The whole entries that match, by when they were last used."""
    used = {}
    for record in cache.glob(f"{pattern}/{_RECORD}"):
        with contextlib.suppress(OSError):
            used[record.parent] = record.parent.stat().st_mtime_ns
    return sorted(used, key=used.__getitem__, reverse=True)


def prune(cache: Path) -> None:
    for kind, most in _MOST_KEPT.items():
        for folder in newest_first(cache, f"{kind}-*")[most:]:
            with contextlib.suppress(OSError), locked_if_free(folder) as is_free:
                if is_free:
                    discard(folder)
