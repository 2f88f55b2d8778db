"""Facts as a DGL heterograph, and a heterograph as facts."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dglkepa._dgl import ETYPE, dgl
from dglkepa.data.assembly import settle
from dglkepa.data.facts import SPLITS, UNTYPED, Facts, Schema, Triples, no_triples
from dglkepa.data.io.grid import Mask
from dglkepa.data.limits import check_size
from dglkepa.data.options import ReadOptions
from dglkepa.data.sorting import numbered, stable_order
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError

# The first is written, and the last that a graph has is read: in DGL's own knowledge graphs,
# only the "edge" masks leave out the reversed copies of the facts.
MASKS = {
    "train": ("train_mask", "train_edge_mask"),
    "valid": ("val_mask", "valid_mask", "valid_edge_mask"),
    "test": ("test_mask", "test_edge_mask"),
}
RELATION_KEYS = ("etype", ETYPE)
"""The edge features in which a flat graph keeps its relation ids."""

# The attribute under which names travel with a graph made here, and with its copies.
_FACTS = "dglkepa_facts"


def schema_of(facts: Facts) -> Schema:
    """The node types, and each relation's canonical edge type, in the graph of `facts`."""
    edge_types = [(UNTYPED, name, UNTYPED) for name in facts.relations]
    relations = list(range(len(edge_types)))
    return facts.schema or Schema({UNTYPED: len(facts.entities)}, edge_types, relations)


def to_heterograph(facts: Facts) -> dgl.DGLHeteroGraph:
    """An edge for each true triple, and one each way if it is undirected. The splits are masks."""
    schema = schema_of(facts)
    parts = [facts.both_ways(getattr(facts, split)) for split in SPLITS]
    triples, splits = np.concatenate(parts), np.repeat(np.arange(len(parts)), [*map(len, parts)])
    edge_types = edge_types_of(triples, schema, facts.candidates.types)
    order = stable_order(edge_types)
    ends = np.cumsum(np.bincount(edge_types, minlength=len(schema.edge_types)))
    rows_of = dict(zip(schema.edge_types, np.split(order, ends[:-1]), strict=True))

    def nodes(rows: np.ndarray, column: int, node_type: str) -> torch.Tensor:
        return torch.from_numpy(triples[rows, column] - schema.ranges[node_type].start)

    edges = {
        etype: (nodes(rows, 0, etype[0]), nodes(rows, 2, etype[2]))
        for etype, rows in rows_of.items()
    }
    graph = dgl.heterograph(edges, num_nodes_dict=schema.node_counts)
    for etype, rows in rows_of.items():
        data = graph.edges[etype].data
        for position, split in enumerate(SPLITS):
            data[MASKS[split][0]] = torch.from_numpy(splits[rows] == position)
    setattr(graph, _FACTS, facts)
    return graph


def edge_types_of(triples: Triples, schema: Schema, types: np.ndarray) -> np.ndarray:
    """Each triple's place in `schema.edge_types`, given each entity's node type."""
    places, count = {name: at for at, name in enumerate(schema.node_counts)}, len(schema.ranges)
    keys = np.array(
        [
            (relation * count + places[head]) * count + places[tail]
            for (head, _, tail), relation in zip(schema.edge_types, schema.relations, strict=True)
        ]
    )
    wanted = (triples[:, 1] * count + types[triples[:, 0]]) * count + types[triples[:, 2]]
    order = np.argsort(keys)
    return order[np.searchsorted(keys, wanted, sorter=order)]


def edge_triples(graph: dgl.DGLHeteroGraph) -> Triples:
    """Every edge as (head, relation, tail), in `canonical_etypes` and then edge id order.

    The ids are those of `from_heterograph(graph)`. Parallel edges are all kept.
    """
    made_from = _made_from(graph)
    schema = _graph_schema(graph) if made_from is None else schema_of(made_from)
    relation_of = dict(zip(schema.edge_types, schema.relations, strict=True))
    parts = [no_triples()]
    for etype in graph.canonical_etypes:
        heads, tails = (_array(end).astype(np.int64) for end in graph.edges(etype=etype))
        heads += schema.ranges[etype[0]].start
        tails += schema.ranges[etype[2]].start
        parts.append(np.stack([heads, np.full_like(heads, relation_of[etype]), tails], axis=1))
    triples = np.concatenate(parts)
    if made_from is None and (types := flat_edge_types(graph)) is not None:
        triples[:, 1] = numbered(_array(types))[1]
    return triples


