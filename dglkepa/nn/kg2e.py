"""KG2E (He et al., 2015)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import EntityField, Fields, take
from dglkepa.ops import Scale, matmul, pair_distances
from dglkepa.ops.launch import has_kernels
from dglkepa.ops.pair_sums import summed_logs

_LEAST_VARIANCE, _MOST_VARIANCE = 0.05, 5.0


class KG2E(EdgeModel):
    """Entities and relations are Gaussians with diagonal covariance. The distance is the
    Kullback-Leibler divergence of `t - h` from `r`, and the residual is that of their means."""

    def entity_fields(self) -> dict[str, EntityField]:
        return super().entity_fields() | {"spread": EntityField(self.dim, 0)}

    def build(self) -> None:
        self.maps = nn.ParameterList([torch.zeros_like(self.relation)])

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        relation = self.relation_ids(edges)
        mean, variance = take(self.relation, relation), take(_variance(self.maps[0]), relation)
        residual = edges.src["embedding"] + mean - edges.dst["embedding"]
        ratio = (_variance(edges.src["spread"]) + _variance(edges.dst["spread"])) / variance
        terms = ratio - ratio.log() - 1 + residual * residual / variance
        return {"residual": residual, "edge_embedding": mean, "distance": terms.sum(-1) / 2}

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        if choice is not None or not has_kernels(self.relation):
            return self.edge_by_edge(anchor, relation, candidates, heads, choice)
        present, which = relation.unique(return_inverse=True)
        precision = 1 / _variance(take(self.maps[0], present))
        scale, own = Scale(precision.sqrt(), which), take(precision, which)
        moved = anchor["embedding"].add(take(self.relation, relation), alpha=-1 if heads else 1)
        near, far = _variance(anchor["spread"]), _variance(candidates["spread"])
        total = pair_distances(moved * own.sqrt(), candidates["embedding"], True, None, scale)
        total = total + take(matmul(precision, far.T), which) - summed_logs(near, far)
        return (total + (near * own - own.log() - 1).sum(1, keepdim=True)) / 2


def _variance(spread: Tensor) -> Tensor:
    """Within bounds, where the paper clips after each step."""
    return _LEAST_VARIANCE + (_MOST_VARIANCE - _LEAST_VARIANCE) * spread.sigmoid()
