"""make, and the shell scripts that serve as its tests."""

import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from holt_plugins.drivers.check.results import Run
from holt_plugins.drivers.check.runners.base import Runner

_MAKEFILE = re.compile(r"(^|/)(GNUmakefile|[Mm]akefile|[^/]+\.mk)$")
_BUILD_FLAG = re.compile(r"-([lLI]\S+|std=\S+|pthread|D_\w+(=\w+)?)|\\")
_SOURCES = re.compile(r"(^|[;&|])[ \t]*(\.|source) ", re.MULTILINE)
_END = re.compile(r"^(?=exit\b)|\Z", re.MULTILINE)
_MOST_WORDS = 2000  # comparing more takes too long


class Make(Runner):
    suffixes = (".sh", ".bash")

    def is_used(self) -> bool:
        return bool(re.search(r"\bg?make\b", self.script))

    def scripts(self, read: Callable[[str], str]) -> list[str]:
        """The recipes of the targets that the command names, and of those that they need."""
        text = "\n".join(read(it) for it in self.change.old if self._is_read(it))
        rules = re.findall(r"^([\w. -]+):(?!=)(.*(?:\n\t.*)*)", text, re.MULTILINE)
        wanted, found = set(re.findall(r"[\w.-]+", self.script)), []
        while called := [it for it in rules if wanted.intersection(it[0].split())]:
            for _, rest in called:
                needed, *recipe = rest.split("\n")
                wanted.update(needed.split())
                found += recipe
            rules = [it for it in rules if it not in called]
        return found

    def _is_read(self, path: str) -> bool:
        return bool(_MAKEFILE.search(path)) and path.rpartition("/")[0] in self.script

    def restore(self, path: str, base: Run) -> str | None:
        """The base's makefile, with only those edits that the new source files need."""
        if not _MAKEFILE.search(path):
            return None
        old, new = self.change.before(path), self.change.after(path)
        if not old:  # make reads the first of several names, so a new one can replace the base's
            folder = path.rpartition("/")[0]
            rivals = (it for it in self.change.old if it.rpartition("/")[0] == folder)
            old = next((self.change.before(it) for it in rivals if it.endswith("akefile")), "")
            return old if old and path.endswith("akefile") else None
        return self._merged(old.splitlines(True), new.splitlines(True), by_line=True)

    def _merged(self, old: list[str], new: list[str], *, by_line: bool = False) -> str:
        if len(old) + len(new) > _MOST_WORDS * (5 if by_line else 1):
            return "".join(old)
        parts = []
        for tag, *ends in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            was, now = "".join(old[ends[0] : ends[1]]), "".join(new[ends[2] : ends[3]])
            if tag == "replace" and by_line:
                parts.append(
                    self._merged(re.findall(r"\s*\S+|\s+", was), re.findall(r"\s*\S+|\s+", now))
                )
            else:
                parts.append(now if tag != "equal" and self._is_needed(f"{was} {now}") else was)
        return "".join(parts)

    def _is_needed(self, edit: str) -> bool:
        """Whether an edit is about source files that came or went, or only about linking."""
        change = self.change
        moved = {path for path in change.paths if not change.is_edited(path)} - change.named_tests
        is_named = {PurePosixPath(path).stem for path in moved} & set(re.findall(r"[\w-]+", edit))
        return bool(is_named) or all(map(_BUILD_FLAG.fullmatch, edit.split()))

    def canaries(self, files: Sequence[str], base: Run) -> Sequence[str]:
        # Code that a script only runs cannot end the script. Code that it sources can.
        return [path for path in files if _SOURCES.search(self.change.before(path))][-1:]

    def with_canary(self, path: str, text: str, name: str) -> str:
        return _END.sub(f"\necho {name}\ntest 1 = 2 || exit 1\n", text, count=1)
