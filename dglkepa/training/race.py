"""A short race on the validation triples, which picks a preset and its regularisation."""

import math
from dataclasses import replace

from dglkepa.data.facts import Facts, no_triples
from dglkepa.ops.compiling import clock
from dglkepa.progress import log
from dglkepa.training.building import ModelClass, start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.presets import TABLES, Settings, entrants, is_labelled, scaled
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import plan_stages
from dglkepa.training.validation import accuracy_on, mrr_on

_SHORTER, _MOST_EPOCHS, _MOST_QUERIES = 7, 30, 6_000_000
"""A trial has a seventh of the epochs, within these limits."""
_FEWEST_VALID, _MOST_RANKED = 50, 2000
_NOISE = 0.15
"""About the spread of the difference that two like models make to one triple's score."""
_HASTE = 0.01
"""Short trials flatter weak regularisation, so that must win by this share of the score."""


def raced_recipe(
    name: str,
    facts: Facts,
    asked: Settings,
    kind: ModelClass = None,
    device: str = "cpu",
    seconds: float = math.inf,
) -> Recipe:
    """`make_recipe`, with the preset and the regularisation that validate best in short trials.

    A trial that has not ended after `seconds` of racing loses.
    """
    leader, *others = entrants(name, facts, asked, kind)
    ranked = min(len(facts.held_out("valid")), leader.validation_triples, _MOST_RANKED)
    if (
        not others
        or leader.encoder
        or leader.epochs < _SHORTER
        or len(facts.held_out("valid")) < _FEWEST_VALID
        or 2 * len(facts.train) > _MOST_QUERIES
    ):
        return leader
    log.info("Choosing a preset and its regularisation, by short trials.")
    deadline, noise = clock() + seconds, _NOISE / math.sqrt(ranked)
    measure = accuracy_on(facts) if is_labelled(facts) else mrr_on(facts, ranked)

    def score(recipe: Recipe) -> float:
        trial = _trial(recipe, len(facts.train))
        model = start_model(facts, trial, kind).to(device)
        trainer = Trainer(model, plan_stages(model, replace(facts, valid=no_triples()), trial))
        is_late = clock() > deadline or any(clock() > deadline for _ in trainer.steps())
        if is_late or trainer.progress.ending == "diverged":
            return -math.inf
        return measure(model) + TABLES["presets"][recipe.preset].get("head_start", 0)

    scores = [score(leader) + noise, *map(score, others)]
    best = max(scores)
    winner = [leader, *others][scores.index(best)]
    best -= noise * (winner is leader)
    if "decay" in asked or not winner.decay:
        return winner
    for strength, margin in ("stronger", 0), ("weaker", noise + _HASTE * best):
        changed = winner.but(
            **scaled(winner.model_dump(), TABLES["regularisation"][strength]) | asked
        )
        if score(winner.but(decay=changed.decay, pull=changed.pull)) > best + margin:
            return changed
    return winner


def _trial(recipe: Recipe, triples: int) -> Recipe:
    """A small, short form of `recipe`, with no readout. Of an ensemble, it has one member."""
    dim, planned = recipe.dim // recipe.members, -(-recipe.epochs // recipe.members)
    epochs = min(-(-planned // _SHORTER), _MOST_EPOCHS, _MOST_QUERIES // triples)
    return recipe.but(
        members=1,
        dim=min(dim, max(64, dim // 8 * 2)),
        negatives=min(recipe.negatives, 128),
        draws=recipe.draws and min(recipe.draws, 8),
        epochs=epochs,
        rate=recipe.rate * recipe.members**0.5,
        # Under Adagrad, a weight gets as far as its rate times the root of the steps.
        map_rate=recipe.map_rate and recipe.map_rate * (planned / epochs) ** 0.5,
        average=recipe.average / 2,
        readout=False,
        checks=1,
    )
