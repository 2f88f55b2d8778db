"""What every reader gives: a graph by name, before it has ids."""

from dataclasses import dataclass, field

import pyarrow as pa

from dglkepa.data.literals import no_literals

EDGES = pa.schema((column, pa.string()) for column in ("head", "relation", "tail"))
TYPES = pa.schema((column, pa.string()) for column in ("entity", "type"))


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
