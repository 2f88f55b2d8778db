"""Every setting of an alignment, and the named recipes."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dglkepa.errors import InputError
from dglkepa.nn import MODELS
from dglkepa.tasks.alignment.decoding import Decoding
from dglkepa.training.recipe import Recipe, Share

MTRANSE, NO_MODEL = "mtranse", "none"


class AlignmentRecipe(Recipe):
    """A training recipe, and how matches are read out of what it learns."""

    bootstrapping: bool = True
    """Likely matches join the loss in training, and the evidence in propagation."""
    bootstrap_from: PositiveInt = 10
    """Training first seeks likely matches after this many epochs, then every `refresh_epochs`."""
    bootstrap_cosine: Share = 0.7
    bootstrap_weight: NonNegativeFloat = 0.02
    transform_weight: PositiveFloat = 5
    """MTransE: the weight of the seeds' distances after its linear map."""

    propagation: bool = True
    rounds: PositiveInt = 30
    """The most rounds of propagation. They end sooner when the matches stop growing."""
    model_weight: NonNegativeFloat = 0.15
    """With propagation, the weight of the model's cosine beside the neighbours' evidence."""
    vote_weight: float = Field(0.5, ge=0, le=100)
    """What a score of 1 adds to a similarity, from a matcher that is right about the seeds."""
    decoding: Decoding | Literal["auto"] = "auto"
    threshold: Share | None = None
    """The least confidence of a match. None fits it on validation."""


_PAPER: dict[str, Any] = {
    "model": "transedge-cp",
    "dim": 75,
    "unit_length": True,
    "own_context": False,
    "start_length": 0.02,
    "loss": "limit",
    "sampling": "truncated",
    "negatives": 20,
    "batch_size": 2000,
    "rate": 0.01,
    "adagrad_start": 0.1,
    "epochs": 100,
    "checks": 20,
    "patience": 0.2,
    "propagation": False,
    "decoding": "csls",
}
_FAST = _PAPER | {"epochs": 10, "checks": 2, "propagation": True, "decoding": "auto"}
_RECIPES = {"fast": _FAST, "paper": _PAPER}


def alignment_recipe(name: str, **settings: Any) -> AlignmentRecipe:
    """The named recipe, with those of `settings` that are not None."""
    if name not in _RECIPES:
        raise InputError(
            f"There is no recipe {name!r} for alignment. Known: {', '.join(_RECIPES)}."
        )
    given = {key: value for key, value in settings.items() if value is not None}
    recipe = AlignmentRecipe(**_RECIPES[name] | {"name": name} | given)
    models = [*MODELS, MTRANSE, NO_MODEL]
    if recipe.model not in models:
        raise InputError(f"There is no model {recipe.model!r}. Known: {', '.join(models)}.")
    if recipe.model == NO_MODEL and not recipe.propagation:
        raise InputError("With no model and no propagation, there is nothing to match by.")
    return recipe
