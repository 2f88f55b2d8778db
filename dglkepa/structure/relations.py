"""What each relation is like, and which relations hold the same pairs. Repeated rows count once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dglkepa.data.facts import Triples
from dglkepa.data.sorting import numbered, sorted_set
from dglkepa.data.triples import distinct as distinct_triples
from dglkepa.data.triples import some_pairs
from dglkepa.structure.arrays import (
    Floats,
    Ids,
    distinct,
    entity_bound,
    incidence,
    share,
    without_loops,
)

SYMMETRIC = 0.5
"""The symmetry from which a relation is taken for a symmetric one."""


@dataclass(frozen=True)
class RelationPair:
    """Two relations that hold `support` pairs in common; `first < second`.

    `confidence` is the smaller of the shares of their triples that these pairs make up, so it is
    high only where each relation implies the other.
    """

    first: int
    second: int
    support: int
    confidence: float


def sizes(triples: Triples, num_relations: int) -> Ids:
    """The number of rows of each relation."""
    return np.bincount(triples[:, 1], minlength=num_relations)


def overlaps(triples: Triples, num_relations: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """For relations `a` and `b`, how many of the distinct triples (x, a, y) have (x, b, y) beside
    them, and how many have (y, b, x)."""
    heads, relations, tails = triples.T
    bound = entity_bound(triples)
    keys = np.concatenate([heads * bound + tails, tails * bound + heads])
    pairs, pair = numbered(keys)
    forward, backward = (
        incidence(relations, half, (num_relations, len(pairs))) for half in np.split(pair, 2)
    )
    return forward @ forward.T, forward @ backward.T


def symmetry(triples: Triples, num_relations: int) -> Floats:
    """Each relation's share of triples whose reverse it also holds. A self-loop is its own.
    Of millions of triples, it is that of a sample."""
    triples = distinct_triples(some_pairs(triples))
    heads, relations, tails = triples.T
    # With its lower end first, a pair that is held both ways is there twice.
    pairs = np.column_stack([np.minimum(heads, tails), relations, np.maximum(heads, tails)])
    mutual = 2 * (sizes(triples, num_relations) - sizes(distinct_triples(pairs), num_relations))
    return share(
        mutual + sizes(triples[heads == tails], num_relations), sizes(triples, num_relations)
    )


def mean_tails_and_heads(triples: Triples, num_relations: int) -> tuple[Floats, Floats]:
    """Each relation's mean tails per head and heads per tail; 1 for a relation with no triples."""
    triples, _ = distinct(triples)
    bound = entity_bound(triples)

    def per_entity(column: int) -> Floats:
        keys = sorted_set(triples[:, 1] * bound + triples[:, column])
        entities = np.bincount(keys // bound, minlength=num_relations)
        return np.maximum(share(sizes(triples, num_relations), entities), 1.0)

    return per_entity(0), per_entity(2)


def inverse_pairs(
    triples: Triples, num_relations: int, min_confidence: float = 0.5
) -> list[RelationPair]:
    """Relations that hold the same pairs in opposite directions, most confident first."""
    triples = without_loops(distinct(triples)[0])
    opposite = sparse.triu(overlaps(triples, num_relations)[1], k=1).tocoo()
    size = sizes(triples, num_relations)
    confidence = share(opposite.data, np.maximum(size[opposite.row], size[opposite.col]))
    order = np.lexsort((opposite.col, opposite.row, -opposite.data, -confidence))
    return [
        RelationPair(
            int(opposite.row[i]), int(opposite.col[i]), int(opposite.data[i]), float(confidence[i])
        )
        for i in order[confidence[order] >= min_confidence]
    ]
