"""The blocks over which an encoder passes messages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.data.facts import Triples
from dglkepa.data.triples import Queries

_EDGES_AT_ONCE = 50_000


class Neighbourhoods:
    """`triples` as a flat graph with an edge each way. The backward one has `r + num_relations`."""

    def __init__(self, triples: Triples, num_entities: int, num_relations: int) -> None:
        edges = Queries.both_ways(triples, num_relations)
        sources, relations, destinations = map(torch.from_numpy, edges)
        self.graph = dgl.graph((sources, destinations), num_nodes=num_entities)
        self.graph.edata[dgl.ETYPE] = relations

    def sample(
        self, entities: Tensor, fanouts: Sequence[int], hidden: Queries | None
    ) -> list[dgl.DGLGraph]:
        """A block for each layer, ending at these distinct `entities`.

        No edge between the two ends of a `hidden` query is in them, whatever its direction or
        relation: the reverse of a fact gives it away as surely as the fact does.
        """
        excluded = None
        if hidden is not None:
            ends = np.stack([hidden.anchor, hidden.answer])
            pairs = torch.from_numpy(np.unique(np.hstack([ends, ends[::-1]]), axis=1))
            excluded = self.graph.edge_ids(*pairs.contiguous(), return_uv=True)[2]
        dgl.seed(int(torch.randint(2**31, ())))
        sampler = dgl.dataloading.NeighborSampler(list(fanouts))
        return sampler.sample_blocks(self.graph, entities, excluded)[2]

    def whole(self, entities: Tensor | None = None) -> Iterator[dgl.DGLGraph]:
        """One-layer blocks of bounded size, with all edges of these entities, or of all."""
        entities = self.graph.nodes() if entities is None else entities
        load = (self.graph.in_degrees(entities) + 1).cumsum(0) // _EDGES_AT_ONCE
        for part in entities.split(load.unique_consecutive(return_counts=True)[1].tolist()):
            yield dgl.to_block(dgl.in_subgraph(self.graph, part), part)
