"""From data to a trained run."""

import time
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from dglkepa.api.run import Run
from dglkepa.api.saving import KIND, RunState, write_state
from dglkepa.api.starting import Request, fresh_start, resumed_start, start_from
from dglkepa.data.facts import Facts, no_triples
from dglkepa.data.features import read_features
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import features_of
from dglkepa.nn.registry import model_class, model_name
from dglkepa.ops import threads as using_threads
from dglkepa.storage.folder import MANIFEST, check_target
from dglkepa.training.building import model_with, start_model
from dglkepa.training.loop import Check, Trainer
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import plan_stages

Watcher = Callable[[Trainer], bool | None]


def fit(
    data: Any,
    model: str | type[EdgeModel] | None = None,
    recipe: str | Recipe | None = None,
    *,
    features: Any = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    init_from: Run | str | PathLike[str] | None = None,
    refit: bool = False,
    max_seconds: float | None = None,
    threads: int | None = None,
    on_step: Watcher | None = None,
    **settings: Any,
) -> Run:
    """Train on whatever `load` reads, and keep the weights that validate best.

    `model` is a name, or your own subclass of `EdgeModel`. `recipe` is "fast" (the default),
    "best", "paper" or a `Recipe`, and `settings` such as `dim`, `epochs`, `seed` and `encoder`
    replace its fields. `features` are node features, for an encoder to read.

    With `out`, every check is saved there, and `resume` goes on from the last. `init_from` starts
    from another run's vectors, matched by name. `refit` ends with a last fit on all facts, held-out
    ones too. `on_step` sees the trainer after each step, and stops it by returning True.
    """
    if max_seconds is not None and not max_seconds > 0:
        raise InputError(f"The time limit must be above 0 seconds, not {max_seconds}.")
    if threads is not None and not 1 <= threads <= 1024:
        raise InputError(f"The number of threads must be from 1 to 1,024, not {threads}.")
    folder = None if out is None else Path(out).expanduser()
    if resume and (folder is None or overwrite):
        raise InputError("--resume needs the run's folder as --out, and rules out --overwrite.")
    if folder is not None:
        check_target(folder, overwrite or resume, KIND)
    request = _request(data, model, recipe, features, settings)

    with using_threads(threads):
        if resume and folder is not None and (folder / MANIFEST).exists():
            start = resumed_start(Run.load(folder, request.kind), request)
        elif init_from is not None:
            earlier = init_from if isinstance(init_from, Run) else Run.load(init_from, request.kind)
            start = start_from(earlier, request)
        else:
            start = fresh_start(request)
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        deadline = time.monotonic() + (max_seconds or float("inf"))

        def should_stop(trainer: Trainer) -> bool:
            return bool(on_step and on_step(trainer)) or time.monotonic() > deadline

        state = start.finished or _train(
            start.trainer, start.facts, start.recipe, folder, should_stop
        )
        if refit and state.checkpoint.progress.ending and state.final_model is None:
            state = _refitted(state, should_stop)
            if folder is not None:
                write_state(folder, state)
    return Run(state, folder and folder.resolve())


def _request(
    data: Any,
    model: str | type[EdgeModel] | None,
    recipe: str | Recipe | None,
    features: Any,
    settings: dict[str, Any],
) -> Request:
    kind = None if model is None or isinstance(model, str) else model_class(model)
    facts, asked = read_facts(data), {"model": model_name(kind) if kind else model} | settings
    rows = None
    if features is not None:
        rows = torch.from_numpy(read_features(features, data, facts).for_entities(facts))
        asked |= {"encoder": asked.get("encoder") or "rgcn", "feature_width": rows.shape[1]}
    asked = {name: value for name, value in asked.items() if value is not None}
    return Request(facts, recipe, asked, kind, rows)


def _train(
    trainer: Trainer, facts: Facts, recipe: Recipe, folder: Path | None, should_stop: Watcher
) -> RunState:
    progress = trainer.progress

    def state(last: Check | None = None) -> RunState:
        """The run so far. It keeps the best check, or `last`, of the present weights, if better."""
        checkpoint = trainer.checkpoint()
        kept, weights = progress.best, checkpoint.best
        if last is not None and trainer.improves(last):
            kept, weights = last, checkpoint.current
        if kept is None:
            raise InputError(
                "Training diverged before its first check: the loss is no longer a number. "
                "Lower the setting `rate`."
            )
        if progress.ending == "diverged":
            checkpoint = replace(checkpoint, current=checkpoint.best, state={})
        model = model_with(weights, facts, recipe, type(trainer.model))
        return RunState(facts, recipe, model, kept, checkpoint)

    last = None
    for check in trainer.steps():
        if should_stop(trainer) and not progress.ending:
            last = None if check or not trainer.is_finite() else trainer.measure()
            break
        if check and folder is not None and not progress.ending:
            write_state(folder, state())
    result = state(last)
    if folder is not None:
        write_state(folder, result)
    return result


def _refitted(state: RunState, should_stop: Watcher) -> RunState:
    """Train anew on all facts, for the epochs that validation chose. A stop keeps `state`."""
    facts = replace(state.facts, train=state.facts.known(), valid=no_triples(), test=no_triples())
    model = start_model(facts, state.recipe, type(state.model), features_of(state.model))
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
    return replace(state, final_model=model)
