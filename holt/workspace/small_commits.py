"""Commits a small index with no git process, and notes what git would be asked about it next."""

import hashlib
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from holt.workspace import loose
from holt.workspace.index import MODE, OBJECT_ID, Entry, read_index

_LARGEST_INDEX = 100_000  # bytes, or about 1,000 files; beyond it git is the quicker
_MOST_CHANGES = 20  # each new tree is synced by itself, where git syncs them all at once
_PLAIN_NAME = re.compile(r"\w([\w .@-]*\w)?")  # git would trim or refuse some others


class Change(NamedTuple):
    path: str
    old_mode: str
    old: str
    new_mode: str
    new: str


@dataclass(frozen=True)
class Delta:
    """A tree, how it differs from a commit's, and the objects that it may add to those."""

    parent: str
    tree: str
    changes: list[Change]
    objects: list[str]


def write_tree(
    git_dir: Path, algorithm: str, parent: str, parent_tree: str, indexes: tuple[Path, Path]
) -> Delta | None:
    """Store the tree of the second index, if the first is the parent's. None leaves it to git."""
    if any(it.stat().st_size > _LARGEST_INDEX for it in indexes):
        return None
    old, new = (read_index(it.read_bytes(), algorithm).entries for it in indexes)
    pairs = ((it, _facts(old.get(it)), _facts(new.get(it))) for it in sorted({*old, *new}))
    absent = ("000000", "0" * len(parent_tree))
    changes = [
        Change(os.fsdecode(path), *(was or absent), *(now or absent))
        for path, was, now in pairs
        if was != now
    ]
    if len(changes) > _MOST_CHANGES:
        return None
    (old_root, old_trees), (root, trees) = _trees(old, algorithm), _trees(new, algorithm)
    if old_root != parent_tree:  # it has what no index can, such as an empty folder
        return None
    written = [
        loose.write_object(git_dir, trees[it], algorithm) for it in trees if it not in old_trees
    ]
    blobs = dict.fromkeys(it.new for it in changes if it.new_mode not in ("000000", "160000"))
    return Delta(parent, root, changes, [*written, *blobs])


def write_commit(
    git_dir: Path, algorithm: str, delta: Delta, message: str, identity: Mapping[str, str]
) -> str:
    """Commit the tree on its parent, and return the ID. '' leaves it to git."""
    names = [f"GIT_{who}_{key}" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")]
    if identity.keys() != set(names) or not all(map(_PLAIN_NAME.fullmatch, identity.values())):
        return ""
    now = f"{int(time.time())} {time.strftime('%z')}"
    people = "author {} <{}> {now}\ncommitter {} <{}> {now}\n"
    header = f"tree {delta.tree}\n" + (f"parent {delta.parent}\n" if delta.parent else "")
    header += people.format(*(identity[it] for it in names), now=now)
    text = f"{header}\n" + message.replace("\0", "").strip() + "\n"
    data = loose.framed(b"commit", text.encode(errors="replace"))
    return loose.write_object(git_dir, data, algorithm)


def _facts(entry: Entry | None) -> tuple[str, str] | None:
    return (f"{entry[MODE]:o}", entry[OBJECT_ID].hex()) if entry else None


def _trees(entries: Mapping[bytes, Entry], algorithm: str) -> tuple[str, dict[str, bytes]]:
    """The top tree's ID, and every tree by its ID. An index is in the order that trees need."""
    trees: dict[str, bytes] = {}
    unfinished: list[tuple[bytes, list[bytes]]] = [(b"", [])]

    def finish() -> str:
        prefix, lines = unfinished.pop()
        data = loose.framed(b"tree", b"".join(lines))
        digest = hashlib.new(algorithm, data)
        trees[digest.hexdigest()] = data
        if unfinished:
            outer, siblings = unfinished[-1]
            siblings.append(b"40000 %b\0%b" % (prefix[len(outer) : -1], digest.digest()))
        return digest.hexdigest()

    for path, entry in entries.items():
        while not path.startswith(unfinished[-1][0]):
            finish()
        *folders, name = path[len(unfinished[-1][0]) :].split(b"/")
        for folder in folders:
            unfinished.append((unfinished[-1][0] + folder + b"/", []))
        unfinished[-1][1].append(b"%o %b\0%b" % (entry[MODE], name, entry[OBJECT_ID]))
    while unfinished:
        top = finish()
    return top, trees
