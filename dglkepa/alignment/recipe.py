"""Every setting of an alignment, and the named recipes."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from dglkepa.alignment.decoding import Decoding
from dglkepa.alignment.evidence import MAX_DEGREE
from dglkepa.data.alignment import GraphPair
from dglkepa.errors import InputError
from dglkepa.nn import MODELS
from dglkepa.nn.fields import xavier_length
from dglkepa.training.recipe import Recipe, Share

MTRANSE, NO_MODEL = "mtranse", "none"
WITHOUT_TRAINING = {
    *("model", "seed", "propagation", "bootstrapping", "rounds", "vote_weight", "decoding"),
    *("threshold", "names", "text_model", "index_work", "candidates", "one_to_one"),
    *("max_degree", "settled", "least_share"),
}
"""The settings that apply with no model too."""
_LARGE = 1_500_000


class AlignmentRecipe(Recipe):
    """A training recipe, and how matches are read out of what it learns."""

    encoder: None = None
    reproject: bool = False
    """Keep the stored vectors at length 1. Left to grow, they turn less and less at each step."""
    share_relations: bool = True
    """Two relations that join the same seeds train as one. So do two of one name, with `names`, if
    most of the former have one name too. MTransE keeps them apart."""
    bootstrapping: bool = True
    """Likely matches join the loss in training, and the evidence in propagation."""
    bootstrap_from: PositiveInt = 10
    """Training first seeks likely matches after this many epochs, then every `refresh_epochs`."""
    bootstrap_cosine: Share = 0.7
    """The least cosine of a likely match."""
    bootstrap_weight: NonNegativeFloat = 0.02
    """The weight of their distances in the loss."""
    transform_weight: PositiveFloat = 5
    """MTransE: the weight of the seeds' distances after its linear map."""

    names: bool = True
    """Names, descriptions and attribute values are evidence. Without them, structure alone is."""
    text_model: str | None = None
    """A sentence-transformers model or its folder, which compares texts beside the n-grams."""
    index_work: PositiveInt = 12_000
    """About how many entries of an index one entity's search for candidates may visit."""
    propagation: bool = True
    """Matches are evidence for their neighbours."""
    candidates: PositiveInt = 20
    """Kept for each entity of either graph. Decoders see these pairs only."""
    max_degree: PositiveInt = MAX_DEGREE
    """A neighbour of more entities than this gives no evidence."""
    rounds: PositiveInt = 30
    """The most rounds of propagation. They end sooner when the matches stop growing."""
    settled: Share = 0.001
    """Rounds end when the count of matches changes by less than this share."""
    least_share: Share = 0.025
    """Of a soft match, for it to be passed on to the neighbours."""
    model_weight: NonNegativeFloat = 0.15
    """With propagation, the weight of the model's cosine beside the neighbours' evidence."""
    vote_weight: float = Field(0.5, ge=0, le=100)
    """What a score of 1 adds to a similarity, from a matcher that is right about the seeds."""
    decoding: Decoding | Literal["auto"] = "auto"
    """`nearest`, `csls`, `sinkhorn`, or `auto` for the best on validation."""
    one_to_one: bool = False
    """No entity gets a second partner, even one with the same name and neighbours as the first."""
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


def _paper_for(pair: GraphPair, recipe: AlignmentRecipe) -> dict[str, Any]:
    """The settings of `paper` that depend on the graphs or on the model."""
    relations = len(pair.left.relations) + len(pair.right.relations)
    return {
        "start_length": xavier_length(sum(pair.sizes), recipe.dim),
        "relation_length": xavier_length(relations, recipe.dim),
        # CC's three MLPs validate far better at a low rate. CP's one does not.
        "layer_rate": 0.0007 if recipe.model == "transedge-cc" else None,
    }


def _best(triples: int) -> dict[str, Any]:
    """The authors' model, loss and negatives, on a schedule that needs less time."""
    return _PAPER | {
        "reproject": True,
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


def _fast(triples: int, is_started: bool) -> dict[str, Any]:
    """Propagation does most of the work, so training is short and its negatives are cheap."""
    epochs = min(20, max(4, (600_000 if is_started else 2_000_000) // max(triples, 1)))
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


def alignment_recipe(
    name: str, pair: GraphPair | None, asked: Mapping[str, Any], is_started: bool = False
) -> AlignmentRecipe:
    """The recipe `name` for `pair`, with the settings `asked` for.

    With no pair, it serves to check the settings. `is_started` says that sure matches of names or
    values cover much of the graphs.
    """
    triples = pair.triples if pair else 0
    recipes = {"fast": _fast(triples, is_started), "best": _best(triples), "paper": _PAPER}
    if name not in recipes:
        raise InputError(f"There is no recipe {name!r}. Choose from {', '.join(recipes)}.")
    settings: dict[str, Any] = recipes[name] | {"name": name}
    given = {key: value for key, value in asked.items() if value is not None}
    if triples > _LARGE:
        settings |= {"candidates": 6, "index_work": 4000, "max_degree": 200}
        settings |= {"settled": 0.002, "least_share": 0.05}
        if name == "fast" and given.keys() <= WITHOUT_TRAINING and given.get("propagation", True):
            settings["model"] = NO_MODEL  # training would take most of the time, and add little
    if "epochs" in given:
        settings["patience"] = None
    recipe = AlignmentRecipe(**settings | given)
    if pair and name == "paper":
        recipe = AlignmentRecipe(**settings | _paper_for(pair, recipe) | given)
    if recipe.model == NO_MODEL and not recipe.propagation:
        raise InputError("With no model and no propagation, there is nothing to match by.")
    return recipe
