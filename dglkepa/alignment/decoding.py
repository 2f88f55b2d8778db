"""From the similarities of candidate pairs to scores that rank each entity's partners."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dglkepa.data.alignment_links import ScoredLinks
from dglkepa.ops.compiling import serial_kernel

Decoding = Literal["sinkhorn", "csls", "nearest"]

CSLS_NEIGHBOURS = 5
TEMPERATURE = 0.03
_STEPS, _FEWER_STEPS, _MANY_PAIRS = 100, 30, 2_000_000


def nearest(pairs: ScoredLinks) -> ScoredLinks:
    return pairs


def csls(pairs: ScoredLinks) -> ScoredLinks:
    """Twice the similarity, less each end's mean similarity to its nearest candidates."""
    crowding = _mean_of_best(pairs.left, pairs.score) + _mean_of_best(pairs.right, pairs.score)
    return pairs.rescored(2 * pairs.score - crowding)


def _mean_of_best(entity: NDArray[np.int64], score: np.ndarray) -> np.ndarray:
    best = np.full((entity.max(initial=0) + 1, CSLS_NEIGHBOURS), -np.inf)
    _keep_best(entity, score.astype(np.float64), best)
    listed = np.isfinite(best)
    return (best.sum(axis=1, where=listed) / listed.sum(axis=1).clip(1))[entity]


@serial_kernel
def _keep_best(entity: np.ndarray, score: np.ndarray, best: np.ndarray) -> None:
    for pair in range(len(entity)):
        row, carried = entity[pair], score[pair]
        for place in range(best.shape[1]):
            if carried > best[row, place]:
                best[row, place], carried = carried, best[row, place]


def sinkhorn(pairs: ScoredLinks) -> ScoredLinks:
    """Soft one-to-one matching: each pair's share of its ends, which sum to at most 1 an entity.

    An entity may also stay single, which is worth as much as a partner of similarity 0.
    """
    if not len(pairs):
        return pairs
    highest = np.zeros(pairs.left.max() + 1)
    np.maximum.at(highest, pairs.left, pairs.score.astype(np.float64))
    single = np.exp(-highest / TEMPERATURE)
    weights = np.exp((pairs.score - highest[pairs.left]) / TEMPERATURE)
    kernel = csr_array((weights, (pairs.left.astype(np.int32), pairs.right.astype(np.int32))))
    right = np.ones(kernel.shape[1])
    for _ in range(_STEPS if len(pairs) < _MANY_PAIRS else _FEWER_STEPS):
        left = 1 / (kernel @ right + single)
        right = 1 / (left @ kernel + 1)
    shares = weights * left[pairs.left] * right[pairs.right]
    # The steps end before they converge, with only the right entities' sums in order.
    return pairs.rescored(shares / np.bincount(pairs.left, shares).clip(1)[pairs.left])


DECODERS: dict[Decoding, Callable[[ScoredLinks], ScoredLinks]] = {
    "sinkhorn": sinkhorn,
    "csls": csls,
    "nearest": nearest,
}
"""In order of preference, where validation cannot tell them apart."""


def runners_up(entity: NDArray[np.int64], score: np.ndarray) -> np.ndarray:
    """For each pair, the best score among its entity's other pairs, or minus infinity."""
    score = score.astype(np.float64)
    first, second = np.full((2, entity.max(initial=0) + 1), -np.inf)
    np.maximum.at(first, entity, score)
    leads = score == first[entity]
    leads &= np.bincount(entity[leads], minlength=len(first))[entity] == 1
    np.maximum.at(second, entity[~leads], score[~leads])
    return np.where(leads, second[entity], first[entity])


def clear_choices(pairs: ScoredLinks, lead: float = 0) -> ScoredLinks:
    """The pairs that are more than `lead` above 0, and above any other pair of either entity."""
    others = (runners_up(end, pairs.score) for end in (pairs.left, pairs.right))
    return pairs[pairs.score > lead + np.maximum(*others).clip(0)]
