"""From a time budget to a number of epochs, so that a run's whole schedule fits in it."""

from dataclasses import replace
from itertools import pairwise

from dglkepa.data.facts import Facts
from dglkepa.ops.compiling import clock
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import plan_stages

_TIMED_SECONDS, _TIMED_STEPS = 0.5, 20


def epoch_seconds(facts: Facts, recipe: Recipe, device: str = "cpu") -> float:
    """What each of the recipe's epochs costs here, over all its stages, by timing a few steps."""
    model, seconds = start_model(facts, recipe).to(device), 0.0
    for stage in plan_stages(model, facts, recipe):
        trainer = Trainer(model, [replace(stage, steps=10**9, validate=None)])
        steps, times = trainer.steps(), [clock()]
        for _ in steps:
            times.append(clock())
            if len(times) > _TIMED_STEPS or (times[3:] and times[-1] - times[1] > _TIMED_SECONDS):
                break
        each = sorted(b - a for a, b in pairwise(times)) or [0]
        seconds += stage.steps * each[(len(each) - 1) // 2]  # the median: the first step compiles
    return seconds / recipe.epochs


def within(seconds: float, facts: Facts, recipe: Recipe, device: str = "cpu") -> Recipe:
    """`recipe`, with the epochs whose steps take about that long. It has at least one."""
    epochs = round(seconds / max(epoch_seconds(facts, recipe, device), 1e-3))
    return recipe.but(epochs=max(1, epochs), patience=None)
