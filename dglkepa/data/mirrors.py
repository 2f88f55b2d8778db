"""Facts that say the same as another, turned round.

(b, knows, a) mirrors (a, knows, b), and (b, child_of, a) mirrors (a, parent_of, b). A held-out
fact whose mirror is in train is given away.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dglkepa.data.index import TripleIndex
from dglkepa.data.sorting import numbered, search, sorted_set
from dglkepa.data.triples import Triples

TWINS = 0.5
"""A relation is the twin of the one, maybe itself, that mirrors this share of its facts."""
FEWEST_PAIRS = 3
"""Fewer pairs that are all stored both ways may be so by chance."""


class Mirrors:
    """Which relations mirror each other in the distinct `triples`."""

    def __init__(self, triples: Triples, num_entities: int, num_relations: int) -> None:
        self.triples, self.sizes = triples, (num_entities, num_relations)
        heads, relations, tails = triples.T
        self._rows, self._pair = _sharing_their_ends(heads, tails, num_entities)
        upward = heads[self._rows] < tails[self._rows]
        shape = num_relations, len(self._rows)
        up, down = (
            sparse.csr_array(
                (np.ones(way.sum()), (relations[self._rows[way]], self._pair[way])), shape
            )
            for way in (upward, ~upward)
        )
        opposed = (up @ down.T + down @ up.T).tocoo()
        facts = np.bincount(relations, heads != tails, num_relations)
        own = opposed.diagonal()
        self.stored_both_ways = np.flatnonzero((own == facts) & (own >= 2 * FEWEST_PAIRS))
        """The relations in which every fact has its mirror."""
        twins = opposed.data >= TWINS * facts[opposed.row]
        links = opposed.row[twins], opposed.col[twins]
        self._has_twin = np.isin(np.arange(num_relations), links)
        graph = sparse.csr_array((np.ones(twins.sum()), links), (num_relations,) * 2)
        self._family = connected_components(graph, directed=False)[1].astype(np.int64)

    def leaders(self) -> NDArray[np.int64] | None:
        """For each triple, the first of those that must be held out with it. None if none must."""
        relations = self.triples[self._rows, 1]
        bound = self._has_twin[relations]
        if not bound.any():
            return None
        rows, keys = (
            self._rows[bound],
            (self._pair * self.sizes[1] + self._family[relations])[bound],
        )
        _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
        leaders = np.arange(len(self.triples))
        leaders[rows] = rows[firsts][group]
        return leaders

    def give_away(self, others: Triples) -> NDArray[np.bool_]:
        """Which of `others` have a mirror among the triples, in their own relation or a twin."""

        def by_family(triples: Triples) -> Triples:
            return np.column_stack([triples[:, 0], self._family[triples[:, 1]], triples[:, 2]])

        near = self.triples[np.isin(self.triples[:, 0], others[:, 2])]
        found = TripleIndex(by_family(near), *self.sizes).holds(by_family(others)[:, ::-1])
        return found & (others[:, 0] != others[:, 2])


def _sharing_their_ends(
    heads: np.ndarray, tails: np.ndarray, num_entities: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that join the same two entities as another row, and a number for each such pair."""
    pairs = np.minimum(heads, tails) * num_entities + np.maximum(heads, tails)
    ordered = np.sort(pairs)
    repeated = sorted_set(ordered[1:][ordered[1:] == ordered[:-1]])
    if not len(repeated):
        return repeated, repeated
    places = search(repeated, pairs)
    rows = np.flatnonzero((repeated.take(places, mode="clip") == pairs) & (heads != tails))
    return rows, numbered(places[rows])[1]
