"""TransH (Wang et al., 2014) and its position-aware form."""

import torch
from torch import Tensor, nn

from dglkepa.nn.fields import Fields, take
from dglkepa.nn.translational import dot, unit
from dglkepa.nn.transx import TransX


class TransH(TransX):
    """The map is `e - (w·e) w`, with a unit normal `w` for each relation."""

    def build(self) -> None:
        self.build_maps(nn.init.xavier_uniform_(torch.empty_like(self.relation)))

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        normal = unit(take(self.maps[position], relation))
        return vector - dot(normal, vector) * normal


class TransHPA(TransH):
    """TransH with a normal for each position."""

    position_aware = True
