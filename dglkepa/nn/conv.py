"""A graph convolution whose messages come from a model's edge function."""

from __future__ import annotations

from typing import Any, Literal

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.decoder import Decoder
from dglkepa.nn.fields import select
from dglkepa.nn.flat import Features, FlatEdges, destination_counts, source_counts, stacked


class EdgeModelConv(nn.Module):
    """`h'_t = W_self h_t + W mean(m(h, r, t)) + b`, over the edges that reach `t`.

    Args:
        model: A name such as "transedge-cp", or a class.
        graph: It gives the relations: its edge types, or the ids in `edata[dgl.ETYPE]`.
        in_feats: The width of the node features.
        out_feats: The width of the result. There is no activation.
        message: The model's "residual" or its "edge_embedding", which is `m`.
        **options: The fields of `ModelOptions`.

    Examples:
        ```python
        layer = EdgeModelConv("transedge-cp", graph, 64, 32, message="edge_embedding")
        hidden = layer(graph, features).relu()
        ```
    """

    def __init__(
        self,
        model: str | type[EdgeModel],
        graph: dgl.DGLGraph,
        in_feats: int,
        out_feats: int,
        message: Literal["residual", "edge_embedding"] = "residual",
        **options: Any,
    ) -> None:
        super().__init__()
        self.decoder, self.message = Decoder(model, graph, in_feats, **options), message
        with torch.no_grad():
            first, inner = torch.zeros(1, dtype=torch.int64), self.decoder.model
            blank = inner.with_ids(self.decoder.fields(torch.zeros(1, in_feats)), first)
            outputs = inner(blank, first, blank)
        if message == "distance" or message not in outputs:
            raise InputError(f"The model's edge function gives no vector named {message!r}.")
        self.own = nn.Linear(in_feats, out_feats)
        self.neighbours = nn.Linear(outputs[message].shape[1], out_feats, bias=False)

    def forward(
        self, graph: dgl.DGLGraph, features: Features, relations: Tensor | None = None
    ) -> Features:
        """New features of the destination nodes.

        Args:
            graph: A graph or a block, of any node and edge types.
            features: Shape (source nodes, in_feats), or a dict of those by node type.
            relations: Ids of shape (E,), for a flat graph that has none, such as DGL's negative
                graphs.

        Returns:
            Shape (destination nodes, out_feats); a dict by type, if `features` is one.
        """
        decoder, near, far = self.decoder, source_counts(graph), destination_counts(graph)
        inputs = stacked(features, near, decoder.in_feats)
        # In a block, the destinations are the first source nodes of their type.
        by_type = dict(zip(near, torch.arange(len(inputs)).split([*near.values()]), strict=True))
        own = torch.cat([by_type[name][:count] for name, count in far.items()]).to(inputs.device)
        edges = FlatEdges.of(graph, decoder.model, relations)
        flat = dgl.create_block((edges.sources, edges.destinations), len(inputs), len(own))
        fields = decoder.fields(inputs)
        flat.srcdata.update(fields)
        flat.dstdata.update(select(fields, own))
        flat.edata[dgl.ETYPE] = edges.relations
        output = self.own(inputs[own])
        if flat.num_edges():
            flat.update_all(decoder.model.edge_udf, dgl.function.mean(self.message, "_mean"))
            output = output + self.neighbours(flat.dstdata["_mean"])
        if isinstance(features, Tensor):
            return output
        return dict(zip(far, output.split([*far.values()]), strict=True))
