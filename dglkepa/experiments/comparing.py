"""Training every model on every data set with every seed, and keeping what each run scored."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dglkepa import __version__
from dglkepa.api.fit import fit
from dglkepa.api.loading import FilePath, read_data
from dglkepa.api.run import Run
from dglkepa.data.facts import Facts
from dglkepa.data.options import ReadOptions
from dglkepa.errors import DivergedError, InputError
from dglkepa.experiments.budget import within
from dglkepa.experiments.comparison import Comparison, Outcome
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device
from dglkepa.settings import assignments
from dglkepa.storage.folder import MANIFEST
from dglkepa.storage.writing import contents, locked, write_atomically
from dglkepa.tasks.classification import classify
from dglkepa.tasks.examples import read_examples
from dglkepa.training.building import start_model
from dglkepa.training.presets import make_recipe
from dglkepa.training.race import raced_recipe
from dglkepa.training.recipe import Recipe

DEFAULT = "default"
"""In place of a model's name: the recipe's own choice."""
RUNS, SUMMARY = "compared-runs", "comparison.json"


def compare(
    data: Any,
    models: Sequence[str] | Mapping[str, str],
    *,
    seeds: int = 3,
    recipe: str = "fast",
    seconds: float | None = None,
    sweep: tuple[str, Sequence[float]] | None = None,
    held_out: str = "test",
    out: FilePath | None = None,
    threads: int | None = None,
    device: str | None = None,
    on_run: Callable[[str], object] | None = None,
    **settings: Any,
) -> Comparison:
    """Train each of `models` on each data set, with each of that many `seeds`, and test it.

    Args:
        data: Whatever `load` reads, a list of paths or names, or a dict from labels to any of
            those.
        models: Names, or a dict from labels to names. A name may carry settings, as in
            "transd-pa:readout=false:dim=50". The others are tested against the first.
        seeds: How many runs each model gets.
        recipe: As in `fit`.
        seconds: Each run gets the epochs whose steps take about that long.
        sweep: A setting and its values.
        held_out: "test", or "valid" to choose between models.
        out: A folder. Runs are kept as they end, and the same call goes on where it stopped.
        threads: By default, all cores.
        device: "cpu" (the default), "cuda" or "cuda:N".
        on_run: Hears of each run before it starts.
        **settings: For all models, as in `fit`.
    """
    if seeds < 1 or held_out not in ("test", "valid"):
        raise InputError("Compare with at least 1 seed, on the 'test' or the 'valid' triples.")
    if seconds is not None and not 0 < seconds < np.inf:
        raise InputError(f"The time for a run must be above 0 seconds, not {seconds}.")
    models = [models] if isinstance(models, str) else models
    labelled = dict(models) if isinstance(models, Mapping) else {model: model for model in models}
    swept = sweep[0] if sweep else None
    values: list[float | None] = [*dict.fromkeys(sweep[1])] if sweep else [None]
    if not labelled or not all(isinstance(model, str) for model in labelled.values()):
        raise InputError("Give at least one model to compare, each by its name.")
    if sweep and not (swept and values):
        raise InputError("A sweep needs a setting's name and at least one value.")
    options = ReadOptions().taking(settings)
    asked = {label: settings | _settings_of(model) for label, model in labelled.items()}
    for own in asked.values():
        fixed = {"seed", *(["epochs"] if seconds else [])} & {*own, swept}
        if fixed:
            raise InputError(f"The comparison sets {min(fixed)!r} itself. Leave it out.")
    graphs, placed = _read_all(data, options, held_out), str(usable_device(device))

    planned = []
    for (name, facts), seed, label, value in product(graphs.items(), range(seeds), asked, values):
        own = asked[label] | {"seed": seed} | ({swept: value} if swept else {})
        if _is_classified(facts):
            own = {"select_by": "accuracy", "circles": 0} | own
        cell = {"data": name, "model": label, "value": value, "seed": seed}
        planned.append((cell, facts, own, make_recipe(recipe, facts, own)))

    with ExitStack() as stack:
        stack.enter_context(using_threads(threads))
        folder = Path(out or stack.enter_context(TemporaryDirectory())).expanduser()
        stack.enter_context(locked(folder))
        _prepare(folder)
        outcomes = []
        for number, (cell, facts, own, plan) in enumerate(planned, 1):
            conditions = sorted(own), seconds, held_out, placed, __version__
            place = folder / RUNS / _key(facts, plan, *conditions)
            if not (file := place.with_suffix(".json")).exists():
                if on_run:
                    setting = f", {swept} = {cell['value']}" if swept else ""
                    about = f"{cell['model']}{setting} on {cell['data']}, seed {cell['seed']}"
                    on_run(f"Run {number} of {len(planned)}: {about}")
                race = partial(raced_recipe, recipe, facts, own, device=placed)
                _write(file, _measure(facts, race, seconds, held_out, place, placed))
            shutil.rmtree(place, ignore_errors=True)
            outcomes.append(Outcome(**cell, **json.loads(file.read_text())))
        comparison = Comparison.of(outcomes, held_out, swept)
        _write(folder / SUMMARY, comparison.to_dict(), indent=1)
    return comparison


def _settings_of(model: str) -> dict[str, str]:
    name, *own = model.strip().split(":")
    return ({} if name == DEFAULT else {"model": name}) | assignments(own)


def _read_all(data: Any, options: ReadOptions, held_out: str) -> dict[str, Facts]:
    if not isinstance(data, Mapping):
        is_list = isinstance(data, list) and all(isinstance(one, str | PathLike) for one in data)
        sources = data if is_list else [data]
        data = {str(one) if isinstance(one, str | PathLike) else "data": one for one in sources}
    graphs = {name: read_data(source, options) for name, source in data.items()}
    if not graphs:
        raise InputError("Give at least one data set to compare on.")
    for name, facts in graphs.items():
        if not len(getattr(facts, held_out)):
            raise InputError(f"{name} has no {held_out} triples to compare on.")
    return graphs


def _prepare(folder: Path) -> None:
    if contents(folder) and not (folder / RUNS).is_dir():
        raise InputError(f"{folder} is not a comparison's folder. Choose a new or empty one.")
    (folder / RUNS).mkdir(exist_ok=True)


def _key(facts: Facts, recipe: Recipe, *conditions: object) -> str:
    """It changes with anything that the result depends on."""
    splits = facts.train, facts.valid, facts.test, facts.false_valid, facts.false_test
    sizes = [len(facts.entities), *map(len, splits)]
    about = recipe.model_dump(), sizes, facts.schema, facts.undirected, conditions
    digest = hashlib.sha256(repr(about).encode())
    digest.update(np.concatenate(splits).tobytes())
    if recipe.names:
        digest.update(repr((facts.entities.names, facts.literals.to_pydict())).encode())
    return digest.hexdigest()[:16]


def _is_classified(facts: Facts) -> bool:
    """One answer for both splits: a model is tested by the metric that it was chosen by."""
    return len(facts.false_valid) > 0 and len(facts.false_test) > 0


def _measure(
    facts: Facts,
    race: Callable[[], Recipe],
    seconds: float | None,
    held_out: str,
    place: Path,
    device: str,
) -> dict[str, Any]:
    started, classified = time.perf_counter(), _is_classified(facts)
    if (place / MANIFEST).exists():
        recipe = Run.load(place).recipe
    else:
        recipe = within(seconds, facts, race(), device) if seconds else race()
    try:
        run = fit(facts, recipe=recipe, out=place, resume=True, refit=False, device=device)
        kept = ("epochs", "train_seconds", "ending", "valid_score")
        model, found = run.model, {key: run.summary()[key] for key in kept}
        found |= _accuracy(run, held_out) if classified else _ranks(run, held_out, device)
    except DivergedError:
        true, false = getattr(facts, held_out), getattr(facts, f"false_{held_out}")
        count = len(true) + classified * len(false)
        model, found = start_model(facts, recipe), {"score": 0.0, "each": np.zeros(count)}
        found |= {"epochs": 0, "train_seconds": 0, "ending": "diverged"}
    return found | {
        "metric": "accuracy" if classified else "mrr",
        "preset": recipe.preset,
        "dim": recipe.dim,
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "seconds": time.perf_counter() - started,
        "each": found["each"].astype(float).round(6).tolist(),
    }


def _accuracy(run: Run, held_out: str) -> dict[str, Any]:
    facts = run.facts
    fitting, tested = (read_examples(facts, split) for split in ("valid", held_out))
    found = classify(run.scorers.measured, fitting, tested, seed=0)
    return {"score": found.distance_accuracy, "with_graph": found.accuracy, "each": found.each}


def _ranks(run: Run, held_out: str, device: str) -> dict[str, Any]:
    found = run.evaluate(held_out, device)
    return {
        "score": found.filtered["mrr"],
        "hits_at_10": found.filtered["hits@10"],
        "with_graph": found.with_circles["filtered"]["mrr"] if found.with_circles else None,
        "each": found.each,
    }


def _write(path: Path, value: Any, indent: int | None = None) -> None:
    write_atomically(path, lambda draft: draft.write_text(json.dumps(value, indent=indent)))
