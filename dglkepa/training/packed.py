"""The TransX paper's kind of training, with the entity tables kept packed for its kernels."""

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.index import Graph
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.kernels import keeps_kernel
from dglkepa.nn.readout import LinearReadout
from dglkepa.nn.transx import TransX
from dglkepa.ops.fused import margin_step, packing
from dglkepa.ops.fused.autograd import side_by_side
from dglkepa.ops.fused.linear_readout import in_panels
from dglkepa.ops.fused.maps import MATRIX
from dglkepa.ops.launch import array, merged, thread_copies, thread_count_for_sums
from dglkepa.ops.parallel import kernel_threads
from dglkepa.ops.simd import WIDE
from dglkepa.training.recipe import Recipe
from dglkepa.training.scoring import has_map_kernels
from dglkepa.training.store import LocalStore


def local_store(model: EdgeModel, recipe: Recipe) -> LocalStore:
    """The quickest store for one process that does all that the recipe asks."""
    has_kernel = (
        has_map_kernels(model)
        and keeps_kernel(type(model), "map_kind", ("tie",))
        and (not model.reads_out or type(model.readout) is LinearReadout)
    )
    shrinks = recipe.shrink and any(field.shrinks for field in model.entity_fields().values())
    extras = (recipe.bias, recipe.reverse, recipe.self_negative, recipe.pull, recipe.decay)
    kind = recipe.loss, recipe.optimiser, recipe.sampling
    if (
        has_kernel
        and kind == ("margin", "sgd", "uniform")
        and not any([*extras, recipe.relation_decay, recipe.linked, shrinks, recipe.members > 1])
    ):
        return PackedStore(model, recipe)
    return LocalStore(model, recipe)


class PackedStore(LocalStore):
    """`margin_loss` reads the rows, and `update` steps them. Only the tie pulls any."""

    model: TransX

    def __init__(self, model: EdgeModel, recipe: Recipe) -> None:
        super().__init__(model, recipe)
        self.form, count = self.model.kernel_form(), len(model.entities["embedding"])
        self.rows = torch.empty(count, self.form.row_width)
        fields = self.model.kernel_fields(dict(model.entities))
        packing.pack(kernel_threads(), self.form, *map(array, fields), self.rows.numpy())
        self.tables = {
            name: self.rows[:, at * self.form.width :][:, : model.dim]
            for at, name in enumerate(self.tables)
        }
        self._latest = np.full(count, -1)
        self._share = 1 / recipe.negatives if recipe.average_negatives else 1
        self._ties = bool(recipe.tie) and self.model.position_aware
        # Packing full matrices takes as long as the kernels, so they stay packed unless tied.
        stay_packed = self.form.kind == MATRIX and not self._ties
        self._relations = self._packed_relations().detach() if stay_packed else None

    def margin_loss(self, queries: Queries, negatives: np.ndarray, known: Graph) -> Tensor:
        """`negatives` has a row of ids for each query. Those that are `known` are spared."""
        model, form, parts = self.model, self.form, thread_count_for_sums()
        asked, ends = queries.relation, np.column_stack([queries.anchor, queries.answer, negatives])
        if form.kind == MATRIX:  # a relation's queries in turn, so that its matrix stays in cache
            order = np.argsort(asked % model.num_relations, kind="stable")
            asked, ends = asked[order], ends[order]
        relations = self._packed_relations() if self._relations is None else self._relations
        panels = in_panels(model.readout.weights) if model.reads_out else torch.empty(0, 0, WIDE)
        to_relations, to_panels = thread_copies(relations), thread_copies(panels)
        self._gradients = [(relations, to_relations), (panels, to_panels)][: 1 + model.reads_out]
        self._step = margin_step.Step(
            self.rows.numpy(),
            array(relations),
            asked,
            ends,
            np.empty(ends.shape, np.float32),
            torch.empty(len(ends), form.width).numpy(),
            torch.empty(len(ends), form.width).numpy(),
            torch.empty(parts, margin_step.SCRATCH_ROWS + ends.shape[1], form.row_width).numpy(),
            to_relations.numpy(),
        )
        self._readout = margin_step.Readout(
            array(panels),
            to_panels.numpy(),
            torch.empty(parts, 2, len(panels) * WIDE).numpy(),
            torch.empty(*ends.shape, form.width * model.reads_out).numpy(),
        )
        losses, margin = np.empty(len(ends)), float(self.recipe.margin)
        margin_step.find_losses(parts, form, self._step, self._readout, known, margin, losses)
        loss = torch.tensor(self._share * losses.sum())
        if self._ties:
            heads, relation, tails = torch.from_numpy(queries.triples(model.num_relations)).T
            head, tail = self.pull([heads, tails])
            loss = loss + self.recipe.tie * model.tie(head, relation, tail)
        return loss

    def backward(self, loss: Tensor) -> float:
        if loss.requires_grad:
            loss.backward()
        return loss.item()

    def update(self, pace: float) -> None:
        step, rate = self._step, pace * self.recipe.rate * self._share
        chains = np.empty((len(step.scratch), 2, step.ends.size + 1), np.int64)
        margin_step.step_entities(
            len(chains), self.form, step, self._readout, rate, self._latest, chains
        )
        for weights, sums in self._gradients:
            if weights is self._relations:
                rates = torch.full(weights.shape[1:], self._rate("maps."))
                rates[: self.form.width] = self._rate("relation")
                weights.addcmul_(merged(sums), rates, value=-pace * self._share)
            else:
                weights.backward(merged(sums).mul_(self._share))
        super().update(pace)

    def _packed_relations(self) -> Tensor:
        return side_by_side(self.model.kernel_relations(), self.model.dim)

    def _settle(self) -> None:
        for name, table in self._tables().items():
            table.detach().copy_(self.tables[name])
        if self._relations is not None:
            width, dim = self.form.width, self.model.dim
            self.model.relation.detach().copy_(self._relations[:, :dim])
            columns = self._relations[:, width:].unflatten(1, (-1, width, width))
            for at, matrices in enumerate(self.model.maps):
                matrices.detach().copy_(columns[:, at, :dim, :dim].mT)
