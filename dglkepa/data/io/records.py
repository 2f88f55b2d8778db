"""What every reader gives: a graph by name, before it has ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from dglkepa.data.io.grid import is_blank, joined, repeated
from dglkepa.data.literals import LITERALS, no_literals

EDGES = pa.schema((column, pa.string()) for column in ("head", "relation", "tail"))
TYPES = pa.schema((column, pa.string()) for column in ("entity", "type"))
PLAIN_RELATION = "edge"
"""The relation of edges that have none, and no file to be named after."""


@dataclass(frozen=True, eq=False)
class Records:
    edges: pa.Table = field(default_factory=EDGES.empty_table)
    """In file order, with duplicates. A further column `label` says which rows are true."""
    types: pa.Table = field(default_factory=TYPES.empty_table)
    """A row for each type of each entity."""
    literals: pa.Table = field(default_factory=no_literals)
    """An entity is shown by the first of its literals that has the role of a name."""
    short_names: dict[str, str] = field(default_factory=dict)
    """What to show for an entity that has no such literal, as `rdfs:Class` for a long IRI."""
    relation_names: dict[str, str] = field(default_factory=dict)
    """What to show for a relation."""
    undirected: frozenset[str] = frozenset()
    """The relations that the source says hold both ways."""
    notes: tuple[str, ...] = ()
    listed: pa.ChunkedArray = field(default_factory=lambda: joined([]))
    """The ids in node tables, whether or not they say more of them."""


def merged(parts: Sequence[Records]) -> Records:
    """The records of several files as those of one. No cell is copied."""
    parts = [Records(), *parts]
    edges = pa.concat_tables([part.edges for part in parts], promote_options="default")
    if "label" in edges.column_names:
        edges = edges.drop_columns("label").append_column("label", edges["label"].fill_null(True))
    return Records(
        edges,
        pa.concat_tables(part.types for part in parts),
        pa.concat_tables(part.literals for part in parts),
        {name: text for part in parts for name, text in part.short_names.items()},
        {name: text for part in parts[::-1] for name, text in part.relation_names.items()},
        frozenset().union(*(part.undirected for part in parts)),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        joined(part.listed for part in parts),
    )


def ends_of(*edges: pa.Table) -> pa.Array:
    """The distinct heads and tails."""
    return joined(table[end] for table in edges for end in ("head", "tail")).unique()


def literals_of(
    ids: pa.ChunkedArray, attribute: str | pa.ChunkedArray, values: pa.ChunkedArray, role: str
) -> pa.Table:
    """A literal for each of the `values` that is not empty."""
    count = len(values)
    attributes = repeated(attribute, count) if isinstance(attribute, str) else attribute
    columns = [ids, attributes, values, repeated(role, count), repeated("", count)]
    return pa.table(columns, schema=LITERALS).filter(~is_blank(values))
