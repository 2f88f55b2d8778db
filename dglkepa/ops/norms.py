"""Norms of rows."""

from typing import Any

import torch
from torch import Tensor


def squared_norm(rows: Tensor) -> Tensor:
    """`(rows * rows).sum(-1)`, in one pass forward and one backward."""
    return _SquaredNorm.apply(rows)


def norm(rows: Tensor, squared: bool) -> Tensor:
    """The squared L2 norm of each row, or else its L1 norm."""
    return squared_norm(rows) if squared else rows.abs().sum(-1)


class _SquaredNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        ctx.save_for_backward(rows)
        return torch.linalg.vector_norm(rows, dim=-1).square_()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return ctx.saved_tensors[0] * (2 * gradient).unsqueeze(-1)
