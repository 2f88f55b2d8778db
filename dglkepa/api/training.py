"""Driving a trainer to its end or to a stop, and the run that this leaves."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from dglkepa.api.saving import RunState, write_state
from dglkepa.data.facts import Facts
from dglkepa.errors import DivergedError, InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.scoring.fitting import fit_scorer
from dglkepa.training.building import model_with
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Check, Status
from dglkepa.training.recipe import Recipe
from dglkepa.training.refitting import last_fit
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


def with_scorer(state: RunState, device: str) -> RunState:
    """The run with its scorer fitted, unless it has one or its recipe wants none."""
    if state.learnt or not state.recipe.circles or state.checkpoint.progress.ending == "diverged":
        return state
    model = state.model.computing_on(torch.device(device))
    return replace(state, learnt=fit_scorer(model, state.facts, state.recipe_as_trained))


def with_last_fit(state: RunState, device: str, should_stop: ShouldStop) -> RunState:
    """The run with a model of all facts, if training has ended and left some out."""
    facts, checkpoint = state.facts, state.checkpoint
    is_wanted = checkpoint.progress.refit
    if is_wanted is None:
        is_wanted = state.has_optimiser and len(facts.known()) > len(facts.train)
    if not is_wanted or state.final_model or checkpoint.progress.ending in (None, "diverged"):
        return state
    final = last_fit(state.model, facts, state.recipe, checkpoint, device, should_stop)
    return replace(state, final_model=final) if final else state


def _place(model: EdgeModel, recipe: Recipe, device: str) -> None:
    if recipe.encoder and device != "cpu":
        raise InputError(
            "An encoder trains on the CPU only: PyPI's DGL passes no messages on a GPU."
        )
    model.to(device)
