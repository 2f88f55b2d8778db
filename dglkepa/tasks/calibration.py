"""From a triple's clues to the probability that it is true: logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logit

from dglkepa.errors import InputError
from dglkepa.evaluation.thresholds import groups
from dglkepa.tasks.clues import GENERAL

SHARED_PENALTY, OWN_PENALTY = 2.0, 5.0
"""On the squared weights of clues of unit spread, so that a few examples give no certainty."""
_MOST_SPREADS = 8


@dataclass(frozen=True, eq=False)
class Calibration:
    """Weights that all relations share, plus a correction for each relation with examples."""

    mean: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    """A row for each relation: the intercept, then a weight for each clue."""

    @classmethod
    def fit(
        cls, clues: np.ndarray, relations: np.ndarray, labels: np.ndarray, num_relations: int
    ) -> "Calibration":
        """True and false examples weigh the same in all, whatever their numbers."""
        finite = np.ma.masked_invalid(clues)
        mean, spread = finite.mean(0).filled(0), finite.std(0).filled(0)
        fitted = cls(
            mean, np.where(spread > 1e-6, spread, np.inf), np.zeros((num_relations, len(mean) + 1))
        )
        inputs = fitted._inputs(clues)
        shares = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
        general, shared = slice(len(GENERAL) + 1), np.zeros(inputs.shape[1])
        examples = inputs[:, general], labels, shares
        shared[general] = _regress(*examples, shared[general], SHARED_PENALTY)
        fitted.weights[:] = shared
        for relation, rows in groups(relations):
            examples = inputs[rows], labels[rows], shares[rows]
            fitted.weights[relation] = _regress(*examples, shared, OWN_PENALTY)
        return fitted

    def log_odds(self, clues: np.ndarray, relations: np.ndarray) -> np.ndarray:
        """That each triple is true, where half of all are."""
        return (self._inputs(clues) * self.weights[relations]).sum(1)

    def _inputs(self, clues: np.ndarray) -> np.ndarray:
        scaled = (np.nan_to_num(clues, posinf=1e30, neginf=-1e30) - self.mean) / self.spread
        return np.column_stack([np.ones(len(clues)), scaled.clip(-_MOST_SPREADS, _MOST_SPREADS)])


def check_false_share(false_share: float) -> None:
    if not 0 < false_share < 1:
        raise InputError(f"The share of false triples must be between 0 and 1, not {false_share}.")


def probabilities(log_odds: np.ndarray, false_share: float) -> np.ndarray:
    """By Bayes' rule, among triples of which `false_share` are false."""
    return expit(log_odds - logit(false_share))


def calibration_error(predicted: np.ndarray, labels: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: over equally wide bins of probability, the mean gap between
    the probability and the share that is true."""
    place = np.minimum((predicted * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(place, predicted - labels)).sum() / len(labels))


def _regress(
    inputs: np.ndarray, labels: np.ndarray, shares: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """Weights near `start`. None goes against its clue's sense, which extreme cases would show."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, moved = inputs @ weights, weights - start
        value = shares @ (np.logaddexp(0, odds) - labels * odds) + penalty * moved @ moved / 2
        return value, (shares * (expit(odds) - labels)) @ inputs + penalty * moved

    senses = np.zeros(len(start))
    senses[1 : len(GENERAL) + 1] = list(GENERAL.values())
    bounds = Bounds(np.where(senses > 0, 0, -np.inf), np.where(senses < 0, 0, np.inf))
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
