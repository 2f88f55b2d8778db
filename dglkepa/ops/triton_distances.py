"""The pairwise distances of `distances.py`, as Triton kernels for GPUs."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_TILE = 64
_CANDIDATES, _COLUMNS = 32, 64


def forward(
    queries: Tensor,
    factors: Tensor | None,
    candidates: Tensor,
    pairs: tuple[Tensor, Tensor] | None,
    squared: bool,
) -> Tensor:
    """The norm of `query - factor * candidate`, for `pairs` of (rows, group) or for every pair."""
    count, dim = queries.shape
    width = len(candidates) if pairs is None else pairs[0].shape[1]
    distances = queries.new_empty((count, width))
    if not distances.numel():
        return distances
    vectors = queries, queries if factors is None else factors, candidates
    fixed = {"DIM": dim, "SQUARED": squared, "SCALED": factors is not None}
    with torch.cuda.device_of(queries):
        if pairs is None:
            columns = (rows.T.contiguous() for rows in vectors)
            grid = (triton.cdiv(count, _TILE) * triton.cdiv(width, _TILE),)
            every_pair[grid](*columns, distances, count, width, TILE=_TILE, **fixed)
        else:
            inputs = (each.contiguous() for each in (*vectors, *pairs))
            grid = (count * triton.cdiv(width, _CANDIDATES),)
            listed_pairs[grid](*inputs, distances, width, K=_CANDIDATES, J=_COLUMNS, **fixed)
    return distances


def backward(
    queries: Tensor,
    factors: Tensor | None,
    candidates: Tensor,
    pairs: tuple[Tensor, Tensor],
    squared: bool,
    gradient: Tensor,
) -> tuple[Tensor, Tensor | None, Tensor]:
    """The gradients of the queries, the factors and the candidates."""
    (count, dim), width = queries.shape, gradient.shape[1]
    vectors = queries, queries if factors is None else factors, candidates
    targets = [rows.new_zeros(rows.shape) for rows in vectors]
    if gradient.numel():
        inputs = (each.contiguous() for each in (*vectors, *pairs, gradient))
        fixed = {"DIM": dim, "SQUARED": squared, "SCALED": factors is not None}
        with torch.cuda.device_of(queries):
            grid = (count * triton.cdiv(width, _CANDIDATES),)
            slopes[grid](*inputs, *targets, width, K=_CANDIDATES, J=_COLUMNS, **fixed)
    return targets[0], None if factors is None else targets[1], targets[2]


@triton.jit
def _measure(residual: tl.tensor, SQUARED: tl.constexpr) -> tl.tensor:
    return residual * residual if SQUARED else tl.abs(residual)


@triton.jit
def every_pair(
    queries: tl.tensor,
    factors: tl.tensor,
    candidates: tl.tensor,
    distances: tl.tensor,
    count: tl.tensor,
    width: tl.tensor,
    DIM: tl.constexpr,
    SQUARED: tl.constexpr,
    SCALED: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """A tile of pairs stays in registers while the coordinates pass. Inputs are transposed."""
    across = tl.cdiv(width, TILE)
    b = (tl.program_id(0) // across).to(tl.int64) * TILE + tl.arange(0, TILE)
    k = (tl.program_id(0) % across).to(tl.int64) * TILE + tl.arange(0, TILE)
    totals = tl.zeros((TILE, TILE), tl.float32)
    near, far = b, k
    for _ in range(DIM):
        candidate = tl.load(candidates + far, k < width, 0.0)[None, :]
        query = tl.load(queries + near, b < count, 0.0)[:, None]
        if SCALED:
            residual = query - tl.load(factors + near, b < count, 0.0)[:, None] * candidate
        else:
            residual = query - candidate
        totals += _measure(residual, SQUARED)
        near += count
        far += width
    inside = (b < count)[:, None] & (k < width)[None, :]
    tl.store(distances + b[:, None] * width + k[None, :], totals, inside)


@triton.jit
def _stretch(
    rows: tl.tensor, group: tl.tensor, width: tl.tensor, K: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """This program's query, its K columns, and the candidates in them."""
    across = tl.cdiv(width, K)
    b = (tl.program_id(0) // across).to(tl.int64)
    k = tl.program_id(0) % across * K + tl.arange(0, K)
    return b, k, tl.load(rows + tl.load(group + b) * width + k, k < width, 0)


@triton.jit
def _operands(
    queries: tl.tensor,
    factors: tl.tensor,
    candidates: tl.tensor,
    near: tl.tensor,
    far: tl.tensor,
    columns: tl.tensor,
    inside: tl.tensor,
    SCALED: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """A block of residuals, with its factors and candidates."""
    candidate = tl.load(candidates + far, inside, 0.0)
    query = tl.load(queries + near, columns, 0.0)[None, :]
    factor = tl.load(factors + near, columns, 0.0)[None, :] if SCALED else query * 0.0 + 1.0
    return query - factor * candidate, factor, candidate


@triton.jit
def listed_pairs(
    queries: tl.tensor,
    factors: tl.tensor,
    candidates: tl.tensor,
    rows: tl.tensor,
    group: tl.tensor,
    distances: tl.tensor,
    width: tl.tensor,
    DIM: tl.constexpr,
    SQUARED: tl.constexpr,
    SCALED: tl.constexpr,
    K: tl.constexpr,
    J: tl.constexpr,
) -> None:
    b, k, row = _stretch(rows, group, width, K)
    totals = tl.zeros((K, J), tl.float32)
    for first in range(0, DIM, J):
        j = first + tl.arange(0, J)
        near, far = b * DIM + j, row[:, None] * DIM + j[None, :]
        inside = (k < width)[:, None] & (j < DIM)[None, :]
        found = _operands(queries, factors, candidates, near, far, j < DIM, inside, SCALED)
        totals += _measure(found[0], SQUARED)
    tl.store(distances + b * width + k, tl.sum(totals, 1), k < width)


@triton.jit
def slopes(
    queries: tl.tensor,
    factors: tl.tensor,
    candidates: tl.tensor,
    rows: tl.tensor,
    group: tl.tensor,
    gradient: tl.tensor,
    to_queries: tl.tensor,
    to_factors: tl.tensor,
    to_candidates: tl.tensor,
    width: tl.tensor,
    DIM: tl.constexpr,
    SQUARED: tl.constexpr,
    SCALED: tl.constexpr,
    K: tl.constexpr,
    J: tl.constexpr,
) -> None:
    """A pair with no gradient is neither read nor written."""
    b, k, row = _stretch(rows, group, width, K)
    weight = tl.load(gradient + b * width + k, k < width, 0.0)[:, None]
    for first in range(0, DIM, J):
        j = first + tl.arange(0, J)
        near, far = b * DIM + j, row[:, None] * DIM + j[None, :]
        inside = (weight != 0) & (j < DIM)[None, :]
        residual, factor, candidate = _operands(
            queries, factors, candidates, near, far, j < DIM, inside, SCALED
        )
        if SQUARED:
            slope = 2.0 * weight * residual
        else:
            slope = weight * ((residual > 0).to(tl.float32) - (residual < 0).to(tl.float32))
        tl.atomic_add(to_queries + near, tl.sum(slope, 0), j < DIM, sem="relaxed")
        tl.atomic_add(to_candidates + far, -slope * factor, inside, sem="relaxed")
        if SCALED:
            tl.atomic_add(to_factors + near, -tl.sum(slope * candidate, 0), j < DIM, sem="relaxed")
