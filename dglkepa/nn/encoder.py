"""A relational GNN that gives a model its entity fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.decoder import FieldMaps
from dglkepa.nn.fields import EntityField, Fields, random_rows

_LARGEST_BLOCK = 2
_LONE_SHARE = 0.2
"""In training on features, this share of entities gets no messages, as a new one may have none."""


class RGCN(nn.Module):
    """R-GCN (Schlichtkrull et al., 2018), on DGL's `RelGraphConv` with block-diagonal weights.

    `inputs` has a row for each entity: learnt, or with a `feature_width` its features. Blocks hold
    relation ids in `edata[dgl.ETYPE]`, where `r + num_relations` is `r` backward.
    """

    def __init__(
        self,
        num_entities: int,
        num_relations: int,
        fields: Mapping[str, EntityField],
        layers: int,
        feature_width: int = 0,
    ) -> None:
        super().__init__()
        dim, length = fields["embedding"].width, fields["embedding"].start_length
        self.inputs = random_rows(num_entities, feature_width or dim, length)
        self.inputs.requires_grad_(not feature_width)
        self.from_features = _FromFeatures(feature_width, dim) if feature_width else nn.Identity()
        blocks = dim if dim % _LARGEST_BLOCK else dim // _LARGEST_BLOCK
        self.layers = nn.ModuleList()
        for _ in range(layers):
            layer = dgl.nn.RelGraphConv(dim, dim, 2 * num_relations, "bdd", blocks)
            layer.loop_weight = nn.Parameter(torch.eye(dim))
            self.layers.append(layer)
        self.fields = FieldMaps(dim, fields)

    def convolve(self, depth: int, block: dgl.DGLGraph, vectors: Tensor) -> Tensor:
        """Layer `depth`, from the block's source nodes to its destinations, by their mean."""
        vectors = vectors.relu() if depth else self.from_features(vectors)
        layer: dgl.nn.RelGraphConv = self.layers[depth]
        if not block.num_edges():  # DGL would warn
            return vectors[: block.num_dst_nodes()] @ layer.loop_weight + layer.h_bias
        share = 1 / block.in_degrees()
        if self.training and not self.inputs.requires_grad:
            share = share * (torch.rand(len(share)) >= _LONE_SHARE)
        weights = share[block.edges()[1]].unsqueeze(1)
        return layer(block, vectors, block.edata[dgl.ETYPE], weights)

    def forward(self, blocks: Sequence[dgl.DGLGraph], vectors: Tensor) -> Fields:
        """The last block's destinations' fields, from the first one's sources' rows of `inputs`."""
        for depth, block in enumerate(blocks):
            vectors = self.convolve(depth, block, vectors)
        return self.fields(vectors)

    @torch.no_grad()
    def set_features(self, features: Tensor, trained: Tensor) -> None:
        """Take each entity's features, to be standardised by the rows that `trained` picks."""
        assert isinstance(self.from_features, _FromFeatures)
        self.inputs.copy_(features)
        spread, mean = torch.std_mean(features[trained], dim=0, correction=0)
        self.from_features.mean.copy_(mean)
        self.from_features.spread.copy_(torch.where(spread > 1e-6 * mean.abs(), spread, 1))


class _FromFeatures(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.linear = nn.Linear(width, dim)

    def forward(self, features: Tensor) -> Tensor:
        width = features.shape[1]
        return self.linear((features - self.mean) / (self.spread * width**0.5))


def encoder_of(model: EdgeModel) -> RGCN | None:
    """The encoder that `fit` gave a model. Its entity tables are then that encoder's output."""
    return getattr(model, "entity_encoder", None)


def features_of(model: EdgeModel) -> Tensor | None:
    """The node features that a model's encoder reads, if it reads any."""
    encoder = encoder_of(model)
    return None if encoder is None or encoder.inputs.requires_grad else encoder.inputs.detach()
