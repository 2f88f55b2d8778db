"""Counting and filtering in a block of distances."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.launch import array
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share


def count_ranks(
    distances: Tensor,
    rows: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
    columns: np.ndarray,
    add_up: Callable[[Tensor], None] | None = None,
) -> np.ndarray:
    """Each answer's ranks in its row of `distances`: raw, filtered, and the best and the worst
    filtered one that its ties allow. The first two take the mean of those. NaN comes last.

    `columns` has each entity's column, or -1. The filter leaves out the distinct entities
    `known[start:stop]`, by the answer's row of `spans`. Where workers share out the columns,
    `add_up` sums a tensor over them.
    """
    places, targets = columns[answers], torch.zeros(len(rows), dtype=distances.dtype)
    here = torch.from_numpy(places >= 0)
    targets[here] = distances[
        torch.from_numpy(rows)[here], torch.from_numpy(places)[here].long()
    ].cpu()
    if add_up:
        add_up(targets)
    if distances.is_cpu:
        counts = np.empty((4, len(rows)))
        _count(
            kernel_threads(),
            array(distances),
            targets.numpy(),
            rows,
            answers,
            spans,
            known,
            columns,
            counts,
        )
    else:
        counts = count_in_torch(
            distances, targets.to(distances.device), rows, answers, spans, known, columns
        )
    if add_up:
        add_up(torch.from_numpy(counts))
    ahead, level, known_ahead, known_level = counts
    best, worst = 1 + ahead - known_ahead, level - known_level
    return np.stack([(1 + ahead + level) / 2, (best + worst) / 2, best, worst])


def count_in_torch(
    distances: Tensor,
    targets: Tensor,
    rows: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """What `_count` finds, on any device. Only the counts come back from it."""

    def placed(ids: np.ndarray) -> Tensor:
        return torch.from_numpy(ids).to(distances.device).long()

    def compared(others: Tensor, target: Tensor) -> Tensor:
        lost = target.isnan()
        return torch.stack(
            [(others < target) | (lost & ~others.isnan()), (others <= target) | lost]
        )

    blocks = zip(placed(rows).split(len(distances)), targets.split(len(distances)), strict=True)
    raw = torch.cat([compared(distances[row], own[:, None]).sum(2) for row, own in blocks], 1)
    lengths = spans[:, 1] - spans[:, 0]
    whose = np.repeat(np.arange(len(rows)), lengths)
    others = known[np.arange(len(whose)) + (spans[:, 1] - lengths.cumsum())[whose]]
    whose, others = (
        ids[(others != answers[whose]) & (columns[others] >= 0)] for ids in (whose, others)
    )
    found = compared(
        distances[placed(rows[whose]), placed(columns[others])], targets[placed(whose)]
    )
    filtered = torch.zeros_like(raw).index_add(1, placed(whose), found.long())
    return torch.cat([raw, filtered]).cpu().numpy()


@kernel_part
def _compared(distance: float, target: float) -> tuple[Any, Any]:
    """Whether a candidate is ahead of the target, and whether it is ahead or level."""
    if np.isnan(target):
        return np.int32(not np.isnan(distance)), np.int32(1)
    return np.int32(distance < target), np.int32(distance <= target)


@parallel_kernel
def _count(
    part: int,
    parts: int,
    distances: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    """For each answer, the sums of `_compared` over its row, and over the other known answers."""
    for i in share(part, parts, len(rows)):
        row, target = distances[rows[i]], targets[i]
        ahead = level = np.int32(0)
        for k in range(len(row)):
            found = _compared(row[k], target)
            ahead, level = np.int32(ahead + found[0]), np.int32(level + found[1])
        counts[0, i], counts[1, i], counts[2, i], counts[3, i] = ahead, level, 0, 0
        for at in range(spans[i, 0], spans[i, 1]):
            if known[at] != answers[i] and columns[known[at]] >= 0:
                found = _compared(row[columns[known[at]]], target)
                counts[2, i] += found[0]
                counts[3, i] += found[1]
