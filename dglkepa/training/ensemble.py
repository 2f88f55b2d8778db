"""An ensemble within one model: each member has a stretch of the dimensions, and trains alone.

A member sees its vectors lengthened, so that the model's squared distance is their mean.
"""

from copy import copy

from torch import Tensor

from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields
from dglkepa.nn.transr import TransR
from dglkepa.training.recipe import Recipe


def can_split(kind: type[EdgeModel], recipe: Recipe) -> bool:
    """Whether the model's distance is a sum over that many stretches of its dimensions."""
    has_scales = kind.__module__ == TransR.__module__ and (recipe.diagonal or recipe.blocks)
    is_plain = recipe.readout is False and not (recipe.unit_length or recipe.encoder)
    return has_scales and is_plain and recipe.norm == "l2" and not recipe.dim % (2 * recipe.members)


def member(
    model: EdgeModel, pulled: list[Fields], number: int, members: int
) -> tuple[EdgeModel, list[Fields]]:
    """One member, and its part of the `pulled` fields. Gradients reach the whole model's."""
    assert isinstance(model, TransR)
    part, dim = copy(model), model.dim // members

    def own(rows: Tensor) -> Tensor:
        return rows.unflatten(1, (-1, members, dim))[:, :, number].flatten(1)

    maps = [own(rows) for rows in model.maps]
    vars(part).update(dim=dim, relation=own(model.relation) * members**0.5, maps=maps)
    return part, [{**each, "embedding": own(each["embedding"]) * members**0.5} for each in pulled]
