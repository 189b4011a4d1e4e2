"""A patch as files and numbered lines, with the code highlighted and each doubt at its lines."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.util import ClassNotFound

from holt.text import printable

_KINDS = {"+": "add", "-": "del", "@": "hunk", "\\": "hunk"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_LONGEST_HIGHLIGHTED = 500  # some lexers take quadratic time
_FORMATTER = HtmlFormatter(nowrap=True)


Doubt = Mapping[str, Any]


@dataclass
class Line:
    """A line of a diff, with its number in the old file and in the new, where it has one."""

    kind: str
    code: Markup
    old: int | None = None
    new: int | None = None
    is_doubted: bool = False
    doubts: list[Doubt] = field(default_factory=list)


@dataclass
class FileDiff:
    """One file's change. `doubts` holds those about lines that the diff does not show."""

    path: str
    lines: list[Line] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    is_doubted: bool = False

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)

    def place(self, doubt: Doubt) -> None:
        """Mark the lines of a doubt, and put its text under the last of them."""
        start = doubt.get("start") or 0
        span = range(start, max(doubt.get("end") or 0, start) + 1)
        lines = [it for it in self.lines if (it.new or -1) in span]
        lines = lines or [it for it in self.lines if it.kind == "del" and (it.old or -1) in span]
        for line in lines:
            line.is_doubted = True
        (lines[-1].doubts if lines else self.doubts).append(doubt)
        self.is_doubted = True


def changed_paths(patch: str) -> list[str]:
    return [_path_in(names) for names in re.findall(r"^diff --git (.*)", patch, re.MULTILINE)]


def _path_in(names: str) -> str:
    """The new path in a header. git writes one with unusual letters in quotes, and in octal."""
    path = re.sub(r'^.* "?b/|"$', "", names)
    if names.endswith('"'):
        raw = path.encode(errors="replace").decode("unicode_escape", "replace")
        return raw.encode("latin-1", "replace").decode(errors="replace")
    return path


def file_diffs(patch: str, doubts: Sequence[Doubt] = ()) -> Iterator[FileDiff]:
    for section in re.split(r"^diff --git ", printable(patch), flags=re.MULTILINE)[1:]:
        names, *texts = section.rstrip("\n").split("\n")
        path = _path_in(names)
        diff = FileDiff(path, list(_lines(texts, _lexer_for(path))))
        for doubt in doubts:
            if doubt.get("path") == path:
                diff.place(doubt)
        yield diff


def _lines(texts: list[str], lexer: Lexer) -> Iterator[Line]:
    in_hunks, old, new = False, 0, 0
    for text in texts:
        if hunk := _HUNK.match(text):
            in_hunks, old, new = True, int(hunk[1]), int(hunk[2])
        kind = _KINDS.get(text[:1], "same") if in_hunks else "hunk"
        if kind != "hunk":
            code = Markup.escape(text[:1]) + _code(text[1:], lexer)
            yield Line(kind, code, None if kind == "add" else old, None if kind == "del" else new)
            old, new = old + (kind != "add"), new + (kind != "del")
        elif in_hunks or not text.startswith(("index ", "--- ", "+++ ")):
            yield Line(kind, Markup.escape(text))


@functools.lru_cache(256)
def _lexer_for(path: str) -> Lexer:
    try:
        lexer: Lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer()
    return lexer


@functools.lru_cache(20_000)  # versions of a change share most of their lines
def _code(text: str, lexer: Lexer) -> Markup:
    if len(text) > _LONGEST_HIGHLIGHTED or isinstance(lexer, TextLexer):
        return Markup.escape(text)
    return Markup(highlight(text, lexer, _FORMATTER).replace("\n", ""))  # Pygments escapes it
