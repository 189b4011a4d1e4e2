"""Content that a commit only points to, lent from the user's checkout: submodules and LFS files."""

import functools
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from holt.files import is_plain_path
from holt.git.command import Git, users_git
from holt.workspace.repository import Workspace

LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\n"
)
LFS_POINTER_SIZE = 1024
_LFS_FILES = ":(attr:filter=lfs)"


def fill_submodules(git: Git, tree: Path, users_tree: Path) -> list[str]:
    """Write each submodule's files, with no `.git`. Return the paths of all submodules."""
    if not (tree / ".gitmodules").is_file():
        return []
    entries = (entry.split(None, 3) for entry in git.paths("ls-files", "--stage", "-z"))
    links = {path: commit for mode, commit, _, path in entries if mode == "160000"}
    for path, commit in links.items():
        if (users_tree / path / ".git").exists() and is_plain_path(tree, path):
            with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
                theirs = users_git(users_tree / path).with_env(
                    GIT_INDEX_FILE=Path(scratch, "index"), GIT_WORK_TREE=tree / path
                )
                arguments = ("--reset", "-u", "--no-recurse-submodules", "--no-sparse-checkout")
                if theirs.maybe("read-tree", *arguments, commit) is not None:
                    fill_submodules(theirs, tree / path, users_tree / path)
    return list(links)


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

    def fill(self, git: Git, tree: Path) -> list[str]:
        """Replace LFS pointers with their content, and return those paths."""
        filled = []
        for path in self._files(git, tree, "--cached"):
            if (oid := _pointer_in(tree / path)) and self._path(oid).exists():
                shutil.copyfile(self._path(oid), tree / path)
                filled.append(path)
        return filled

    def put_away(self, git: Git, tree: Path) -> None:
        for path in self._files(git, tree, "--cached", "--others", "--exclude-standard"):
            size = (tree / path).stat().st_size
            if not size or _pointer_in(tree / path):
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

    @staticmethod
    def _files(git: Git, tree: Path, *which: str) -> list[str]:
        paths = git.paths("ls-files", "-z", *which, "--", _LFS_FILES)
        return [path for path in paths if is_plain_path(tree, path) and (tree / path).is_file()]


def _pointer_in(path: Path) -> str:
    with open(path, "rb") as file:
        found = LFS_POINTER.match(file.read(LFS_POINTER_SIZE))
    return found[1].decode() if found else ""
