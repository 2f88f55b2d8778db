"""L1 and squared L2 distances between queries and candidates, with gradients."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.launch import Pairs, array, merged, padded, thread_copies
from dglkepa.ops.matmul import has_tiles, tiled_l1
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.products import FEW, Scale, squared_by_products
from dglkepa.ops.simd import LANES, accumulate, load, measure, slope_of, splat, totals

QUERY_BLOCK = CANDIDATE_BLOCK = 32


def takes_products(queries: Tensor, scale: Scale | None) -> bool:
    """Whether squared distances of every pair are matrix products, forward and backward.

    The kernels' backward pass is sparse, and for a few queries they read the candidates only once.
    """
    has_blocks = scale is not None and scale.rows.shape[1] > queries.shape[1]
    return has_blocks or not queries.is_cpu or not (torch.is_grad_enabled() or len(queries) < FEW)


def pair_distances(
    queries: Tensor,
    candidates: Tensor,
    squared: bool,
    pairs: Pairs | None = None,
    scale: Scale | None = None,
) -> Tensor:
    """The norm of `query - scale * candidate`, for `pairs` or else for every pair: (B, K).

    A scale of blocks goes only with the squared norm of every pair.
    """
    if pairs is None and squared and takes_products(queries, scale):
        return squared_by_products(queries, candidates, scale)
    is_plain_l1 = pairs is None and scale is None and not squared
    if is_plain_l1 and has_tiles(queries) and not torch.is_grad_enabled():
        return tiled_l1(queries, candidates.T)
    if not queries.is_cpu:
        factors = None if scale is None else scale.rows.index_select(0, scale.which)
        return TritonDistances.apply(queries, factors, candidates, pairs, squared)
    factors = None if scale is None else padded(scale.rows).index_select(0, scale.which)
    return _Distances.apply(padded(queries), factors, padded(candidates), pairs, squared, scale)


class TritonDistances(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        factors: Tensor | None,
        candidates: Tensor,
        pairs: Pairs | None,
        squared: bool,
    ) -> Tensor:
        from dglkepa.ops import triton_distances

        ctx.save_for_backward(queries, factors, candidates)
        ctx.layout = pairs, squared
        return triton_distances.forward(queries, factors, candidates, pairs, squared)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        from dglkepa.ops import triton_distances

        (queries, factors, candidates), (pairs, squared) = ctx.saved_tensors, ctx.layout
        pairs = pairs or Pairs.every(len(queries), len(candidates), queries.device)
        found = triton_distances.backward(queries, factors, candidates, pairs, squared, gradient)
        return *found, None, None


class _Distances(torch.autograd.Function):
    """The backward pass skips pairs with no gradient, which under our losses are most."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        factors: Tensor | None,
        candidates: Tensor,
        pairs: Pairs | None,
        squared: bool,
        scale: Scale | None,
    ) -> Tensor:
        ctx.save_for_backward(queries, factors, candidates)
        rows, group = (pairs or Pairs.every(len(queries), len(candidates))).arrays()
        ctx.layout = rows, group, squared
        if pairs is None and squared and len(queries) >= FEW:
            scale = scale and Scale(padded(scale.rows), scale.which)
            return squared_by_products(queries, candidates, scale)
        distances = queries.new_empty((len(queries), rows.shape[1]))
        _forward(
            kernel_threads(),
            *map(array, (queries, factors, candidates)),
            *ctx.layout,
            distances.numpy(),
        )
        return distances

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, factors, candidates = ctx.saved_tensors
        to_queries = queries.new_zeros(queries.shape)
        to_factors = None if factors is None else factors.new_zeros(factors.shape)
        to_candidates = thread_copies(candidates)
        _backward(
            len(to_candidates),
            *map(array, (queries, factors, candidates)),
            *ctx.layout,
            *map(array, (gradient, to_queries, to_factors, to_candidates)),
        )
        return to_queries, to_factors, merged(to_candidates), None, None, None


@kernel_part
def _factor(factors: Any, query: int, j: int) -> Any:
    if factors is None:
        return splat(1)
    return load(factors, (query, j))


@kernel_part
def _accumulate_if_given(target: Any, index: Any, vector: Any) -> None:
    if target is not None:
        accumulate(target, index, vector)


@parallel_kernel
def _forward(
    part: int,
    parts: int,
    queries: np.ndarray,
    factors: np.ndarray | None,
    candidates: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    squared: bool,
    distances: np.ndarray,
) -> None:
    count, last = len(queries), rows.shape[1] - 1
    for block in share(part, parts, -(-count // QUERY_BLOCK)):
        top = block * QUERY_BLOCK
        # A block of candidates stays in the cache while a block of queries passes it.
        for first in range(0, last + 1, CANDIDATE_BLOCK):
            for b in range(top, min(top + QUERY_BLOCK, count)):
                g = group[b]
                for k0 in range(first, min(first + CANDIDATE_BLOCK, last + 1), 4):
                    k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
                    r0, r1, r2, r3 = rows[g, k0], rows[g, k1], rows[g, k2], rows[g, k3]
                    s0 = s1 = s2 = s3 = splat(0)
                    for j in range(0, queries.shape[1], LANES):
                        query, factor = load(queries, (b, j)), _factor(factors, b, j)
                        s0 += measure(query - factor * load(candidates, (r0, j)), squared)
                        s1 += measure(query - factor * load(candidates, (r1, j)), squared)
                        s2 += measure(query - factor * load(candidates, (r2, j)), squared)
                        s3 += measure(query - factor * load(candidates, (r3, j)), squared)
                    d0, d1, d2, d3 = totals(s0, s1, s2, s3)
                    distances[b, k0], distances[b, k1] = d0, d1
                    distances[b, k2], distances[b, k3] = d2, d3


@parallel_kernel
def _backward(
    part: int,
    parts: int,
    queries: np.ndarray,
    factors: np.ndarray | None,
    candidates: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    squared: bool,
    gradient: np.ndarray,
    to_queries: np.ndarray,
    to_factors: np.ndarray | None,
    to_candidates: np.ndarray,
) -> None:
    for b in share(part, parts, len(queries)):
        for k in range(rows.shape[1]):
            if gradient[b, k] == 0:
                continue
            row, weight = rows[group[b], k], splat(gradient[b, k])
            for j in range(0, queries.shape[1], LANES):
                candidate, factor = load(candidates, (row, j)), _factor(factors, b, j)
                residual = load(queries, (b, j)) - factor * candidate
                slope = weight * slope_of(residual, squared)
                accumulate(to_queries, (b, j), slope)
                accumulate(to_candidates, (part, row, j), splat(-1) * slope * factor)
                _accumulate_if_given(to_factors, (b, j), splat(-1) * slope * candidate)