def _made_from(graph: dgl.DGLHeteroGraph) -> Facts | None:
    """The facts of a graph from `load`, while it has their nodes and their edge types."""
    facts: Facts | None = getattr(graph, _FACTS, None)
    if facts is None:
        return None
    then, now = schema_of(facts), _graph_schema(graph)
    same_nodes = list(then.node_counts.items()) == list(now.node_counts.items())
    return facts if same_nodes and set(then.edge_types) == set(now.edge_types) else None


def from_heterograph(graph: dgl.DGLHeteroGraph, options: ReadOptions | None = None) -> Facts:
    """The graph's edges, split by its masks or else at random. The graph is left as it is."""
    triples = edge_triples(graph)
    if not len(triples):
        raise InputError("The graph has no edges.")
    masks = _split_masks(graph)
    sets = {split: triples[mask] for split, mask in masks.items()}
    unused = int((~np.logical_or.reduce(list(masks.values()))).sum())
    if (named := _made_from(graph)) is None:
        named = _numbered(graph, _graph_schema(graph))
    elif not unused and all(
        np.array_equal(distinct(sets[split]), distinct(named.both_ways(getattr(named, split))))
        for split in SPLITS
    ):
        return named
    notes = (f"Edges in none of the masks, left out: {unused:,}.",) if unused else ()
    raw = replace(named, **sets, notes=notes)  # type: ignore[arg-type]
    return settle(raw, no_triples(), options or ReadOptions())


def entity_names(graph: dgl.DGLHeteroGraph) -> Vocabulary | None:
    """The names of a graph that `load` made, by node id. Other graphs have none."""
    made_from: Facts | None = getattr(graph, _FACTS, None)
    if made_from is None or schema_of(made_from).node_counts != _graph_schema(graph).node_counts:
        return None
    return made_from.entities


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _graph_schema(graph: dgl.DGLHeteroGraph) -> Schema:
    counts = {node_type: graph.num_nodes(node_type) for node_type in graph.ntypes}
    return Schema(counts, list(graph.canonical_etypes), list(range(len(graph.canonical_etypes))))


def flat_edge_types(graph: dgl.DGLHeteroGraph) -> torch.Tensor | None:
    """Each edge's relation in a graph that keeps them as a feature, as DGL's own datasets do."""
    if len(graph.canonical_etypes) == 1:
        for key in RELATION_KEYS:
            if key in graph.edata:
                return graph.edata[key].reshape(-1)
    return None


def _numbered(graph: dgl.DGLHeteroGraph, schema: Schema) -> Facts:
    """Names for a graph that has only ids, with no triples yet."""
    check_size(8 * graph.num_nodes(), f"A graph of {graph.num_nodes():,} nodes")
    several = len(schema.node_counts) > 1
    entities = (
        f"{node_type}:{node}" if several else str(node)
        for node_type, count in schema.node_counts.items()
        for node in range(count)
    )
    if (types := flat_edge_types(graph)) is not None:
        source, _, target = schema.edge_types[0]
        numbers = np.unique(_array(types))
        edge_types = [(source, str(n), target) for n in numbers]
        schema = Schema(schema.node_counts, edge_types, list(range(len(numbers))), flat=True)
    uses = Counter(etype[1] for etype in schema.edge_types)
    relations = (
        etype[1] if uses[etype[1]] == 1 else ":".join(etype) for etype in schema.edge_types
    )
    return Facts(
        Vocabulary(entities, "entity"),
        Vocabulary(relations, "relation"),
        no_triples(),
        schema=schema,
    )


def _split_masks(graph: dgl.DGLHeteroGraph) -> dict[str, Mask]:
    """Each split's edges. An edge type with no train mask trains on all that is not held out."""
    parts: dict[str, list[Mask]] = {split: [] for split in SPLITS}
    for etype in graph.canonical_etypes:
        data, count = graph.edges[etype].data, graph.num_edges(etype)
        given = {
            split: _array(data[key]).reshape(-1) != 0
            for split, keys in MASKS.items()
            for key in keys
            if key in data
        }
        if any(len(mask) != count for mask in given.values()):
            raise InputError(f"The masks of edge type {etype} must hold one value for each edge.")
        valid, test = (given.get(split, np.zeros(count, dtype=bool)) for split in SPLITS[1:])
        parts["train"].append(given.get("train", ~(valid | test)))
        parts["valid"].append(valid)
        parts["test"].append(test)
    return {split: np.concatenate(masks) for split, masks in parts.items()}
