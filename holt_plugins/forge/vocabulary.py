"""Finds the specialists' words and phrases in a text."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import snowballstemmer  # type: ignore[import-untyped, unused-ignore]

from holt_plugins.forge.specialists import Specialist

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:\+\+|#)?|[.,;:!?|](?=\s)")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_STEMMER = snowballstemmer.stemmer("english")


class Term(NamedTuple):
    """One word or phrase of a specialist. `is_added` says that the user gave it."""

    specialist: str
    kind: str
    stems: tuple[str, ...]
    exact: str
    is_added: bool


class Vocabulary:
    def __init__(self, specialists: Iterable[Specialist]) -> None:
        self._by_first_stem: dict[str, list[Term]] = defaultdict(list)
        for specialist in specialists:
            for term in _terms(specialist):
                self._by_first_stem[term.stems[0]].append(term)

    def find(self, words: Sequence[str]) -> Iterator[tuple[Term, str]]:
        """Each use of a term, and how it is spelt there.

        A phrase hides the built-in terms within it, as `data race` hides `data`.
        """
        stems = tuple(map(stem, words))
        covered = 0
        for at, first in enumerate(stems):
            found = []
            for term in self._by_first_stem.get(first, ()):
                end = at + len(term.stems)
                if stems[at:end] == term.stems:
                    spelt = " ".join(words[at:end])
                    if not term.exact or spelt in _with_plurals(term.exact):
                        found.append((end, term, spelt))
            if found:
                longest = max(end for end, _, _ in found)
                for end, term, spelt in found:
                    if covered < end == longest or term.is_added:
                        yield term, spelt
                covered = max(covered, longest)


def _terms(specialist: Specialist) -> Iterator[Term]:
    seen = set()
    for kind, texts in specialist.terms.items():
        for text in texts:
            words = words_of(text)
            stems = tuple(map(stem, words))
            exact = " ".join(words) if text.startswith("=") else ""
            # Two spellings with one stem would count the same word twice.
            if words and (key := (stems, exact, kind == "headings")) not in seen:
                seen.add(key)
                is_added = specialist.is_custom or text in specialist.added
                yield Term(specialist.name, kind, stems, exact, is_added)


def _with_plurals(word: str) -> tuple[str, ...]:
    return word, f"{word}s", f"{word[:-1]}ies"


def words_of(text: str) -> list[str]:
    """The words of a text.

    Identifiers are split into their words. Punctuation stays, so that no phrase spans it.
    """
    return _WORD.findall(_HUMP.sub(" ", unicodedata.normalize("NFKC", text)).casefold())


@functools.lru_cache(maxsize=65536)
def stem(word: str) -> str:
    return str(_STEMMER.stemWord(word)) if word.isascii() and len(word) < 30 else word
