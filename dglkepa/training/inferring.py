"""Vectors for new and changed entities: a short fit with every other weight held still."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts, Triples
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import encoder_of
from dglkepa.ops.updates import update_rows
from dglkepa.training.objective import LinkObjective, Share
from dglkepa.training.peers import start_from_peers
from dglkepa.training.recipe import Recipe
from dglkepa.training.store import LocalStore

_EPOCHS, _FEWEST_STEPS = 6, 16
_MOST_EPOCHS, _QUERIES = 30, 1_000_000
"""Where steps are cheap, there are more epochs, as far as these go."""
_AVERAGED, _BATCH, _NEGATIVES, _SAMPLE = 0.6, 1024, 256, 20_000
_FORGETS = 64
"""An entity that loses one in so many of its facts is fitted anew, so that it forgets them."""


def with_vectors(
    trained: EdgeModel,
    earlier: Triples,
    facts: Facts,
    rows: np.ndarray,
    added: Triples,
    lost: np.ndarray,
    recipe: Recipe,
) -> EdgeModel:
    """`trained`, which learnt the `earlier` triples, for a graph whose facts are `facts.train`.

    For each entity, `rows` has its row in `trained` or -1, and `lost` how many facts it has lost.
    One that is mostly new is fitted anew. The others move by how much of them is.
    """
    degrees, gained = (
        np.bincount(each[:, ::2].ravel(), minlength=len(rows)) for each in (facts.train, added)
    )
    new_share = gained / degrees.clip(1)
    anew = (rows < 0) | (new_share >= 0.5) | (lost * _FORGETS >= degrees.clip(1))
    model = with_rows(trained, rows, facts)
    own = facts.train[anew[facts.train[:, 0]] | anew[facts.train[:, 2]]]
    start_from_peers(model, np.flatnonzero(anew), facts, own, trained, earlier)
    asked = np.concatenate([own, added[~anew[added[:, ::2]].any(1)]])
    if len(asked):
        _fit(model, facts, facts.both_ways(asked), np.where(anew, 1, new_share**2 / 2), recipe)
    return model


def with_rows(trained: EdgeModel, rows: np.ndarray, facts: Facts) -> EdgeModel:
    """A copy for the entities of `facts`, from these of its `rows`. A row of -1 is zeros."""

    def picked(table: Tensor) -> Tensor:
        found = table.detach().numpy()[rows]
        found[rows < 0] = 0
        return torch.from_numpy(found)

    model = trained.computing_on(torch.device("cpu"))
    model = model.with_entities({name: picked(table) for name, table in trained.entities.items()})
    model.entity_names = facts.entities
    if encoder := encoder_of(model):
        encoder.inputs.data = picked(encoder.inputs)
    return model


def _fit(
    model: EdgeModel, facts: Facts, asked: Triples, freedom: np.ndarray, recipe: Recipe
) -> None:
    """Step the entity tables in place. A row takes its `freedom` of each step."""
    frozen = deepcopy(model.with_entities({"embedding": torch.empty(0)})).requires_grad_(False)
    model, whole = frozen.with_entities(dict(model.entities)), recipe
    recipe = _short(recipe, model)
    drawn = np.random.default_rng(recipe.seed).integers(
        len(facts.train), size=_SAMPLE + _EPOCHS * len(asked)
    )
    others = facts.train[drawn]
    others = facts.both_ways(others[~facts.among(others, asked)])
    # The others tell the sampler which entities are common, and which answer a relation.
    seen = replace(facts, train=np.concatenate([asked, others[:_SAMPLE]]))
    own = LinkObjective(model, seen, recipe, share=Share(slice(len(asked)), 0, len(asked)))
    objectives = [(own, 1.0)]

    anew = np.flatnonzero(freedom == 1)
    if len(others) and len(anew) and (recipe.loss, recipe.sampling) == ("softmax", "shared"):
        # Fitted on its own facts alone, an entity would become everyone's answer. So it is also a
        # negative for a sample of the other facts, which stands for them all.
        negatives = min(whole.negatives, _NEGATIVES + len(anew) // 2)
        settings = recipe.but(linked=0, related_share=0.4, frequent_share=0.1, negatives=negatives)
        share = Share(slice(None), 1, len(others), anew)
        rest = LinkObjective(model, replace(facts, train=others), settings, share=share)
        each_step = max(0, len(facts.train) - len(asked)) / own.steps_per_epoch
        objectives.append((rest, each_step * rest.steps_per_epoch / len(others)))

    epochs = _EPOCHS if objectives[1:] else max(_EPOCHS, min(_MOST_EPOCHS, _QUERIES // len(asked)))
    store, steps = (
        _FreeRows(model, recipe, freedom),
        max(_FEWEST_STEPS, epochs * own.steps_per_epoch),
    )
    first_averaged = round((1 - _AVERAGED) * steps)
    for step in range(steps):
        torch.stack(
            [weight * each.loss(step, store) for each, weight in objectives]
        ).sum().backward()
        store.update(1)
        if step >= first_averaged:
            store.average(1 / (1 + step - first_averaged))
    store.end_on_the_average()


def _short(recipe: Recipe, model: EdgeModel) -> Recipe:
    """The run's loss, in smaller steps. SGD's rate would not get far in so few."""
    if recipe.optimiser != "adagrad":
        table = model.entities["embedding"].detach()
        spread = float(table[:: 1 + len(table) // 1000].square().mean().sqrt())
        recipe = recipe.but(optimiser="adagrad", rate=0.5 * spread + 1e-6)
    return recipe.but(
        members=1,
        negatives=min(recipe.negatives, _NEGATIVES),
        batch_size=min(recipe.batch_size, _BATCH),
        sampling="uniform" if recipe.sampling == "truncated" else recipe.sampling,
    )


class _FreeRows(LocalStore):
    """Steps only the rows that have some freedom, and keeps their running mean."""

    def __init__(self, model: EdgeModel, recipe: Recipe, freedom: np.ndarray) -> None:
        super().__init__(model, recipe)
        self.freedom = torch.from_numpy(freedom).float()
        self.free = self.freedom.nonzero()[:, 0]
        self.means = {name: table.detach()[self.free] for name, table in self.tables.items()}

    def update(self, pace: float) -> None:
        for name, ids, gradients in self._row_gradients():
            table, is_free = self.tables[name].detach(), self.freedom[ids] > 0
            rows = ids[is_free].unique()
            before, rate = table[rows], pace * self.recipe.rate
            update_rows(table, self.squares[name], ids[is_free], gradients[is_free], rate)
            table[rows] = before.lerp(table[rows], self.freedom[rows, None])
        self._pulled.clear()

    def average(self, share: float) -> None:
        for name, mean in self.means.items():
            mean.lerp_(self.tables[name].detach()[self.free], share)

    def end_on_the_average(self) -> None:
        for name, mean in self.means.items():
            self.tables[name].detach()[self.free] = mean
