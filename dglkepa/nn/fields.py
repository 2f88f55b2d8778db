"""Entity fields, and the tables of rows that hold them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import torch
from torch import Tensor, nn

Fields = Mapping[str, Tensor]
"""Entity vectors by field name, a row for each entity."""


@dataclass(frozen=True)
class EntityField:
    """One vector that each entity has."""

    width: int
    start_length: float = 1.0
    """About how long it starts; 0 for zeros."""
    shrinks: bool = False
    """Whether training pulls it toward zero after each step."""


_sparse = ContextVar("sparse", default=False)


@contextmanager
def sparse_gradients() -> Iterator[None]:
    """Within it, a long weight of which `take` reads a few rows gets a sparse gradient."""
    before = _sparse.set(True)
    try:
        yield
    finally:
        _sparse.reset(before)


def take(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`, with a quicker backward pass."""
    is_long = len(table) > 2 * ids.numel() and table.dim() == 2 and table.numel() > 2**17
    if is_long and _sparse.get() and isinstance(table, nn.Parameter) and table.is_cpu:
        return nn.functional.embedding(ids, table, sparse=True)
    return table.index_select(0, ids.reshape(-1)).view(*ids.shape, *table.shape[1:])


def select(fields: Fields, ids: Tensor) -> Fields:
    return {name: take(table, ids) for name, table in fields.items()}


def random_rows(count: int, width: int, length: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(count, width).mul_(length / width**0.5))


def xavier_length(count: int, width: int) -> float:
    """About how long the rows of a table start under Xavier's method."""
    return (2 * width / (count + width)) ** 0.5


def random_signs(*shape: int) -> Tensor:
    return torch.randint(2, shape) * 2.0 - 1
