"""networkx graphs."""

from dataclasses import replace
from numbers import Number
from typing import Any

import pyarrow as pa

from dglkepa.data.io.nodes import read_nodes
from dglkepa.data.io.objects import from_rows
from dglkepa.data.io.records import EDGES, PLAIN_RELATION, Records, ends_of
from dglkepa.errors import InputError

_ORIGIN = "The networkx graph"
_RELATION_ATTRIBUTES = ("relation", "predicate", "rel", "etype", "type", "label")


def read_networkx(graph: Any) -> Records:
    """The attributes of the nodes are read as the columns of a node table."""
    edges = pa.table(from_rows(_edges(graph), _ORIGIN).columns, schema=EDGES)
    rows = [
        {":ID": node, **{name: value for name, value in data.items() if _is_literal(value)}}
        for node, data in graph.nodes(data=True)
    ]
    nodes = read_nodes(from_rows(rows, _ORIGIN), ends_of(edges))
    undirected = () if graph.is_directed() else edges["relation"].unique().to_pylist()
    return replace(nodes, edges=edges, undirected=frozenset(undirected))


def _edges(graph: Any) -> list[tuple[Any, Any, Any]]:
    """An edge's relation is an attribute, or else its key. A simple graph may have none."""
    keys = {"keys": True} if graph.is_multigraph() else {}
    rows = []
    for head, tail, *key, attributes in graph.edges(data=True, **keys):
        names = [attributes[name] for name in _RELATION_ATTRIBUTES if name in attributes]
        names += [name for name in key if isinstance(name, str)]
        rows.append((head, names[0] if names else None, tail))
    bare = [(head, tail) for head, relation, tail in rows if relation is None]
    if len(bare) == len(rows) and not keys:
        return [(head, PLAIN_RELATION, tail) for head, tail in bare]
    if bare:
        raise InputError(
            f"The edge from {bare[0][0]!r} to {bare[0][1]!r} has no relation. "
            "Give each edge a `relation` attribute, or its relation's name as its key."
        )
    return rows


def _is_literal(value: object) -> bool:
    """Vectors and objects are not."""
    if isinstance(value, list | set | frozenset):
        return all(isinstance(item, str) for item in value)
    return isinstance(value, str | Number)
