"""Squared L2 distances of every pair, as matrix products."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.compiling import serial_kernel
from dglkepa.ops.launch import array, has_kernels
from dglkepa.ops.matmul import Shift, shifted_product
from dglkepa.ops.norms import squared_norm

FEW = 4
"""With fewer queries, a kernel that reads the candidates once is quicker than products."""
Biases = tuple[Tensor | int, Tensor | int]
"""A number for each query and one for each candidate, to add to their distances."""


class Scale(NamedTuple):
    """Query `b` sees each candidate through `scaled(rows[which[b]], candidate)`."""

    rows: Tensor
    which: Tensor


def _swapped(vectors: Tensor) -> Tensor:
    return torch.stack([vectors[..., 1::2], vectors[..., ::2]], -1).flatten(-2)


def scaled(rows: Tensor, vectors: Tensor) -> Tensor:
    """Vectors times matrices. A row holds the diagonal. If it is twice as long, the rest holds
    the other entry of each line, in 2-by-2 blocks."""
    diagonal, *crossed = rows.split(vectors.shape[-1], -1)
    product = diagonal * vectors
    return product.addcmul(crossed[0], _swapped(vectors)) if crossed else product


class Expansion(NamedTuple):
    """Mapped candidates, without mapping them. The product of query `b` and mapped candidate `k`
    is `left[b] · right[k]`, and that candidate's squared length is `lengths[which[b], k]`."""

    left: Tensor
    right: Tensor
    lengths: Tensor
    which: Tensor

    def distances(self, queries: Tensor, biases: Biases) -> Tensor:
        near, far = squared_norm(queries) + biases[0], self.lengths + biases[1]
        shift = Shift(near, self.which, far, far[:0, :0])
        return shifted_product(-2 * self.left, self.right.T, shift)


def squared_by_products(
    queries: Tensor, candidates: Tensor, scale: Scale | None, biases: Biases = (0, 0)
) -> Tensor:
    def distances(left: Tensor, weights: Tensor, which: Tensor) -> Tensor:
        far = biases[1][None] if isinstance(biases[1], Tensor) else queries.new_empty((0, 0))
        shift = Shift(squared_norm(queries) + biases[0], which, far, weights)
        return shifted_product(-2 * left, candidates.T, shift)

    if scale is None:
        return distances(
            queries, torch.ones_like(candidates[:1]), queries.new_zeros(len(queries)).long()
        )
    diagonal, *crossed = scale.rows.split(queries.shape[1], 1)
    if crossed and len(queries) < FEW and has_kernels(queries) and not torch.is_grad_enabled():
        found = torch.empty(len(queries), len(candidates))
        _by_blocks(*map(array, (queries, scale.rows[scale.which], candidates, found)))
        return found + torch.as_tensor(biases[0]).view(-1, 1) + biases[1]
    transposed, weights = diagonal, diagonal.square()
    if crossed:
        mixed, turned = diagonal * crossed[0], _swapped(crossed[0])
        transposed = torch.cat([diagonal, turned], 1)
        weights = torch.cat([weights + turned.square(), 2 * (mixed[:, ::2] + mixed[:, 1::2])], 1)
    return distances(scaled(transposed.index_select(0, scale.which), queries), weights, scale.which)


@serial_kernel(fastmath={"reassoc", "contract"})
def _by_blocks(
    queries: np.ndarray, rows: np.ndarray, candidates: np.ndarray, out: np.ndarray
) -> None:
    dim = queries.shape[1]
    for b in range(len(queries)):
        query, diagonal, crossed = queries[b], rows[b, :dim], rows[b, dim:]
        for k in range(len(candidates)):
            vector, total = candidates[k], np.float32(0)
            for pair in range(dim // 2):
                i, j = 2 * pair, 2 * pair + 1
                first = query[i] - diagonal[i] * vector[i] - crossed[i] * vector[j]
                second = query[j] - diagonal[j] * vector[j] - crossed[j] * vector[i]
                total += first * first + second * second
            out[b, k] = total
