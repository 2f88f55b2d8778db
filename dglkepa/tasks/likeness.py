"""How often entities that are like a query's own have the same answer.

A trait is one fact about an entity, such as "born in Dresden". If most others with that trait have
the nationality Germany, it speaks for that answer.
"""

import numpy as np
from scipy import sparse

from dglkepa.data.triples import Queries
from dglkepa.structure.arrays import incidence, shuffled
from dglkepa.tasks.positions import Positions

MOST_TRAITS = 24
"""An entity with more facts is described by a sample of them."""
_PRIOR_CASES = 10
"""A trait's rate starts as the answer's overall rate, with the weight of this many cases."""


class Likeness:
    def __init__(self, positions: Positions) -> None:
        self.positions, self.size = positions, len(positions.facts.entities)
        facts = Queries.both_ways(positions.triples, len(positions.facts.relations))
        self._facts = facts.pick(np.argsort(facts.relation, kind="stable"))
        facts = facts.pick(shuffled(len(facts.anchor)))
        facts = facts.pick(np.argsort(facts.anchor, kind="stable"))
        place = np.arange(len(facts.anchor)) - np.searchsorted(facts.anchor, facts.anchor)
        facts = facts.pick(place < MOST_TRAITS)
        self._keys, traits = np.unique(self._key(facts), return_inverse=True)
        self._traits = incidence(facts.anchor, traits, (self.size, len(self._keys)))

    def of(self, queries: Queries, itself: np.ndarray) -> np.ndarray:
        """For queries of one relation, two rows: the log of the answer's mean rate over the traits,
        and by how much they lift it together. `itself` marks answers that the graph holds."""
        directed = int(queries.relation[0])
        facts = self._facts.pick(
            slice(*np.searchsorted(self._facts.relation, [directed, directed + 1]))
        )
        answers = incidence(facts.answer, facts.anchor, (self.size, self.size))
        together = sparse.csr_array(answers @ self._traits)
        together.sort_indices()
        overall = (answers.sum(1)[queries.answer] - itself + 0.5) / (len(facts.answer) + 1)

        rows, traits = self._traits[queries.anchor].nonzero()
        other = self._keys[traits] != self._key(queries)[rows]
        rows, traits = rows[other], traits[other]
        # The query's own entity is no witness.
        hits = together[queries.answer[rows], traits] - itself[rows] if len(rows) else 0
        cases = together.sum(0)[traits] - self.positions.answer_counts(*queries[:2])[rows]
        rates = (hits + _PRIOR_CASES * overall[rows]) / (cases + _PRIOR_CASES)

        def total(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(rows, values, len(overall))

        count = total(None) + 1
        mean, lift = (total(rates) + overall) / count, total(np.log(rates / overall[rows]))
        return np.stack([np.log(mean), lift / np.sqrt(count)])

    def _key(self, facts: Queries) -> np.ndarray:
        return self.positions.known.key(facts.answer, facts.relation)
