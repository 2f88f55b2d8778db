"""The self-attention readout of Zhang, Sun and Zhang (2020), for each edge on its own."""

from typing import Any

import torch
from torch import Tensor, nn

from dglkepa.nn.fields import random_rows, xavier_length
from dglkepa.ops.distances import pair_distances
from dglkepa.ops.launch import padded
from dglkepa.ops.matmul import matmul
from dglkepa.ops.norms import norm
from dglkepa.ops.readout import RankOne, readout_distances


class LinearReadout(nn.Module):
    """The paper's form. Turns residuals (E, n) into distances (E,): the norm of the heads' outputs,
    side by side.

    The residual is a head's only token, so its attention is 1 whatever the query and the key, and
    its output is its value. That leaves one n-by-n matrix a head, which starts by Xavier's method.

    Args:
        dim: The width of a residual.
        heads: How many.
        squared: The squared L2 norm, and not L1.
    """

    def __init__(self, dim: int, heads: int, squared: bool) -> None:
        super().__init__()
        self.squared = squared
        self.weights = random_rows(heads * dim, dim, xavier_length(dim, dim))

    def forward(self, residual: Tensor) -> Tensor:
        return norm(matmul(residual, self.weights.T), self.squared)

    of_many = forward

    def every_pair(self, queries: Tensor, candidates: Tensor) -> Tensor:
        """`self(query - candidate)` for every pair. The matrix is applied to each side once."""
        queries, candidates = (matmul(rows, self.weights.T) for rows in (queries, candidates))
        return pair_distances(queries, candidates, self.squared)


class AttentionReadout(nn.Module):
    """Turns residuals (E, n) into distances (E,).

    Each head cuts its query, key and value into `tokens` pieces that attend to each other, and
    adds the result to the residual. The distance is the mean of the heads' norms. Values start
    near zero, so that it starts as the residual's own norm.

    Args:
        dim: The width of a residual.
        heads: How many.
        squared: The squared L2 norm, and not L1.
        tokens: The pieces that a residual is cut into.
        start: The size of the values' starting weights.
    """

    def __init__(
        self, dim: int, heads: int, tokens: int, squared: bool, start: float = 1e-3
    ) -> None:
        super().__init__()
        self.tokens, self.squared = tokens, squared
        width = dim + -dim % tokens
        weights = torch.randn(heads, 3, width, width) / width**0.5
        weights[:, 2] *= start
        self.weights = nn.Parameter(weights)

    def forward(self, residual: Tensor) -> Tensor:
        heads, _, width, _ = self.weights.shape
        residual = padded(residual, self.tokens)
        size = width // self.tokens
        projected = matmul(residual, self.weights.view(-1, width).T)
        query, key, value = projected.view(-1, heads, 3, self.tokens, size).unbind(2)
        # Broadcast products: batched matrix products this small are slower.
        scores = (query.unsqueeze(3) * key.unsqueeze(2)).sum(-1) / size**0.5
        attended = (scores.softmax(-1).unsqueeze(-1) * value.unsqueeze(2)).sum(3)
        return norm(residual.unsqueeze(1) + attended.flatten(2), self.squared).mean(1)

    def of_many(self, residual: Tensor) -> Tensor:
        """`forward`, for residuals of which few will get a gradient."""
        return _Recomputed.apply(self, residual, self.weights)

    def every_pair(
        self, queries: Tensor, candidates: Tensor, moved: RankOne | None = None
    ) -> Tensor:
        """`self(query - candidate)` for every pair, without gradients."""
        queries, candidates = padded(queries, self.tokens), padded(candidates, self.tokens)
        return readout_distances(
            queries, candidates, self.weights, self.tokens, self.squared, moved
        )


class _Recomputed(torch.autograd.Function):
    """The kernel measures every residual. Autograd sees only those that have a gradient."""

    @staticmethod
    def forward(ctx: Any, readout: AttentionReadout, residual: Tensor, weights: Tensor) -> Tensor:
        ctx.readout = readout
        ctx.save_for_backward(residual)
        return readout.every_pair(torch.zeros_like(residual[:1]), residual)[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (residual,), (rows,) = ctx.saved_tensors, gradient.nonzero(as_tuple=True)
        with torch.enable_grad():
            some = residual.detach()[rows].requires_grad_()
            inputs = [some, *[ctx.readout.weights] * ctx.needs_input_grad[2]]
            to_some, *others = torch.autograd.grad(ctx.readout(some), inputs, gradient[rows])
        to_weights = others[0] if others else None
        return None, residual.new_zeros(residual.shape).index_copy_(0, rows, to_some), to_weights
