"""Remembers which files `init` wrote, so that it replaces, and `forage` excuses, only those."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from holt.files import holt_home, private_folder, write_atomically
from holt.workspace.repository import Workspace


def _record(workspace: Workspace) -> Path:
    key = hashlib.sha256(os.fsencode(workspace.root)).hexdigest()[:32]
    return holt_home() / "workspaces" / f"{key}.json"


def written_by_init(workspace: Workspace) -> set[str]:
    try:
        return set(json.loads(_record(workspace).read_text())["written_by_init"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def remember_written(workspace: Workspace, paths: Iterable[str]) -> None:
    record = {"written_by_init": sorted(written_by_init(workspace).union(paths))}
    private_folder(_record(workspace).parent)
    write_atomically(_record(workspace), json.dumps(record).encode())


def split_changes(workspace: Workspace) -> tuple[list[tuple[str, str]], list[str]]:
    """The user's own changes, and the files from `init` that are not yet committed."""
    changes = workspace.changes()
    ours = written_by_init(workspace) if changes else set()
    own, excused = [], []
    for status, path in changes:
        inside = [path]
        if status == "??" and path.endswith("/") and any(it.startswith(path) for it in ours):
            inside = workspace._git.paths("ls-files", "-zo", "--exclude-standard", "--", path)
        for each in inside:
            if status == "??" and each in ours:
                excused.append(each)
            else:
                own.append((status, each))
    return own, excused
