"""A time-boxed search over a recipe's settings, on the validation triples."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from dglkepa.api.fit import fit
from dglkepa.api.loading import FilePath, read_data
from dglkepa.api.request import options_for
from dglkepa.data.facts import Facts, no_triples
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError, extra
from dglkepa.experiments.budget import epoch_seconds
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device
from dglkepa.storage.writing import locked, write_atomically
from dglkepa.text import table
from dglkepa.training.building import start_model
from dglkepa.training.race import raced_recipe
from dglkepa.training.recipe import Recipe, recipe_in
from dglkepa.training.tuned_split import TunedSplit

_TRIALS = 20
"""Trials are shortened until about this many fit in the time."""
_REACH = 5
"""A rate or a weight is tried from the recipe's own divided by this to the same times this."""
_SCALED = ("rate", "map_rate", "layer_rate", "decay", "relation_decay", "pull", "start_length")
_OF_LOSS = {"softmax": (), "margin": ("margin",), "limit": ("false_limit", "false_weight")}


@dataclass(frozen=True, repr=False)
class Tuning:
    """The best recipe found, and every trial. The first trial is the recipe that it began with."""

    recipe: Recipe
    trial_epochs: int
    trials: list[dict[str, Any]]
    """Each has its validation `score`, None if it diverged, and its `settings`."""

    @property
    def best(self) -> dict[str, Any]:
        return max(self.trials, key=lambda trial: trial["score"] or 0)

    def to_dict(self) -> dict[str, Any]:
        scores = {"score": self.best["score"], "start_score": self.trials[0]["score"]}
        return scores | vars(self) | {"recipe": self.recipe.model_dump()}

    def __repr__(self) -> str:
        start, best = self.trials[0], self.best
        rows = [[f"validation {self.recipe.score_name}", start["score"], best["score"]]]
        rows += [[k, f"{v:g}", f"{best['settings'][k]:g}"] for k, v in start["settings"].items()]
        lines = [table([f"{len(self.trials)} trials", "start", "best"], rows), ""]
        lines.append("The best of many scores flatters itself: trust the test figure of `train`.")
        if self.trial_epochs < self.recipe.epochs:
            lines.append(
                f"To fit in the time, trials had {self.trial_epochs} of the recipe's "
                f"{self.recipe.epochs} epochs. Short trials favour high rates and little decay."
            )
        return "\n".join(lines)


def tune(
    data: Any,
    model: str | None = None,
    recipe: str = "fast",
    *,
    options: ReadOptions | None = None,
    seconds: float = 600,
    trials: int | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    device: str | None = None,
    on_trial: Callable[[Tuning], object] | None = None,
    **settings: Any,
) -> Tuning:
    """Search around a recipe with Optuna. It never sees the test triples.

    Args:
        data: Whatever `load` reads.
        model: As in `fit`.
        recipe: Where the search starts.
        options: How to read files, as a `ReadOptions`.
        seconds: The time for the search.
        trials: The most trials.
        out: A .json file for `fit`. It holds the best so far after every trial.
        overwrite: Replace that file.
        threads: By default, all cores.
        device: "cpu" (the default), "cuda" or "cuda:N".
        on_trial: Hears of each trial.
        **settings: They stay as given. The keywords of `load` work too.

    Returns:
        A result whose `recipe` is for `fit`, which then keeps the search's split.
    """
    with extra("tune", "Tuning needs"):
        import optuna  # noqa: F401
    if not 0 < seconds < math.inf or (trials is not None and trials < 1):
        raise InputError("Tuning needs a time above 0 seconds, and at least 1 trial.")
    path = None if out is None else Path(out).expanduser()
    deadline = time.monotonic() + seconds
    options, found = (options or ReadOptions()).taking(settings), None
    with locked(path.parent, path.name) if path else nullcontext(), using_threads(threads):
        if path:
            _check_target(path, overwrite)
        asked, placed = ({"model": model} if model else {}) | settings, str(usable_device(device))
        facts, split = _read(data, options, recipe, asked)
        start = raced_recipe(recipe, facts, asked, None, placed, seconds / 4).but(tuned_on=split)
        ranges = {k: span for k, span in _ranges(start, facts).items() if k not in settings}
        cost = epoch_seconds(facts, start, placed)
        epochs = max(1, min(start.epochs, int(seconds / (trials or _TRIALS) / max(cost, 1e-3))))
        for found in islice(_search(facts, start, ranges, epochs, deadline, device), trials):
            if path:
                _save(found.recipe, path)
            if on_trial:
                on_trial(found)
    if found is None:
        raise InputError(f"No trial ended within {seconds:g} seconds. Give it more time.")
    return found


