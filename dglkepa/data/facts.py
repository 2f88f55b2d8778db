"""A knowledge graph as named id arrays: the flat form that every layer works on."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dglkepa.data.literals import no_literals
from dglkepa.data.vocabulary import Vocabulary

Triples = NDArray[np.int64]
"""Rows of (head, relation, tail) ids."""

SPLITS = ("train", "valid", "test")

UNTYPED = "entity"
"""The node type of entities that the data gives none."""


def no_triples() -> Triples:
    return np.empty((0, 3), dtype=np.int64)


@dataclass(frozen=True)
class Schema:
    """The node types of a heterograph. Each type's entities have consecutive ids, in this order."""

    node_counts: dict[str, int]
    edge_types: list[tuple[str, str, str]]
    """DGL's canonical edge types: one for each pair of node types that a relation joins."""
    relations: list[int]
    """The relation of each of `edge_types`."""
    flat: bool = field(default=False, compare=False)
    """Whether the graph had one edge type, and the relations are named after its edges' ids."""

    def entity_range(self, node_type: str) -> range:
        counts = list(self.node_counts.values())
        position = list(self.node_counts).index(node_type)
        start = sum(counts[:position])
        return range(start, start + counts[position])


@dataclass(frozen=True, eq=False)
class Facts:
    """Names, and the true triples of each split. Labelled false triples are kept apart."""

    entities: Vocabulary
    relations: Vocabulary
    train: Triples
    valid: Triples = field(default_factory=no_triples)
    test: Triples = field(default_factory=no_triples)
    false_valid: Triples = field(default_factory=no_triples)
    false_test: Triples = field(default_factory=no_triples)
    schema: Schema | None = None
    """Set where the data has node types, or is a user's heterograph."""
    display_names: dict[str, str] = field(default_factory=dict)
    """Readable labels, by entity name. They need not be distinct."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on how the input was read."""
    relation_display_names: dict[str, str] = field(default_factory=dict)
    """Likewise, by relation name."""
    literals: pa.Table = field(default_factory=no_literals)
    """As `LITERALS` describes."""
    undirected: tuple[int, ...] = ()
    """The relations that hold both ways. One row stands for both directions of such a fact."""

    def known(self) -> Triples:
        """Every true triple, held out or not."""
        return np.concatenate([self.train, self.valid, self.test])

    def candidates(self, relation: int, heads: bool) -> range:
        """The entities whose node type lets them be a head, or else a tail, of `relation`."""
        if self.schema is None:
            return range(len(self.entities))
        edge_type = self.schema.edge_types[self.schema.relations.index(relation)]
        return self.schema.entity_range(edge_type[0 if heads else 2])
