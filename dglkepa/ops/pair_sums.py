"""Two sums over a pair's coordinates that no matrix product gives: RotatE's and KG2E's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.launch import Pairs, array, merged, thread_copies
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share

_TINY = np.float32(1e-20)
"""Under the root, so that a zero has a gradient."""
_FACTORS = 256
"""So many factors between 0.1 and 10 have a product that a float64 holds."""
_vectorised = parallel_kernel(fastmath=True)
_part = kernel_part(fastmath=True)


def modulus_norm(rows: Tensor) -> Tensor:
    """The L1 norm of complex vectors, which hold their real parts and then their imaginary ones."""
    real, imaginary = rows.chunk(2, -1)
    return (real * real + imaginary * imaginary + float(_TINY)).sqrt().sum(-1)


def modulus_distances(queries: Tensor, candidates: Tensor, pairs: Pairs | None) -> Tensor:
    """`modulus_norm(query - candidate)`, for `pairs` or else for every pair: (B, K)."""
    return _Sums.apply(queries, candidates, pairs, False)


def summed_logs(queries: Tensor, candidates: Tensor) -> Tensor:
    """`log(query + candidate).sum()` for every pair: (B, K). Each sum is between 0.1 and 10."""
    return _Sums.apply(queries, candidates, None, True)


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, candidates: Tensor, pairs: Pairs | None, logs: bool
    ) -> Tensor:
        pairs = pairs or Pairs.every(len(queries), len(candidates))
        ctx.save_for_backward(queries, candidates)
        ctx.layout = *pairs.arrays(), logs
        sums = queries.new_empty((len(queries), pairs.rows.shape[1]))
        _forward(kernel_threads(), array(queries), array(candidates), *ctx.layout, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        queries, candidates = ctx.saved_tensors
        to_queries, to_candidates = queries.new_zeros(queries.shape), thread_copies(candidates)
        vectors = map(array, (queries, candidates, to_queries, to_candidates))
        _backward(len(to_candidates), *vectors, *ctx.layout, array(gradient))
        return to_queries, merged(to_candidates), None, None


@_part
def _moduli(query: np.ndarray, candidate: np.ndarray) -> Any:
    total, half = np.float32(0), np.uint64(len(query) // 2)
    for j in range(half):
        x, y = query[j] - candidate[j], query[half + j] - candidate[half + j]
        total += np.sqrt(x * x + y * y + _TINY)
    return total


@_part
def _logs(query: np.ndarray, candidate: np.ndarray) -> Any:
    total = 0.0
    for first in range(0, len(query), _FACTORS):
        product = 1.0  # one logarithm serves many factors
        for j in range(np.uint64(first), np.uint64(min(first + _FACTORS, len(query)))):
            product *= query[j] + candidate[j]
        total += np.log(product)
    return np.float32(total)


@_vectorised
def _forward(
    part: int,
    parts: int,
    queries: np.ndarray,
    candidates: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    logs: bool,
    sums: np.ndarray,
) -> None:
    for b in share(part, parts, len(queries)):
        for k in range(rows.shape[1]):
            query, candidate = queries[b], candidates[rows[group[b], k]]
            sums[b, k] = _logs(query, candidate) if logs else _moduli(query, candidate)


@_vectorised
def _backward(
    part: int,
    parts: int,
    queries: np.ndarray,
    candidates: np.ndarray,
    to_queries: np.ndarray,
    to_candidates: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    logs: bool,
    gradient: np.ndarray,
) -> None:
    count, half = len(queries), np.uint64(queries.shape[1] // 2)
    for b in share(part, parts, count):
        for k in range(rows.shape[1]):
            if gradient[b, k] == 0:
                continue
            row, weight = rows[group[b], k], gradient[b, k]
            query, candidate = queries[b], candidates[row]
            to_query, to_candidate = to_queries[b], to_candidates[part, row]
            if logs:
                for at in range(len(query)):
                    slope = weight / (query[at] + candidate[at])
                    to_query[at] += slope
                    to_candidate[at] += slope
                continue
            for j in range(half):
                x, y = query[j] - candidate[j], query[half + j] - candidate[half + j]
                slope = weight / np.sqrt(x * x + y * y + _TINY)
                to_query[j] += slope * x
                to_query[half + j] += slope * y
                to_candidate[j] -= slope * x
                to_candidate[half + j] -= slope * y
