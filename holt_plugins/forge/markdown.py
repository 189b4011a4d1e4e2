"""Markdown's block structure, by line. Lines keep their endings, so joining them loses nothing."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FRONT_MATTER_KEY = re.compile(r"[\w\"'-]+[\w\"' .-]*[:=]")
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}
_BOLD_LINE = re.compile(r"(\*\*|__)(?=\S)((?:(?!\1).){1,120})(?<=\S)\1:?")
#: The level of a paragraph that opens with a line all in bold: below every real heading.
BOLD = 7

# Inline markup is most of the cost of parsing, and matters only in titles.
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_BLOCKS_WITHOUT_HTML = MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])
_INLINE = MarkdownIt("commonmark")


def split_lines(text: str) -> list[str]:
    """Split text at the line endings that Markdown knows, which are fewer than Python's."""
    return _LINE.findall(text)


def parse(lines: Sequence[str]) -> list[Token]:
    return _BLOCKS.parse("".join(lines))


def parse_without_html(lines: Sequence[str]) -> list[Token]:
    """The blocks as they would be with all HTML and link definitions escaped."""
    return _BLOCKS_WITHOUT_HTML.parse("".join(lines))


def parse_document(lines: Sequence[str]) -> list[Token]:
    """Parse a whole file, which may open with front matter."""
    skipped = _front_matter_length(lines)
    return parse([*[" \n"] * skipped, *lines[skipped:]])


def span(token: Token) -> range:
    """The lines that a block covers, counted from 0."""
    return range(*token.map) if token.map else range(0)


def heading_at(tokens: Sequence[Token], index: int) -> tuple[int, str] | None:
    """The level and plain title of the heading that opens there, outside any list or quote."""
    token = tokens[index]
    if token.level == 0 and token.type == "heading_open":
        return int(token.tag[1]), _plain(tokens[index + 1].content)
    if token.level == 0 and token.type == "paragraph_open":
        opening = tokens[index + 1].content.partition("\n")[0].strip()
        if bold := _BOLD_LINE.fullmatch(opening):
            return BOLD, _plain(bold[2]).removesuffix(":")
    return None


def _plain(inline: str) -> str:
    parts = _INLINE.parseInline(inline[:1000])[0].children or []
    shown = (" " if "break" in it.type else it.content for it in parts if it.type != "html_inline")
    return " ".join("".join(shown).split())


def _front_matter_length(lines: Sequence[str]) -> int:
    """How many lines of front matter a document has.

    A rule may open a document too, so front matter must start at once and hold a key.
    """
    ends = _FRONT_MATTER_ENDS.get(lines[0].rstrip()) if len(lines) > 1 else None
    if not ends or not lines[1].strip():
        return 0
    last = next((at for at in range(1, len(lines)) if lines[at].rstrip() in ends), 0)
    return last + 1 if any(_FRONT_MATTER_KEY.match(line[:200]) for line in lines[1:last]) else 0
