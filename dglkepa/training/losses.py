"""Losses, summed over a batch of true distances (B,) and false ones (B, K)."""

import torch
from torch import Tensor

from dglkepa.ops.softmax import softmax_loss
from dglkepa.training.recipe import Recipe


def margin_loss(true: Tensor, false: Tensor, margin: float) -> Tensor:
    return (margin + true.unsqueeze(1) - false).relu().sum()


def limit_loss(
    true: Tensor, false: Tensor, true_limit: float, false_limit: float, false_weight: float
) -> Tensor:
    return (true - true_limit).relu().sum() + false_weight * (false_limit - false).relu().sum()


def recipe_loss(
    recipe: Recipe, true: Tensor, false: Tensor, extra: Tensor, log_excess: Tensor | None
) -> Tensor:
    """`extra` (B, X) holds a few more false distances. `log_excess` (K,) is as in `Negatives`."""
    if recipe.loss == "softmax":
        offsets = false.new_zeros(false.shape[1]) if log_excess is None else log_excess
        return softmax_loss(true, false, extra, offsets, recipe.draws)
    if extra.shape[1]:
        false = torch.cat([false, extra], 1)
    if recipe.loss == "margin":
        count = false.shape[1] if recipe.average_negatives else 1
        return margin_loss(true, false, recipe.margin) / count
    return limit_loss(true, false, recipe.true_limit, recipe.false_limit, recipe.false_weight)
