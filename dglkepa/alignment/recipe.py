"""Every setting of an alignment, and the named recipes."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from dglkepa.alignment.decoding import Decoding
from dglkepa.errors import InputError
from dglkepa.nn import MODELS
from dglkepa.training.recipe import Recipe, Share

MTRANSE, NO_MODEL = "mtranse", "none"


class AlignmentRecipe(Recipe):
    """A training recipe, and how matches are read out of what it learns."""

    encoder: None = None
    reproject: bool = False
    """Keep the stored vectors at length 1. Left to grow, they turn less and less at each step."""
    share_relations: bool = True
    """Two relations that join the same seeds start, and stay, as one. MTransE keeps them apart."""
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

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, name: str) -> str:
        models = [*MODELS, MTRANSE, NO_MODEL]
        if name.lower() not in models:
            raise ValueError(f"{name!r} is not one of {', '.join(models)}")
        return name.lower()


_PAPER: dict[str, Any] = {
    "model": "transedge-cp",
    "dim": 75,
    "norm": "l2",
    "unit_length": True,
    "own_context": False,
    "start_length": 0.02,
    "loss": "limit",
    "sampling": "truncated",
    "negatives": 20,
    "batch_size": 2000,
    "rate": 0.01,
    "adagrad_start": 0.1,
    "tie": 0.001,
    "shrink": 0.01,
    "epochs": 100,
    "checks": 20,
    "patience": 0.2,
    "propagation": False,
    "decoding": "csls",
}


def _best(triples: int) -> dict[str, Any]:
    """The authors' model, loss and negatives, on a schedule that needs less time."""
    return _PAPER | {
        "reproject": True,
        "start_length": 1,
        "rate": 0.3,
        "map_rate": 0.01,
        "layer_rate": 0.01,
        "false_weight": 0.15,
        "batch_size": min(8000, max(250, triples // 20)),
        "cool_down": 1,
        "epochs": 30,
        "checks": 6,
        "patience": None,
        "propagation": True,
        "decoding": "auto",
    }


def _fast(triples: int) -> dict[str, Any]:
    """Propagation does most of the work, so training is short and its negatives are cheap."""
    epochs = min(20, max(4, 2_000_000 // max(triples, 1)))
    return _best(triples) | {
        "rate": 0.2,
        "dim": 64,
        "sampling": "shared",
        "negatives": 64,
        "false_weight": 0.03,
        "batch_size": min(2000, max(250, triples // 10)),
        "epochs": epochs,
        "checks": 4,
        "bootstrap_from": epochs // 2,
        "refresh_epochs": 3,
    }


def alignment_recipe(name: str, triples: int, asked: Mapping[str, Any]) -> AlignmentRecipe:
    """The recipe `name` for graphs with this many triples in all, with the settings `asked` for."""
    recipes = {"fast": _fast(triples), "best": _best(triples), "paper": _PAPER}
    if name not in recipes:
        raise InputError(f"There is no recipe {name!r}. Choose from {', '.join(recipes)}.")
    settings: dict[str, Any] = recipes[name] | {"name": name}
    given = {key: value for key, value in asked.items() if value is not None}
    if "epochs" in given:
        settings["patience"] = None
    recipe = AlignmentRecipe(**settings | given)
    if recipe.model == NO_MODEL and not recipe.propagation:
        raise InputError("With no model and no propagation, there is nothing to match by.")
    return recipe
