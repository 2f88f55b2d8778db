"""From evidence to confidence, with no labels: a classifier learns from planted duplicates.

Its false examples are the other pairs of the split entities. The graph's own duplicates are among
those, so it is fitted a few times, each time without the pairs that it has come to suspect.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from dglkepa.alignment.duplicates.evidence import Columns, Evidence
from dglkepa.alignment.duplicates.planting import with_twins
from dglkepa.data.facts import Facts
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.texts import names_of

_EXAMPLES, _MOST_COPIES, _SPLIT_ONE_IN = 7500, 12, 6
_FITS, _SUSPECT, _BINS = 4, 0.3, 200
_LEAST_SHARE = 0.01
"""Of the entities are taken to have a duplicate, until the evidence says that more do."""
_PAIRS_AT_ONCE = 200_000


class Examples(NamedTuple):
    columns: Columns
    pairs: np.ndarray
    """With each twin as the entity that it was split from."""

    @property
    def true(self) -> np.ndarray:
        return self.pairs[:, 0] == self.pairs[:, 1]


def examples(facts: Facts, types: np.ndarray, model: TextModel | None, seed: int) -> Examples:
    """The pairs of the split entities. A small graph is split in several copies."""
    count, names, parts = len(facts.entities), names_of(facts), []
    size, random = min(_EXAMPLES, -(-count // _SPLIT_ONE_IN)), np.random.default_rng(seed)
    for _ in range(min(_MOST_COPIES, round(_EXAMPLES / size))):
        chosen = random.permutation(count)[:size]
        origins = np.append(np.arange(count), chosen)
        split = with_twins(facts, names, chosen, int(random.integers(2**31)))
        evidence = Evidence(split, types[origins], model)
        pairs = evidence.pairs()
        pairs = pairs[np.isin(origins[pairs], chosen).any(1)]
        parts.append(Examples(evidence.columns(pairs), np.sort(origins[pairs], axis=1)))
    common = sorted(set.intersection(*(set(each.columns) for each in parts)))
    columns = {name: np.concatenate([each.columns[name] for each in parts]) for name in common}
    return Examples(columns, np.concatenate([each.pairs for each in parts]))


def confidences(evidence: Evidence, pairs: np.ndarray, planted: Examples) -> np.ndarray:
    """Of `pairs`, which are sorted."""
    count, true = len(evidence.types), planted.true
    if not len(pairs) or true.all() or not true.any():
        return np.zeros(len(pairs))
    names = sorted(planted.columns.keys() & evidence.columns(pairs[:1]).keys())
    parts = np.split(pairs, range(_PAIRS_AT_ONCE, len(pairs), _PAIRS_AT_ONCE))
    own = np.concatenate([_matrix(evidence.columns(part), names) for part in parts])
    given = _matrix(planted.columns, names)
    codes, asked = pairs @ [count, 1], planted.pairs @ [count, 1]
    places = np.searchsorted(codes, asked).clip(max=len(codes) - 1)
    overlap = names.index("shared of the fewer (facts)")
    overlaps = [np.digitize(np.nan_to_num(each[:, overlap]), [0.05, 0.6]) for each in (own, given)]

    suspects = obvious = _share_rare_values(dict(zip(names, own.T, strict=True)), count)
    _put_in_bins(given, own)
    random, drawn = np.random.default_rng(0), np.where(true, 1, min(1, 4 * true.mean()))
    for fit in range(_FITS):
        weights = 1.0 - (suspects[places] & (codes[places] == asked))
        if fit:
            weights[true] = _like_the_suspects(overlaps[1][true], overlaps[0][suspects])
        rows = (random.random(len(true)) < drawn) & (weights > 0)
        if true[rows].all():
            return np.zeros(len(pairs))
        classifier = _fitted(given[rows], true[rows], (weights / drawn)[rows], names)
        scores = classifier.decision_function(own)
        ratios = scores - np.log(weights[true].sum() / weights[~true].sum())
        chances = expit(ratios + _prior(ratios, _LEAST_SHARE * count))
        suspects = chances > _SUSPECT if fit else (scores > 0) | (chances > _SUSPECT / 3)
        suspects |= obvious  # once taken for false, they would teach it that their like is false
        # The easy false examples are stood for by a sample.
        drawn = np.where(true, 1, (50 * expit(classifier.decision_function(given))).clip(0.05, 1))
    return chances


def _share_rare_values(columns: Columns, count: int) -> np.ndarray:
    """The pairs that agree on more than chance would give any pair of `count` entities."""
    if "shared (values)" not in columns:
        return np.zeros(len(columns["-joined"]), bool)
    agreements, conflicts = columns["+agreements (values)"], columns["-conflicts (values)"]
    return (columns["shared (values)"] > 2 * np.log(count)) & (agreements > 2.5 + conflicts)


def _like_the_suspects(planted: np.ndarray, suspected: np.ndarray) -> np.ndarray:
    """Weights with which the planted pairs share none, some or most of their facts as often as the
    suspects do. Where duplicates share none, two entities that share most are siblings."""
    wanted = np.bincount(suspected, minlength=3) + 3
    weights = wanted / wanted.sum() * len(planted) / np.bincount(planted, minlength=3).clip(1)
    return weights.clip(max=3)[planted]


def _matrix(columns: Columns, names: list[str]) -> np.ndarray:
    return np.column_stack([columns[name].astype(np.float32) for name in names])


def _put_in_bins(given: np.ndarray, own: np.ndarray) -> None:
    """By the quantiles of `given`, in place. scikit-learn's weighted ones take most of a fit."""
    for planted, other in zip(given.T, own.T, strict=True):
        known = np.sort(planted[~np.isnan(planted)])
        edges = np.unique(known[:: 1 + len(known) // _BINS])
        for column in planted, other:
            column[:] = np.where(np.isnan(column), np.nan, np.searchsorted(edges, column))


def _fitted(columns: np.ndarray, true: np.ndarray, weights: np.ndarray, names: list[str]) -> Any:
    """Trees, since they can be held to the columns' signs."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    columns[:, np.isnan(columns).all(0)] = 0
    classifier = HistGradientBoostingClassifier(
        max_iter=int(np.clip(true.sum() // 20, 60, 200)),
        max_leaf_nodes=14,
        min_samples_leaf=int(np.clip(true.sum() // 10, 2, 20)),
        l2_regularization=1,
        max_features=0.3,
        monotonic_cst=[{"+": 1, "-": -1}.get(name[0], 0) for name in names],
        early_stopping=False,
        random_state=0,
    )
    return classifier.fit(columns, true, weights)


def _prior(ratios: np.ndarray, least: float) -> float:
    """The log odds of any pair being true, by EM on the pairs' log likelihood ratios."""
    expected = least = min(max(least, 0.5), len(ratios) / 2)
    for _ in range(20):
        prior = logit(expected / (len(ratios) + 1))
        expected = max(least, expit(ratios + prior).sum())
    return float(prior)
