"""The L1 norm of complex vectors, which hold their real parts and then their imaginary ones."""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from dglkepa.ops.launch import Pairs, array, kernel_threads, merged, thread_copies

_TINY = np.float32(1e-20)
"""Under the root, so that a zero has a gradient."""
_vectorised = njit(parallel=True, cache=True, fastmath=True, error_model="numpy")


def modulus_norm(rows: Tensor) -> Tensor:
    real, imaginary = rows.chunk(2, -1)
    return (real * real + imaginary * imaginary + float(_TINY)).sqrt().sum(-1)


def modulus_distances(queries: Tensor, candidates: Tensor, pairs: Pairs | None) -> Tensor:
    """`modulus_norm(query - candidate)`, for `pairs` or else for every pair: (B, K)."""
    return _Distances.apply(
        queries, candidates, pairs or Pairs.every(len(queries), len(candidates))
    )


def _parts(rows: Tensor) -> np.ndarray:
    return array(rows).reshape(*rows.shape[:-1], 2, rows.shape[-1] // 2)


class _Distances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, candidates: Tensor, pairs: Pairs) -> Tensor:
        ctx.save_for_backward(queries, candidates)
        ctx.layout = pairs.arrays()
        distances = queries.new_empty((len(queries), pairs.rows.shape[1]))
        kernel_threads()
        _forward(_parts(queries), _parts(candidates), *ctx.layout, distances.numpy())
        return distances

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        queries, candidates = ctx.saved_tensors
        to_queries, to_candidates = queries.new_zeros(queries.shape), thread_copies(candidates)
        vectors = map(_parts, (queries, candidates, to_queries, to_candidates))
        _backward(*vectors, *ctx.layout, array(gradient))
        return to_queries, merged(to_candidates), None


@_vectorised
def _forward(
    queries: np.ndarray,
    candidates: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    distances: np.ndarray,
) -> None:
    for b in prange(len(queries)):
        for k in range(rows.shape[1]):
            query, candidate, total = queries[b], candidates[rows[group[b], k]], np.float32(0)
            for j in range(queries.shape[2]):
                x, y = query[0, j] - candidate[0, j], query[1, j] - candidate[1, j]
                total += np.sqrt(x * x + y * y + _TINY)
            distances[b, k] = total


@_vectorised
def _backward(
    queries: np.ndarray,
    candidates: np.ndarray,
    to_queries: np.ndarray,
    to_candidates: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    gradient: np.ndarray,
) -> None:
    count, parts = len(queries), len(to_candidates)
    for thread in prange(parts):
        part = np.int64(thread)
        for b in range(part * count // parts, (part + 1) * count // parts):
            for k in range(rows.shape[1]):
                if gradient[b, k] == 0:
                    continue
                row, weight = rows[group[b], k], gradient[b, k]
                query, candidate = queries[b], candidates[row]
                to_query, to_candidate = to_queries[b], to_candidates[part, row]
                for j in range(queries.shape[2]):
                    x, y = query[0, j] - candidate[0, j], query[1, j] - candidate[1, j]
                    slope = weight / np.sqrt(x * x + y * y + _TINY)
                    to_query[0, j] += slope * x
                    to_query[1, j] += slope * y
                    to_candidate[0, j] -= slope * x
                    to_candidate[1, j] -= slope * y
