"""Keeps a repository's history between runs, as packs that each run's store links to.

A run gets only packs that its own commit leads to, so it sees nothing of another branch.
"""

import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from holt.files import holt_home, locked, private_folder, remove, write_atomically
from holt.git.command import Git
from holt.git.commits import is_ancestor
from holt.workspace.store import PROMISOR, Store

_SMALLEST_KEPT = 1 << 20  # less than this is packed anew each time
_MOST_KEPT = 16
_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
_RECORD = "commits"


def import_commit(store: Store, commit: str) -> None:
    """As `Store.import_commit`, writing only what no earlier run has."""
    workspace = store.workspace
    git = workspace._git.with_env(GIT_NO_REPLACE_OBJECTS="1")
    common = workspace.root / git("rev-parse", "--git-common-dir")
    is_cut_short = any((common / it).exists() for it in ("shallow", "info/grafts"))
    if not commit or is_cut_short or git.maybe("config", "--get-regexp", PROMISOR):
        store.import_commit(commit)
        return
    name = hashlib.sha256(os.fsencode(common.resolve())).hexdigest()[:16]
    cache = holt_home() / "packs" / name
    kept = _link_kept(git, cache, store, commit) if cache.is_dir() else []
    # What it shares with the main branch is packed apart, since that serves every branch.
    shared = next(filter(None, (git.maybe("merge-base", commit, it) for it in _TRUNKS)), commit)
    for tip in dict.fromkeys([shared, commit]):
        if tip not in kept:
            with _packed(git, store, tip, kept) as folder:
                _link_pack(folder, store.path / "objects/pack")
                if _size(folder) >= _SMALLEST_KEPT:
                    _keep(folder, cache, [tip, *kept])
                    kept.append(tip)
    store.keep(f"refs/imported/{commit}", commit)


def _link_kept(git: Git, cache: Path, store: Store, commit: str) -> list[str]:
    """Link the packs that `commit` leads to. Return the commits whose history is then whole."""
    tips: list[str] = []
    with locked(cache / "lock"):
        for entry in _oldest_first(cache):
            with contextlib.suppress(OSError, ValueError):  # a crash may have left half of it
                size, tip, *needs = (entry / _RECORD).read_text().split()
                is_whole = int(size) == _size(entry) and set(needs) <= set(tips)
                if is_whole and is_ancestor(git, tip, commit):
                    _link_pack(entry, store.path / "objects/pack")
                    os.utime(entry)
                    tips.append(tip)
    return tips


@contextlib.contextmanager
def _packed(git: Git, store: Store, tip: str, known: Sequence[str]) -> Iterator[Path]:
    """A folder with a pack of what `tip` leads to and `known` do not."""
    wanted = "".join([f"{tip}\n", *(f"^{it}\n" for it in known)]).encode()
    with tempfile.TemporaryDirectory(dir=store.path) as scratch:
        # git drafts a pack in its object folder, which must not be the user's.
        for name in ("info", "pack"):
            Path(scratch, name).mkdir()
        theirs = os.fsencode(store.workspace._git_path("objects"))
        Path(scratch, "info/alternates").write_bytes(theirs + b"\n")
        packing = ("pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset")
        git.with_env(GIT_OBJECT_DIRECTORY=scratch)(*packing, f"{scratch}/pack/pack", stdin=wanted)
        yield Path(scratch, "pack")


def _keep(folder: Path, cache: Path, commits: Sequence[str]) -> None:
    """Make a pack an entry. `commits` are its tip, then those of the entries that it builds on."""
    with locked(private_folder(cache) / "lock"):
        by_use = sorted(_oldest_first(cache), key=os.path.getmtime, reverse=True)
        for old in by_use[_MOST_KEPT - 1 :]:
            remove(old)
        _link_pack(folder, entry := private_folder(cache / str(time.time_ns())))
        write_atomically(entry / _RECORD, " ".join([str(_size(entry)), *commits]).encode())


def _oldest_first(cache: Path) -> list[Path]:
    return sorted(cache.glob("*/"))


def _size(folder: Path) -> int:
    return sum(it.stat().st_size for it in folder.glob("pack-*"))


def _link_pack(source: Path, destination: Path) -> None:
    for file in sorted(
        source.glob("pack-*"), reverse=True
    ):  # git looks for the .idx, so it is last
        try:
            os.link(file, destination / file.name)
        except FileExistsError:
            continue
        except OSError:  # another file system
            shutil.copy(file, destination)
