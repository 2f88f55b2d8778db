"""The groups of settings that make up a `Recipe`. Each description is also its line in the manual.

`Recipe` inherits from every group, so a setting has one flat name, whichever group it is in.
"""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dglkepa.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class ScheduleOptions(Settings):
    """How long training and its stages are."""

    epochs: PositiveInt = 100
    """An epoch asks for one end of every training triple."""
    batch_size: PositiveInt = 1024
    """The queries in a step."""
    warm_start: NonNegativeFloat = 0
    """Epochs of TransE before the model's own, as a share of `epochs`."""
    readout_share: Share = 1
    """The last share of `epochs`, in which a model with a readout trains it."""
    cool_down: Share = 0
    """The last share of a stage, over which rates fall to zero."""
    average: Share = 0
    """The last share of a stage, whose weights are averaged. The stage ends on their mean."""


class ValidationOptions(Settings):
    """How the weights that are kept are chosen."""

    select_by: Literal["mrr", "accuracy"] = "mrr"
    """What validation measures: `mrr`, or `accuracy`, which needs labelled false triples."""
    checks: PositiveInt = 10
    """Validations, and checkpoints, over the epochs. There are more if these would be over 2,000
    steps and over three epochs apart. `fast` takes fewer in a short run on a large graph."""
    validation_triples: PositiveInt = 3000
    """The most that are ranked at a check. `fast` takes fewer past 40,000 entities."""
    patience: Share | None = None
    """A stage ends when this share of its steps passes with no better validation score."""


class LossOptions(Settings):
    """The loss, which is summed over a batch."""

    loss: Literal["softmax", "margin", "limit"] = "softmax"
    """`softmax`, `margin` or `limit`."""
    draws: PositiveInt | None = 32
    """Softmax: about how many of a query's negatives get a gradient, the unlikely ones by
    sampling. None is all."""
    margin: PositiveFloat = 1
    """Margin loss: how much further than the true answer a negative should be."""
    average_negatives: bool = False
    """Margin loss: a query's loss is the mean over its negatives, and not their sum."""
    true_limit: NonNegativeFloat = 0.2
    """Limit loss: the distance that true triples should be within."""
    false_limit: PositiveFloat = 2
    """Limit loss: the distance that negatives should be beyond."""
    false_weight: PositiveFloat = 0.8
    """Limit loss: the weight of the negatives' part."""


class RegularisationOptions(Settings):
    """What keeps a model from learning its facts by heart."""

    pull: NonNegativeFloat = 0
    """Weight of a penalty on the true triple's distance, biases aside."""
    decay: NonNegativeFloat = 0
    """Weight of the entities' squared lengths, before and after their maps."""
    relation_decay: NonNegativeFloat = 0
    """Weight of the relation vector's squared length."""
    tie: NonNegativeFloat = 0
    """λ, the weight of the gap between a `-pa` model's two maps."""
    members: int = Field(1, ge=1, le=64)
    """TransR with `diagonal` or `blocks`: so many stretches of the dimensions take turns to train,
    each on its own. The model is their ensemble."""
    shrink: float = Field(0, ge=0, lt=1)
    """The share that TransE-pa's offsets lose after each of their steps. Without it, Adagrad
    drives the two positions apart whatever the tie."""


class NegativeOptions(Settings):
    """The false answers that a true one is compared with."""

    sampling: Literal["shared", "uniform", "seen", "truncated"] = "shared"
    """Where they come from: `shared`, `uniform`, `seen` or `truncated`."""
    negatives: int = Field(256, ge=1, le=65536)
    """How many a query meets."""
    corrupt: Literal["unif", "bern"] = "unif"
    """`unif` replaces head or tail evenly. `bern` replaces the head with probability
    tph / (tph + hpt), from the relation's mean tails per head and heads per tail."""
    frequent_share: float = Field(0, ge=0, lt=1)
    """Of shared negatives, the share drawn by degree."""
    related_share: float = Field(0, ge=0, lt=1)
    """Of the other shared negatives, the share drawn from the answers of the batch's relations."""
    whole_softmax: bool = False
    """Each shared negative stands for the entities that were not drawn, too."""
    neighbour_share: float = Field(0.05, gt=0, le=1)
    """Truncated negatives come from this nearest share of the entities."""
    refresh_epochs: PositiveInt = 5
    """How often those nearest entities are found anew."""
    filter_negatives: bool = True
    """No training fact counts as a negative. Without it, only a query's own answer is spared."""
    self_negative: bool = False
    """The query's own entity is one more negative."""
    linked: int = Field(0, ge=0, le=1024)
    """More negatives for each query, from the entities that other relations join to its own."""
    hardest: PositiveInt = 4
    """With shared negatives, the readout trains on this many of each query's nearest."""
    run_length: PositiveInt = 64
    """Queries of one relation kept together in a batch, for `related_share` and for models that
    map candidates for each relation."""


class OptimiserOptions(Settings):
    """How weights are stepped. Of the entities, only the rows that a batch used are."""

    optimiser: Literal["adagrad", "sgd"] = "adagrad"
    """`adagrad`, with one running sum for each row, or `sgd`."""
    rate: PositiveFloat = 0.1
    """The learning rate of entity and relation vectors."""
    map_rate: PositiveFloat | None = None
    """That of the relations' maps. None is `rate`."""
    layer_rate: PositiveFloat | None = None
    """That of MLPs and the readout. None is `rate`."""
    adagrad_start: NonNegativeFloat = 0
    """Where Adagrad's sums start."""


class SymmetryOptions(Settings):
    """Help for relations that hold both ways."""

    symmetric_start: Share | None = None
    """Relations at least this symmetric start as reflections, in a model that has them."""
    symmetric_fill: Share | None = None
    """In relations at least this symmetric, each training triple is also trained turned round."""


class EncoderOptions(Settings):
    """A GNN that gives the model its entity vectors."""

    encoder: Literal["rgcn"] | None = None
    """`rgcn`, or None for a table of vectors."""
    encoder_layers: int = Field(1, ge=1, le=4)
    """Its layers."""
    fanout: PositiveInt = 10
    """The neighbours sampled for each entity in each layer."""
    feature_width: NonNegativeInt = 0
    """How many features it reads for each entity. `fit` sets it."""
