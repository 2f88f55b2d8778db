"""Driving a trainer to its end or to a stop, and the run that this leaves."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch

from dglkepa.api.saving import RunState, write_state
from dglkepa.data.facts import Facts
from dglkepa.errors import DivergedError, InputError
from dglkepa.lexical.model import TextModel
from dglkepa.nn.base import EdgeModel
from dglkepa.scoring.fitting import fit_scorer
from dglkepa.training.building import model_with
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Checkpoint
from dglkepa.training.recipe import Recipe
from dglkepa.training.refitting import SHORT_FIT, last_fit
from dglkepa.training.stages import Start, last_stage, plan_stages
from dglkepa.training.stopping import Kept, RecentMean, Stopper

ShouldStop = Callable[[Trainer], bool]


def drive(trainer: Trainer, should_stop: ShouldStop, save: Callable[[], None]) -> Kept | None:
    """Train, saving at each check but the last. A stop gives the best weights of that moment."""
    progress, recent = trainer.progress, RecentMean(trainer)
    for check in trainer.steps():
        recent.follow()
        if should_stop(trainer) and not progress.ending:
            return recent.or_present(check) if progress.step and trainer.is_finite() else None
        if check and not progress.ending:
            save()
    return None


def train(
    trainer: Trainer, facts: Facts, recipe: Recipe, folder: Path | None, should_stop: ShouldStop
) -> RunState:
    def state(last: Kept | None = None) -> RunState:
        """The run so far. It keeps the best check, or `last` if that is better."""
        checkpoint = trainer.checkpoint()
        kept, weights = trainer.progress.best, checkpoint.best
        if last is not None and trainer.improves(last.check):
            kept, weights = last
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


def with_scorer(state: RunState, device: str, text_model: TextModel | None = None) -> RunState:
    """The run with its scorer fitted, unless it has one or its recipe wants none."""
    if state.learnt or not state.recipe.circles or state.checkpoint.progress.ending == "diverged":
        return state
    model = state.model.computing_on(torch.device(device))
    learnt = fit_scorer(model, state.facts, state.recipe_as_trained, text_model=text_model)
    return replace(state, learnt=learnt)


def last_fit_share(facts: Facts, refit: bool | None) -> float:
    """The steps of the short fit that ends even a stopped run, as a share of the last stage's."""
    return SHORT_FIT if refit is None and len(facts.known()) > len(facts.train) else 0


def completed(state: RunState, device: str, stopper: Stopper) -> RunState:
    """The run with all that follows its training: the last fit, and first, if the time limit
    stopped it, its later stages. Its checkpoint stays, for training to go on from."""
    facts, checkpoint = state.facts, state.checkpoint
    ending, refit = checkpoint.progress.ending, checkpoint.progress.refit
    if state.final_model or ending == "diverged":
        return state
    if not ending and stopper.out_of_time and not stopper.interrupted:
        state, checkpoint = _with_later_stages(state, device, stopper)

    def should_stop(trainer: Trainer) -> bool:
        if not ending:
            return stopper.hurry(trainer)
        return stopper.watch(trainer) if refit else stopper.interrupts(trainer.status())

    if not ((refit and ending) or (state.has_optimiser and last_fit_share(facts, refit))):
        return state
    if not ending:
        progress = checkpoint.progress.model_copy(update={"history": [state.kept]})
        checkpoint = replace(checkpoint, progress=progress)
    final = last_fit(state.model, facts, state.recipe, checkpoint, device, should_stop)
    return replace(state, final_model=final) if final else state


def _with_later_stages(
    state: RunState, device: str, stopper: Stopper
) -> tuple[RunState, Checkpoint]:
    """The run, and the optimiser's state that goes with its weights."""
    if state.kept.stage == last_stage(state.model, state.recipe):
        return state, state.checkpoint
    model = deepcopy(state.model).to(device)
    stages = plan_stages(model, state.facts, state.recipe)
    done = [stage.name for stage in stages].index(state.kept.stage) + 1
    start = state.checkpoint.optimiser_only() if stages[done].fine_tunes else None
    trainer = Trainer(model, stages[done:], start)
    if any(stopper.hurry(trainer) for _ in trainer.steps()) or not trainer.progress.best:
        return state, state.checkpoint
    trainer.keep_best()
    state.checkpoint.progress.train_seconds += trainer.progress.train_seconds
    return replace(state, model=model.cpu(), kept=trainer.progress.best), trainer.checkpoint()


def _place(model: EdgeModel, recipe: Recipe, device: str) -> None:
    if recipe.encoder and device != "cpu":
        raise InputError(
            "An encoder trains on the CPU only: PyPI's DGL passes no messages on a GPU."
        )
    model.to(device)
