"""A trained model's vectors, written into a user's graph."""

from __future__ import annotations

import numpy as np
import torch

from dglkepa._dgl import dgl
from dglkepa.data.facts import Facts
from dglkepa.data.graph import entity_names, flat_edge_types, schema_of
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import select
from dglkepa.nn.flat import FlatEdges, by_edge_type, source_counts

_FLOATS_AT_ONCE = 2**20


@torch.no_grad()
def annotate(model: EdgeModel, facts: Facts, graph: dgl.DGLGraph, prefix: str) -> None:
    """Copy the entity fields into `ndata`, and the edge function's outputs into `edata`."""
    rows, counts = _entity_ids(facts, graph), source_counts(graph)
    relations = None
    if (types := flat_edge_types(graph)) is not None:
        relations = _relation_ids(facts, types)
    heads, relations, tails = FlatEdges.of(graph, model, relations)
    triples = torch.stack([rows[heads], relations, rows[tails]], 1)
    parts = []
    for block in triples.split(_FLOATS_AT_ONCE // model.dim):
        head, relation, tail = model.lookup(block[:, 0]), block[:, 1], model.lookup(block[:, 2])
        parts.append(model(head, relation, tail) | {"distance": model.triple_distances(block)})
    # Nothing is written until all is known, so an error leaves the graph as it was.
    edges = {key: by_edge_type(graph, torch.cat([part[key] for part in parts])) for key in parts[0]}
    for node_type, ids in zip(counts, rows.split([*counts.values()]), strict=True):
        for name, vectors in select(dict(model.entities), ids).items():
            graph.nodes[node_type].data[prefix + name] = vectors
    for key, by_type in edges.items():
        for edge_type, values in by_type.items():
            graph.edges[edge_type].data[prefix + key] = values


def _entity_ids(facts: Facts, graph: dgl.DGLGraph) -> torch.Tensor:
    """The run's id of each node: by name if the graph has names, and else by position."""
    if (names := entity_names(graph)) is not None:
        return torch.tensor([facts.entities.id(name) for name in names])
    if graph.is_block or list(source_counts(graph).values()) != [
        *schema_of(facts).node_counts.values()
    ]:
        raise InputError(
            f"The graph's nodes, {source_counts(graph)}, are not the run's, "
            f"{schema_of(facts).node_counts}. Write into the whole graph, and then take subgraphs."
        )
    return torch.arange(len(facts.entities))


def _relation_ids(facts: Facts, types: torch.Tensor) -> torch.Tensor:
    """A run from a flat graph names each relation after its id there. In any other run's flat
    view, an id is the place of an edge type in DGL's order."""
    present, places = np.unique(types.numpy(), return_inverse=True)
    if facts.schema is not None and facts.schema.flat:
        return torch.tensor([facts.relations.id(str(each)) for each in present]).long()[places]
    if len(present) and not 0 <= present[0] <= present[-1] < len(facts.relations):
        raise InputError(
            f"The run has {len(facts.relations):,} relations, and none is {present[-1]}."
        )
    return types.long()
