"""The three ways in which training starts: afresh, from a checkpoint, and from another run."""

from typing import Any, NamedTuple

import numpy as np

from dglkepa.api.run import Run
from dglkepa.api.saving import RunState
from dglkepa.data.facts import Facts
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError
from dglkepa.training.carry_over import carry_over, keep_earlier_split
from dglkepa.training.loop import Checkpoint, Trainer
from dglkepa.training.presets import make_recipe
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import plan_stages, start_model


class Start(NamedTuple):
    facts: Facts
    recipe: Recipe
    trainer: Trainer
    finished: RunState | None = None
    """Set if there is nothing left to train."""


def _start(facts: Facts, recipe: Recipe, checkpoint: Checkpoint | None = None) -> Start:
    model = start_model(facts, recipe)
    return Start(facts, recipe, Trainer(model, plan_stages(model, facts, recipe), checkpoint))


def fresh_start(facts: Facts, recipe: str | Recipe | None, asked: dict[str, Any]) -> Start:
    if isinstance(recipe, Recipe):
        return _start(facts, recipe.but(**asked))
    return _start(facts, make_recipe(recipe or "fast", facts, asked))


def resumed_start(
    run: Run, facts: Facts, recipe: str | Recipe | None, asked: dict[str, Any]
) -> Start:
    """The saved settings hold. Only `epochs` may change, upward."""
    if not _same_triples(run.facts, facts):
        raise InputError(
            f"The run in {run.folder} was trained on other data, or another split of it. To start "
            "from its vectors, use --init-from and a new folder."
        )
    wanted = _with_recipe(run.recipe, recipe, asked)
    more_epochs = wanted.epochs > run.recipe.epochs
    _refuse_changes(
        run.recipe,
        wanted,
        set(Recipe.model_fields) - ({"epochs"} if more_epochs else set()),
        "--resume",
    )
    progress = run.progress
    if progress.ending == "diverged":
        raise InputError(f"The run in {run.folder} diverged. Train anew with a lower `rate`.")
    if more_epochs:
        progress.ending = None
    start = _start(run.facts, wanted, run.state.checkpoint)
    return start._replace(finished=run.state if progress.ending else None)


def start_from(
    earlier: Run, facts: Facts, recipe: str | Recipe | None, asked: dict[str, Any]
) -> Start:
    """The model stays the earlier run's, and so does the recipe unless another is named."""
    facts = keep_earlier_split(earlier.facts, facts)
    shape = {"model": earlier.recipe.model, **earlier.recipe.model_options()}
    if isinstance(recipe, str):
        recipe = make_recipe(recipe, facts, shape)
    wanted = (recipe or earlier.recipe).but(**{"warm_start": 0} | asked)
    _refuse_changes(earlier.recipe, wanted, set(shape), "--init-from")
    start = _start(facts, wanted)
    state = earlier.state.checkpoint.state
    # With Adagrad's sums, the first steps are as small as the last ones were.
    squares = {name.removeprefix("squares:"): sums for name, sums in state.items()}
    for old, new in [
        (earlier.measured_model.state_dict(), start.trainer.model.state_dict()),
        (squares, start.trainer.store.squares),
    ]:
        carry_over(old, earlier.facts, new, facts, wanted.reverse)
    return start


def _with_recipe(saved: Recipe, recipe: str | Recipe | None, asked: dict[str, Any]) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe.but(**asked)
    return saved.but(**asked, name=recipe or saved.name)


def _refuse_changes(saved: Recipe, wanted: Recipe, fixed: set[str], option: str) -> None:
    for name in sorted(fixed):
        if getattr(saved, name) != getattr(wanted, name):
            raise InputError(
                f"{option} cannot change {'the recipe' if name == 'name' else name} from "
                f"{getattr(saved, name)!r} to {getattr(wanted, name)!r}."
            )


def _same_triples(saved: Facts, facts: Facts) -> bool:
    """Whether `facts` is the run's graph, allowing for the split that --init-from may have kept."""
    if saved.entities != facts.entities or saved.relations != facts.relations:
        return False
    if np.array_equal(saved.train, facts.train):
        return np.array_equal(saved.known(), facts.known())
    return np.array_equal(distinct(saved.known()), distinct(facts.known()))
