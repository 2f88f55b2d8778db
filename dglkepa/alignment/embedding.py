"""Trains a model on both graphs, and gives their entities' vectors in one space."""

from collections.abc import Callable

import numpy as np
import torch

from dglkepa.alignment.metrics import partner_ranks
from dglkepa.alignment.objectives import MappedSeeds, MTransE, SharedSeeds, side_by_side
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.recipe import MTRANSE, NO_MODEL, AlignmentRecipe
from dglkepa.alignment.shortlist import Vectors, shortlist
from dglkepa.data.alignment import GraphPair
from dglkepa.errors import InputError
from dglkepa.nn import MODELS, EdgeModel
from dglkepa.training.loop import Stage, Trainer

Say = Callable[[str], None]
"""Takes a line of progress."""

_RANKED = 50


def embed(
    pair: GraphPair, recipe: AlignmentRecipe, say: Say, device: torch.device | None = None
) -> Vectors:
    """Unit vectors from the weights that validate best. With no model they have no columns."""
    if recipe.model == NO_MODEL:
        left, right = (np.empty((size, 0), np.float32) for size in pair.sizes)
        return left, right
    is_mapped = recipe.model == MTRANSE
    facts = side_by_side(pair, recipe.share_relations and not is_mapped, recipe.names)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        kind: type[EdgeModel] = MTransE if is_mapped else MODELS[recipe.model]
        model = kind(len(facts.entities), len(facts.relations), **recipe.model_options()).eval()
    model.to(device)
    objective = (MappedSeeds if is_mapped else SharedSeeds)(model, facts, pair, recipe)
    pool = Pool(Pool.of(pair.valid, pair.sizes).left, Pool.outside(pair.seeds, pair.sizes).right)

    def validate() -> float:
        ranks = partner_ranks(shortlist(objective.vectors(), pool, _RANKED), pair.valid)
        return float(np.mean(1 / ranks))

    steps = recipe.epochs * objective.steps_per_epoch
    stage = Stage(
        recipe.model, model, objective, recipe, steps, validate if len(pair.valid) else None
    )
    trainer = Trainer(model, [stage])
    for check in filter(None, trainer.steps()):
        score = "" if check.score is None else f", validation MRR {check.score:.3f}"
        say(f"Training {recipe.model}: epoch {check.epoch:.0f} of {recipe.epochs}{score}")
    if trainer.progress.ending == "diverged":
        if not trainer.best:
            raise InputError("Training diverged before its first check. Try a lower rate.")
        say("Training diverged. The best weights before that are kept.")
    trainer.keep_best()
    return objective.vectors()
