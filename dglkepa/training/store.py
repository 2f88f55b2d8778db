"""Where entity rows live in training, and the optimiser that steps them and the other weights."""

from typing import Protocol

import torch
from torch import Tensor

from dglkepa.nn.base import EdgeModel, Fields
from dglkepa.ops.updates import update_rows
from dglkepa.training.recipe import Recipe


class Store(Protocol):
    def pull(self, ids: Tensor) -> Fields:
        """Copies of these entities' rows, whose gradients the next update applies."""
        ...


class LocalStore:
    """A model's own tables. A step reads and writes only the entity rows that were pulled."""

    def __init__(self, model: EdgeModel, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe
        self._fields = model.entity_fields()
        self._pulled: list[tuple[Tensor, Fields]] = []
        self._shared = {
            name: weight
            for name, weight in model.named_parameters()
            if not name.startswith("entities.")
        }
        self.squares: dict[str, Tensor] = {}
        """Adagrad's state: a number for each row of each weight."""
        if recipe.optimiser == "adagrad":
            for name, weight in model.named_parameters():
                self.squares[name] = torch.full((len(_rows(weight)),), float(recipe.adagrad_start))

    def pull(self, ids: Tensor) -> Fields:
        fields = {
            name: table.detach().index_select(0, ids).requires_grad_()
            for name, table in self.model.entities.items()
        }
        self._pulled.append((ids, fields))
        return fields

    def update(self, pace: float) -> None:
        """Step every weight that has a gradient, at `pace` times its rate."""
        recipe = self.recipe
        for name, table in self.model.entities.items():
            found = [(ids, fields[name].grad) for ids, fields in self._pulled]
            parts = [(ids, gradient) for ids, gradient in found if gradient is not None]
            if parts:
                ids, gradients = (torch.cat(column) for column in zip(*parts, strict=True))
                keep = 1 - recipe.shrink * pace * self._fields[name].shrinks
                squares = self.squares.get(f"entities.{name}")
                update_rows(table, squares, ids, gradients, pace * recipe.rate, keep)
        self._pulled.clear()
        for name, weight in self._shared.items():
            if weight.grad is not None:
                rows, rate = _rows(weight), pace * self._rate(name)
                ids = torch.arange(len(rows))
                update_rows(rows, self.squares.get(name), ids, _rows(weight.grad), rate)
                weight.grad = None

    def _rate(self, name: str) -> float:
        recipe = self.recipe
        if name == "relation":
            return recipe.rate
        return (recipe.map_rate if name.startswith("maps.") else recipe.layer_rate) or recipe.rate


def _rows(weight: Tensor) -> Tensor:
    return torch.atleast_2d(weight.detach()).flatten(0, -2)
