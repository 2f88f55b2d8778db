"""What TransX and TransEdge share: from a residual to a distance."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import EntityField, Fields, select, take
from dglkepa.nn.readout import AttentionReadout, LinearReadout
from dglkepa.ops import Pairs
from dglkepa.ops.norms import norm, squared_norm
from dglkepa.ops.products import Biases


def unit(vectors: Tensor) -> Tensor:
    return vectors * squared_norm(vectors).clamp(min=1e-24).rsqrt().unsqueeze(-1)


def dot(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(-1, keepdim=True)


class Translational(EdgeModel):
    """A model whose distance is the norm of `head + edge_embedding - tail`, or its readout."""

    position_aware: ClassVar[bool] = False
    own_norm: ClassVar[str] = "l1"
    open_pieces: ClassVar[tuple[str, ...]] = ("position_aware", "own_norm")

    def __init__(self, num_entities: int, num_relations: int, dim: int = 100, **options: Any):
        super().__init__(num_entities, num_relations, dim, **options)
        chosen = self.options
        self.squared = (chosen.norm or self.own_norm) == "l2"
        self.reads_out = self.position_aware if chosen.readout is None else chosen.readout
        self.readout: AttentionReadout | LinearReadout
        if self.reads_out and chosen.readout_form == "paper":
            self.readout = LinearReadout(dim, chosen.heads, self.squared)
        elif self.reads_out:
            self.readout = AttentionReadout(
                dim, chosen.heads, chosen.tokens, self.squared, chosen.readout_start
            )

    def entity_fields(self) -> dict[str, EntityField]:
        fields = super().entity_fields()
        if self.options.bias:
            fields["bias"] = EntityField(1, 0)
        return fields

    @contextmanager
    def without_readout(self) -> Iterator[None]:
        before, self.reads_out = self.reads_out, False
        try:
            yield
        finally:
            self.reads_out = before

    def rescaled(self, vectors: Tensor) -> Tensor:
        return unit(vectors) if self.options.unit_length else vectors

    def translate(
        self, edges: dgl.udf.EdgeBatch, head: Tensor, edge_embedding: Tensor, tail: Tensor
    ) -> dict[str, Tensor]:
        """The outputs of an edge function."""
        residual = head + edge_embedding - tail
        distance = self.readout(residual) if self.reads_out else norm(residual, self.squared)
        if self.options.bias:
            distance = distance + (edges.src["bias"] + edges.dst["bias"]).squeeze(-1)
        return {"residual": residual, "edge_embedding": edge_embedding, "distance": distance}

    def biases(self, anchor: Fields, candidates: Fields) -> Biases:
        return (anchor["bias"][:, 0], candidates["bias"][:, 0]) if self.options.bias else (0, 0)

    def with_biases(
        self, distances: Tensor, anchor: Fields, candidates: Fields, choice: Tensor | None
    ) -> Tensor:
        if not self.options.bias:
            return distances
        far = candidates["bias"].squeeze(-1)
        return distances.add_(anchor["bias"]).add_(far if choice is None else take(far, choice))


def lay_out(
    encode: Callable[[Fields, Tensor], tuple[Tensor, ...]],
    candidates: Fields,
    relation: Tensor,
    choice: Tensor | None,
    by_relation: bool,
) -> tuple[tuple[Tensor, ...], Pairs | None]:
    """Encode the candidates as few times as will do, and say which rows each query meets.

    `encode(fields, relation)` broadcasts fields (G or 1, K, n) against relations (G, 1).
    """
    group = torch.arange(len(relation), device=relation.device)
    if by_relation and choice is not None:
        fields, present = select(candidates, choice), relation
    else:
        fields = {name: rows.unsqueeze(0) for name, rows in candidates.items()}
        present, group = (
            relation.unique(return_inverse=True) if by_relation else (relation[:1], group)
        )
    encoded = torch.broadcast_tensors(*encode(fields, present.unsqueeze(1)))
    groups, width = encoded[0].shape[:2]
    flat = tuple(part.flatten(0, 1) for part in encoded)
    if choice is not None and not by_relation:
        return flat, Pairs(choice, group)
    if groups == 1:
        return flat, None
    return flat, Pairs(torch.arange(groups * width, device=group.device).view(groups, width), group)
