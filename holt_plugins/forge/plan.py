"""A plan: a Markdown file, read without loss and cut into sections."""

import contextlib
import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from markdown_it.token import Token

from holt.api import HoltError
from holt.files import read_up_to
from holt.text import encoding_of, first_line, readable
from holt_plugins.forge import markdown, quotes

MAX_PLAN_BYTES = 1024 * 1024
MAX_PLAN_LINES = 50_000
#: Text above the first section is a section too, from this many words on.
_LONG_INTRODUCTION = 80
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|\]\([^()\s]*\)|\bhttps?://\S+", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Section:
    """One part of a plan.

    `lines` index `Plan.lines`; `line` is where it starts in the file, counted from 1. `slug` is
    safe as a file name, and unique in the plan. `prose` and `code` are what a reader sees under the
    title. `parent` is the title of the heading above it, and `subheadings` are those within it.
    """

    title: str
    slug: str
    line: int
    lines: range
    prose: str
    code: str
    parent: str
    subheadings: str


class _Heading(NamedTuple):
    token: int
    line: int
    level: int
    title: str


class Plan:
    """A Markdown plan.

    `data` is the file's bytes, and `lines` its text less the quotes of an earlier forge.
    """

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.data = data
        self.sha256 = hashlib.sha256(data).hexdigest()
        self._codec = encoding_of(data)
        text = _as_text(name, data, self._codec)
        as_saved = markdown.split_lines(text)
        if len(as_saved) > MAX_PLAN_LINES:
            raise _too_large(f"{MAX_PLAN_LINES:,} lines")
        self.lines = markdown.split_lines(quotes.remove(text))
        self.sections = list(_sections(Path(name).stem, self.lines, _numbers(self.lines, as_saved)))

    def text_of(self, section: Section | None = None) -> str:
        lines = self.lines[section.lines.start : section.lines.stop] if section else self.lines
        return readable("".join(lines)).replace("\r\n", "\n")

    def enriched(self, findings: Mapping[Section, str]) -> bytes:
        """A copy with each text quoted at the end of its section, in the plan's own encoding."""
        spelt = {
            section.lines: text.encode(self._codec, "xmlcharrefreplace").decode(self._codec)
            for section, text in findings.items()
        }
        return quotes.insert(self.lines, spelt).encode(self._codec, "surrogateescape")


def read_plan(path: Path) -> Plan:
    data = read_up_to(path, MAX_PLAN_BYTES, "the plan")
    if len(data) > MAX_PLAN_BYTES:
        raise _too_large(f"{MAX_PLAN_BYTES >> 20} MiB")
    plan = Plan(readable(path.name), data)
    if not plan.sections:
        raise HoltError("the plan is empty", f"{path} has no text.", "Write the plan in Markdown.")
    return plan


def _too_large(limit: str) -> HoltError:
    return HoltError(
        "the plan is too large",
        f"A plan may have up to {limit}, and this one has more.",
        "Split it, and forge each part.",
    )


def _as_text(name: str, data: bytes, codec: str) -> str:
    """Decode a plan such that encoding it gives the same bytes again."""
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(codec, "surrogateescape")):
            return text
    raise HoltError("the plan is not text", f"{name} holds binary data.", "Save it as Markdown.")


def _numbers(lines: Sequence[str], as_saved: Sequence[str]) -> list[int]:
    """The number that each of `lines` has in the file, where quotes may lie between them."""
    saved = enumerate(as_saved, 1)
    return [
        next((number for number, it in saved if it.startswith(line)), len(as_saved))
        for line in lines
    ]


def _sections(name: str, lines: Sequence[str], numbers: Sequence[int]) -> Iterator[Section]:
    tokens = markdown.parse_document(lines)
    headings = [
        _Heading(index, markdown.span(token).start, *found)
        for index, token in enumerate(tokens)
        if (found := markdown.heading_at(tokens, index))
    ]
    cuts = _cuts(headings)
    end = _Heading(len(tokens), len(lines), 0, "")
    opening = headings[0] if headings and headings[0] not in cuts else _Heading(0, 0, 0, name)
    introduction = " ".join(_content(tokens[: [*cuts, end][0].token]))
    if len(introduction.split()) >= (_LONG_INTRODUCTION if cuts else 1):
        cuts.insert(0, opening._replace(token=0))
    slugs: Counter[str] = Counter()
    deepest = max((cut.level for cut in cuts), default=0)
    places = [heading.token for heading in headings]
    parent = "" if opening.level == 0 else opening.title
    for heading, following in zip(cuts, [*cuts, end][1:], strict=True):
        prose, code = _content(tokens[heading.token : following.token], heading)
        title = first_line(readable(heading.title), 200) or "(untitled)"
        slugs[slug := _slug(title)] += 1
        within = headings[
            bisect_right(places, heading.token) : bisect_left(places, following.token)
        ]
        if heading.level < deepest:
            parent = heading.title
        yield Section(
            title=title,
            slug=slug if slugs[slug] == 1 else f"{slug}_{slugs[slug]}",
            line=numbers[heading.line],
            lines=range(heading.line, following.line),
            prose=prose,
            code=code,
            parent=parent,
            subheadings=". ".join(it.title for it in within),
        )


def _cuts(headings: Sequence[_Heading]) -> list[_Heading]:
    """The headings that begin sections: each H2, or else the top level below a lone title."""
    levels = Counter(heading.level for heading in headings)
    level = 1 if levels[1] > 1 and not levels[2] else min(set(levels) - {1}, default=1)
    cuts = [heading for heading in headings if heading.level <= level]
    return cuts[1:] if cuts and cuts[0].level < level else cuts


def _content(tokens: Sequence[Token], title: _Heading | None = None) -> tuple[str, str]:
    if title and 0 < title.level < markdown.BOLD:
        tokens = [token for token in tokens if markdown.span(token).start != title.line]
    prose = (_UNSEEN.sub(" ", it.content) for it in tokens if it.type in ("inline", "html_block"))
    code = (token.content for token in tokens if token.type in ("fence", "code_block"))
    return "\n".join(prose), "\n".join(code)


def _slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", letters))[:60].rstrip("-") or "section"
