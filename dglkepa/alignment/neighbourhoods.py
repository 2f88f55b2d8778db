"""Each entity's edges, and what matches between two graphs say about their relations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.alignment_links import ScoredLinks
from dglkepa.data.facts import Facts
from dglkepa.ops.compiling import serial_kernel

MAX_RELATIONS = 3000
"""Rarer relations than the commonest this many count as one, which bounds the agreement table."""

_ANY_RELATION = 0.2  # what two edges to matching neighbours are worth if their relations differ


class Rows(NamedTuple):
    """A sparse matrix for the kernels: row `i` is `start[i]:start[i + 1]`."""

    start: NDArray[np.int64]
    column: NDArray[np.int32]
    value: NDArray[np.float32]

    @classmethod
    def of(cls, pairs: ScoredLinks, count: int) -> "Rows":
        order = np.argsort(pairs.left, kind="stable")
        start = np.searchsorted(pairs.left[order], np.arange(count + 1))
        return cls(
            start, pairs.right[order].astype(np.int32), pairs.score[order].astype(np.float32)
        )


class Neighbourhoods(NamedTuple):
    """Edges in both directions, by entity and then by neighbour, without self-loops.

    Relation `r` is `2r` from its head and `2r + 1` from its tail.
    """

    start: NDArray[np.int64]
    entity: NDArray[np.int32]
    neighbour: NDArray[np.int32]
    relation: NDArray[np.int32]
    weight: NDArray[np.float32]
    """Less where several edges join the same two entities."""
    is_first: NDArray[np.bool_]
    """Marks one edge to each neighbour."""
    degree: NDArray[np.int64]
    """Distinct neighbours of each entity."""
    relation_count: int

    @classmethod
    def of(cls, facts: Facts) -> "Neighbourhoods":
        count = len(facts.entities)
        heads, relations, tails = facts.train[facts.train[:, 0] != facts.train[:, 2]].T
        by_use = np.argsort(-np.bincount(relations, minlength=1), kind="stable")
        relations = np.argsort(by_use).clip(max=MAX_RELATIONS)[relations]
        entity, neighbour = np.r_[heads, tails], np.r_[tails, heads]
        relation = np.r_[2 * relations, 2 * relations + 1]
        order = np.argsort(entity * count + neighbour, kind="stable")
        entity, neighbour, relation = (
            x[order].astype(np.int32) for x in (entity, neighbour, relation)
        )
        is_first = (np.diff(entity, prepend=-1) != 0) | (np.diff(neighbour, prepend=-1) != 0)
        parallel = np.diff(np.flatnonzero(is_first), append=len(entity))
        # Dividing by the mean makes a graph with every relation doubled weigh the same.
        usual = parallel.mean() if len(parallel) else 1
        return cls(
            np.searchsorted(entity, np.arange(count + 1)),
            entity,
            neighbour,
            relation,
            (np.repeat(parallel, parallel) * usual).astype(np.float32) ** -0.5,
            is_first,
            np.bincount(entity[is_first], minlength=count),
            2 * int(relations.max(initial=0) + 1),
        )


def matched_shares(matches: ScoredLinks, graphs: tuple[Neighbourhoods, ...]) -> list[np.ndarray]:
    """For each graph, how far each entity is matched, from 0 to 1."""
    ends = zip((matches.left, matches.right), graphs, strict=True)
    return [np.bincount(end, matches.score, len(graph.degree)) for end, graph in ends]


def relation_agreement(
    left: Neighbourhoods, right: Neighbourhoods, matches: ScoredLinks
) -> NDArray[np.float32]:
    """For each left and right relation, how far they join the same pairs of matched entities."""
    table = np.zeros((left.relation_count, right.relation_count), np.float32)
    _count_shared_edges(left, right, Rows.of(matches, len(left.degree)), table)
    left_uses, right_uses = (
        np.bincount(
            graph.relation, share[graph.entity] * share[graph.neighbour], graph.relation_count
        )
        for graph, share in zip((left, right), matched_shares(matches, (left, right)), strict=True)
    )
    table *= (left_uses[:, None] + 1).astype(np.float32) ** -0.5
    table *= (right_uses + 1).astype(np.float32) ** -0.5
    np.sqrt(table, out=table)
    table += _ANY_RELATION
    return table


@serial_kernel
def _count_shared_edges(
    left: Neighbourhoods, right: Neighbourhoods, matches: Rows, table: np.ndarray
) -> None:
    first_edge_to = np.full(len(right.degree), -1)
    for entity in range(len(left.degree)):
        for match in range(matches.start[entity], matches.start[entity + 1]):
            partner = matches.column[match]
            begin, end = right.start[partner], right.start[partner + 1]
            for twin in range(end - 1, begin - 1, -1):
                first_edge_to[right.neighbour[twin]] = twin
            for edge in range(left.start[entity], left.start[entity + 1]):
                neighbour = left.neighbour[edge]
                for other in range(matches.start[neighbour], matches.start[neighbour + 1]):
                    twin = first_edge_to[matches.column[other]]
                    while 0 <= twin < end and right.neighbour[twin] == matches.column[other]:
                        shared = matches.value[match] * matches.value[other]
                        table[left.relation[edge], right.relation[twin]] += shared
                        twin += 1
            for twin in range(begin, end):
                first_edge_to[right.neighbour[twin]] = -1
