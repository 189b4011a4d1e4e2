"""What detection reads, and what it concludes."""

import json
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holt.text import decode

_MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to build and test a project.

    `setup` and `test` are shell. Only what setup leaves in the checkout reaches a job. `programs`
    are those that they need from the host, or else from `image`. `environment` is the coder's.
    """

    image: str
    test: str = ""
    setup: Sequence[str] = ()
    programs: Sequence[str] = ()
    environment: Sequence[str] = ()
    extensions: tuple[str, ...] = ()
    test_needs_network: bool = False


class ProjectFiles:
    """Reads a project's files.

    A file that is missing or malformed reads as empty: detection is only ever a guess.
    """

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        self.paths = frozenset(paths)

    def has(self, *paths: str) -> bool:
        return any(path in self.paths for path in paths)

    def count(self, extensions: tuple[str, ...]) -> int:
        return sum(path.endswith(extensions) for path in self.paths)

    def text(self, path: str) -> str:
        if not (self.has(path) and (self._root / path).is_file()):
            return ""
        with open(self._root / path, "rb") as file:
            return decode(file.read(_MAX_FILE_BYTES)).replace("\r\n", "\n")

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        """The mapping under `keys` in a TOML or JSON file."""
        try:
            found: Any = (json.loads if path.endswith(".json") else tomllib.loads)(self.text(path))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}
