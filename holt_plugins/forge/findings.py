"""A specialist's report: sorted under the five headings, and made safe to quote in a plan."""

import itertools
import re
from collections.abc import Iterator

from holt.text import printable
from holt_plugins.forge import markdown

#: Each heading, and the titles that count as it.
HEADINGS = {
    "Best Practices": r"best practices?",
    "Performance": r"performance( considerations| notes)?",
    "Implementation Details": r"implementation( details| notes)?",
    "Edge Cases": r"edge cases?( (&|and) risks)?|risks",
    "References": r"references?|sources",
}
MAX_REPORT = 100_000
MAX_QUOTED_PER_HEADING = 3000
_UNSORTED = ""
_NOTHING = re.compile(r"[-*_\s]*(none|n/a|nothing)?[.*_\s]*", re.IGNORECASE)
# HTML, images and link definitions could hide text, call a server or redirect the plan's links.
# The first two alternatives step over escapes and code spans. A stray backtick is escaped
# too, or it could pair with one on another line and turn a code span inside out.
_ACTIVE = re.compile(r"\\.|(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|(<(?=[A-Za-z/!?])|!(?=\[)|(?<=\]):|`)")


def _by_heading(report: str) -> dict[str, str]:
    """The text under each heading that has any. What precedes the first is under ''."""
    lines = markdown.split_lines(printable(report[:MAX_REPORT]).strip() + "\n")
    tokens = markdown.parse(lines)
    if len(tokens) == 1 and tokens[0].info.strip() in ("markdown", "md"):  # all of it in a fence
        lines = markdown.split_lines(tokens[0].content)
        tokens = markdown.parse(lines)
    starts = {0: _UNSORTED}
    for index, token in enumerate(tokens):
        if not (found := markdown.heading_at(tokens, index)):
            continue
        level, title = found
        at = markdown.span(token).start
        if heading := _heading_for(title):
            starts[at] = heading
        if heading or level != markdown.BOLD:
            own = range(at, at + 1) if level == markdown.BOLD else markdown.span(token)
            lines[own.start : own.stop] = [""] * len(own)
            # Any other heading stays as a bold line, and so out of the plan's outline.
            lines[at] = "" if heading or not title else f"\n**{title}**\n\n"
    texts = dict.fromkeys((_UNSORTED, *HEADINGS), "")
    for start, end in itertools.pairwise([*starts, len(lines)]):
        text = "".join(lines[start:end]).strip("\n")
        if len(text) > 200 or not _NOTHING.fullmatch(text):
            texts[starts[start]] += f"\n\n{text}"
    return {heading: text.strip("\n") for heading, text in texts.items() if text}


def as_file(title: str, report: str) -> str:
    """What is kept in research/. Empty if the report says nothing."""
    parts = [
        f"### {heading}\n\n{_inert(text)}" if heading else _inert(text)
        for heading, text in _by_heading(report).items()
    ]
    return "\n\n".join([f"## {_inert(title)}", *parts]) + "\n" if parts else ""


def as_quote(specialist: str, file_text: str, file_name: str) -> str:
    """The part of a section's blockquote that is this specialist's."""
    parts = [f"**Forge: {specialist}**"]
    for heading, text in _by_heading(file_text.partition("\n")[2]).items():
        parts += [f"**{heading}**"] if heading else []
        if len(text) > MAX_QUOTED_PER_HEADING:
            start = text[:MAX_QUOTED_PER_HEADING]
            parts.append(_inert(start.rpartition("\n")[0] or start))
            parts.append(f"(Cut short. The rest is in `{file_name}`.)")
        else:
            parts.append(text)
    return "\n\n".join(parts)


def _heading_for(title: str) -> str:
    bare = re.sub(r"^[\W\d]+|\W+$", "", title.lower())
    return next((name for name, titles in HEADINGS.items() if re.fullmatch(titles, bare)), "")


def _inert(text: str) -> str:
    return "".join(_inert_lines(markdown.split_lines(text + "\n"))).rstrip("\n")


def _inert_lines(lines: list[str]) -> Iterator[str]:
    tokens = markdown.parse_without_html(lines)
    blocks = [token for token in tokens if token.type in ("fence", "code_block")]
    code = {at for block in blocks for at in markdown.span(block)}
    for at, line in enumerate(lines):
        yield line if at in code else _ACTIVE.sub(_escaped, line)
    last = tokens[-1] if tokens else None
    if last and last.type == "fence" and last.content.count("\n") + 1 == len(markdown.span(last)):
        yield last.markup  # left open, it would swallow the findings that follow


def _escaped(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found[2] else found[0]
