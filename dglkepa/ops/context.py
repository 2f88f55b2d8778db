"""TransEdge's work for each pair, fused: from the two ends' shares of an MLP layer to a distance.

With `a` and `b` those shares, the pair's context is `u = tanh(a + b)`. It is computed from
`exp(2a)` and `exp(2b)`, found once for each end, so that a pair costs no exponential.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.distances import CANDIDATE_BLOCK, QUERY_BLOCK
from dglkepa.ops.launch import Pairs, array, merged, padded, thread_copies
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.simd import LANES, accumulate, load, measure, sign, slope_of, splat, totals

_LARGEST_SHARE = 20.0  # exp(4 * 20) still fits in a float32
_TINY = np.float32(1e-24)


def context_distances(
    queries: Tensor,
    query_shares: Tensor,
    candidates: Tensor,
    candidate_shares: Tensor,
    relations: Tensor | None,
    squared: bool,
    pairs: Pairs | None = None,
) -> Tensor:
    """The norm of `query - candidate + c * u`, for `pairs` or every pair: (B, K).

    `c` is 1 without `relations`. With one for each query, `c * u` is minus its projection on `u`.
    """
    pairs = pairs or Pairs.every(len(queries), len(candidates))
    ends = map(padded, (queries, query_shares, candidates, candidate_shares))
    relations = queries.new_empty((0, 0)) if relations is None else padded(relations)
    return _Distances.apply(pairs, squared, *ends, relations)


def _growth(shares: Tensor) -> Tensor:
    return shares.clamp(-_LARGEST_SHARE, _LARGEST_SHARE).mul_(2).exp_()


class _Distances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pairs: Pairs, squared: bool, *inputs: Tensor) -> Tensor:
        queries, query_shares, candidates, candidate_shares, relations = inputs
        inputs = queries, _growth(query_shares), candidates, _growth(candidate_shares), relations
        ctx.save_for_backward(*inputs)
        ctx.layout = *pairs.arrays(), squared
        distances = queries.new_empty((len(queries), pairs.rows.shape[1]))
        _forward(kernel_threads(), *map(array, inputs), *ctx.layout, distances.numpy())
        return distances

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, _, candidates, _, relations = inputs = ctx.saved_tensors
        to_queries, to_shares = queries.new_zeros((2, *queries.shape))
        to_candidates, to_candidate_shares = thread_copies(candidates), thread_copies(candidates)
        to_relations = relations.new_zeros(relations.shape)
        targets = to_queries, to_shares, to_candidates, to_candidate_shares, to_relations
        _backward(
            len(to_candidates),
            *map(array, inputs),
            *ctx.layout,
            array(gradient),
            *map(array, targets),
        )
        to_ends = to_queries, to_shares, merged(to_candidates), merged(to_candidate_shares)
        return None, None, *to_ends, to_relations


@kernel_part
def _tanh(query_growth: Any, candidate_growth: Any) -> Any:
    growth = query_growth * candidate_growth
    return (growth - splat(1)) / (growth + splat(1))


@kernel_part
def _products(
    queries: np.ndarray,
    query_growth: np.ndarray,
    candidates: np.ndarray,
    candidate_growth: np.ndarray,
    relations: np.ndarray,
    b: int,
    row: int,
) -> tuple[Any, Any, Any, Any]:
    """x·x, u·x and u·u, where x is `query - candidate`; and `c`."""
    xx = ux = uu = ur = splat(0)
    for j in range(0, queries.shape[1], LANES):
        x = load(queries, (b, j)) - load(candidates, (row, j))
        u = _tanh(load(query_growth, (b, j)), load(candidate_growth, (row, j)))
        xx += x * x
        ux += u * x
        uu += u * u
        if len(relations):
            ur += u * load(relations, (b, j))
    x_x, u_x, u_u, u_r = totals(xx, ux, uu, ur)
    u_u = max(u_u, _TINY)
    return x_x, u_x, u_u, -u_r / u_u if len(relations) else np.float32(1)


@kernel_part
def _l1_sums(
    queries: np.ndarray,
    query_growth: np.ndarray,
    candidates: np.ndarray,
    candidate_growth: np.ndarray,
    b: int,
    row: int,
    c: float,
) -> tuple[Any, Any]:
    """The residual's L1 norm, and its slope in `c`. Unlike the square, it needs `c` first."""
    size = slope = splat(0)
    for j in range(0, queries.shape[1], LANES):
        u = _tanh(load(query_growth, (b, j)), load(candidate_growth, (row, j)))
        residual = load(queries, (b, j)) - load(candidates, (row, j)) + splat(c) * u
        size += measure(residual, False)
        slope += sign(residual) * u
    found = totals(size, slope, size, slope)
    return found[0], found[1]


@parallel_kernel
def _forward(
    part: int,
    parts: int,
    queries: np.ndarray,
    query_growth: np.ndarray,
    candidates: np.ndarray,
    candidate_growth: np.ndarray,
    relations: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    squared: bool,
    distances: np.ndarray,
) -> None:
    count, width = distances.shape
    for block in share(part, parts, -(-count // QUERY_BLOCK)):
        top = block * QUERY_BLOCK
        for first in range(0, width, CANDIDATE_BLOCK):
            for b in range(top, min(top + QUERY_BLOCK, count)):
                for k in range(first, min(first + CANDIDATE_BLOCK, width)):
                    row = rows[group[b], k]
                    xx, ux, uu, c = _products(
                        queries, query_growth, candidates, candidate_growth, relations, b, row
                    )
                    if squared:
                        distances[b, k] = xx + c * (ux + ux + c * uu)
                    else:
                        distances[b, k] = _l1_sums(
                            queries, query_growth, candidates, candidate_growth, b, row, c
                        )[0]


@parallel_kernel
def _backward(
    part: int,
    parts: int,
    queries: np.ndarray,
    query_growth: np.ndarray,
    candidates: np.ndarray,
    candidate_growth: np.ndarray,
    relations: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    squared: bool,
    gradient: np.ndarray,
    to_queries: np.ndarray,
    to_query_shares: np.ndarray,
    to_candidates: np.ndarray,
    to_candidate_shares: np.ndarray,
    to_relations: np.ndarray,
) -> None:
    for b in share(part, parts, len(queries)):
        for k in range(rows.shape[1]):
            if gradient[b, k] == 0:
                continue
            row, weight = rows[group[b], k], gradient[b, k]
            _, ux, uu, c = _products(
                queries, query_growth, candidates, candidate_growth, relations, b, row
            )
            in_c = 2 * (ux + c * uu)
            if not squared:
                in_c = _l1_sums(queries, query_growth, candidates, candidate_growth, b, row, c)[1]
            through_c = splat(-weight * in_c / uu)
            for j in range(0, queries.shape[1], LANES):
                u = _tanh(load(query_growth, (b, j)), load(candidate_growth, (row, j)))
                residual = load(queries, (b, j)) - load(candidates, (row, j)) + splat(c) * u
                to_x = splat(weight) * slope_of(residual, squared)
                to_u = splat(c) * to_x
                if len(relations):
                    to_u += through_c * (load(relations, (b, j)) + splat(2 * c) * u)
                    accumulate(to_relations, (b, j), through_c * u)
                to_share = to_u * (splat(1) - u * u)
                accumulate(to_queries, (b, j), to_x)
                accumulate(to_query_shares, (b, j), to_share)
                accumulate(to_candidates, (part, row, j), splat(-1) * to_x)
                accumulate(to_candidate_shares, (part, row, j), to_share)
