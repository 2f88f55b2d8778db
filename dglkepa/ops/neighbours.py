"""Exact nearest neighbours, a block of rows at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.matmul import matmul

_FLOATS_IN_A_BLOCK = 2**22


def nearest_rows(vectors: Tensor, count: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of rows, each with its `count` nearest other rows by Euclidean distance, unordered."""
    # With one more coordinate, the product is half the squared distance less a constant.
    halves = (vectors * vectors).sum(1, keepdim=True) / 2
    columns = torch.cat([-vectors, halves], 1).T.contiguous()
    step = max(96, _FLOATS_IN_A_BLOCK // len(vectors))
    for first in range(0, len(vectors), step):
        block = vectors[first : first + step]
        distances = matmul(torch.cat([block, torch.ones(len(block), 1)], 1), columns).numpy()
        np.fill_diagonal(distances[:, first:], np.inf)
        yield slice(first, first + step), distances.argpartition(count - 1)[:, :count]
