"""Each entity's most similar entities in the other graph."""

import numpy as np
import torch
from numpy.typing import NDArray

from dglkepa.alignment.pool import Pool
from dglkepa.data.alignment_links import ScoredLinks
from dglkepa.lexical.index import nearest
from dglkepa.ops import matmul
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.top import offer

Vectors = tuple[NDArray[np.float32], NDArray[np.float32]]
"""A row for each entity of the left graph, and of the right."""

_BLOCK_ROWS, _BLOCK_COLUMNS = 960, 2048
_STRIDE = 64
_MOST_EXACT, _INDEX_WORK = 25_000**2, 4000


def shortlist(vectors: Vectors, pool: Pool, count: int) -> ScoredLinks:
    """The `count` largest dot products of each left entity in the pool.

    A large pool is searched through an index, which can miss some.
    """
    entities, others = np.flatnonzero(pool.left), np.flatnonzero(pool.right)
    if len(entities) * len(others) > _MOST_EXACT:
        near = nearest(vectors[0][entities], vectors[1][others], count, _INDEX_WORK)
        return listed(entities, np.where(near.ids < 0, -1, others[near.ids]), near.cosines)
    left, right = torch.from_numpy(vectors[0][entities]), torch.from_numpy(vectors[1][others])
    found, scores = empty_lists(len(entities), count)
    for first in range(0, len(others), _BLOCK_COLUMNS):
        columns = slice(first, first + _BLOCK_COLUMNS)
        across = right[columns].T.contiguous()
        for top in range(0, len(entities), _BLOCK_ROWS):
            rows = slice(top, top + _BLOCK_ROWS)
            _keep_best(
                kernel_threads(),
                matmul(left[rows], across).numpy(),
                others[columns],
                found[rows],
                scores[rows],
            )
    return listed(entities, found, scores)


def empty_lists(rows: int, count: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Entities and their scores, which `offer` keeps in descending order."""
    return np.full((rows, count), -1), np.full((rows, count), -np.inf, np.float32)


def listed(entities: np.ndarray, found: np.ndarray, scores: np.ndarray) -> ScoredLinks:
    pairs = ScoredLinks(entities.repeat(found.shape[1]), found.ravel(), scores.ravel())
    return pairs[pairs.right >= 0]


@parallel_kernel
def _keep_best(
    part: int,
    parts: int,
    block: np.ndarray,
    others: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    for row in share(part, parts, len(block)):
        for first in range(0, len(others), _STRIDE):
            # Most stretches hold nothing better, and counting shows that in a few vector steps.
            stretch, worst, better = block[row, first : first + _STRIDE], scores[row, -1], 0
            for at in range(len(stretch)):
                better += stretch[at] > worst
            for at in range(len(stretch) if better else 0):
                offer(found[row], scores[row], others[first + at], stretch[at], scores.shape[1])
