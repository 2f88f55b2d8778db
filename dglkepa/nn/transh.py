"""TransH (Wang et al., 2014) and its position-aware form."""

import torch
from torch import Tensor, nn

from dglkepa.nn.fields import Fields, take
from dglkepa.nn.translational import dot, unit
from dglkepa.nn.transx import TransX
from dglkepa.ops import matmul
from dglkepa.ops.fused import maps
from dglkepa.ops.norms import squared_norm
from dglkepa.ops.products import Expansion


class TransH(TransX):
    """The map is `e - (w·e) w`, with a unit normal `w` for each relation."""

    def build(self) -> None:
        self.build_maps(nn.init.xavier_uniform_(torch.empty_like(self.relation)))

    @property
    def map_kind(self) -> int | None:
        return maps.HYPERPLANE

    def map_rows(self, position: int, relation: Tensor | None) -> Tensor:
        return unit(super().map_rows(position, relation))

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        normal = self.map_rows(position, relation)
        return vector.addcmul(dot(normal, vector), -normal)

    def amounts(self, candidates: Fields, rows: Tensor) -> Tensor:
        return -matmul(rows, candidates["embedding"].T)

    def expand(self, queries: Tensor, candidates: Fields, rows: Tensor, which: Tensor) -> Expansion:
        vectors, normal = candidates["embedding"], take(rows, which)
        lengths = squared_norm(vectors) - self.amounts(candidates, rows).square()
        return Expansion(queries.addcmul(dot(normal, queries), -normal), vectors, lengths, which)


class TransHPA(TransH):
    """TransH with a normal for each position."""

    position_aware = True
