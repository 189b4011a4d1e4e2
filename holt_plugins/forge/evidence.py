"""Reads a section, and counts what speaks for each specialist in it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from holt_plugins.forge.plan import Section
from holt_plugins.forge.vocabulary import Term, Vocabulary, stem, words_of

#: The points that one use of a term earns in the text, and in the title.
_POINTS = {"topics": (3, 6), "related": (1.5, 4), "hints": (0.65, 1.25), "headings": (0, 3)}
#: A word in a code block counts for this much of one in prose.
_CODE_SHARE = 0.5
#: BM25's k1: how soon repeating a word stops adding to it.
_SATURATION = 2
#: Longer sections hold more of everyone's words by chance, so each use counts for less.
_USUAL_WORDS = 120

#: Sections that name every subject, and discuss none.
_APPARATUS = re.compile(
    r"[\W\d]*(?:(?:table of )?contents|toc|references|links|see also|acknowledge?ments?|authors?"
    r"|(?:revision|implementation|document) history|licen[cs]e|copyright)\W*",
    re.IGNORECASE,
)


@dataclass
class Evidence:
    """One specialist's terms in one section.

    `uses` counts them by place and kind, as in `title topics`. `by_word` has the points that each
    word earned, and `assured` those that came from a topic in the title or the user's own terms.
    """

    uses: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    by_word: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    assured: float = 0

    @property
    def points(self) -> float:
        return sum(self.by_word.values())

    @property
    def words(self) -> tuple[str, ...]:
        """The words that earned points, the weightiest first."""
        return tuple(sorted(self.by_word, key=lambda word: -self.by_word[word]))

    def count(self, term: Term, spelt: str, place: str, uses: float) -> None:
        if points := _POINTS[term.kind][place != "text"] * uses:
            self.uses[f"{place} {term.kind}"] += uses
            self.by_word[spelt] += points
            if term.is_added or (place, term.kind) == ("title", "topics"):
                self.assured += points


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What matching needs to know of a section.

    `evidence` is by specialist, and `in_parent` names those with a term in the heading above the
    section. `stems` are those of all its words, and `length` counts the words.
    """

    evidence: dict[str, Evidence] = field(default_factory=dict)
    in_parent: frozenset[str] = frozenset()
    stems: tuple[str, ...] = ()
    length: float = 0
    code_share: float = 0
    code_spans: float = 0


def read(section: Section, vocabulary: Vocabulary) -> Reading:
    if _APPARATUS.fullmatch(section.title):
        return Reading()
    title, prose, code = map(words_of, (section.title, section.prose, section.code))
    length = len(prose) + _CODE_SHARE * len(code)
    dilution = max(1, length / _USUAL_WORDS) ** 0.5
    uses: dict[Term, float] = defaultdict(float)
    spelling: dict[Term, str] = {}
    for words, share in ((prose, 1), (code, _CODE_SHARE)):
        for term, spelt in vocabulary.find(words):
            uses[term] += share / dilution
            spelling.setdefault(term, spelt)
    found: dict[str, Evidence] = defaultdict(Evidence)
    for term, count in uses.items():
        saturated = count * (_SATURATION + 1) / (count + _SATURATION)
        found[term.specialist].count(term, spelling[term], "text", saturated)
    for term, spelt in dict(vocabulary.find(title)).items():
        found[term.specialist].count(term, spelling.get(term, spelt), "title", 1)
    for term in _telling(section.subheadings, vocabulary):
        found[term.specialist].uses["subheadings"] += 1 / dilution
    return Reading(
        evidence={name: evidence for name, evidence in found.items() if evidence.by_word},
        in_parent=frozenset(term.specialist for term in _telling(section.parent, vocabulary)),
        stems=tuple(sorted(set(map(stem, {*title, *prose, *code})))),
        length=length,
        code_share=len(code) / (1 + len(prose) + len(code)),
        code_spans=section.prose.count("`") / 2 / dilution,
    )


def _telling(headings: str, vocabulary: Vocabulary) -> list[Term]:
    """The terms in some headings, apart from mere hints."""
    return [term for term in dict(vocabulary.find(words_of(headings))) if term.kind != "hints"]
