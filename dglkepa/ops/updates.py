"""The optimiser's step on some rows of a table. Its cost does not depend on the table's length."""

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.sorting import stable_order
from dglkepa.ops.compiling import subroutine
from dglkepa.ops.launch import array
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share

_LEAST_ROOT = 1e-10
_WORTH_A_THREAD = 2**14


def update_rows(
    table: Tensor,
    squares: Tensor | None,
    ids: Tensor | None,
    gradients: Tensor,
    rate: float,
    keep: float = 1.0,
) -> None:
    """Step the rows `ids`, or all, in place; an id's gradients are summed first.

    With `squares`, one running sum for each row, it is row-wise Adagrad, and else plain SGD.
    A row is multiplied by `keep` after its step.
    """
    if not table.is_cpu:
        placed = (
            torch.arange(len(table), device=table.device) if ids is None else ids.to(table.device)
        )
        update_in_torch(table.detach(), squares, placed, gradients, rate, keep)
        return
    rows = np.arange(len(table)) if ids is None else array(ids)
    starts = np.arange(len(rows) + 1)
    order = starts[:-1]
    if ids is not None and (rows[1:] <= rows[:-1]).any():
        order = stable_order(rows)
        starts = np.flatnonzero(np.diff(rows[order], prepend=-1, append=-1))
    sums = np.empty(0, np.float32) if squares is None else squares.numpy()
    stepped = table.detach().numpy()
    totals = torch.empty(
        min(kernel_threads(), 1 + gradients.numel() // _WORTH_A_THREAD), table.shape[1] + 16
    ).numpy()
    _update(
        len(totals),
        stepped,
        sums,
        rows,
        array(gradients),
        order,
        starts,
        float(rate),
        float(keep),
        totals,
    )


def update_in_torch(
    table: Tensor, squares: Tensor | None, ids: Tensor, gradients: Tensor, rate: float, keep: float
) -> None:
    """`update_rows` on any device, with no shape that depends on the ids. Repeated ids all write
    the same row."""
    firsts = torch.searchsorted(ids.sort().values, ids)
    steps = torch.zeros_like(gradients).index_add_(0, firsts, gradients).index_select(0, firsts)
    if squares is not None:
        sums = squares.index_select(0, ids) + steps.square().mean(1)
        squares.index_copy_(0, ids, sums)
        steps /= sums.sqrt().unsqueeze(1) + _LEAST_ROOT
    table.index_copy_(0, ids, table.index_select(0, ids).sub_(steps, alpha=rate).mul_(keep))


@subroutine(fastmath={"reassoc", "contract"})
def _mean_square(vector: np.ndarray) -> float:
    total = np.float32(0)
    for j in range(len(vector)):
        total += vector[j] * vector[j]
    return float(total / len(vector))


@parallel_kernel
def _update(
    part: int,
    parts: int,
    table: np.ndarray,
    squares: np.ndarray,
    ids: np.ndarray,
    gradients: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    rate: float,
    keep: float,
    totals: np.ndarray,
) -> None:
    count, width = len(starts) - 1, table.shape[1]
    total = totals[part, :width]
    for run in share(part, parts, count):
        for j in range(width):
            total[j] = 0
        for at in range(starts[run], starts[run + 1]):
            gradient = gradients[order[at]]
            for j in range(width):
                total[j] += gradient[j]
        row_id = ids[order[starts[run]]]
        step = rate
        if len(squares):
            squares[row_id] += _mean_square(total)
            step = rate / (np.sqrt(squares[row_id]) + _LEAST_ROOT)
        row = table[row_id]
        for j in range(width):
            row[j] = (row[j] - np.float32(step) * total[j]) * np.float32(keep)
