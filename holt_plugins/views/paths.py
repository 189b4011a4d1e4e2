"""Paths and commands as someone in the current folder would type them."""

import os
import shlex
from pathlib import Path

from holt.api import HoltError, Workspace


def shown(path: Path) -> str:
    """A path as one would type it here."""
    return shlex.quote(min(str(path), os.path.relpath(path), key=len))


def apply_command(workspace: Path, patch: Path) -> str:
    """Below the top of a repository, a plain `git apply` would skip files without a word."""
    try:
        top = Workspace.find(workspace).root
    except HoltError:
        top = workspace
    inside = f" --directory={shlex.quote(str(workspace.relative_to(top)))}" * (top != workspace)
    if top == Path.cwd().resolve():
        return f"git apply{inside} {shown(patch)}"
    return f"git -C {shown(top)} apply{inside} {shlex.quote(str(patch))}"
