"""Submodules: their files are lent from the user's checkout, and edits to them are kept apart."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from holt.files import is_plain_path
from holt.git.command import users_git
from holt.workspace.store import Store


def links_in(entries: Collection[str]) -> dict[str, str]:
    """The commit of each submodule, from the entries of `git ls-files --stage`."""
    fields = (entry.split(None, 3) for entry in entries if entry.startswith("160000 "))
    return {path: commit for _, commit, _, path in fields}


def fill(links: Mapping[str, str], tree: Path, users_tree: Path) -> None:
    """Write each submodule's files, with no `.git`."""
    for path, commit in links.items():
        is_wanted = is_plain_path(tree, path) and (tree / path).is_dir()
        if is_wanted and (users_tree / path / ".git").exists():
            with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
                theirs = users_git(users_tree / path).with_env(
                    GIT_INDEX_FILE=Path(scratch, "index"), GIT_WORK_TREE=tree / path
                )
                arguments = ("--reset", "-u", "--no-recurse-submodules", "--no-sparse-checkout")
                if theirs.maybe("read-tree", *arguments, commit) is not None:
                    inner = links_in(theirs.paths("ls-files", "--stage", "-z"))
                    fill(inner, tree / path, users_tree / path)


def files_in(folder: Path) -> dict[str, str]:
    """Each file under a folder, with a mark that changes when it is edited."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            status = os.lstat(path)
            facts = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_mode}"
            found[os.path.relpath(path, folder)] = hashlib.sha256(facts.encode()).hexdigest()[:12]
    return found


def commit_edits(
    folder: Path, before: Mapping[str, str], store: Store, identity: Mapping[str, str]
) -> str:
    """A commit of the files in a submodule that differ from `before`, or '' if none does."""
    now = files_in(folder)
    if now == before:
        return ""
    with store.git_in(folder) as git:
        wanted = {*git.paths("ls-files", "-zo", "--exclude-standard"), *before}
        paths = [path for path in now if path in wanted and now[path] != before.get(path)]
        deleted = sorted(before.keys() - now.keys())
        if not (paths or deleted):
            return ""
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        git("update-index", "--add", "-z", "--stdin", stdin=listed)
        lines = [f"Files edited in the submodule {folder.name}", ""]
        lines += [f"Deleted: {path}" for path in deleted]
        return store.commit(git("write-tree"), [], "\n".join(lines), identity)
