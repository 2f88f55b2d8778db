"""Triples read as queries, and the answers that a graph already knows."""

from typing import NamedTuple

import numpy as np

from dglkepa.data.facts import Triples


class Queries(NamedTuple):
    """(anchor, relation, ?) with its answer. A query for a head has `relation + num_relations`."""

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
        for_head = np.repeat([False, True], len(triples))
        return cls.of(np.tile(triples, (2, 1)), for_head, num_relations)

    def pick(self, which: np.ndarray | slice) -> "Queries":
        return Queries(self.anchor[which], self.relation[which], self.answer[which])


class KnownAnswers:
    """The distinct answers to each query in `triples`, in order, as runs of one array."""

    def __init__(self, triples: Triples, num_entities: int, num_relations: int) -> None:
        self.num_entities = num_entities
        queries = Queries.both_ways(triples, num_relations)
        self._keys, run = np.unique(self.key(queries.anchor, queries.relation), return_inverse=True)
        pairs = np.sort(run * num_entities + queries.answer)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        self.answers = pairs % num_entities
        self._starts = np.searchsorted(pairs, np.arange(len(self._keys) + 1) * num_entities)

    def key(self, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        return relation * self.num_entities + anchor

    def spans(self, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """Each query's (start, stop) in `answers`."""
        keys = self.key(anchor, relation)
        return self._starts[np.searchsorted(self._keys, np.stack([keys, keys + 1], axis=1))]
