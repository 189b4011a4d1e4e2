"""Tests as they are written in source files, and finding the one that a report names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from holt_plugins.drivers.check.results import family_of

LITERAL = re.compile(
    r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?"""
)
_COMMENT = re.compile(r"^[ \t]*(?:#(?![\[!]|if\b|\s*(?:define|undef|pragma)\b)|//).*", re.MULTILINE)
_CLOSING = (")", "]", "}")


@dataclass(frozen=True)
class Definition:
    """A test's source, with its decorators. `start` and `end` are line numbers."""

    path: str
    name: str
    start: int
    end: int
    text: str


def without_comments(text: str) -> str:
    """Blank the lines that are only a comment."""
    return _COMMENT.sub("", text)


def literals(text: str) -> set[str]:
    """The strings and numbers in some code, whichever quotes it uses."""
    return {found.strip("\"'") for found in LITERAL.findall(text)}


def by_indentation(path: str, text: str, opening: re.Pattern[str]) -> Iterator[Definition]:
    """Each block that begins with a match, whose group `name` names it, to where it dedents."""
    lines, number, offset = text.split("\n"), 0, 0
    for found in opening.finditer(text):
        number += text.count("\n", offset, found.start())
        offset = found.start()
        depth = _indentation(lines[number])
        last = number + text.count("\n", offset, found.end())
        in_string = False
        for index in range(last + 1, len(lines)):
            line = lines[index]
            is_outside = _indentation(line) <= depth and not line.lstrip().startswith(_CLOSING)
            if line.strip() and not in_string and (is_outside or _indentation(line) < depth):
                break
            in_string ^= bool((line.count('"""') + line.count("'''") + line.count("`")) % 2)
            last = index if line.strip() else last
        body = without_comments("\n".join(lines[number : last + 1]))
        yield Definition(path, found["name"], number + 1, last + 1, body)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


class Index:
    """Finds a definition by the name that a runner reports, such as `tests.test_a.T.test_b[1]`."""

    def __init__(self, definitions: Iterable[Definition]) -> None:
        self.all = list(definitions)
        self._by_last_word = defaultdict(list)
        for each in self.all:
            self._by_last_word[_last_word(each.name)].append(each)

    def find(self, test: str) -> Definition | None:
        family = family_of(test)
        named = [it for it in self._by_last_word[_last_word(family)] if family.endswith(it.name)]
        words = set(re.findall(r"\w+", family))

        def nearness(each: Definition) -> int:
            return len(words & set(re.findall(r"\w+", str(PurePosixPath(each.path)))))

        return max(named, key=nearness, default=None)


def _last_word(name: str) -> str:
    return "".join(re.findall(r"\w+", name[-200:])[-1:])
