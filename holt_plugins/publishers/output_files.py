"""Reading the files of a run's output folder, which an agent may have written."""

import json
import re
from pathlib import Path
from typing import Any

from holt.api import HoltError
from holt.text import decode

MAX_FILE_BYTES = 4 * 1024 * 1024


def output_file(folder: Path, name: str) -> Path | None:
    """A link is refused: an agent could point one at a file of the user's."""
    path = folder / name
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise HoltError(f"{name} is not a regular file", f"See {path}.", "Replace or remove it.")
    return path if path.exists() else None


def read_text(folder: Path, name: str) -> str | None:
    if not (path := output_file(folder, name)):
        return None
    if path.stat().st_size > MAX_FILE_BYTES:
        limit = f"{path} may have up to {MAX_FILE_BYTES >> 20} MiB."
        raise HoltError(f"{name} is too large", limit, "Shorten it.")
    return re.sub(r"\r\n?", "\n", decode(path.read_bytes()))


def read_object(folder: Path, name: str) -> dict[str, Any] | None:
    if (text := read_text(folder, name)) is None:
        return None
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise HoltError(
            f"{name} is not valid JSON", f"{folder / name}: {error}.", "Correct it."
        ) from error
    if not isinstance(found, dict):
        raise HoltError(f"{name} is not a JSON object", f"See {folder / name}.", "Correct it.")
    return found
