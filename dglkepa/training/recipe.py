"""Every setting of a training run."""

import json
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from dglkepa.errors import InputError
from dglkepa.nn.options import ModelOptions
from dglkepa.nn.registry import CUSTOM, MODELS
from dglkepa.training.tuned_split import TunedSplit

Share = Annotated[float, Field(ge=0, le=1)]


class Recipe(ModelOptions):
    """The model's options, and how it is trained. With the seed and threads it fixes the result."""

    name: str = "custom"
    model: str = "transr-pa"
    seed: int = Field(0, ge=0, lt=2**63)
    tuned_on: TunedSplit | None = None
    """`tune` sets it, so that the recipe is tested on facts that the search did not see."""

    epochs: PositiveInt = 100
    """An epoch asks for one end of every training triple."""
    batch_size: PositiveInt = 1024
    warm_start: NonNegativeFloat = 0
    """Epochs of TransE before the model's own, as a share of `epochs`."""
    readout_share: Share = 1
    """The last share of `epochs`, in which a model with a readout trains it."""
    patience: Share | None = None
    """A stage ends when this share of its steps passes with no better validation score."""
    select_by: Literal["mrr", "accuracy"] = "mrr"
    """What validation measures. Accuracy needs labelled false triples."""
    validation_triples: PositiveInt = 3000
    """The most that are ranked at a check."""
    checks: PositiveInt = 10
    """Validations, and checkpoints, over the epochs; more if they would be far apart."""

    loss: Literal["softmax", "margin", "limit"] = "softmax"
    draws: PositiveInt | None = 32
    """Softmax: about how many of a query's negatives get a gradient. None is all."""
    margin: PositiveFloat = 1
    true_limit: NonNegativeFloat = 0.2
    false_limit: PositiveFloat = 2
    false_weight: PositiveFloat = 0.8
    pull: NonNegativeFloat = 0
    """Weight of the true triple's distance, biases aside."""
    decay: NonNegativeFloat = 0
    """Weight of the entities' squared lengths, before and after their maps."""
    relation_decay: NonNegativeFloat = 0
    """Weight of the relation vector's squared length."""
    tie: NonNegativeFloat = 0
    """λ, the weight of the gap between a `-pa` model's two maps."""

    sampling: Literal["shared", "uniform", "seen", "truncated"] = "shared"
    negatives: int = Field(256, ge=1, le=65536)
    corrupt: Literal["unif", "bern"] = "unif"
    frequent_share: float = Field(0, ge=0, lt=1)
    """Of shared negatives, the share drawn by degree."""
    related_share: float = Field(0, ge=0, lt=1)
    """Of the other shared negatives, the share drawn from the answers of the batch's relations."""
    whole_softmax: bool = False
    """Each shared negative stands for the entities that were not drawn, too."""
    neighbour_share: float = Field(0.05, gt=0, le=1)
    """Truncated negatives come from this nearest share of the entities."""
    refresh_epochs: PositiveInt = 5
    filter_negatives: bool = True
    """No training fact counts as a negative. Without it, only a query's own answer is spared."""
    self_negative: bool = False
    """The query's own entity is one more negative."""
    linked: int = Field(0, ge=0, le=1024)
    """More negatives for each query, from the entities that other relations join to its own."""
    hardest: PositiveInt = 4
    """With shared negatives, the readout trains on this many of each query's nearest."""
    run_length: PositiveInt = 64
    """Queries of one relation kept together, for models that map candidates for each relation."""

    optimiser: Literal["adagrad", "sgd"] = "adagrad"
    rate: PositiveFloat = 0.1
    """For entity and relation vectors."""
    map_rate: PositiveFloat | None = None
    """For the relations' maps. None is `rate`."""
    layer_rate: PositiveFloat | None = None
    """For MLPs and the readout. None is `rate`."""
    cool_down: Share = 0
    """The last share of a stage, over which rates fall to zero."""
    average: Share = 0
    """The last share of a stage, whose weights are averaged. The stage ends on their mean."""
    adagrad_start: NonNegativeFloat = 0
    shrink: float = Field(0, ge=0, lt=1)
    """The share that TransE-pa's offsets lose after each of their steps."""
    symmetric_start: Share | None = None
    """Relations at least this symmetric start as reflections, in a model that has them."""

    symmetric_fill: Share | None = None
    """In relations at least this symmetric, each training triple is also trained turned round."""

    circles: float = Field(1, ge=0, le=100)
    """The effort spent on the scorer after training. At 0, `predict` goes by the distance alone."""

    encoder: Literal["rgcn"] | None = None
    """A GNN that gives the model its entity vectors."""
    encoder_layers: int = Field(1, ge=1, le=4)
    fanout: PositiveInt = 10
    """The neighbours sampled for each entity in each layer of the encoder."""
    feature_width: NonNegativeInt = 0
    """How many features the encoder reads for each entity. `fit` sets it."""

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, name: str) -> str:
        if name.startswith(CUSTOM):
            return name
        if name.lower() not in MODELS:
            raise ValueError(f"{name!r} is not one of {', '.join(MODELS)}")
        return name.lower()

    @property
    def score_name(self) -> str:
        return "MRR" if self.select_by == "mrr" else "accuracy"

    def model_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(ModelOptions.model_fields))

    def but(self, **changes: Any) -> "Recipe":
        return Recipe(**self.model_dump() | changes)


def recipe_in(name: object) -> Recipe | None:
    """The recipe in a .json file, if `name` is the path of one."""
    if not isinstance(name, str | PathLike) or Path(name).suffix != ".json":
        return None
    try:
        return Recipe(**json.loads(Path(name).expanduser().read_bytes()))
    except InputError:
        raise
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The recipe {name} cannot be read: {error}") from None
