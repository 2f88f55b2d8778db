"""Entity fields, and the tables of rows that hold them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from dglkepa.ops.launch import large_zeros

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


class Switch:
    """Off, but within `with switch.on():` and for that thread."""

    def __init__(self) -> None:
        self._is_on = ContextVar("is_on", default=False)

    def __bool__(self) -> bool:
        return self._is_on.get()

    @contextmanager
    def on(self, is_on: bool = True) -> Iterator[None]:
        before = self._is_on.set(is_on)
        try:
            yield
        finally:
            self._is_on.reset(before)


sparse_gradients = Switch()
"""A long weight of which `take` reads a few rows gets a sparse gradient."""
tables_on_disk = Switch()
"""A large table is made on disk, for a model that is only to be handed to workers."""


def take(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`, with a quicker backward pass."""
    is_long = len(table) > 2 * ids.numel() and table.dim() == 2 and table.numel() > 2**17
    if is_long and sparse_gradients and isinstance(table, nn.Parameter) and table.is_cpu:
        return nn.functional.embedding(ids, table, sparse=True)
    return table.index_select(0, ids.reshape(-1)).view(*ids.shape, *table.shape[1:])


def select(fields: Fields, ids: Tensor) -> Fields:
    return {name: take(table, ids) for name, table in fields.items()}


def random_rows(count: int, width: int, length: float) -> nn.Parameter:
    rows = (
        large_zeros(count, width).normal_()
        if tables_on_disk and torch.empty(0).is_cpu
        else torch.randn(count, width)
    )
    return nn.Parameter(rows.mul_(length / width**0.5))


def xavier_length(count: int, width: int) -> float:
    """About how long the rows of a table start under Xavier's method."""
    return (2 * width / (count + width)) ** 0.5


def random_signs(*shape: int) -> Tensor:
    return torch.randint(2, shape) * 2.0 - 1
