"""Arrays of id triples, and triples read as queries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dglkepa.data import disk

Triples = NDArray[np.int64]
"""Rows of (head, relation, tail) ids."""


def no_triples() -> Triples:
    return np.empty((0, 3), dtype=np.int64)


def distinct(triples: Triples) -> Triples:
    """Each triple once, sorted."""
    heads, relations, tails = triples.T
    width, span = int(relations.max(initial=0)) + 1, int(tails.max(initial=0)) + 1
    if (int(heads.max(initial=0)) + 1) * width * span >= 2**63:
        return np.unique(triples, axis=0)
    keys = np.sort((heads * width + relations) * span + tails)
    pairs, tails = np.divmod(keys[np.diff(keys, prepend=-1) != 0], span)
    return np.column_stack([*np.divmod(pairs, width), tails])


def some_pairs(triples: Triples) -> Triples:
    """All of them, or of very many about a piece: every triple between some pairs of entities."""
    if (stride := len(triples) // disk.PIECE + 1) == 1:
        return triples
    blocks = (triples[piece] for piece in disk.pieces(len(triples)))
    return np.concatenate(
        [block[_mixed(block[:, 0], block[:, 2]) % stride == 0] for block in blocks]
    )


def _mixed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A number that looks random, and is the same for a pair either way round."""
    return ((one + 1) * (other + 1) * 0x2545F4914F6CDD1D) >> 32


class Queries(NamedTuple):
    """(anchor, relation, ?) with its answer.

    The relation is *directed*: a query for a head has `relation + num_relations`.
    """

    anchor: np.ndarray
    relation: np.ndarray
    answer: np.ndarray

    @classmethod
    def of(cls, triples: Triples, for_head: np.ndarray, num_relations: int) -> "Queries":
        heads, relations, tails = triples.T
        return cls(
            np.where(for_head, tails, heads),
            relations + for_head * num_relations,
            np.where(for_head, heads, tails),
        )

    @classmethod
    def both_ways(cls, triples: Triples, num_relations: int) -> "Queries":
        """Every triple's query for its tail, then every triple's query for its head."""
        heads, relations, tails = triples.T
        pairs = (heads, tails), (relations, relations + num_relations), (tails, heads)
        return cls(*map(np.concatenate, pairs))

    def pick(self, which: np.ndarray | slice) -> "Queries":
        return Queries(self.anchor[which], self.relation[which], self.answer[which])

    def triples(self, num_relations: int) -> Triples:
        for_head, relations = np.divmod(self.relation, num_relations)
        heads = np.where(for_head, self.answer, self.anchor)
        return np.stack([heads, relations, self.anchor + self.answer - heads], axis=1)


class Query(NamedTuple):
    """One of `Queries`."""

    anchor: int
    relation: int
    answer: int
    hidden: int
    """The answer again if it is known, and so to be left out of its own evidence; else -1."""
