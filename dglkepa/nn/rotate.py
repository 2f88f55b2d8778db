"""RotatE (Sun et al., 2019)."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.complex import check_even_dim, multiply
from dglkepa.nn.fields import Fields, take
from dglkepa.nn.translational import lay_out
from dglkepa.ops import pair_distances
from dglkepa.ops.launch import has_kernels
from dglkepa.ops.norms import squared_norm
from dglkepa.ops.pair_sums import modulus_distances, modulus_norm


class RotatE(EdgeModel):
    """`residual = h r - t` over n / 2 complex numbers, where `r` turns each by its own angle.

    The distance is the sum of the moduli, or with `norm="l2"` of their squares. `relation` holds
    the angles, which are also the edge embedding.
    """

    def build(self) -> None:
        check_even_dim(self)
        self.squared = self.options.norm == "l2"
        angles = torch.empty(len(self.relation), self.dim // 2).uniform_(-math.pi, math.pi)
        self.relation = nn.Parameter(angles)

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        angles = self.relation_vectors(edges)
        residual = _turned(edges.src, angles) - edges.dst["embedding"]
        distance = squared_norm(residual) if self.squared else modulus_norm(residual)
        return {"residual": residual, "edge_embedding": angles, "distance": distance}

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        if not has_kernels(self.relation):
            return self.edge_by_edge(anchor, relation, candidates, heads, choice)
        # Turning the residual back changes none of its moduli.
        queries = _turned(anchor, take(self.relation, relation) * (-1 if heads else 1))
        (far,), pairs = lay_out(lambda e, _: (e["embedding"],), candidates, relation, choice, False)
        if self.squared:
            return pair_distances(queries, far, True, pairs)
        return modulus_distances(queries, far, pairs)


def _turned(entity: Fields, angles: Tensor) -> Tensor:
    return multiply(entity["embedding"], angles.cos(), angles.sin())
