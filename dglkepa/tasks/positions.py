"""Which entities have been seen as the heads and as the tails of each relation."""

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.triples import Queries


class Positions:
    """An index of `triples`. As in `Queries`, `relation + num_relations` stands for its heads."""

    def __init__(self, facts: Facts, triples: Triples) -> None:
        self.facts, self.triples = facts, triples
        self.known = facts.index(triples)
        queries = Queries.both_ways(triples, len(facts.relations))
        keys, self.counts = np.unique(
            queries.relation * len(facts.entities) + queries.answer, return_counts=True
        )
        relations, self.entities = np.divmod(keys, len(facts.entities))
        self.starts = np.searchsorted(relations, np.arange(2 * len(facts.relations) + 1))

    def seen(self, directed: int) -> tuple[np.ndarray, np.ndarray]:
        """The entities seen in a position, in order, and how often each was."""
        rows = slice(*self.starts[directed : directed + 2])
        return self.entities[rows], self.counts[rows]

    def answer_counts(self, anchor: np.ndarray, directed: np.ndarray) -> np.ndarray:
        return self.known.counts(anchor, directed)
