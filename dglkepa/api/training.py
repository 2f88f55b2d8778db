"""Driving a trainer to its end or to a stop, and the run that this leaves."""

from collections.abc import Callable
from dataclasses import replace

import torch

from dglkepa.api.saving import RunState
from dglkepa.data.facts import Facts
from dglkepa.errors import DivergedError
from dglkepa.lexical.model import TextModel
from dglkepa.progress import log
from dglkepa.scoring.fitting import fit_scorer
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Checkpoint
from dglkepa.training.refitting import SHORT_FIT, last_fit
from dglkepa.training.stages import Start, last_stage
from dglkepa.training.stopping import Kept, RecentMean, Stopper
from dglkepa.training.trainers import Trainers

ShouldStop = Callable[[Trainer], bool]
Save = Callable[[RunState], None]


def drive(trainer: Trainer, should_stop: ShouldStop, save: Callable[[], object]) -> Kept | None:
    """Train, saving at each check but the last. A stop gives the best weights of that moment."""
    progress, recent = trainer.progress, RecentMean(trainer)
    for check in trainer.steps():
        recent.follow()
        if should_stop(trainer) and not progress.ending:
            return recent.or_present(check) if progress.step and trainer.is_finite() else None
        if check and not progress.ending:
            save()
    return None


def trained(
    start: Start, trainers: Trainers, stopper: Stopper, save: Save | None
) -> tuple[RunState, bool]:
    """Train and make the last fit, in one process or as one of the workers. It gives the run, and
    whether its last checkpoint is all of it."""
    stopper.start_clock(last_fit_share(start.facts, start.checkpoint.progress.refit))
    state = _train(start, trainers, stopper.watch, save)
    whole = completed(state, trainers, stopper)
    return whole, whole is state


def _train(
    start: Start, trainers: Trainers, should_stop: ShouldStop, save: Save | None
) -> RunState:
    facts, recipe, model = start.facts, start.recipe, trainers.placed(start.model, start.recipe)
    trainer = Trainer(model, trainers.stages(model, facts, recipe), start.checkpoint)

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
        best = trainers.model_with(weights, facts, recipe, type(model))
        return RunState(facts, recipe, best, kept, checkpoint)

    result = state(drive(trainer, should_stop, lambda: save and save(state())))
    if save:
        save(result)
    result.checkpoint.current = trainers.detached(result.checkpoint.current)
    return result


def with_scorer(state: RunState, device: str, text_model: TextModel | None = None) -> RunState:
    """The run with its scorer fitted, unless it has one or its recipe wants none."""
    if state.learnt or not state.recipe.circles or state.checkpoint.progress.ending == "diverged":
        return state
    log.info("Fitting the scorer.")
    model = state.model.computing_on(torch.device(device))
    learnt = fit_scorer(model, state.facts, state.recipe_as_trained, text_model=text_model)
    return replace(state, learnt=learnt)


def last_fit_share(facts: Facts, refit: bool | None) -> float:
    """The steps of the short fit that ends even a stopped run, as a share of the last stage's."""
    return SHORT_FIT if refit is None and len(facts.valid) + len(facts.test) else 0


def completed(state: RunState, trainers: Trainers, stopper: Stopper) -> RunState:
    """The run with all that follows its training: the last fit, and first, if the time limit
    stopped it, its later stages. Its checkpoint stays, for training to go on from."""
    facts, checkpoint = state.facts, state.checkpoint
    ending, refit = checkpoint.progress.ending, checkpoint.progress.refit
    if state.final_model or ending == "diverged":
        return state
    if not ending and stopper.out_of_time and not stopper.interrupted:
        state, checkpoint = _with_later_stages(state, trainers, stopper)

    def should_stop(trainer: Trainer) -> bool:
        if not ending:
            return stopper.hurry(trainer)
        return stopper.watch(trainer) if refit else stopper.interrupts(trainer.status())

    if not ((refit and ending) or (state.has_optimiser and last_fit_share(facts, refit))):
        return state
    if not ending:
        progress = checkpoint.progress.model_copy(update={"history": [state.kept]})
        checkpoint = replace(checkpoint, progress=progress)
    final = last_fit(state.model, facts, state.recipe, checkpoint, trainers, should_stop)
    return replace(state, final_model=final) if final else state


def _with_later_stages(
    state: RunState, trainers: Trainers, stopper: Stopper
) -> tuple[RunState, Checkpoint]:
    """The run, and the optimiser's state that goes with its weights."""
    if state.kept.stage == last_stage(state.model, state.recipe):
        return state, state.checkpoint
    model = trainers.copy(state.model, state.facts, state.recipe)
    stages = trainers.stages(model, state.facts, state.recipe)
    done = [stage.name for stage in stages].index(state.kept.stage) + 1
    start = state.checkpoint.optimiser_only() if stages[done].fine_tunes else None
    trainer = Trainer(model, stages[done:], start)
    if any(stopper.hurry(trainer) for _ in trainer.steps()) or not trainer.progress.best:
        return state, state.checkpoint
    best = trainers.model_with(trainer.best, state.facts, state.recipe, type(model))
    state.checkpoint.progress.train_seconds += trainer.progress.train_seconds
    return replace(state, model=best, kept=trainer.progress.best), trainer.checkpoint()
