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
        filters = nn.Conv2d(1, _FILTERS, 3, padding=1)
        self.convolution = nn.Sequential(
            nn.Unflatten(1, (1, 2 * rows, self.dim // rows)),
            nn.Dropout(0.2),
            filters,
            nn.ReLU(),
            nn.Flatten(),
        )
        self.projection = nn.Linear(2 * _FILTERS * self.dim, self.dim, bias=False)
        self.before = nn.LayerNorm(self.dim, elementwise_affine=False)
        self.after = nn.Sequential(nn.Dropout(0.3), nn.LayerNorm(self.dim), nn.ReLU())
        self._start_near_reflection(filters)

    @torch.no_grad()
    def _start_near_reflection(self, filters: nn.Conv2d) -> None:
        """Two filters and their projection carry `h` through, as `relu(h) - relu(-h)`. From random
        weights alone, a query hardly depends on its anchor for many epochs. They reflect it too,
        or an entity's best answer would stay itself."""
        assert filters.bias is not None
        projection = self.projection.weight.view(self.dim, _FILTERS, 2, self.dim)
        reflection = torch.where(torch.arange(self.dim) % 4 == 0, -1, 1)
        for channel, sign in enumerate((1, -1)):
            filters.weight[channel], filters.bias[channel] = 0, 0
            filters.weight[channel, 0, 1, 1] = sign
            projection[:, channel, 0].diagonal().add_(sign * reflection)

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
