"""The fused kernels of a TransX training step, behind autograd."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.ops.fused import packing, translation
from dglkepa.ops.fused.maps import Form
from dglkepa.ops.fused.translation import SCRATCH_ROWS, Asked, Results
from dglkepa.ops.launch import array, merged, padded, thread_count_for_sums
from dglkepa.ops.parallel import kernel_threads


class Measured(NamedTuple):
    """The tensors of `translation.Results`."""

    distances: Tensor
    residuals: Tensor
    lengths: Tensor
    shared: Tensor


def side_by_side(tables: Sequence[Tensor], dim: int) -> Tensor:
    """Relations' packed rows, from their translations and their maps."""
    parts = []
    for rows in tables:
        if rows.dim() == 3:
            parts.append(padded(padded(rows).mT).flatten(1))
        else:
            parts += map(padded, [rows] if rows.shape[1] == dim else rows.split(dim, 1))
    return torch.cat(parts, 1)


class Packed:
    """One step's entities and relations. Gradients reach the tensors that it was made from."""

    def __init__(self, form: Form, fields: Sequence[Tensor], relations: Sequence[Tensor]) -> None:
        count, dim = fields[0].shape
        self._rows = _Rows(form, side_by_side(relations, dim), count)
        self._link = _Pack.apply(self._rows, self._rows.relations, *fields)

    def measure(
        self, asked: Asked, residuals: bool, shared: Callable[[Tensor], Tensor] | None
    ) -> Measured:
        """`shared` gives the distances from the mapped and translated anchors to `asked.shared`."""
        return Measured(*_Measure.apply(self._link, self._rows, asked, residuals, shared))


class _Rows:
    """The packed rows, and each thread's sums of their gradients."""

    def __init__(self, form: Form, relations: Tensor, count: int) -> None:
        parts = thread_count_for_sums()
        self.form, self.relations = form, relations
        self.entities = torch.empty(count, form.row_width).numpy()
        self.scratch = torch.empty(parts, SCRATCH_ROWS + 1, form.width).numpy()
        self.to_entities = torch.empty(parts, *self.entities.shape).numpy()
        self.touched = np.zeros((parts, count), np.bool_)
        self.to_relations = torch.zeros(parts, *relations.shape)

    def inputs(self, asked: Asked) -> tuple[Any, ...]:
        return (
            len(self.scratch),
            self.form,
            self.entities,
            array(self.relations),
            asked,
            self.scratch,
        )


class _Pack(torch.autograd.Function):
    """Its output only orders the backward pass, after that of every `_Measure`."""

    @staticmethod
    def forward(ctx: Any, rows: _Rows, relations: Tensor, *fields: Tensor) -> Tensor:
        ctx.rows, ctx.shapes = rows, [field.shape for field in fields]
        packing.pack(kernel_threads(), rows.form, *map(array, fields), rows.entities)
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        rows, to_fields = ctx.rows, [torch.empty(shape) for shape in ctx.shapes]
        sums = rows.to_entities, rows.touched
        packing.unpack(kernel_threads(), rows.form, rows.entities, *sums, *map(array, to_fields))
        return None, merged(rows.to_relations), *to_fields


class _Measure(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        link: Tensor,
        rows: _Rows,
        asked: Asked,
        residuals: bool,
        shared: Callable[[Tensor], Tensor] | None,
    ) -> tuple[Tensor, ...]:
        (count, own), width = asked.candidates.shape, rows.form.width
        shapes = (count, own), (count * residuals, own, width), (count, 2), (count, 0)
        results, queries = Measured(*map(torch.empty, shapes)), torch.empty(count, width)
        translation.forward(*rows.inputs(asked), queries.numpy(), Results(*map(array, results)))
        ctx.state = rows, asked, queries.numpy()
        return *results[:3], results.shared if shared is None else shared(queries)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        rows, asked, queries = ctx.state
        columns = np.empty((len(rows.scratch), len(asked.shared) + 1), np.int64)
        sums = columns, rows.to_entities, rows.touched, rows.to_relations.numpy()
        translation.backward(*rows.inputs(asked), queries, Results(*map(array, slopes)), *sums)
        return torch.zeros(()), None, None, None, None
