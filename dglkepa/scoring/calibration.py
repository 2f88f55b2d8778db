"""From scores to probabilities."""

import numpy as np
from scipy.special import expit, logit

from dglkepa.errors import InputError

FEWEST_EXAMPLES = 10
"""Of each label. With fewer, there are no probabilities."""


def calibrate(
    inputs: np.ndarray, labels: np.ndarray, shares: np.ndarray | None = None, strength: float = 1
) -> np.ndarray | None:
    """The weights of a logistic regression, for `log_odds`. An example counts by its share."""
    if min(labels.sum(), (~labels).sum()) < FEWEST_EXAMPLES:
        return None
    from sklearn.linear_model import LogisticRegression

    mean, spread = inputs.mean(0, np.float64), inputs.std(0, np.float64).clip(0.1)
    # Lighter examples make the penalty stronger. Its own option differs between releases.
    shares = (np.ones(len(labels)) if shares is None else shares) / strength
    fitted = LogisticRegression(solver="newton-cholesky").fit(
        (inputs - mean) / spread, labels, shares
    )
    weights = fitted.coef_[0] / spread
    return np.append(weights, fitted.intercept_ - weights @ mean)


def log_odds(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return inputs @ weights[:-1] + weights[-1]


def check_false_share(false_share: float) -> None:
    if not 0 < false_share < 1:
        raise InputError(f"The share of false triples must be between 0 and 1, not {false_share}.")


def probabilities(odds: np.ndarray, false_share: float) -> np.ndarray:
    """By Bayes' rule, from the log odds where half of all triples are false."""
    return expit(odds.astype(np.float64) - logit(false_share))


def calibration_error(predicted: np.ndarray, labels: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: over equally wide bins of probability, the mean gap between
    the probability and the share that is true."""
    place = np.minimum((predicted * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(place, predicted - labels)).sum() / len(labels))
