"""Counting and filtering in a block of distances."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from dglkepa.ops.launch import array, inlined, kernel_threads, parallel_kernel


def count_ranks(
    distances: Tensor,
    rows: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
    first_entity: int,
) -> np.ndarray:
    """The raw and the filtered rank of each answer in its row of `distances`: (2, answers).

    Column 0 is `first_entity`. The filter leaves out the distinct entities `known[start:stop]`,
    by the answer's row of `spans`. Ties take the mean rank, and NaN comes last.
    """
    if not distances.is_cpu:
        return count_in_torch(distances, rows, answers, spans, known, first_entity)
    ranks = np.empty((2, len(rows)))
    kernel_threads()
    _count(array(distances), rows, answers, spans, known, first_entity, ranks)
    return ranks


def count_in_torch(
    distances: Tensor,
    rows: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
    first_entity: int,
) -> np.ndarray:
    """`count_ranks` on any device. Only the ranks come back from it."""

    def placed(ids: np.ndarray) -> Tensor:
        return torch.from_numpy(ids).to(distances.device)

    def ahead(rivals: Tensor, target: Tensor) -> Tensor:
        beats = (rivals < target).byte() + (rivals <= target)
        return torch.where(target.isnan(), 2 - rivals.isnan().byte(), beats)

    targets = distances[placed(rows), placed(answers - first_entity)]
    blocks = zip(placed(rows).split(len(distances)), targets.split(len(distances)), strict=True)
    raw = 1 + torch.cat([ahead(distances[row], own[:, None]).sum(1) for row, own in blocks])
    lengths = spans[:, 1] - spans[:, 0]
    whose = np.repeat(np.arange(len(rows)), lengths)
    others = known[np.arange(len(whose)) + (spans[:, 1] - lengths.cumsum())[whose]]
    whose, others = (ids[others != answers[whose]] for ids in (whose, others))
    rivals = distances[placed(rows[whose]), placed(others - first_entity)]
    filtered = raw.index_add(0, placed(whose), -ahead(rivals, targets[placed(whose)]).long())
    return torch.stack([raw, filtered]).cpu().numpy() / 2


@inlined
def _ahead(distance: float, target: float) -> int:
    """2 for a rival that beats the target, 1 for a tie and 0 for a loser."""
    if np.isnan(target):
        return 1 if np.isnan(distance) else 2
    return np.int32(distance < target) + np.int32(distance <= target)  # type: ignore[return-value]


@parallel_kernel
def _count(
    distances: np.ndarray,
    rows: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
    first_entity: int,
    ranks: np.ndarray,
) -> None:
    for i in prange(len(rows)):
        row = distances[rows[i]]
        target = row[answers[i] - first_entity]
        halves = 1  # The answer ties with itself, which brings this to rank 1.
        for k in range(len(row)):
            halves += _ahead(row[k], target)
        ranks[0, i] = halves / 2
        for at in range(spans[i, 0], spans[i, 1]):
            if known[at] != answers[i]:
                halves -= _ahead(row[known[at] - first_entity], target)
        ranks[1, i] = halves / 2
