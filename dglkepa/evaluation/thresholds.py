"""The distances below which triples are called true, chosen for accuracy on labelled triples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from dglkepa.data.facts import Triples
from dglkepa.nn.base import EdgeModel

_FLOATS_AT_ONCE = 2**20


@torch.no_grad()
def triple_distances(model: EdgeModel, triples: Triples) -> np.ndarray:
    """Each triple's distance, in bounded memory. One that is not a number becomes infinite."""
    distances = np.empty(len(triples))
    step = _FLOATS_AT_ONCE // model.dim
    for first in range(0, len(triples), step):
        rows = slice(first, first + step)
        distances[rows] = model.triple_distances(torch.from_numpy(triples[rows])).cpu().numpy()
    return np.where(np.isnan(distances), np.inf, distances)


def groups(ids: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct id, and the positions that hold it."""
    order = np.argsort(ids, kind="stable")
    present, starts = np.unique(ids[order], return_index=True)
    return zip(present.tolist(), np.split(order, starts)[1:], strict=True)


def best_threshold(distances: np.ndarray, labels: np.ndarray) -> float:
    """The threshold that gets most `labels` right: midway between two neighbouring distances, or
    infinite. Of several that are as good as each other, the middle one."""
    values, place = np.unique(distances, return_inverse=True)
    gains = np.append(0, np.bincount(place, np.where(labels, 1, -1)).cumsum())
    cuts = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
    best = np.flatnonzero(gains == gains.max())
    return float(cuts[best[len(best) // 2]])


@dataclass(frozen=True, eq=False)
class Thresholds:
    """A threshold for each relation id."""

    values: np.ndarray
    own: np.ndarray
    """Which relations had both true and false examples. The others take `fallback`."""
    fallback: float
    """The best single threshold for all the examples together."""

    @classmethod
    def fit(
        cls, distances: np.ndarray, relations: np.ndarray, labels: np.ndarray, num_relations: int
    ) -> "Thresholds":
        fallback = best_threshold(distances, labels)
        values, own = np.full(num_relations, fallback), np.zeros(num_relations, dtype=bool)
        for relation, rows in groups(relations):
            if 0 < labels[rows].mean() < 1:
                values[relation] = best_threshold(distances[rows], labels[rows])
                own[relation] = True
        return cls(values, own, fallback)

    def verdicts(self, distances: np.ndarray, relations: np.ndarray) -> np.ndarray:
        return distances < self.values[relations]
