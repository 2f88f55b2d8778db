"""Truncated negatives: an entity is replaced by one of its nearest neighbours."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.data.triples import Queries
from dglkepa.errors import InputError
from dglkepa.ops.neighbours import nearest_rows
from dglkepa.sampling.negatives import Negatives

MOST_NEIGHBOURS = 1000
"""With the nearest 5%, the graph grows linearly from 20,000 entities on: 4 kB for each."""


def neighbour_graph(
    vectors: Tensor, share: float = 0.05, groups: np.ndarray | None = None
) -> dgl.DGLGraph:
    """A graph with an edge into each entity from the nearest `share` of its group.

    An entity has at least 10 neighbours if its group allows, and at most `MOST_NEIGHBOURS`. One
    that is alone in its group is its own neighbour.

    Args:
        vectors: Shape (entities, width).
        share: Of its group, for each entity.
        groups: Sets of entities, such as node types. By default all are one.
    """
    groups = np.zeros(len(vectors), np.int64) if groups is None else np.asarray(groups)
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    counts = np.minimum(np.clip(np.ceil(share * sizes), 10, MOST_NEIGHBOURS), sizes - 1)
    counts = np.maximum(counts, 1).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(counts[groups])])
    kind = torch.int32 if starts[-1] < 2**31 else torch.int64
    sources = torch.empty(starts[-1], dtype=kind)
    for group, count in enumerate(counts):
        members = np.flatnonzero(groups == group)
        for rows, nearest in nearest_rows(vectors.detach()[members], count):
            sources.numpy()[starts[members[rows], None] + np.arange(count)] = members[nearest]
    layout = torch.from_numpy(starts).to(kind), sources, torch.empty(0, dtype=kind)
    return dgl.graph(("csc", layout), num_nodes=len(vectors), idtype=kind).formats("csc")


def draw_neighbours(graph: dgl.DGLGraph, entities: Tensor, count: int) -> Tensor:
    """`count` neighbours of each entity, with replacement: (entities, count)."""
    drawn = dgl.sampling.sample_neighbors(
        graph, entities.to(graph.idtype), count, replace=True, copy_ndata=False, copy_edata=False
    )
    return drawn.edges()[0].view(-1, count)


class TruncatedNegatives:
    """Each query's own negatives, from the neighbours of its answer. `refresh` comes first."""

    def __init__(self, count: int, share: float, groups: np.ndarray | None = None) -> None:
        self.count, self.share, self.groups = count, share, groups
        self.graph: dgl.DGLGraph | None = None

    def refresh(self, vectors: Tensor) -> None:
        self.graph = None  # frees the old one before the new one is built
        self.graph = neighbour_graph(vectors, self.share, self.groups)

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        dgl.seed(int(random.integers(2**31)))
        drawn = draw_neighbours(self.graph, torch.from_numpy(queries.answer), self.count)
        return Negatives.for_each(drawn.long().numpy())


class TruncatedNegativeSampler:
    """A `negative_sampler` for `dgl.dataloading.as_edge_prediction_sampler`. It replaces each
    edge's destination by some of its nearest neighbours. Call `refresh` with new vectors as
    training goes.

    Args:
        vectors: Shape (nodes, width), or a dict of those by node type.
        count: Negatives for each edge.
        share: They come from this nearest share of the nodes.
    """

    def __init__(
        self, vectors: Tensor | Mapping[str, Tensor], count: int, share: float = 0.05
    ) -> None:
        self.count, self.share = count, share
        self.refresh(vectors)

    def refresh(self, vectors: Tensor | Mapping[str, Tensor]) -> None:
        by_type = vectors.items() if isinstance(vectors, Mapping) else [(None, vectors)]
        self.graphs = {name: neighbour_graph(rows, self.share) for name, rows in by_type}

    def __call__(
        self, graph: dgl.DGLGraph, edge_ids: Tensor | Mapping[str | tuple[str, str, str], Tensor]
    ) -> tuple[Tensor, Tensor] | dict[tuple[str, str, str], tuple[Tensor, Tensor]]:
        if isinstance(edge_ids, Mapping):
            by_type = {graph.to_canonical_etype(name): ids for name, ids in edge_ids.items()}
            return {name: self._corrupt(graph, ids, name) for name, ids in by_type.items()}
        return self._corrupt(graph, edge_ids, graph.to_canonical_etype(None))

    def _corrupt(
        self, graph: dgl.DGLGraph, edge_ids: Tensor, edge_type: tuple[str, str, str]
    ) -> tuple[Tensor, Tensor]:
        node_type = edge_type[2]
        key = None if None in self.graphs and len(graph.ntypes) == 1 else node_type
        if key not in self.graphs or self.graphs[key].num_nodes() != graph.num_nodes(node_type):
            raise InputError(f"The sampler needs one vector for each node of type {node_type!r}.")
        sources, destinations = graph.find_edges(edge_ids, etype=edge_type)
        drawn = draw_neighbours(self.graphs[key], destinations, self.count)
        return sources.repeat_interleave(self.count), drawn.flatten().to(graph.idtype)
