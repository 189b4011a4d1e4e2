"""Putting forge's blockquotes into a text, and taking them out so that not a byte differs."""

import re
from collections.abc import Mapping, Sequence

from markdown_it.token import Token

from holt_plugins.forge import markdown

_BEGIN = "> <!-- holt:forge begin -->"
# HTML runs on to the next blank line, so one is added after it, and must go with the quote.
_BEGIN_AFTER_BLANK = "> <!-- holt:forge begin, with the blank line above -->"
# A comment is no paragraph, so the line that follows it cannot continue the quote.
_END = "> <!-- holt:forge end -->"
_ENDING = re.compile(r"(?:\r\n|\r|\n)\Z")


def insert(lines: Sequence[str], quotes: Mapping[range, str]) -> str:
    """Quote each text at the end of its range of lines."""
    tokens = markdown.parse_document(lines)
    newline = next((found[0] for line in lines if (found := _ENDING.search(line))), "\n")
    before = [""] * (len(lines) + 1)
    for section, text in quotes.items():
        at, needs_blank = _place(lines, tokens, section)
        body = [_quoted(line) for line in text.split("\n")]
        quote = [*(["", _BEGIN_AFTER_BLANK] if needs_blank else [_BEGIN]), *body, ">", _END]
        if ending := _ENDING.search(lines[at - 1] if at else newline):
            before[at] += "".join(line + ending[0] for line in quote)
        else:  # a text with no final newline still has none
            before[at] += "".join(newline + line for line in quote)
    return "".join(quote + line for quote, line in zip(before, [*lines, ""], strict=True))


def remove(text: str) -> str:
    """The text without forge's quotes. One that is shown in a code block is the author's."""
    if _END not in text:
        return text
    lines = markdown.split_lines(text)
    for token in markdown.parse_document(lines):
        if token.type == "blockquote_open" and token.level == 0:
            _erase_within(lines, markdown.span(token))
    return "".join(lines)


def _quoted(line: str) -> str:
    quoted = f"> {line}".rstrip()
    # A specialist may show a marker as code. One more space, and it marks nothing.
    return f">  {line}" if quoted in (_BEGIN, _BEGIN_AFTER_BLANK, _END) else quoted


def _erase_within(lines: list[str], blockquote: range) -> None:
    start = None
    for at in blockquote:
        line = lines[at].rstrip()
        if line in (_BEGIN, _BEGIN_AFTER_BLANK):
            has_blank = line == _BEGIN_AFTER_BLANK and at > 0 and not lines[at - 1].strip()
            start = at - 1 if has_blank else at
        elif line == _END and start is not None:
            if start and not _ENDING.search(lines[at]):
                lines[start - 1] = _ENDING.sub("", lines[start - 1])
            lines[start : at + 1] = [""] * (at + 1 - start)
            start = None


def _place(lines: Sequence[str], tokens: Sequence[Token], section: range) -> tuple[int, bool]:
    """The line that a quote goes before, and whether it needs a blank line to be seen as one."""
    if section.stop < len(lines):
        return section.stop, False
    # Only the last block of a text can be left open.
    last = next((it for it in reversed(tokens) if it.level == 0 and it.map), None)
    if last is None or last.type not in ("fence", "html_block"):
        return section.stop, False
    start = markdown.span(last).start
    block = [line.rstrip("\r\n") + "\n" for line in lines[start:]]
    for gap in ([], ["\n"]):
        if markdown.parse([*block, *gap, "> quote"])[-1].type == "blockquote_close":
            return section.stop, bool(gap)
    return start, False
