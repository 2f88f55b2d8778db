"""The settings that shape a model."""

from typing import Literal

from pydantic import Field, PositiveFloat

from dglkepa.settings import Settings


class ModelOptions(Settings):
    """Keyword arguments of every model. A model ignores those that do not concern it."""

    dim: int = Field(100, ge=1, le=4096)
    """`n`, the dimension of the vectors, up to 4,096."""
    norm: Literal["l1", "l2"] | None = None
    """`l2` is the squared L2 norm. None takes the model's own: L1 for TransX, L2 for TransEdge."""
    reverse: bool = False
    """Give each relation a reverse with its own parameters, and rank heads as its tails. A triple
    that is scored on its own gets the mean of its two directions."""
    bias: bool = False
    """Add a learnt number for each end to the distance, which can then be negative."""
    unit_length: bool = False
    """Rescale entity vectors to length 1, before and after their map; in TransEdge, `r` and ψ."""
    start_length: PositiveFloat = 1.0
    """About how long the random entity and relation vectors start."""
    relation_length: PositiveFloat | None = None
    """The same for the relation vectors alone. None is `start_length`."""
    diagonal: bool = False
    """TransR: diagonal matrices, at O(n) a triple."""
    blocks: bool = False
    """TransR: matrices of 2-by-2 blocks, for an even `n`, whatever `diagonal` says."""
    turn: float = Field(0, ge=0, le=1)
    """With `blocks`, the heads' start as random rotations by up to this share of a half turn."""
    layers: int = Field(1, ge=1, le=8)
    """TransEdge: layers of each MLP."""
    own_context: bool = True
    """TransEdge: interaction vectors have a table, and are not `tanh(W e + b)`."""
    readout: bool | None = None
    """The attention readout. None gives it to the `-pa` models only."""
    readout_form: Literal["skip", "paper"] = "skip"
    """`skip` adds each head's attention to the residual. `paper` joins linear heads, with no skip
    path, and has no use for `tokens` or `readout_start`."""
    heads: int = Field(4, ge=1, le=64)
    """The readout's heads."""
    tokens: int = Field(2, ge=1, le=64)
    """The pieces of the residual that attend to each other in a head."""
    readout_start: PositiveFloat = 1e-3
    """How large the readout's values start, beside the residual."""
