"""The chance that a proposal is right, and where "no match" begins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from dglkepa.alignment.neighbourhoods import Neighbourhoods
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.proposals import Proposals
from dglkepa.data.alignment_links import Links, is_among

CONTESTED = 0.2
"""The most confidence in a pair that is not the clear first choice of both its entities."""
LINKS_TO_TRUST = 20

_UNFITTED_THRESHOLD = 0.5
# One for each of the proposals' features. Few links leave the weights near these.
_USUAL_WEIGHTS = np.array([-2.5, 0.5, 3.5, 2.0, 5.0])
_PULL_TO_USUAL = 0.5
_MOST_PROPOSALS = 100_000


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: NDArray[np.float64]
    threshold: float = _UNFITTED_THRESHOLD
    fitted_on: str | None = None
    """ "validation" or "decoys"."""

    def confidence(self, proposals: Proposals) -> NDArray[np.float64]:
        """To three decimals, as it is shown."""
        chance = expit(proposals.features @ self.weights) * (proposals.partner >= 0)
        return np.where(proposals.is_clear, chance, chance.clip(max=CONTESTED)).round(3)


UNFITTED = Calibration(_USUAL_WEIGHTS)


def likely_links(proposals: Proposals, pool: Pool) -> Links:
    left = np.flatnonzero(UNFITTED.confidence(proposals)[: len(pool.left)] > _UNFITTED_THRESHOLD)
    return np.c_[left, proposals.partner[left]]


def fit_on_validation(usual: Proposals, decoys: Proposals, valid: Links, pool: Pool) -> Calibration:
    """Every validation entity has a partner, and many real ones have none. So the validation
    entities' proposals are mixed with decoys, by the share of the pool that seems to have none."""
    rows = np.r_[valid[:, 0], len(pool.left) + valid[:, 1]]
    cases = usual.at(rows).followed_by(decoys)
    is_single = np.arange(len(cases.partner)) >= len(rows)
    ours, theirs = np.split(usual.partner[rows], 2)
    proposed = np.r_[np.c_[valid[:, 0], ours], np.c_[theirs, valid[:, 1]]]
    is_right = np.append(is_among(proposed, valid), np.zeros(len(decoys.partner), bool))

    strength = cases.similarity * cases.is_clear
    overall = (usual.similarity * usual.is_clear)[np.concatenate(pool)].mean()
    low = strength[is_single].sum() / max(1, int(is_single.sum()))
    high = strength[~is_single].mean()
    partnered = float(np.clip((overall - low) / (high - low), 0.05, 0.95)) if high > low else 0.5
    partnered = float(np.average([partnered, 0.5], weights=[len(valid), LINKS_TO_TRUST / 4]))
    importance = np.where(is_single, 2 * (1 - partnered), partnered)
    counts = importance * (cases.partner >= 0)

    def loss(odds: np.ndarray) -> tuple[float, np.ndarray]:
        return counts @ (np.logaddexp(0, odds) - is_right * odds), counts * (expit(odds) - is_right)

    weights, threshold = _fitted(cases.features, loss), _UNFITTED_THRESHOLD
    if len(valid) >= LINKS_TO_TRUST:
        confidence = Calibration(weights).confidence(cases)
        threshold = _best_threshold(confidence, is_right, importance, partnered * len(rows))
    return Calibration(weights, threshold, "validation")


def fit_on_decoys(
    usual: Proposals,
    decoys: Proposals,
    orphans: np.ndarray,
    pool: Pool,
    graphs: Sequence[Neighbourhoods],
) -> Calibration:
    """With no link known to be right. The `orphans`' decoys stand for the wrong among the
    `usual` proposals. So where the two are mixed, the odds that one is a decoy are its chance of
    being wrong, times the decoys for each wrong proposal. The weights make that likeliest."""
    orphans, decoys = orphans[decoys.partner >= 0], decoys.at(decoys.partner >= 0)
    others = np.flatnonzero(usual.partner >= 0)
    others = others[:: 1 + len(others) // _MOST_PROPOSALS]
    group = _groups(usual, pool, graphs)[np.r_[orphans, others]]
    is_decoy = np.arange(len(group)) < len(orphans)

    def loss(odds: np.ndarray) -> tuple[float, np.ndarray]:
        doubt = expit(-odds) + 1e-9
        wrong = np.bincount(group, doubt * ~is_decoy)[group] + 1e-3
        ratio = doubt * np.bincount(group, is_decoy)[group] / wrong
        excess = ratio / (1 + ratio) - is_decoy
        slope = np.bincount(group, excess)[group] * doubt * ~is_decoy / wrong - excess
        value = np.log1p(ratio).sum() - np.log(ratio[is_decoy]).sum()
        return value, slope * expit(odds)

    weights = _fitted(np.r_[decoys.features, usual.features[others]], loss)
    chances = Calibration(weights).confidence(usual.at(others))
    threshold = _best_threshold(chances, chances, np.ones(len(others)), chances.sum())
    return Calibration(weights, threshold, "decoys")


def _groups(usual: Proposals, pool: Pool, graphs: Sequence[Neighbourhoods]) -> np.ndarray:
    """Entities by their degree and their share of matched neighbours. Those with no partner often
    lie apart from the matched ones, so decoys stand only for the entities of their own group."""
    matched = np.maximum(UNFITTED.confidence(usual), ~np.concatenate(pool))
    groups = []
    for graph, own in zip(graphs, np.split(matched, [len(pool.left)]), strict=True):
        count = np.bincount(graph.entity, own[graph.neighbour] * graph.is_first, len(own))
        quarter = np.digitize(count / graph.degree.clip(1), (0.25, 0.5, 0.75))
        groups.append(4 * np.digitize(graph.degree, (2, 3, 5, 9)) + quarter)
    return np.concatenate(groups)


def _fitted(
    features: np.ndarray, loss: Callable[[np.ndarray], tuple[float, np.ndarray]]
) -> np.ndarray:
    """The weights with the least `loss`, which takes each row's log-odds and gives slopes too."""

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        (value, slope), drift = loss(features @ weights), weights - _USUAL_WEIGHTS
        return value + _PULL_TO_USUAL * drift @ drift, slope @ features + 2 * _PULL_TO_USUAL * drift

    return minimize(penalised, _USUAL_WEIGHTS, jac=True).x


def _best_threshold(
    confidence: np.ndarray, is_right: np.ndarray, importance: np.ndarray, findable: float
) -> float:
    """The one with the best F1, and of equals the nearest to a half. It is above `CONTESTED`."""
    steps = np.arange(95, round(100 * CONTESTED), -5)
    thresholds = steps[np.argsort(abs(steps - 50), kind="stable")] / 100
    accepted = (confidence >= thresholds[:, None]) * importance
    return float(thresholds[np.argmax(accepted @ is_right / (accepted.sum(axis=1) + findable))])
