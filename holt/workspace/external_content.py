"""LFS files: content that a commit only points to, lent from the user's repository."""

import functools
import hashlib
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from holt.files import is_plain_path
from holt.git.command import Git
from holt.workspace.repository import Workspace

LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\n"
)
LFS_POINTER_SIZE = 1024
_LFS_FILES = ":(attr:filter=lfs)"


class LargeFiles:
    """Swaps LFS pointers for their content and back, without running git-lfs on agents' files."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @functools.cached_property
    def _objects(self) -> Path:
        workspace = self._workspace
        common = workspace.root / workspace._git("rev-parse", "--git-common-dir")
        return common / (workspace._git.maybe("config", "lfs.storage") or "lfs") / "objects"

    def _path(self, oid: str) -> Path:
        return self._objects / oid[:2] / oid[2:4] / oid

    def fill(self, git: Git, tree: Path) -> tuple[list[str], list[str]]:
        """Replace LFS pointers with their content.

        Return those paths, and the ones that were committed as plain files despite their attribute.
        """
        filled, plain = [], []
        for path in self._files(git, tree, "--cached"):
            if not (oid := _pointer_in(tree / path)):
                plain.append(path)
            elif self._path(oid).exists():
                shutil.copyfile(self._path(oid), tree / path)
                filled.append(path)
        return filled, plain

    def put_away(self, git: Git, tree: Path, plain: Collection[str]) -> None:
        """Replace content with pointers, except in the `plain` files."""
        for path in self._files(git, tree, "--cached", "--others", "--exclude-standard"):
            size = (tree / path).stat().st_size
            if not size or path in plain or _pointer_in(tree / path):
                continue
            with open(tree / path, "rb") as file:
                oid = hashlib.file_digest(file, "sha256").hexdigest()
            if not (kept := self._path(oid)).exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                draft = kept.with_suffix(f".{os.urandom(4).hex()}")
                shutil.copyfile(tree / path, draft)
                draft.replace(kept)
            mode = (tree / path).stat().st_mode
            (tree / path).unlink()
            pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"
            (tree / path).write_text(pointer)
            (tree / path).chmod(mode & 0o755)

    def missing(self) -> list[str]:
        """The files in the user's tree that are pointers, with no content to be had."""
        root = self._workspace.root
        files = self._files(self._workspace._git, root, "--cached")
        return [
            path
            for path in files
            if (oid := _pointer_in(root / path)) and not self._path(oid).exists()
        ]

    def in_use(self) -> bool:
        return self._workspace.root.is_dir() and self._objects.is_dir()

    @functools.cached_property
    def is_installed(self) -> bool:
        """Whether the user's git would store a new file in LFS, even if it holds none yet."""
        pattern = r"^filter\.lfs\.(clean|process)$"
        root, git = self._workspace.root, self._workspace._git
        return root.is_dir() and bool(git.maybe("config", "--get-regexp", pattern))

    @staticmethod
    def _files(git: Git, tree: Path, *which: str) -> list[str]:
        paths = git.paths("ls-files", "-z", *which, "--", _LFS_FILES)
        return [path for path in paths if is_plain_path(tree, path) and (tree / path).is_file()]


def _pointer_in(path: Path) -> str:
    with open(path, "rb") as file:
        found = LFS_POINTER.match(file.read(LFS_POINTER_SIZE))
    return found[1].decode() if found else ""
