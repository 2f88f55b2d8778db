"""A model that scores node features from outside, such as a GNN's output."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel, EdgeType, relation_names_of
from dglkepa.nn.fields import EntityField, Fields, select
from dglkepa.nn.flat import Features, FlatEdges, by_edge_type, source_counts, stacked
from dglkepa.nn.registry import model_class


class FieldMaps(nn.Module):
    """From one vector for each node to a model's entity fields, by learnt linear maps.

    Features of the embedding's own width are the embedding.
    """

    def __init__(self, in_feats: int, fields: Mapping[str, EntityField]) -> None:
        super().__init__()
        self.linear = nn.ModuleDict()
        for name, field in fields.items():
            if name == "embedding" and field.width == in_feats:
                self.linear[name] = nn.Identity()
                continue
            layer = self.linear[name] = nn.Linear(in_feats, field.width, bias=False)
            if not field.start_length:
                nn.init.zeros_(layer.weight)

    def forward(self, features: Tensor) -> Fields:
        return {name: layer(features) for name, layer in self.linear.items()}


class Decoder(nn.Module):
    """Any model as a link predictor on node features of width `in_feats`, with no entity table.

    Args:
        model: A name such as "transedge-cp", or a class.
        graph: It gives the relations: its edge types, or the ids in `edata[dgl.ETYPE]`.
        in_feats: The width of the node features.
        dim: The model's width. By default `in_feats`; any other adds a linear map.
        **options: The fields of `ModelOptions`.

    Examples:
        ```python
        decoder = Decoder("transedge-cp", graph, in_feats=64)
        distances = decoder(pair_graph, gnn(blocks, inputs))
        ```
    """

    def __init__(
        self,
        model: str | type[EdgeModel],
        graph: dgl.DGLGraph,
        in_feats: int,
        dim: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        names = relation_names_of(graph)
        self.in_feats = in_feats
        self.model = model_class(model)(0, len(names), dim or in_feats, **options)
        self.model.name_relations(names)
        self.fields = FieldMaps(in_feats, self.model.entity_fields())
        self.model.entities.clear()

    def forward(
        self, graph: dgl.DGLGraph, features: Features, relations: Tensor | None = None
    ) -> Tensor | dict[EdgeType, Tensor]:
        """Each edge's distance: lower is more plausible.

        Args:
            graph: The E edges to score.
            features: Shape (nodes, in_feats), or a dict of those by node type.
            relations: Ids of shape (E,), for a flat graph that has none, such as DGL's negative
                graphs.

        Returns:
            Shape (E,); with several edge types, a dict of those by canonical edge type.
        """
        if graph.is_block:
            raise InputError("A decoder scores a graph or a pair graph, and not a block.")
        inputs = stacked(features, source_counts(graph), self.in_feats)
        fields = self.model.with_ids(self.fields(inputs), torch.arange(len(inputs)))
        heads, relation, tails = (
            ids.to(self.model.device) for ids in FlatEdges.of(graph, self.model, relations)
        )
        distances = self.model.edge_distances(
            select(fields, heads), relation, select(fields, tails)
        )
        return distances if len(graph.etypes) == 1 else by_edge_type(graph, distances)
