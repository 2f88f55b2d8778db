"""Distances through the attention readout for every pair, for ranking.

Queries, keys and values are linear in the residual `query - candidate`, so each side is projected
once, and a pair costs only differences and the small attention between tokens.
"""

import numpy as np
from numba import prange
from torch import Tensor

from dglkepa.ops.launch import array, kernel_threads, padded, parallel_kernel
from dglkepa.ops.matmul import matmul
from dglkepa.ops.simd import WIDE, exp_wide, load_wide, maximum, measure, splat_wide, store

_CANDIDATE_BLOCK = 1024
_QUERY, _KEY, _VALUE = range(3)


def readout_distances(
    queries: Tensor, candidates: Tensor, weights: Tensor, tokens: int, squared: bool
) -> Tensor:
    """(B, K) distances, without gradients. `weights` is (heads, 3, n, n); `tokens` divides n."""
    heads, _, width, _ = weights.shape
    cut = (tokens, width // tokens)
    stacked = weights.reshape(-1, width)
    projected_queries = matmul(queries, stacked.T).view(-1, heads, 3, *cut)
    distances = queries.new_empty((len(queries), len(candidates)))
    kernel_threads()
    for first in range(0, len(candidates), _CANDIDATE_BLOCK):
        block = candidates[first : first + _CANDIDATE_BLOCK]
        columns = padded(block.T, WIDE).contiguous()
        sums = queries.new_zeros((len(queries), columns.shape[1]))
        _attend(
            array(queries.reshape(-1, *cut)),
            array(projected_queries),
            array(columns.view(*cut, -1)),
            array(matmul(stacked, columns).view(heads, 3, *cut, -1)),
            squared,
            sums.numpy(),
        )
        distances[:, first : first + len(block)] = sums[:, : len(block)] / heads
    return distances


@parallel_kernel
def _attend(
    queries: np.ndarray,
    projected_queries: np.ndarray,
    columns: np.ndarray,
    projected_columns: np.ndarray,
    squared: bool,
    sums: np.ndarray,
) -> None:
    """Each lane holds one candidate."""
    heads, _, tokens, size, count = projected_columns.shape
    for tile in prange(count // WIDE):
        first = np.int64(tile) * WIDE
        plain = np.empty((tokens, size, WIDE), np.float32)
        near = np.empty((3, tokens, size, WIDE), np.float32)
        shares = np.empty((tokens, WIDE), np.float32)
        for head in range(heads):
            for i in range(tokens):
                for d in range(size):
                    store(plain, (i, d, 0), load_wide(columns, (i, d, first)))
                    for role in range(3):
                        column = load_wide(projected_columns, (head, role, i, d, first))
                        store(near, (role, i, d, 0), column)
            for b in range(len(queries)):
                own = projected_queries[b, head]
                total = load_wide(sums, (b, first))
                for i in range(tokens):
                    highest = splat_wide(-np.inf)
                    for j in range(tokens):
                        score = splat_wide(0)
                        for d in range(size):
                            query = splat_wide(own[_QUERY, i, d]) - load_wide(
                                near, (_QUERY, i, d, 0)
                            )
                            key = splat_wide(own[_KEY, j, d]) - load_wide(near, (_KEY, j, d, 0))
                            score += query * key
                        score = score * splat_wide(1 / np.sqrt(size))
                        highest = maximum(highest, score)
                        store(shares, (j, 0), score)
                    whole = splat_wide(0)
                    for j in range(tokens):
                        share = exp_wide(load_wide(shares, (j, 0)) - highest)
                        whole += share
                        store(shares, (j, 0), share)
                    for j in range(tokens):
                        store(shares, (j, 0), load_wide(shares, (j, 0)) / whole)
                    for d in range(size):
                        output = splat_wide(queries[b, i, d]) - load_wide(plain, (i, d, 0))
                        for j in range(tokens):
                            value = splat_wide(own[_VALUE, j, d]) - load_wide(
                                near, (_VALUE, j, d, 0)
                            )
                            output += load_wide(shares, (j, 0)) * value
                        total += measure(output, squared)
                store(sums, (b, first), total)
