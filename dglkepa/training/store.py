"""Where entity rows live in training, and the optimiser that steps them and the other weights."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from dglkepa.nn.base import EdgeModel, Fields
from dglkepa.ops.updates import update_rows
from dglkepa.sampling.queries import Queries
from dglkepa.training.recipe import Recipe

PER_ENTITY = ("entities.", "entity_encoder.inputs")
"""How the names of weights with a row for each entity begin."""


class Store(Protocol):
    """What an objective reads entities from."""

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        """The fields for each tensor of entity ids. The next update applies their gradients.

        `asked` holds the edges that they are to predict.
        """
        ...


class LocalStore:
    """A model's own tables. A step reads and writes only the entity rows that were pulled."""

    def __init__(self, model: EdgeModel, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe
        self.tables = self._tables()
        self.shared = {
            name: weight
            for name, weight in model.named_parameters()
            if not name.startswith(PER_ENTITY)
        }
        self._shrinking = {
            f"entities.{name}" for name, field in model.entity_fields().items() if field.shrinks
        }
        self._pulled: dict[str, list[tuple[Tensor, Tensor]]] = {}
        self.squares: dict[str, Tensor] = {}
        """Adagrad's state: a number for each row of each weight."""
        if recipe.optimiser == "adagrad":
            for name, weight in (self.tables | self.shared).items():
                self.squares[name] = torch.full((len(_rows(weight)),), float(recipe.adagrad_start))

    def _tables(self) -> dict[str, Tensor]:
        """The weights that are stepped row by row."""
        return {f"entities.{name}": table for name, table in self.model.entities.items()}

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        fields = self.model.entities
        return [{name: self._lend(f"entities.{name}", ids) for name in fields} for ids in parts]

    def update(self, pace: float) -> None:
        """Step every weight that has a gradient, at `pace` times its rate."""
        for name, pulled in self._pulled.items():
            parts = [(ids, rows.grad) for ids, rows in pulled if rows.grad is not None]
            if parts:
                ids, gradients = (torch.cat(column) for column in zip(*parts, strict=True))
                keep = 1 - self.recipe.shrink * pace * (name in self._shrinking)
                self._step_rows(name, ids, gradients, pace * self.recipe.rate, keep)
        self._pulled.clear()
        for name, weight in self.shared.items():
            if weight.grad is not None:
                rows, rate = _rows(weight), pace * self._rate(name)
                ids = torch.arange(len(rows))
                update_rows(rows, self.squares.get(name), ids, _rows(weight.grad), rate)
                weight.grad = None

    def settle(self) -> None:
        """Bring the model's entity tables up to date, before they are read or saved."""

    def _lend(self, name: str, ids: Tensor) -> Tensor:
        rows = self.tables[name].detach().index_select(0, ids).requires_grad_()
        self._pulled.setdefault(name, []).append((ids, rows))
        return rows

    def _step_rows(
        self, name: str, ids: Tensor, gradients: Tensor, rate: float, keep: float
    ) -> None:
        update_rows(self.tables[name], self.squares.get(name), ids, gradients, rate, keep)

    def _rate(self, name: str) -> float:
        recipe = self.recipe
        if name == "relation":
            return recipe.rate
        is_map = name.startswith("maps.") or ".linear_r." in name
        return (recipe.map_rate if is_map else recipe.layer_rate) or recipe.rate


def _rows(weight: Tensor) -> Tensor:
    return torch.atleast_2d(weight.detach()).flatten(0, -2)
