"""Decides who is asked about which section."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from holt_plugins.forge.matching import Match, match
from holt_plugins.forge.plan import Section
from holt_plugins.forge.specialists import ENRICHMENT, GENERALIST, ORACLE, Specialist


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How many matches become tasks.

    A match needs a score of `threshold`. Where none has, the best guess is taken if it scores
    `guess_threshold`, and otherwise the section is left alone.
    """

    threshold: float = 0.3
    guess_threshold: float = 0.22
    max_per_section: int = 3
    max_total: int = 8
    exhaustive: bool = False


EXHAUSTIVE = Limits(
    threshold=0.15, guess_threshold=0.1, max_per_section=5, max_total=12, exhaustive=True
)


@dataclass(frozen=True)
class Assignment:
    section: Section
    match: Match

    @property
    def specialist(self) -> Specialist:
        return self.match.specialist

    @property
    def name(self) -> str:
        """Unique in the plan, and safe as a file name."""
        return f"{self.section.slug}.{self.specialist.name}"


@dataclass(frozen=True)
class Selection:
    """The tasks chosen for a plan.

    `chosen` is in the plan's order. `over_cap` counts the matches that `max_total` cut.
    """

    chosen: Sequence[Assignment]
    over_cap: int
    unmatched: Sequence[Section]


def assign(
    sections: Sequence[Section], specialists: Mapping[str, Specialist], limits: Limits
) -> Selection:
    """Choose specialists for a plan's sections.

    The oracle is asked only if it is among `specialists`.
    """
    eligible = {
        name: specialist
        for name, specialist in specialists.items()
        if limits.exhaustive or specialist.tier == ENRICHMENT
    }
    candidates, unmatched = [], []
    for section, scored in zip(sections, match(sections, eligible.values()), strict=True):
        matches = worth_asking(scored, limits)
        if not matches and GENERALIST in eligible:
            matches = [Match(eligible[GENERALIST], 0)]
        if not matches:
            unmatched.append(section)
        candidates += [Assignment(section, it) for it in matches]
    candidates.sort(key=lambda it: -it.match.score)
    if ORACLE in eligible:
        _add_second_opinion(candidates, eligible[ORACLE], limits)
    chosen = sorted(candidates[: limits.max_total], key=lambda it: it.section.line)
    return Selection(chosen, len(candidates) - len(chosen), unmatched)


def worth_asking(matches: Sequence[Match], limits: Limits) -> list[Match]:
    """Those of a section's ranked matches that deserve a task, the user's own specialists first."""
    strong = [it for it in matches if it.score >= limits.threshold]
    strong.sort(key=lambda it: not it.specialist.is_custom)
    guess = [it for it in matches[:1] if it.score >= limits.guess_threshold]
    return (strong or guess)[: limits.max_per_section]


def _add_second_opinion(ranked: list[Assignment], oracle: Specialist, limits: Limits) -> None:
    """The oracle follows the best match whose section has room for it."""
    if any(it.specialist is oracle for it in ranked):  # the user gave it topics
        return
    taken = Counter(it.section.line for it in ranked)
    for at, best in enumerate(ranked):
        if taken[best.section.line] < limits.max_per_section:
            second = Match(oracle, best.match.score, best.match.words)
            ranked.insert(at + 1, Assignment(best.section, second))
            return
