"""The TransX paper's kind of training, with the entity tables kept packed for its kernels."""

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.index import Graph
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.transx import TransX
from dglkepa.ops import margin_step, packing
from dglkepa.ops.fusion import side_by_side
from dglkepa.ops.launch import array, merged, thread_count_for_sums
from dglkepa.training.recipe import Recipe
from dglkepa.training.scoring import is_fused
from dglkepa.training.store import LocalStore


def local_store(model: EdgeModel, recipe: Recipe) -> LocalStore:
    """The quickest store for one process that does all that the recipe asks."""
    plain = is_fused(model) and not (model.position_aware or model.reads_out)
    extras = (recipe.bias, recipe.reverse, recipe.self_negative, recipe.pull, recipe.decay)
    kind = recipe.loss, recipe.optimiser, recipe.sampling
    if (
        plain
        and kind == ("margin", "sgd", "uniform")
        and not any([*extras, recipe.relation_decay, recipe.linked])
    ):
        return PackedStore(model, recipe)
    return LocalStore(model, recipe)


class PackedStore(LocalStore):
    """Nothing is pulled from it: `margin_loss` reads the rows, and `update` steps them."""

    model: TransX

    def __init__(self, model: EdgeModel, recipe: Recipe) -> None:
        super().__init__(model, recipe)
        self.form, count = self.model.kernel_form(), len(model.entities["embedding"])
        self.rows = torch.empty(count, self.form.row_width)
        fields = self.model.kernel_fields(dict(model.entities))
        packing.pack(self.form, *map(array, fields), self.rows.numpy())
        self._latest = np.full(count, -1)

    def margin_loss(self, queries: Queries, negatives: np.ndarray, known: Graph) -> Tensor:
        """`negatives` has a row of ids for each query. Those that are `known` are spared."""
        ends = np.column_stack([queries.anchor, queries.answer, negatives])
        self._relations = side_by_side(self.model.kernel_relations(), self.model.dim)
        parts, form = thread_count_for_sums(), self.form
        self._to_relations = torch.zeros(parts, *self._relations.shape)
        self._step = margin_step.Step(
            self.rows.numpy(),
            array(self._relations),
            queries.relation,
            ends,
            np.empty(ends.shape, np.float32),
            torch.empty(len(ends), form.width).numpy(),
            torch.empty(len(ends), form.width).numpy(),
            torch.empty(parts, margin_step.SCRATCH_ROWS + 1, form.row_width).numpy(),
            self._to_relations.numpy(),
        )
        losses = np.empty(len(ends))
        margin_step.find_losses(form, self._step, known, float(self.recipe.margin), losses)
        return torch.tensor(losses.sum())

    def backward(self, loss: Tensor) -> float:
        return loss.item()

    def update(self, pace: float) -> None:
        chains = np.empty((len(self._to_relations), 2, self._step.ends.size + 1), np.int64)
        rate = pace * self.recipe.rate
        margin_step.step_entities(self.form, self._step, rate, self._latest, chains)
        self._relations.backward(merged(self._to_relations))
        super().update(pace)

    def _settle(self) -> None:
        vectors, seconds, _ = self.model.kernel_fields(dict(self.model.entities))
        for table, first in (vectors, 0), (seconds, self.form.width):
            table.detach().copy_(self.rows[:, first : first + table.shape[1]])
