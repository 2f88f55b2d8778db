"""Driving a trainer to its end or to a stop, and the run that this leaves."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from dglkepa.api.saving import RunState, write_state
from dglkepa.data.facts import Facts, no_triples
from dglkepa.errors import DivergedError, InputError
from dglkepa.evaluation.circle_weights import fit_circles
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import features_of
from dglkepa.training.building import model_with, start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Check, Status
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Start, plan_stages

ShouldStop = Callable[[Trainer], bool]


class Stopper:
    """Stops training when `on_step` says so, or when the time is up."""

    def __init__(
        self, on_step: Callable[[Status], bool | None] | None, max_seconds: float | None
    ) -> None:
        if max_seconds is not None and not max_seconds > 0:
            raise InputError(f"The time limit must be above 0 seconds, not {max_seconds}.")
        self.on_step, self.seconds = on_step, max_seconds or math.inf
        self.deadline, self.interrupted = math.inf, False

    def start_clock(self) -> None:
        self.deadline = time.monotonic() + self.seconds

    def should_stop(self, status: Status) -> bool:
        self.interrupted = bool(self.on_step and self.on_step(status))
        return self.interrupted or time.monotonic() > self.deadline

    def watch(self, trainer: Trainer) -> bool:
        return self.should_stop(trainer.status())


def drive(trainer: Trainer, should_stop: ShouldStop, save: Callable[[], None]) -> Check | None:
    """Train, saving at each check but the last. A stop between checks gives one of that moment."""
    progress = trainer.progress
    for check in trainer.steps():
        if should_stop(trainer) and not progress.ending:
            return None if check or not trainer.is_finite() else trainer.measure()
        if check and not progress.ending:
            save()
    return None


def train(
    trainer: Trainer, facts: Facts, recipe: Recipe, folder: Path | None, should_stop: ShouldStop
) -> RunState:
    def state(last: Check | None = None) -> RunState:
        """The run so far. It keeps the best check, or `last`, of the present weights, if better."""
        checkpoint = trainer.checkpoint()
        kept, weights = trainer.progress.best, checkpoint.best
        if last is not None and trainer.improves(last):
            kept, weights = last, checkpoint.current
        if kept is None:
            raise DivergedError(
                "Training diverged before its first check: the loss is no longer a number. "
                "Lower the setting `rate`."
            )
        if trainer.progress.ending == "diverged":
            checkpoint = replace(checkpoint, current=checkpoint.best, state={})
        model = model_with(weights, facts, recipe, type(trainer.model))
        return RunState(facts, recipe, model, kept, checkpoint)

    def save() -> None:
        if folder is not None:
            write_state(folder, state())

    result = state(drive(trainer, should_stop, save))
    if folder is not None:
        write_state(folder, result)
    return result


def train_here(start: Start, device: str, folder: Path | None, should_stop: ShouldStop) -> RunState:
    facts, recipe, model, checkpoint = start
    _place(model, recipe, device)
    trainer = Trainer(model, plan_stages(model, facts, recipe), checkpoint)
    return train(trainer, facts, recipe, folder, should_stop)


def with_circles(state: RunState, device: str) -> RunState:
    """The run with circle evidence, if its recipe wants that and validation can weigh it."""
    facts, recipe = state.facts, state.recipe
    is_sound = state.checkpoint.progress.ending != "diverged"
    if state.circles or not (recipe.circles and len(facts.valid) and is_sound):
        return state
    sample = math.ceil(2 * recipe.circles * recipe.validation_triples)
    model = state.model.computing_on(torch.device(device))
    return replace(state, circles=fit_circles(model, facts, recipe.circles, sample))


def refitted(state: RunState, device: str, should_stop: ShouldStop) -> RunState:
    """Train anew on all facts, for the epochs that validation chose. A stop keeps `state`."""
    facts = replace(state.facts, train=state.facts.known(), valid=no_triples(), test=no_triples())
    model = start_model(facts, state.recipe, type(state.model), features_of(state.model))
    _place(model, state.recipe, device)
    chosen: dict[str, Check] = {}
    for check in state.checkpoint.progress.history:
        if check.stage not in chosen or (check.score or 0) >= (chosen[check.stage].score or 0):
            chosen[check.stage] = check
    stages = [
        replace(
            stage,
            last_step=max(1, round(chosen[stage.name].epoch * stage.objective.steps_per_epoch)),
        )
        for stage in plan_stages(model, facts, state.recipe)
        if stage.name in chosen
    ]
    trainer = Trainer(model, stages)
    if any(should_stop(trainer) for _ in trainer.steps()) or trainer.progress.ending == "diverged":
        return state
    return replace(state, final_model=model.cpu())


def _place(model: EdgeModel, recipe: Recipe, device: str) -> None:
    if recipe.encoder and device != "cpu":
        raise InputError(
            "An encoder trains on the CPU only: PyPI's DGL passes no messages on a GPU."
        )
    model.to(device)
