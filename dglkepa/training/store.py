"""Where entity rows live in training, and the optimiser that steps them and the other weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import torch
from torch import Tensor

from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields
from dglkepa.ops.updates import update_rows
from dglkepa.training.recipe import Recipe

PER_ENTITY = ("entities.", "entity_encoder.inputs")
"""How the names of weights with a row for each entity begin."""


def is_per_entity(name: str) -> bool:
    """For a weight's name, or that of the optimiser's state or the average for one."""
    return name.rpartition(":")[2].startswith(PER_ENTITY)


class Store(Protocol):
    """What an objective reads entities from."""

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        """The fields for each tensor of entity ids. The next update applies their gradients.

        `asked` holds the edges that they are to predict.
        """
        ...


def fresh_squares(weights: Mapping[str, Tensor], recipe: Recipe) -> dict[str, Tensor]:
    """Adagrad's state at the start: a number for each row of each weight. SGD has none."""
    if recipe.optimiser != "adagrad":
        return {}
    matrices = {name: _rows(weight) for name, weight in weights.items()}
    return {
        name: rows.new_full((len(rows),), recipe.adagrad_start) for name, rows in matrices.items()
    }


class LocalStore:
    """A model's own tables. A step reads and writes only the entity rows that were pulled.

    A subclass keeps the rows elsewhere, and writes them into those tables in `_settle`.
    """

    def __init__(self, model: EdgeModel, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe
        self.tables = self._tables()
        self.shared = {
            name: weight
            for name, weight in model.named_parameters()
            if not name.startswith(PER_ENTITY)
        }
        self.squares = fresh_squares(self.tables | self.shared, recipe)
        self._shrinking = {
            f"entities.{name}" for name, field in model.entity_fields().items() if field.shrinks
        }
        self._pulled: dict[str, list[tuple[Tensor, Tensor]]] = {}
        self._is_settled = False

    def begin(self, squares: Mapping[str, Tensor]) -> None:
        """Start from the model's weights, and from as much of Adagrad's state as was saved."""
        for name in self.squares.keys() & squares.keys():
            self.squares[name].copy_(squares[name])

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        fields = self.model.entities
        return [{name: self._lend(f"entities.{name}", ids) for name in fields} for ids in parts]

    def backward(self, loss: Tensor) -> float | Tensor:
        """Find the step's gradients, and give its loss. On a GPU that stays there."""
        loss.backward()
        return loss.item() if loss.is_cpu else loss.detach()

    def update(self, pace: float) -> None:
        """Step every weight that has a gradient, at `pace` times its rate."""
        for name, weight in self.shared.items():
            if weight.grad is not None:
                ids, gradient = None, weight.grad
                if gradient.is_sparse:
                    ids, gradient = gradient._indices()[0], gradient._values()
                rate = pace * self._rate(name)
                update_rows(_rows(weight), self.squares.get(name), ids, _rows(gradient), rate)
                weight.grad = None
        for name, ids, gradients in self._row_gradients():
            keep = 1 - self.recipe.shrink * pace * (name in self._shrinking)
            update_rows(*self._stepped(name), ids, gradients, pace * self.recipe.rate, keep)
        self._pulled.clear()
        self._is_settled = False

    def inspect(self, look: Callable[[], float | None]) -> float | None:
        """What `look` finds, once the model's entity tables are up to date."""
        if not self._is_settled:
            self._settle()
            self._is_settled = True
        return look()

    def _tables(self) -> dict[str, Tensor]:
        """The weights that are stepped row by row."""
        return {f"entities.{name}": table for name, table in self.model.entities.items()}

    def _lend(self, name: str, ids: Tensor) -> Tensor:
        rows = self._read(name, ids).requires_grad_()
        self._pulled.setdefault(name, []).append((ids, rows))
        return rows

    def _read(self, name: str, ids: Tensor) -> Tensor:
        table = self.model.get_parameter(name) if name not in self.tables else self.tables[name]
        return table.detach().index_select(0, ids.to(self.model.device))

    def _row_gradients(self) -> Iterator[tuple[str, Tensor, Tensor]]:
        """For each table with a gradient: its name, row ids, and a gradient for each id."""
        for name, pulled in self._pulled.items():
            if parts := [(ids, rows.grad) for ids, rows in pulled if rows.grad is not None]:
                columns = map(torch.cat, zip(*parts, strict=True))
                ids, gradients = parts[0] if len(parts) == 1 else columns
                yield name, ids, gradients

    def _stepped(self, name: str) -> tuple[Tensor, Tensor | None]:
        """The table that those ids are rows of, and its Adagrad state."""
        return self.tables[name], self.squares.get(name)

    def _settle(self) -> None:
        pass

    def _rate(self, name: str) -> float:
        recipe = self.recipe
        if name == "relation":
            return recipe.rate
        is_map = name.startswith("maps.") or ".linear_r." in name
        return (recipe.map_rate if is_map else recipe.layer_rate) or recipe.rate


def _rows(weight: Tensor) -> Tensor:
    return weight.detach().reshape(-1, weight.shape[-1] if weight.dim() else 1)
