"""Any DGL graph or block as one batch of edges, so that an edge function runs once on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.data.graph import flat_edge_types
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel, EdgeType

Features = Tensor | Mapping[str, Tensor]
"""A row for each node: one tensor, or one for each node type."""


class FlatEdges(NamedTuple):
    """Edges in the order of `canonical_etypes`. Node ids are the rows of `stacked`."""

    sources: Tensor
    relations: Tensor
    destinations: Tensor

    @classmethod
    def of(cls, graph: dgl.DGLGraph, model: EdgeModel, relations: Tensor | None) -> FlatEdges:
        """`relations`, if given, replaces the graph's own."""
        first_source = _starts(source_counts(graph))
        first_destination = _starts(destination_counts(graph))
        relations = flat_edge_types(graph) if relations is None else relations
        columns = [torch.empty((3, 0), dtype=torch.int64, device=graph.device)]
        for edge_type in graph.canonical_etypes:
            if graph.num_edges(edge_type):
                source, destination = (end.long() for end in graph.edges(etype=edge_type))
                number = model.relation_id(edge_type) if relations is None else 0
                source = source + first_source[edge_type[0]]
                destination = destination + first_destination[edge_type[2]]
                columns.append(torch.stack([source, torch.full_like(source, number), destination]))
        edges = cls(*torch.cat(columns, 1))
        if relations is None:
            return edges
        if relations.shape != edges.sources.shape:
            raise InputError(
                f"The graph needs one relation id for each of its {len(edges[0])} edges."
            )
        return edges._replace(relations=relations.long())


def by_edge_type(graph: dgl.DGLGraph, values: Tensor) -> dict[EdgeType, Tensor]:
    counts = [graph.num_edges(edge_type) for edge_type in graph.canonical_etypes]
    return dict(zip(graph.canonical_etypes, values.split(counts), strict=True))


def source_counts(graph: dgl.DGLGraph) -> dict[str, int]:
    if graph.is_block:
        return {name: graph.num_src_nodes(name) for name in graph.srctypes}
    return {name: graph.num_nodes(name) for name in graph.ntypes}


def destination_counts(graph: dgl.DGLGraph) -> dict[str, int]:
    if graph.is_block:
        return {name: graph.num_dst_nodes(name) for name in graph.dsttypes}
    return source_counts(graph)


def stacked(features: Features, counts: Mapping[str, int], width: int) -> Tensor:
    """The rows of all node types, in the order of `counts`. A type with no nodes may be absent."""
    parts: Sequence[tuple[str, Tensor | None, int]]
    if isinstance(features, Tensor):
        parts = [("the nodes", features, sum(counts.values()))]
    else:
        parts = [(f"node type {name!r}", features.get(name), n) for name, n in counts.items() if n]
    rows = []
    for name, tensor, count in parts:
        if tensor is None or tensor.shape != (count, width):
            found = "missing" if tensor is None else f"of shape {tuple(tensor.shape)}"
            raise InputError(f"The features of {name} are {found}. They must be {(count, width)}.")
        rows.append(tensor)
    return rows[0] if len(rows) == 1 else torch.cat(rows or [torch.empty(0, width)])


def _starts(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(zip(counts, accumulate(counts.values(), initial=0), strict=False))
