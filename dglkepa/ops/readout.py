"""Distances through the attention readout for every pair, for ranking.

Queries, keys and values are linear in the residual `query - candidate`, so each side is projected
once, and a pair costs only differences and the small attention between tokens. Keys and values are
taken relative to the last token's, which leaves a softmax as it is and spares that token's work.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.launch import array, padded
from dglkepa.ops.matmul import matmul
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.simd import WIDE, exp_wide, load_wide, maximum, measure, splat_wide, store


class RankOne(NamedTuple):
    """Query `b` sees candidate `k` moved by `amounts[which[b], k]` times `directions[which[b]]`."""

    directions: Tensor
    amounts: Tensor
    which: Tensor


def readout_distances(
    queries: Tensor,
    candidates: Tensor,
    weights: Tensor,
    tokens: int,
    squared: bool,
    moved: RankOne | None,
) -> Tensor:
    """(B, K) distances, without gradients. `weights` is (heads, 3, n, n); `tokens` divides n."""
    heads, _, width, _ = weights.shape
    count, size = len(candidates), width // tokens
    query, key, value = weights.detach().view(heads, 3, tokens, size, width).unbind(1)
    base = torch.eye(width).view(tokens, size, width) + value[:, -1:]
    relative = (each[:, :-1] - each[:, -1:] for each in (key, value))
    projection = torch.cat([query / size**0.5, base, *relative], 1).flatten(1, 2)
    which = torch.zeros(len(queries), dtype=torch.int64)
    directions, amounts, which = moved or (queries[:1] * 0, torch.zeros(1, count), which)
    columns, distances = padded(candidates.T, WIDE), padded(torch.zeros(len(queries), count), WIDE)
    workspaces = torch.empty(kernel_threads(), projection.shape[1] + tokens, WIDE)
    for rows in projection:
        sides = matmul(queries, rows.T), matmul(rows, columns), padded(directions, tokens) @ rows.T
        given = map(array, (*sides, padded(amounts, WIDE), which, workspaces, distances))
        _attend(len(workspaces), tokens, squared, *given)
    return distances[:, :count] / heads


@parallel_kernel
def _attend(
    part: int,
    parts: int,
    tokens: int,
    squared: bool,
    queries: np.ndarray,
    candidates: np.ndarray,
    directions: np.ndarray,
    amounts: np.ndarray,
    which: np.ndarray,
    workspaces: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add one head's norms to `sums`. Each lane holds one candidate."""
    near, lines, one = workspaces[part], len(candidates), splat_wide(1)
    size = lines // (4 * tokens - 2)
    bases, keys, values = tokens * size, 2 * tokens * size, (3 * tokens - 1) * size
    for tile in share(part, parts, sums.shape[1] // WIDE):
        first = tile * WIDE
        for b in range(len(queries)):
            if b == 0 or which[b] != which[b - 1]:
                amount = load_wide(amounts, (which[b], first))
                for line in range(lines):
                    move = amount * splat_wide(directions[which[b], line])
                    store(near, (line, 0), load_wide(candidates, (line, first)) + move)
            own, total = queries[b], load_wide(sums, (b, first))
            for i in range(tokens):
                highest = splat_wide(0)
                for j in range(tokens - 1):
                    score = splat_wide(0)
                    for d in range(size):
                        score += _gap(own, near, i * size + d) * _gap(
                            own, near, keys + j * size + d
                        )
                    highest = maximum(highest, score)
                    store(near, (lines + j, 0), score)
                whole = exp_wide(splat_wide(0) - highest)
                for j in range(tokens - 1):
                    weight = exp_wide(load_wide(near, (lines + j, 0)) - highest)
                    whole += weight
                    store(near, (lines + j, 0), weight)
                scale = one / whole
                if tokens == 2:  # the default, with no inner loop
                    weight = scale * load_wide(near, (lines, 0))
                    for d in range(size):
                        output = _gap(own, near, bases + i * size + d)
                        total += measure(output + weight * _gap(own, near, values + d), squared)
                    continue
                for d in range(size):
                    output = splat_wide(0)
                    for j in range(tokens - 1):
                        output += load_wide(near, (lines + j, 0)) * _gap(
                            own, near, values + j * size + d
                        )
                    total += measure(
                        _gap(own, near, bases + i * size + d) + scale * output, squared
                    )
            store(sums, (b, first), total)


@kernel_part
def _gap(own: np.ndarray, near: np.ndarray, line: int) -> Any:
    return splat_wide(own[np.uint64(line)]) - load_wide(near, (line, 0))
