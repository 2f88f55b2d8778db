"""Node types, and the pairs of them that each relation joins."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

UNTYPED = "entity"
"""The node type of entities that the data gives none."""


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

    @cached_property
    def ranges(self) -> dict[str, range]:
        """The ids of each type's entities."""
        starts = accumulate(self.node_counts.values(), initial=0)
        return {
            name: range(start, start + count)
            for (name, count), start in zip(self.node_counts.items(), starts, strict=False)
        }
