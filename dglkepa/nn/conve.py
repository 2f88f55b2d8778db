"""ConvE (Dettmers et al., 2018)."""

from math import isqrt

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from dglkepa.nn.base import EdgeModel
from dglkepa.nn.bilinear import Bilinear
from dglkepa.nn.fields import EntityField, Fields
from dglkepa.ops import matmul

_FILTERS = 16


class ConvE(Bilinear):
    """The score is `relu(W vec(relu(conv([h; r])))) · t + b_t`, with `h` and `r` laid out as grids.

    Layer norms stand in for the paper's batch norms, so that a distance ignores its batch. Heads
    rank by a matrix product only with `reverse`, as in the paper.
    """

    def entity_fields(self) -> dict[str, EntityField]:
        return super().entity_fields() | {"tail_bias": EntityField(1, 0)}

    def build(self) -> None:
        rows = max(n for n in range(1, isqrt(self.dim) + 1) if self.dim % n == 0)
        self.convolution = nn.Sequential(
            nn.Unflatten(1, (1, 2 * rows, self.dim // rows)),
            nn.Dropout(0.2),
            nn.Conv2d(1, _FILTERS, 3, padding=1),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.projection = nn.Linear(2 * _FILTERS * self.dim, self.dim, bias=False)
        self.before = nn.LayerNorm(self.dim, elementwise_affine=False)
        self.after = nn.Sequential(nn.Dropout(0.3), nn.LayerNorm(self.dim), nn.ReLU())

    def query(self, anchor: Tensor, relation: Tensor, heads: bool) -> Tensor:
        features = self.convolution(torch.cat([self.before(anchor), self.before(relation)], 1))
        return pad(self.after(matmul(features, self.projection.weight.T)), (0, 1), value=1)

    def answer(self, entity: Fields) -> Tensor:
        return torch.cat([entity["embedding"], entity["tail_bias"]], -1)

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        way = self.edge_by_edge if heads else super().fast_distances
        return way(anchor, relation, candidates, heads, choice)

    squared_lengths = EdgeModel.squared_lengths
