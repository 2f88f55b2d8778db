"""Nearest neighbours by Euclidean distance, a block of rows at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.sorting import stable_order
from dglkepa.ops.matmul import matmul

MOST_COMPARED = 25_000
"""A row is compared with all others, or in a longer table with about so many."""
_FLOATS_IN_A_BLOCK = 2**22
_CLUSTER, _MOST_CLUSTERS, _ROUNDS = 256, 4096, 4


def nearest_rows(vectors: Tensor, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of rows, each with its `count` nearest other rows, unordered.

    A long table is clustered, and a cluster's rows look in the clusters that are nearest to it.
    """
    for rows, others in _searches(vectors):
        among, own = vectors.index_select(0, torch.from_numpy(others)), np.arange(len(rows))
        for block, distances in _distances(among[: len(rows)], among):
            distances[own[block] - block.start, own[block]] = np.inf
            yield rows[block], others[distances.argpartition(count - 1)[:, :count]]


def _searches(vectors: Tensor) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some rows, and those to compare them with, which begin with them."""
    if len(vectors) <= MOST_COMPARED:
        yield np.arange(len(vectors)), np.arange(len(vectors))
        return
    centres = _centres(vectors, min(_MOST_CLUSTERS, len(vectors) // _CLUSTER))
    homes = _nearest(vectors, centres)
    sizes = np.bincount(homes, minlength=len(centres))
    clusters = np.split(stable_order(homes), sizes.cumsum()[:-1])
    for home, members in enumerate(clusters):
        order = (centres - centres[home]).square().sum(1).argsort(stable=True).numpy()
        order = order[order != home]
        near = order[: 1 + np.searchsorted(sizes[order].cumsum(), MOST_COMPARED - len(members))]
        others = np.concatenate([clusters[each] for each in near])[:MOST_COMPARED]
        for first in range(0, len(members), MOST_COMPARED):
            rows = members[first : first + MOST_COMPARED]
            yield rows, np.append(rows, others)


def _centres(vectors: Tensor, count: int) -> Tensor:
    """By a few rounds of k-means on a sample."""
    points = vectors[np.random.default_rng(0).permutation(len(vectors))[: 32 * count]]
    centres = points[:count].clone()
    for _ in range(_ROUNDS):
        homes = torch.from_numpy(_nearest(points, centres))
        centres = (
            centres.index_add(0, homes, points) / (1 + homes.bincount(minlength=count))[:, None]
        )
    return centres


def _nearest(vectors: Tensor, among: Tensor) -> np.ndarray:
    return np.concatenate([distances.argmin(1) for _, distances in _distances(vectors, among)])


def _distances(vectors: Tensor, among: Tensor) -> Iterator[tuple[slice, np.ndarray]]:
    """With one more coordinate, a product is half the squared distance less a constant."""
    columns = torch.cat([-among, (among * among).sum(1, keepdim=True) / 2], 1).T
    step = max(96, _FLOATS_IN_A_BLOCK // len(among))
    for first in range(0, len(vectors), step):
        block = vectors[first : first + step]
        ones = torch.ones(len(block), 1)
        yield slice(first, first + step), matmul(torch.cat([block, ones], 1), columns).numpy()
