"""What recipes know of a graph."""

from typing import NamedTuple

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.structure.arrays import find, incidence


class Shape(NamedTuple):
    entities: int
    triples: int
    """In training."""
    paired: float | None
    """The share of validation triples whose two ends some training triple joins."""
    breadth: float
    """The share of the entities seen at the narrower end of a typical triple's relation."""

    @classmethod
    def of(cls, facts: Facts) -> "Shape":
        def pairs(triples: np.ndarray) -> np.ndarray:
            ends = triples[:, 0], triples[:, 2]
            return np.minimum(*ends) * len(facts.entities) + np.maximum(*ends)

        joined = find(np.sort(pairs(facts.train)), pairs(facts.valid))[0]
        paired = len(joined) / len(facts.valid) if len(facts.valid) else None
        train = facts.both_ways(facts.train)
        relations, size = train[:, 1], (len(facts.relations), len(facts.entities))
        seen = [np.diff(incidence(relations, ends, size).indptr) for ends in train.T[::2]]
        breadth = float(np.median(np.minimum(*seen)[relations])) / len(facts.entities)
        return cls(len(facts.entities), len(train), paired, breadth)

    @property
    def small(self) -> bool:
        return self.entities <= 2_000

    @property
    def sparse(self) -> bool:
        return not self.small and self.triples < 6 * self.entities

    @property
    def lexical(self) -> bool:
        """Sparse, with relations that do not sort the entities into types, as in a lexicon."""
        return self.sparse and self.breadth > 0.1

    @property
    def redundant(self) -> bool:
        """Most held-out facts restate a known one, so it pays to learn the facts by heart."""
        return self.paired is not None and self.paired > 0.6

    @property
    def exclusive(self) -> bool:
        """Entities that are joined already hardly ever get a further fact."""
        return self.paired is not None and self.paired < 0.05
