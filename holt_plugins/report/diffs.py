"""A patch as files and lines, with the code in each line highlighted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.util import ClassNotFound

from holt.text import printable

_KINDS = {"+": "add", "-": "del", "@": "hunk"}
_LONGEST_HIGHLIGHTED = 500  # some lexers take quadratic time
_FORMATTER = HtmlFormatter(nowrap=True)


@dataclass
class FileDiff:
    path: str
    lines: list[tuple[str, Markup]] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(each == kind for each, _ in self.lines)


def changed_paths(patch: str) -> list[str]:
    return [_path_in(names) for names in re.findall(r"^diff --git (.*)", patch, re.MULTILINE)]


def _path_in(names: str) -> str:
    return re.sub(r'^.* "?b/|"$', "", names)


def file_diffs(patch: str) -> Iterator[FileDiff]:
    for section in re.split(r"^diff --git ", printable(patch), flags=re.MULTILINE)[1:]:
        names, *lines = section.rstrip("\n").split("\n")
        diff = FileDiff(_path_in(names))
        lexer, in_hunks = _lexer_for(diff.path), False
        for line in lines:
            in_hunks = in_hunks or line.startswith("@@")
            kind = _KINDS.get(line[:1], "same") if in_hunks else "hunk"
            if kind != "hunk":
                diff.lines.append((kind, Markup.escape(line[:1]) + _code(line[1:], lexer)))
            elif in_hunks or not line.startswith(("index ", "--- ", "+++ ")):
                diff.lines.append((kind, Markup.escape(line)))
        yield diff


def _lexer_for(path: str) -> Lexer:
    try:
        lexer: Lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer()
    return lexer


def _code(text: str, lexer: Lexer) -> Markup:
    if len(text) > _LONGEST_HIGHLIGHTED or isinstance(lexer, TextLexer):
        return Markup.escape(text)
    return Markup(highlight(text, lexer, _FORMATTER).replace("\n", ""))  # Pygments escapes it
