"""The softmax loss, with a sparse gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.launch import array
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.simd import (
    WIDE,
    at_least,
    exp_wide,
    greatest,
    load_wide,
    maximum,
    splat_wide,
    store,
    total,
)

_GOLDEN = 0.618034
_PHASES = np.arange(WIDE, dtype=np.float32) / WIDE


def softmax_loss(
    true: Tensor, false: Tensor, extra: Tensor, offsets: Tensor, draws: int | None
) -> Tensor:
    """Summed cross-entropy of each `true` distance (B,) against `false + offsets`, (B, K) and
    (K,), and a few `extra` negatives (B, X).

    The loss is exact. With `draws`, a row's gradient goes to about that many of `false`: the
    likely ones keep theirs, and the unlikely ones are sampled in proportion to theirs. On a GPU
    every one keeps its own.
    """
    if not true.is_cpu:
        everyone = torch.cat([true.unsqueeze(1), false + offsets, extra], 1)
        return ((-everyone).logsumexp(1) + true).sum()
    return _SoftmaxLoss.apply(true, false, extra, offsets, draws)


class _SoftmaxLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, true: Tensor, false: Tensor, extra: Tensor, offsets: Tensor, draws: int | None
    ) -> Tensor:
        losses, to_true = true.new_empty((2, len(true)))
        to_false, to_extra = false.new_empty(false.shape), extra.new_empty(extra.shape)
        inputs = map(array, (true, false, extra, offsets))
        outputs = map(array, (losses, to_true, to_false, to_extra))
        rows = torch.empty(kernel_threads(), false.shape[1] + -false.shape[1] % WIDE).numpy()
        _softmax(len(rows), *inputs, 1 / draws if draws else 1e-9, rows, *outputs)
        ctx.save_for_backward(to_true, to_false, to_extra)
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        slopes = ctx.saved_tensors
        return *(slopes if gradient == 1 else (gradient * slope for slope in slopes)), None, None


@parallel_kernel
def _softmax(
    part: int,
    parts: int,
    true: np.ndarray,
    false: np.ndarray,
    extra: np.ndarray,
    offsets: np.ndarray,
    grain: float,
    rows: np.ndarray,
    losses: np.ndarray,
    to_true: np.ndarray,
    to_false: np.ndarray,
    to_extra: np.ndarray,
) -> None:
    count, width = false.shape
    row, whole_vectors = rows[part], width - width % WIDE
    for b in share(part, parts, count):
        for k in range(0, whole_vectors, WIDE):
            store(row, (k,), splat_wide(0) - load_wide(false, (b, k)) - load_wide(offsets, (k,)))
        for k in range(whole_vectors, width):
            row[k] = -(false[b, k] + offsets[k])
        for k in range(width, len(row)):
            row[k] = -np.inf
        least = true[b]
        for k in range(extra.shape[1]):
            least = min(least, extra[b, k])
        highest = splat_wide(-least)
        for k in range(0, len(row), WIDE):
            highest = maximum(highest, load_wide(row, (k,)))
        top = greatest(highest)

        sums = splat_wide(0)
        for k in range(0, len(row), WIDE):
            weights = exp_wide(load_wide(row, (k,)) - splat_wide(top))
            sums += weights
            store(row, (k,), weights)
        mass = total(sums)
        extra_mass = np.float32(0)
        for k in range(extra.shape[1]):
            to_extra[b, k] = np.exp(-extra[b, k] - top)
            extra_mass += to_extra[b, k]
        whole = mass + extra_mass + np.exp(-true[b] - top)
        losses[b] = np.log(whole) + true[b] + top
        to_true[b] = (mass + extra_mass) / whole
        for k in range(extra.shape[1]):
            to_extra[b, k] /= -whole

        # Systematic sampling: in each lane, small weights add up until they make one quantum.
        quantum = splat_wide(max(grain * mass, 1e-12))
        phase = load_wide(_PHASES, (0,)) + splat_wide((b + 1) * _GOLDEN % 1)
        gathered = quantum * (phase - at_least(phase, splat_wide(1)))
        for k in range(0, len(row), WIDE):
            weights = load_wide(row, (k,))
            kept = weights * at_least(weights, quantum)
            gathered += weights - kept
            drawn = quantum * at_least(gathered, quantum)
            gathered -= drawn
            slopes = (kept + drawn) * splat_wide(-1 / whole)
            store(row, (k,), slopes)
            if k < whole_vectors:
                store(to_false, (b, k), slopes)
        for k in range(whole_vectors, width):
            to_false[b, k] = row[k]
