"""The change under review: which files differ from the base, and their text on each side."""

import functools
from collections.abc import Mapping

from holt.api import Workbench
from holt.globs import matching
from holt.text import from_bytes

MAX_SOURCE_BYTES = 2 << 20


class Change:
    """`paths` differ between `old` and `new`, which list the files of the base and the change."""

    def __init__(self, bench: Workbench) -> None:
        self.patterns = bench.agent.options.get("tests", ())
        self._bench = bench
        self._texts: dict[tuple[str, bool], str] = {}

    @functools.cached_property
    def old(self) -> Mapping[str, str]:
        return self._bench.list_files(at_base=True)

    @functools.cached_property
    def new(self) -> Mapping[str, str]:
        return self._bench.list_files()

    @functools.cached_property
    def paths(self) -> list[str]:
        return sorted({path for path, _ in self.old.items() ^ self.new.items()})

    @functools.cached_property
    def named_tests(self) -> set[str]:
        """The files on either side that the gate's `tests` names."""
        return set(matching({*self.old, *self.new}, self.patterns))

    def is_edited(self, path: str) -> bool:
        return path in self.old and path in self.new and self.old[path] != self.new[path]

    def before(self, path: str) -> str:
        """A file's text on the base. Empty if there is none, or it is too large to be source."""
        return self._text(path, True) if path in self.old else ""

    def after(self, path: str) -> str:
        """A file's text with the change, likewise."""
        return self._text(path, False) if path in self.new else ""

    def _text(self, path: str, at_base: bool) -> str:
        if (path, at_base) not in self._texts:
            data = self._bench.read_file(path, at_base=at_base) or b""
            self._texts[path, at_base] = from_bytes(data) if len(data) <= MAX_SOURCE_BYTES else ""
        return self._texts[path, at_base]

    def added_lines(self, path: str) -> list[str]:
        old = {line.strip() for line in self.before(path).split("\n")}
        return [line for line in self.after(path).split("\n") if line.strip() not in old]

    def only_adds_to(self, path: str, old: str | None = None) -> bool:
        """Whether every line of `old`, or else of the base's file, is still in this file."""
        new = {line.strip() for line in self.after(path).split("\n")}
        return all(line.strip() in new for line in (old or self.before(path)).split("\n"))

    def span(self, path: str) -> tuple[int, int]:
        """The first and last line that differ: in the new file, or the old if it was deleted."""
        old, new = (text.rstrip("\n").split("\n") for text in (self.before(path), self.after(path)))
        if path not in self.new:
            return 1, len(old)
        same = _common(old, new)
        start = min(same + 1, len(new))
        return start, max(start, len(new) - _common(old[same:][::-1], new[same:][::-1]))


def _common(old: list[str], new: list[str]) -> int:
    """How many lines two texts begin with alike."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
