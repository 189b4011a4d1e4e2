"""Where a workspace keeps its configuration. Light enough for `forage` to import."""

import hashlib
from pathlib import Path

from holt.errors import HoltError, NotFoundError

CONFIG_NAMES = ("holt.yml", "holt.yaml")


def config_path(root: Path) -> Path:
    found = [root / name for name in CONFIG_NAMES if (root / name).exists()]
    if not found:
        raise NotFoundError(
            "holt.yml not found",
            f"There is no holt.yml in {root}.",
            "Write a starter team:\n  holt init",
        )
    if len(found) > 1:
        raise HoltError(
            "both holt.yml and holt.yaml exist",
            f"{root} has both, and holt will not guess which one you mean.",
            "Remove or rename one of them.",
        )
    return found[0]


def file_digest(root: Path) -> str:
    """A hash of the file's bytes, to notice edits. Empty if there is no single file."""
    try:
        return hashlib.sha256(config_path(root).read_bytes()).hexdigest()
    except (HoltError, OSError):
        return ""
