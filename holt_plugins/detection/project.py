"""What detection reads, and what it concludes."""

import configparser
import functools
import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holt.api import HoltError
from holt.parsing.yaml_file import read_yaml
from holt.text import decode

_MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to build and test one project. All commands are shell, run in the project's folder.

    Only what `setup` leaves in the checkout reaches a job. `rebuild` makes again, offline, what
    `setup` made from the sources: it is empty if there is no such thing, and None if only `setup`
    itself can. `tests` are patterns for the suite's files. `programs` are those that the commands
    need from the host, or else from `image`. `environment` is the coder's. `origin` is the file
    that named the test command, and `notes` are for the user.
    """

    image: str
    test: str = ""
    tests: Sequence[str] = ()
    setup: Sequence[str] = ()
    #: Where `setup` and `rebuild` run, if a project above this one installs it.
    setup_folder: str | None = None
    rebuild: Sequence[str] | None = ()
    programs: Sequence[str] = ()
    environment: Sequence[str] = ()
    extensions: tuple[str, ...] = ()
    test_needs_network: bool = False
    origin: str = ""
    notes: Sequence[str] = ()


class ProjectFiles:
    """Reads the files of a repository, or of the project in one of its folders.

    A file that is missing or malformed reads as empty: detection is only ever a guess.
    """

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self.root = root
        self.paths = frozenset(paths)
        self.repository = self
        #: The project's folder in the repository, and those of other projects inside its own.
        self.folder = ""
        self.nested: Sequence[str] = ()
        self.read_text = functools.cache(_read)
        self.read_data = functools.cache(self._parse)

    def within(self, folder: str, without: Sequence[str] = ()) -> "ProjectFiles":
        """The project in a folder of the repository, less the projects in the folders `without`."""
        prefix = f"{folder}/" if folder else ""
        nested = [it.removeprefix(prefix) for it in without if it.startswith(prefix) and it]
        left_out = tuple(f"{it}/" for it in nested)
        inside = (it.removeprefix(prefix) for it in self.repository.paths if it.startswith(prefix))
        view = ProjectFiles(
            self.repository.root / folder, (it for it in inside if not it.startswith(left_out))
        )
        view.repository, view.folder, view.nested = self.repository, folder, nested
        return view

    def has(self, *paths: str) -> bool:
        return any(path in self.paths for path in paths)

    def holds(self, path: str) -> bool:
        """Whether `path` is one of the project's files or folders."""
        prefix = path.rstrip("/") + "/"
        return self.has(path) or any(it.startswith(prefix) for it in self.paths)

    def count(self, extensions: tuple[str, ...]) -> int:
        return sum(path.endswith(extensions) for path in self.paths)

    def named(self, pattern: str) -> list[str]:
        """The paths that a regular expression matches in full."""
        return sorted(filter(re.compile(pattern).fullmatch, self.paths))

    def text(self, path: str) -> str:
        return self.repository.read_text(self.root / path) if self.has(path) else ""

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        """The mapping under `keys` in a TOML, JSON, YAML or INI file."""
        return table(self.repository.read_data(self.root / path), *keys) if self.has(path) else {}

    def _parse(self, path: Path) -> Any:
        if not (text := self.read_text(path)):
            return {}
        try:
            if path.suffix in (".yml", ".yaml"):
                return read_yaml(path).data
            if path.suffix in (".ini", ".cfg"):
                return parse_ini(text)
            return json.loads(text) if path.suffix == ".json" else tomllib.loads(text)
        except (ValueError, RecursionError, HoltError):
            return {}


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with open(path, "rb") as file:
            return decode(file.read(_MAX_FILE_BYTES)).replace("\r\n", "\n")
    except OSError:
        return ""


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    """A setting that takes one value or several, as a list."""
    return value if isinstance(value, list) else [value] if value else []


def texts(value: Any) -> list[str]:
    return [it for it in items(value) if isinstance(it, str)]