def _read(
    data: Any, options: ReadOptions, recipe: str, asked: dict[str, Any]
) -> tuple[Facts, TunedSplit]:
    """The facts without their test triples, and how they were split."""
    written = recipe_in(recipe)
    options = options_for(written, data, options, asked)
    facts = read_data(data, options)
    if written and (earlier := written.but(**asked).tuned_on):
        earlier.checked(facts)
    facts = replace(facts, test=no_triples(), false_test=no_triples())
    if not len(facts.valid):
        raise InputError("Tuning needs validation triples. Hold some out with --split.")
    return facts, TunedSplit.of(facts, options)


def _search(
    facts: Facts,
    start: Recipe,
    ranges: dict[str, float],
    epochs: int,
    deadline: float,
    device: str | None,
) -> Iterator[Tuning]:
    """What has been found so far, after each trial that ends before the deadline."""
    import optuna

    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=start.seed % 2**32, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(level)
    study.enqueue_trial(dict.fromkeys(ranges, 0.0))
    found = Tuning(start, epochs, [])
    while (left := deadline - time.monotonic()) > 0:
        trial = study.ask()
        tried = {
            name: _scaled(start, name, reach ** trial.suggest_float(name, -1, 1))
            for name, reach in ranges.items()
        }
        short = start.but(**tried, epochs=epochs, checks=min(3, start.checks), circles=0)
        try:
            run = fit(facts, recipe=short, max_seconds=left, refit=False, device=device)
        except InputError:
            if not found.trials:
                raise
            run = None  # it diverged at once, or is too large for the memory
        if run and not run.progress.ending:
            return
        score = run.state.kept.score if run and run.progress.ending != "diverged" else None
        study.tell(trial, score or 0)
        found.trials.append({"score": score, "settings": tried})
        found = replace(found, recipe=start.but(**found.best["settings"], name="tuned"))
        yield found


def _check_target(path: Path, overwrite: bool) -> None:
    if path.suffix != ".json" or path.is_dir():
        raise InputError(f"A recipe is written to a .json file, not to {path}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another file, or pass --overwrite.")


def _save(recipe: Recipe, path: Path) -> None:
    write_atomically(path, lambda partial: partial.write_text(recipe.model_dump_json(indent=1)))


def _ranges(recipe: Recipe, facts: Facts) -> dict[str, float]:
    """The settings that matter to this recipe, and the most that each is scaled by."""
    names = [name for name, _ in start_model(facts, recipe).named_parameters()]
    has_layers = any(not name.startswith(("entities.", "relation", "maps.")) for name in names)
    unused = {"layer_rate": not has_layers, "map_rate": "maps.0" not in names}
    scaled = (name for name in (*_SCALED, *_OF_LOSS[recipe.loss]) if getattr(recipe, name))
    sizes = ["dim", "negatives"] if recipe.negatives < len(facts.entities) else ["dim"]
    return {name: _REACH for name in scaled if not unused.get(name)} | dict.fromkeys(sizes, 2)


def _scaled(recipe: Recipe, name: str, factor: float) -> float:
    value = getattr(recipe, name)
    if factor == 1:
        return value
    if name in ("dim", "negatives"):
        return max(4, 4 * round(value * factor / 4))
    return float(f"{value * factor:.3g}")
