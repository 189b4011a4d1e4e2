"""Scores a section for each specialist, by the specialist's words that it holds.

A section's scores depend on nothing but its own text.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import snowballstemmer  # type: ignore[import-untyped, unused-ignore]

from holt_plugins.forge.plan import Section
from holt_plugins.forge.specialists import Specialist

#: What one use of a term is worth in the text, and in the title.
_WEIGHTS = {"topics": (3, 6), "related": (1.5, 4), "hints": (0.65, 1.25), "headings": (0, 3)}
#: A word in a code block counts for this much of one in prose.
_CODE_SHARE = 0.5
#: BM25's k1: how soon repeating a word stops adding to it.
_SATURATION = 2
#: Longer sections hold more of everyone's words by chance, so each use counts for less.
_USUAL_WORDS = 120
#: The evidence that scores 0.5.
_HALF_SCORE = 11

#: Sections that name every subject, and discuss none.
_APPARATUS = re.compile(
    r"[\W\d]*(?:(?:table of )?contents|toc|references|links|see also|acknowledge?ments?|authors?"
    r"|(?:revision|implementation|document) history|licen[cs]e|copyright)\W*",
    re.IGNORECASE,
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:\+\+|#)?|[.,;:!?|](?=\s)")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_STEMMER = snowballstemmer.stemmer("english")


@dataclass(frozen=True)
class Match:
    """How well a specialist fits a section.

    `words` earned the evidence, the weightiest first. `is_in_title` is said of a topic.
    """

    specialist: Specialist
    evidence: float
    words: tuple[str, ...] = ()
    is_in_title: bool = False

    @property
    def score(self) -> float:
        """From 0 towards 1."""
        return self.evidence / (self.evidence + _HALF_SCORE)


class _Term(NamedTuple):
    specialist: str
    kind: str
    stems: tuple[str, ...]
    exact: str


class Matcher:
    def __init__(self, specialists: Iterable[Specialist]) -> None:
        self._specialists = {specialist.name: specialist for specialist in specialists}
        self._by_first_stem: dict[str, list[_Term]] = defaultdict(list)
        for term in self._terms():
            self._by_first_stem[term.stems[0]].append(term)

    def matches(self, section: Section) -> list[Match]:
        """Every specialist with any evidence, the best first."""
        if _APPARATUS.fullmatch(section.title):
            return []
        prose, code = _words(section.prose), _words(section.code)
        dilution = max(1, (len(prose) + _CODE_SHARE * len(code)) / _USUAL_WORDS) ** 0.5
        uses: dict[_Term, float] = defaultdict(float)
        spelling: dict[_Term, str] = {}
        for words, share in ((prose, 1), (code, _CODE_SHARE)):
            for term, spelt in self._find(words):
                uses[term] += share / dilution
                spelling.setdefault(term, spelt)
        earned: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for term, count in uses.items():
            saturated = count * (_SATURATION + 1) / (count + _SATURATION)
            earned[term.specialist][spelling[term]] += _WEIGHTS[term.kind][0] * saturated
        title = dict(self._find(_words(section.title)))
        in_title = {term.specialist for term in title if term.kind == "topics"}
        for term, spelt in title.items():
            earned[term.specialist][spelling.get(term, spelt)] += _WEIGHTS[term.kind][1]
        found = [
            Match(self._specialists[name], evidence, _weightiest(by_word), name in in_title)
            for name, by_word in earned.items()
            if (evidence := sum(by_word.values()))
        ]
        return sorted(found, key=lambda match: (-match.evidence, match.specialist.name))

    def _terms(self) -> Iterator[_Term]:
        for specialist in self._specialists.values():
            seen = set()
            for kind, terms in specialist.terms.items():
                for text in terms:
                    words = _words(text)
                    exact = " ".join(words) if text.startswith("=") else ""
                    term = _Term(specialist.name, kind, tuple(map(_stem, words)), exact)
                    # Two spellings with one stem would count the same word twice.
                    if words and (key := (term.stems, exact, kind == "headings")) not in seen:
                        seen.add(key)
                        yield term

    def _find(self, words: Sequence[str]) -> Iterator[tuple[_Term, str]]:
        """Each use of a term. A phrase hides the built-in terms within it, as in `data race`."""
        stems = tuple(map(_stem, words))
        covered = 0
        for at, stem in enumerate(stems):
            found = []
            for term in self._by_first_stem.get(stem, ()):
                end = at + len(term.stems)
                if stems[at:end] == term.stems:
                    spelt = " ".join(words[at:end])
                    if not term.exact or spelt in _with_plurals(term.exact):
                        found.append((end, term, spelt))
            if found:
                longest = max(end for end, _, _ in found)
                for end, term, spelt in found:
                    if covered < end == longest or self._specialists[term.specialist].is_custom:
                        yield term, spelt
                covered = max(covered, longest)


def _weightiest(by_word: dict[str, float]) -> tuple[str, ...]:
    return tuple(sorted(filter(by_word.get, by_word), key=lambda word: -by_word[word]))


def _with_plurals(word: str) -> tuple[str, ...]:
    return word, f"{word}s", f"{word[:-1]}ies"


def _words(text: str) -> list[str]:
    """The words of a text.

    Identifiers are split into their words. Punctuation stays, so that no phrase spans it.
    """
    return _WORD.findall(_HUMP.sub(" ", unicodedata.normalize("NFKC", text)).casefold())


@functools.lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    return str(_STEMMER.stemWord(word)) if word.isascii() and len(word) < 30 else word
