"""The running mean of a model's weights, which is steadier than the weights of any one step."""

import torch
from torch import nn

from dglkepa.ops.launch import copied
from dglkepa.training.progress import Weights

_COUNT = "#"


class Average:
    """`state` is all that a checkpoint needs."""

    def __init__(self, state: Weights) -> None:
        self.state = dict(state)

    @torch.no_grad()
    def add(self, model: nn.Module, least_share: float = 0) -> None:
        """With a `least_share` for the newest weights, older ones fade."""
        count = self.state[_COUNT] = self.state.get(_COUNT, torch.zeros(())) + 1
        for name, weight in model.named_parameters():
            if name not in self.state:
                self.state[name] = copied(weight) if weight.is_cpu else weight.clone()
            mean = self.state[name].to(weight.device)
            self.state[name] = mean.lerp_(weight, max(least_share, 1 / count.item()))

    @torch.no_grad()
    def move_into(self, model: nn.Module) -> None:
        """Give the model the mean, if there is one, and start anew."""
        for name, weight in model.named_parameters():
            if name in self.state:
                weight.copy_(self.state[name])
        self.state.clear()
