"""Distances through the attention readout for every pair, for ranking.

Queries, keys and values are linear in the residual `query - candidate`, so each side is projected
once, and a pair costs only differences and the small attention between tokens.
"""

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.launch import array
from dglkepa.ops.matmul import matmul
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.simd import WIDE, exp_wide, load_wide, maximum, measure, splat_wide, store

_QUERY, _KEY, _VALUE = range(3)


def readout_distances(
    queries: Tensor, candidates: Tensor, weights: Tensor, tokens: int, squared: bool
) -> Tensor:
    """(B, K) distances, without gradients. `weights` is (heads, 3, n, n); `tokens` divides n."""
    heads, _, width, _ = weights.shape
    cut = (tokens, width // tokens)
    stacked = weights.reshape(-1, width)
    projected_queries = matmul(queries, stacked.T).view(-1, heads, 3, *cut)
    distances = queries.new_zeros((len(queries), len(candidates) + -len(candidates) % WIDE))
    inputs = queries.reshape(-1, *cut), projected_queries, candidates, weights
    workspaces = torch.empty(kernel_threads(), 4 * width + tokens, WIDE).numpy()
    _attend(len(workspaces), *map(array, inputs), squared, workspaces, distances.numpy())
    return distances[:, : len(candidates)] / heads


@parallel_kernel
def _attend(
    part: int,
    parts: int,
    queries: np.ndarray,
    projected_queries: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    workspaces: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each lane holds one candidate."""
    _, heads, _, tokens, size = projected_queries.shape
    work, width = workspaces[part], tokens * size
    plain, near, shares = work[:width], work[width : 4 * width], work[4 * width :]
    for tile in share(part, parts, sums.shape[1] // WIDE):
        first = tile * WIDE
        for lane in range(WIDE):
            candidate = candidates[min(first + lane, len(candidates) - 1)]
            for d in range(width):
                plain[d, lane] = candidate[d]
        for head in range(heads):
            for row in range(width):
                query = key = value = splat_wide(0)
                for d in range(width):
                    column = load_wide(plain, (d, 0))
                    query += splat_wide(weights[head, _QUERY, row, d]) * column
                    key += splat_wide(weights[head, _KEY, row, d]) * column
                    value += splat_wide(weights[head, _VALUE, row, d]) * column
                store(near, (_QUERY * width + row, 0), query)
                store(near, (_KEY * width + row, 0), key)
                store(near, (_VALUE * width + row, 0), value)
            for b in range(len(queries)):
                own = projected_queries[b, head]
                total = load_wide(sums, (b, first))
                for i in range(tokens):
                    highest = splat_wide(-np.inf)
                    for j in range(tokens):
                        score = splat_wide(0)
                        for d in range(size):
                            query = splat_wide(own[_QUERY, i, d])
                            query -= load_wide(near, (_QUERY * width + i * size + d, 0))
                            key = splat_wide(own[_KEY, j, d])
                            key -= load_wide(near, (_KEY * width + j * size + d, 0))
                            score += query * key
                        score = score * splat_wide(1 / np.sqrt(size))
                        highest = maximum(highest, score)
                        store(shares, (j, 0), score)
                    whole = splat_wide(0)
                    for j in range(tokens):
                        weight = exp_wide(load_wide(shares, (j, 0)) - highest)
                        whole += weight
                        store(shares, (j, 0), weight)
                    for j in range(tokens):
                        store(shares, (j, 0), load_wide(shares, (j, 0)) / whole)
                    for d in range(size):
                        output = splat_wide(queries[b, i, d]) - load_wide(plain, (i * size + d, 0))
                        for j in range(tokens):
                            value = splat_wide(own[_VALUE, j, d])
                            value -= load_wide(near, (_VALUE * width + j * size + d, 0))
                            output += load_wide(shares, (j, 0)) * value
                        total += measure(output, squared)
                store(sums, (b, first), total)
