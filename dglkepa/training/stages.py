"""The stages in which a recipe trains a model."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch

from dglkepa.data.facts import Facts
from dglkepa.nn import EdgeModel, TransE
from dglkepa.nn.encoder import encoder_of
from dglkepa.nn.translational import Translational
from dglkepa.training.encoding import EncoderStore, neighbourhoods_of
from dglkepa.training.loop import Objective, Stage
from dglkepa.training.objective import LinkObjective
from dglkepa.training.packed import local_store
from dglkepa.training.progress import ONLY, PLAIN, READOUT, WARM_START, Checkpoint
from dglkepa.training.recipe import Recipe
from dglkepa.training.resident import ResidentObjective, stays_on_device
from dglkepa.training.store import LocalStore
from dglkepa.training.validation import Measure, accuracy_on, mrr_on


class Start(NamedTuple):
    """Where training starts. The checkpoint's present weights, if any, replace the model's."""

    facts: Facts
    recipe: Recipe
    model: EdgeModel
    checkpoint: Checkpoint


class Setup(NamedTuple):
    """What makes a stage's objective and its store, and what validates its model."""

    objective: Callable[[EdgeModel, Recipe], Objective]
    store: Callable[[EdgeModel, Recipe], LocalStore]
    validate: Measure | None


def local_setup(facts: Facts, recipe: Recipe) -> Setup:
    def objective(model: EdgeModel, settings: Recipe) -> Objective:
        kind = ResidentObjective if stays_on_device(model, facts, settings) else LinkObjective
        return kind(model, facts, settings)

    store: Callable[[EdgeModel, Recipe], LocalStore] = local_store
    if recipe.encoder:
        store = partial(EncoderStore, neighbourhoods=neighbourhoods_of(facts))
    return Setup(objective, store, _validation(facts, recipe))


def plan_stages(
    model: EdgeModel, facts: Facts, recipe: Recipe, setup: Setup | None = None
) -> list[Stage]:
    """The warm start, training without the readout and training with it, as far as they apply."""
    objective_of, store, validate = setup or local_setup(facts, recipe)
    stages: list[Stage] = []

    def add(
        name: str,
        trained: EdgeModel,
        share: float,
        context: Callable[[], AbstractContextManager[object]] = nullcontext,
        settings: Recipe = recipe,
    ) -> None:
        if share <= 0:
            return
        # Each stage shuffles in its own way.
        settings = settings.but(seed=(recipe.seed + len(stages)) % 2**63)
        with context():
            objective = objective_of(trained, settings)
        steps = max(1, round(share * recipe.epochs * objective.steps_per_epoch))
        score = partial(validate, trained) if validate else None
        stage = Stage(name, trained, objective, settings, steps, score, context, None, store)
        stages.append(replace(stage, fine_tunes=name == READOUT and share < 1))

    if recipe.warm_start:
        add(WARM_START, _transe_within(model), recipe.warm_start)
    if isinstance(model, Translational) and model.reads_out:
        add(PLAIN, model, 1 - recipe.readout_share, model.without_readout)
        if recipe.readout_share < 1:
            # At their full rates, the other weights would lose what averaging or cooling gained.
            gentle = recipe.but(
                rate=recipe.rate / 50,
                map_rate=(recipe.map_rate or recipe.rate) / 50,
                layer_rate=recipe.layer_rate or recipe.rate,
                cool_down=1,
                average=0,
            )
            add(READOUT, model, recipe.readout_share, settings=gentle)
        else:
            add(READOUT, model, 1)
    else:
        add(last_stage(model, recipe), model, 1)
    return stages


def last_stage(model: EdgeModel, recipe: Recipe) -> str:
    """The name of the stage that training ends with."""
    if not isinstance(model, Translational):
        return ONLY
    return READOUT if model.reads_out and recipe.readout_share else PLAIN


def _transe_within(model: EdgeModel) -> TransE:
    """A TransE on the very entity and relation vectors of `model`."""
    options = model.options.model_dump() | {"readout": False}
    with torch.random.fork_rng(devices=[]):
        transe = TransE(0, model.num_relations, **options)
    transe.relation = model.relation
    for name in list(transe.entities):
        transe.entities[name] = model.entities[name]
    if encoder := encoder_of(model):
        transe.entity_encoder = encoder
    return transe.eval()


def _validation(facts: Facts, recipe: Recipe) -> Measure | None:
    if not len(facts.held_out("valid")):
        return None
    if recipe.select_by == "accuracy":
        return accuracy_on(facts)
    return mrr_on(facts, recipe.validation_triples)
