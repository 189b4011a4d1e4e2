"""Where a workspace keeps its configuration. Light enough for `forage` to import."""

import hashlib
import re
from pathlib import Path

from holt.errors import HoltError, NotFoundError

CONFIG_NAMES = ("holt.yml", "holt.yaml")
_NEAR_MISS = re.compile(r"\.?holt\.ya?ml(\.txt|\.ya?ml)?", re.IGNORECASE)


def config_path(root: Path) -> Path:
    found = [root / name for name in CONFIG_NAMES if (root / name).exists()]
    if not found:
        near = sorted(path.name for path in root.glob("*") if _NEAR_MISS.fullmatch(path.name))
        raise NotFoundError(
            "holt.yml not found",
            f"There is no holt.yml in {root}.",
            f"Rename {near[0]} to holt.yml." if near else "Write a starter team:\n  holt init",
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
