"""Each entity's best candidate, the chance that it is right, and where "no match" begins.

Every validation entity has a partner, and many real ones have none. So validation runs a second
time with those partners hidden, and the two runs are mixed as the graphs seem to be.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from dglkepa.alignment.decoding import DECODERS, Decoding, best_rivals, sinkhorn
from dglkepa.alignment.metrics import TIE
from dglkepa.alignment.pool import Pool
from dglkepa.data.alignment_links import Links, ScoredLinks
from dglkepa.data.io.grid import Mask

CONTESTED = 0.2
"""The most confidence in a pair that is not the clear first choice of both its entities."""

_UNFITTED_THRESHOLD = 0.5
_LINKS_TO_TRUST = 20
# Weights of 1, log-odds under Sinkhorn, similarity and lead. Few links leave them near these.
_USUAL_WEIGHTS = np.array([-2.5, 0.5, 3.5, 2.0])
_PULL_TO_USUAL = 0.5


class Proposals(NamedTuple):
    """A row for each entity of the left graph, then of the right."""

    partner: NDArray[np.int64]
    """Its id in the other graph, or -1 where there is no candidate."""
    similarity: NDArray[np.float64]
    features: NDArray[np.float64]
    mutual: Mask

    @classmethod
    def of(cls, candidates: ScoredLinks, decoding: Decoding, sizes: tuple[int, int]) -> Self:
        decoded = DECODERS[decoding](candidates).score
        ends = candidates.left, candidates.right
        rivals = [best_rivals(end, decoded) for end in ends]
        closest = np.maximum(*(best_rivals(end, candidates.score) for end in ends)).clip(0)
        features = [
            np.ones(len(candidates)),
            logit(sinkhorn(candidates).score.clip(0.01, 0.99)),
            candidates.score.clip(max=1),
            (candidates.score - closest).clip(-0.3, 0.3),
        ]
        chosen = np.full(sum(sizes), -1)
        for end, first_row, rival in zip(ends, (0, sizes[0]), rivals, strict=True):
            best = np.flatnonzero(decoded >= rival)
            chosen[first_row + end[best]] = best

        def picked(values: np.ndarray, otherwise: float) -> np.ndarray:
            return np.append(values, np.array(otherwise, values.dtype))[chosen]

        is_left = np.arange(len(chosen)) < sizes[0]
        return cls(
            np.where(is_left, picked(candidates.right, -1), picked(candidates.left, -1)),
            picked(candidates.score, 0),
            np.stack([picked(feature, 0) for feature in features], axis=1),
            picked(decoded - np.maximum(*rivals) > TIE * np.abs(decoded), False),
        )


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: NDArray[np.float64]
    threshold: float = _UNFITTED_THRESHOLD
    partnered: float | None = None
    """The estimated share of unmatched entities that have a partner."""

    def confidence(self, proposals: Proposals) -> NDArray[np.float64]:
        """To three decimals, as it is shown."""
        chance = expit(proposals.features @ self.weights) * (proposals.partner >= 0)
        return np.where(proposals.mutual, chance, chance.clip(max=CONTESTED)).round(3)


UNFITTED = Calibration(_USUAL_WEIGHTS)


def without_partners(pool: Pool, valid: Links) -> Pool:
    """`pool` less one entity of each validation link, from each graph by turns."""
    left, right = pool.left.copy(), pool.right.copy()
    left[valid[::2, 0]] = right[valid[1::2, 1]] = False
    return Pool(left, right)


def calibrate(usual: Proposals, hidden: Proposals, valid: Links, pool: Pool) -> Calibration:
    """Fit on the proposals for `pool`, and on those for `without_partners(pool, valid)`."""
    rows = np.r_[valid[:, 0], len(pool.left) + valid[:, 1]]
    single = rows[np.concatenate(without_partners(pool, valid))[rows]]
    cases = Proposals._make(
        np.concatenate([a[rows], b[single]]) for a, b in zip(usual, hidden, strict=True)
    )
    is_single = np.arange(len(cases.partner)) >= len(rows)
    is_right = cases.partner == np.r_[valid[:, 1], valid[:, 0], np.full(len(single), -2)]

    strength = cases.similarity * cases.mutual
    overall = (usual.similarity * usual.mutual)[np.concatenate(pool)].mean()
    low, high = strength[is_single].mean(), strength[~is_single].mean()
    partnered = float(np.clip((overall - low) / (high - low), 0.05, 0.95)) if high > low else 0.5
    partnered = float(np.average([partnered, 0.5], weights=[len(valid), _LINKS_TO_TRUST / 4]))
    importance = np.where(is_single, 2 * (1 - partnered), partnered)

    has_candidate = cases.partner >= 0
    weights = _logistic(cases.features, is_right, importance * has_candidate)
    if len(valid) < _LINKS_TO_TRUST:
        return Calibration(weights, partnered=partnered)
    confidence = Calibration(weights).confidence(cases)
    threshold = _best_threshold(confidence, is_right, importance, partnered * len(rows))
    return Calibration(weights, threshold, partnered)


def _logistic(features: np.ndarray, is_right: Mask, importance: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, drift = features @ weights, weights - _USUAL_WEIGHTS
        value = importance @ (np.logaddexp(0, odds) - is_right * odds)
        slope = (importance * (expit(odds) - is_right)) @ features
        return value + _PULL_TO_USUAL * drift @ drift, slope + 2 * _PULL_TO_USUAL * drift

    return minimize(loss, _USUAL_WEIGHTS, jac=True).x


def _best_threshold(
    confidence: np.ndarray, is_right: Mask, importance: np.ndarray, findable: float
) -> float:
    """The one with the best F1, and of equals the nearest to a half. It is above `CONTESTED`."""
    steps = np.arange(95, round(100 * CONTESTED), -5)
    thresholds = steps[np.argsort(abs(steps - 50), kind="stable")] / 100
    accepted = (confidence >= thresholds[:, None]) * importance
    return float(thresholds[np.argmax(accepted @ is_right / (accepted.sum(axis=1) + findable))])
