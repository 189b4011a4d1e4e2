"""Fits the weights of forge's matching to labelled sections. forge_matching.py runs it."""

from collections import Counter, defaultdict

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from holt_plugins.forge.scoring import WORD

#: The inverse strength of the L2 penalty.
C = 0.2
#: A weight is a part shared by all specialists plus a part of their own, which this holds smaller.
OWN_SCALE = 0.5
WORD_SCALE = 2.5
#: A word gets weights if it is in this many repositories, and in no more than this share of texts.
LEAST_REPOSITORIES, MOST_SECTIONS = 6, 0.25
#: Smaller weights of words are dropped.
LEAST_WORD_WEIGHT = 0.3
#: How far the labels of rare subjects are weighted up: 0 not at all, 1 to equal the common ones.
BALANCE = 0.3
#: What a wrong match costs, where a missed one costs 1. The words of `api` and `data` are
#: everywhere, so they need more proof; the subjects that plans only touch on need less.
USUAL_COST = 1.25
COSTS = {"api": 1.4, "data": 1.8} | dict.fromkeys(
    ("architecture", "concurrency", "documentation", "operations", "security"), 1
)


class Fitter:
    """Holds examples as a matrix, so that each fold only picks its rows and columns."""

    def __init__(self, examples):
        self._examples = examples
        pairs = [(it, name) for it in examples for name in it.features]
        vectorizer = DictVectorizer(sort=False)
        matrix = vectorizer.fit_transform(_columns(name, it.features[name]) for it, name in pairs)
        self._matrix = sparse.csr_matrix(
            (matrix.data, matrix.indices.astype("i4"), matrix.indptr.astype("i4")), matrix.shape
        )
        self._columns = vectorizer.feature_names_
        self._repos = np.array([it.repo for it, _ in pairs])
        self._names = np.array([name for _, name in pairs])
        self._is_right = np.array([name in it.labels for it, name in pairs])

    def fit(self, without=""):
        """The weights, as learnt from every repository but one."""
        rows = self._repos != without
        words = _common_words([it for it in self._examples if it.repo != without])
        kept = [at for at, (_, it) in enumerate(self._columns) if it[0] != WORD or it in words]
        names, is_right = self._names[rows], self._is_right[rows]
        counts = Counter(names[is_right])
        usual = is_right.sum() / len(counts)
        rarity = np.array([usual / max(1, counts[name]) for name in names])
        costs = [COSTS.get(name, USUAL_COST) for name in names]
        importance = np.where(is_right, rarity**BALANCE, costs)
        model = LogisticRegression(C=C, solver="liblinear", fit_intercept=False)
        model.fit(self._matrix[rows][:, kept], is_right, importance)
        found = zip((self._columns[at] for at in kept), model.coef_[0].tolist(), strict=True)
        return _by_specialist(found, sorted(set(self._names.tolist())))


def _scale(feature):
    return WORD_SCALE if feature[0] == WORD else OWN_SCALE


def _columns(name, features):
    shared = {("", it): value for it, value in features.items() if it[0] != WORD}
    return shared | {(name, it): _scale(it) * value for it, value in features.items()}


def _common_words(examples):
    repos, sections = defaultdict(set), Counter()
    for example in examples:
        sections.update(example.reading.stems)
        for stem in example.reading.stems:
            repos[stem].add(example.repo)
    return {
        WORD + stem
        for stem, count in sections.items()
        if stem.isalpha()
        and len(repos[stem]) >= LEAST_REPOSITORIES
        and count <= MOST_SECTIONS * len(examples)
    }


def _by_specialist(coefficients, names):
    weights = {name: defaultdict(float) for name in names}
    for (owner, feature), value in coefficients:
        for name in [owner] if owner else names:
            weights[name][feature] += value * (_scale(feature) if owner else 1)
    return {
        name: {
            feature: round(value, 2)
            for feature, value in sorted(own.items())
            if feature[0] != WORD or abs(value) >= LEAST_WORD_WEIGHT
        }
        for name, own in weights.items()
    }
