"""How far training has come, and what it takes to go on."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel
from torch import Tensor

Weights = dict[str, Tensor]
WARM_START, PLAIN, READOUT, ONLY = (
    "TransE warm start",
    "without readout",
    "with readout",
    "training",
)
"""The stages' names, as runs store them."""


def stage_title(stage: str) -> str:
    """What a user sees of a stage's name."""
    return {PLAIN: "training", READOUT: "training the readout"}.get(stage, stage)


class Check(BaseModel):
    """One point of the learning curve. `epoch` counts from the stage's start."""

    stage: str
    step: int
    epoch: float
    loss: float
    """The mean for a step since the check before."""
    score: float | None


class Progress(BaseModel):
    """How far training has come."""

    stage: int = 0
    step: int = 0
    epochs: dict[str, float] = {}
    """Done so far, by stage."""
    train_seconds: float = 0
    loss_sum: float = 0
    loss_steps: int = 0
    history: list[Check] = []
    best: Check | None = None
    """The check whose weights are kept."""
    ending: Literal["finished", "stopped early", "diverged"] | None = None
    refit: bool | None = None
    """What is to follow on all facts: training anew, nothing, or for None a short fit."""
    changed: int = 0
    """How many facts updates have added and removed since."""
    removed: int = 0
    """How many of those they removed."""
    last_update: dict[str, int] = {}
    """What the last of them changed."""


@dataclass
class Checkpoint:
    """All that is needed to go on as if there had been no break."""

    progress: Progress = field(default_factory=Progress)
    current: Weights = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    state: Weights = field(default_factory=dict)
    """The optimiser's `squares:NAME`, the `objective:NAME`, and the running `average:NAME`."""

    def optimiser_only(self) -> "Checkpoint":
        """For other stages to go on from."""
        return Checkpoint(state={f"squares:{k}": v for k, v in self.state_of("squares").items()})

    def state_of(self, owner: str) -> Weights:
        names = (name.partition(":") for name in self.state)
        return {key: self.state[f"{owner}:{key}"] for found, _, key in names if found == owner}


class Status(BaseModel):
    """What a watcher sees of training."""

    stage: str
    epoch: float
    epochs: float
    """Planned for this stage."""
    later: float = 0
    """The steps planned for the stages after this one, as a share of this one's."""
    score_name: str
    progress: Progress
