"""Turns evidence into a score for a built-in specialist, by logistic regression.

benchmarks/forge_matching.py fits the weights, on the features that this module computes.
"""

import functools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from holt_plugins.forge.evidence import Reading

WEIGHTS_FILE = Path(__file__).parent / "templates" / "weights.json"
#: Marks the features that are a word's stem.
WORD = "~"
#: Points in the rest of the plan, at which it is half trusted as context.
_HALF_CONTEXT = 30

Features = dict[str, float]
#: By specialist, then by feature.
Weights = Mapping[str, Mapping[str, float]]


@functools.cache
def fitted_weights() -> Weights:
    weights: Weights = json.loads(WEIGHTS_FILE.read_bytes())
    return weights


def probability(features: Features, weights: Mapping[str, float]) -> float:
    odds = sum(weights.get(name, 0) * value for name, value in features.items())
    return (1 + math.tanh(odds / 2)) / 2  # the logistic function, in a form that cannot overflow


def features_of(plan: Sequence[Reading], names: Sequence[str]) -> Iterator[dict[str, Features]]:
    """For each section, the features of each named specialist that has evidence in it."""
    points = [
        {name: it.evidence[name].points for name in names if name in it.evidence} for it in plan
    ]
    in_plan: Counter[str] = Counter()
    for here in points:
        in_plan.update(here)
    for reading, here in zip(plan, points, strict=True):
        elsewhere = {name: in_plan[name] - here.get(name, 0) for name in in_plan}
        common = _of_section(reading)
        yield {
            name: {**common, **_of_specialist(name, reading, here), **_of_plan(name, elsewhere)}
            for name in here
        }


def _of_section(reading: Reading) -> Features:
    each = 1 / math.sqrt(len(reading.stems) + 20)
    return {
        "bias": 2,
        "length": math.log1p(min(reading.length, 300)) / 2 - 2,
        "code": reading.code_share,
        "code spans": math.log1p(reading.code_spans) / 2,
        **{WORD + stem: each for stem in reading.stems},
    }


def _of_specialist(name: str, reading: Reading, points: Mapping[str, float]) -> Features:
    rival = max((points[other] for other in points if other != name), default=0)
    return {
        **{kind: math.log1p(uses) for kind, uses in reading.evidence[name].uses.items()},
        "points": math.log1p(points[name]),
        "rival": math.log1p(rival),
        "share of best": points[name] / (1 + max(points[name], rival)),
        "parent": name in reading.in_parent,
    }


def _of_plan(name: str, elsewhere: Mapping[str, float]) -> Features:
    """How much the rest of the plan is about this subject. A lone section gets zeros."""
    total = sum(elsewhere.values())
    return {
        "plan": total / (total + _HALF_CONTEXT),
        "share of plan": 3 * elsewhere[name] / (total + _HALF_CONTEXT),
    }
