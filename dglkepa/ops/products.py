"""Squared L2 distances of every pair, as matrix products."""

from typing import NamedTuple

import torch
from torch import Tensor

from dglkepa.ops.matmul import matmul, shifted_product
from dglkepa.ops.norms import squared_norm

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


def squared_by_products(
    queries: Tensor, candidates: Tensor, scale: Scale | None, biases: Biases = (0, 0)
) -> Tensor:
    near = squared_norm(queries) + biases[0]
    if scale is None:
        far, which = squared_norm(candidates)[None], torch.zeros_like(near, dtype=torch.int64)
        return shifted_product(-2 * queries, candidates.T, far + biases[1], which, near)
    diagonal, *crossed = scale.rows.split(queries.shape[1], 1)
    transposed, weights, squares = diagonal, diagonal.square(), candidates.square()
    if crossed:
        mixed, turned = diagonal * crossed[0], _swapped(crossed[0])
        transposed = torch.cat([diagonal, turned], 1)
        weights = torch.cat([weights + turned.square(), 2 * (mixed[:, ::2] + mixed[:, 1::2])], 1)
        squares = torch.cat([squares, candidates[:, ::2] * candidates[:, 1::2]], 1)
    queries = scaled((-2 * transposed).index_select(0, scale.which), queries)
    far = matmul(weights, squares.T) + biases[1]
    return shifted_product(queries, candidates.T, far, scale.which, near)
