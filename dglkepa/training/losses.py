"""Losses, summed over a batch of true distances (B,) and false ones (B, K)."""

from torch import Tensor

from dglkepa.ops.softmax import softmax_loss
from dglkepa.training.recipe import Recipe


def margin_loss(true: Tensor, false: Tensor, margin: float) -> Tensor:
    return (margin + true.unsqueeze(1) - false).relu().sum()


def limit_loss(
    true: Tensor, false: Tensor, true_limit: float, false_limit: float, false_weight: float
) -> Tensor:
    return (true - true_limit).relu().sum() + false_weight * (false_limit - false).relu().sum()


def recipe_loss(recipe: Recipe, true: Tensor, false: Tensor) -> Tensor:
    if recipe.loss == "margin":
        return margin_loss(true, false, recipe.margin)
    if recipe.loss == "limit":
        return limit_loss(true, false, recipe.true_limit, recipe.false_limit, recipe.false_weight)
    return softmax_loss(true + recipe.handicap, false)
