"""Scores each section of a plan for each specialist."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from holt_plugins.forge.evidence import Reading, read
from holt_plugins.forge.plan import Section
from holt_plugins.forge.scoring import Features, Weights, features_of, fitted_weights, probability
from holt_plugins.forge.specialists import Specialist
from holt_plugins.forge.vocabulary import Vocabulary

#: Where no weights are fitted, this many points score 0.63, and twice as many 0.86.
_POINTS_SCALE = 12


@dataclass(frozen=True)
class Match:
    """How well a specialist fits a section, from 0 to 1.

    `words` earned the match, the weightiest first.
    """

    specialist: Specialist
    score: float
    words: tuple[str, ...] = ()


def match(sections: Sequence[Section], specialists: Iterable[Specialist]) -> Iterator[list[Match]]:
    """For each section of a plan, every specialist with any evidence there, the best first."""
    by_name = {specialist.name: specialist for specialist in specialists}
    weights = fitted_weights()
    fitted = [name for name in weights if name in by_name and not by_name[name].is_custom]
    vocabulary = Vocabulary(by_name.values())
    readings = [read(section, vocabulary) for section in sections]
    for reading, features in zip(readings, features_of(readings, fitted), strict=True):
        yield ranked(reading, features, by_name, weights)


def ranked(
    reading: Reading,
    features: Mapping[str, Features],
    specialists: Mapping[str, Specialist],
    weights: Weights,
) -> list[Match]:
    """One section's matches, the best first. Those without `features` are scored by points."""
    found = []
    for name, evidence in reading.evidence.items():
        if name in features:
            # The fit may not talk down what the plan's title or the user's settings say outright.
            score = max(probability(features[name], weights[name]), _by_points(evidence.assured))
        else:
            score = _by_points(evidence.points)
        found.append(Match(specialists[name], score, evidence.words))
    return sorted(found, key=lambda it: (-it.score, it.specialist.name))


def _by_points(points: float) -> float:
    return 1 - math.exp(-points / _POINTS_SCALE)
