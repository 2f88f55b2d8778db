"""The one index of known facts: filters, negatives, rules and `known` marks all read it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.sorting import numbered, search, stable_order
from dglkepa.data.spans import places_in
from dglkepa.data.triples import Queries, Query, Triples


class Graph(NamedTuple):
    """The index as kernels read it. A step is a directed relation.

    Entity `e` has the groups `groups[e]:groups[e + 1]`, one for each of its `steps`, in order.
    Group `g` leads to the sorted `targets[edges[g]:edges[g + 1]]`.
    """

    groups: np.ndarray
    steps: np.ndarray
    edges: np.ndarray
    targets: np.ndarray
    edge_steps: np.ndarray
    step_bits: np.ndarray
    """For each entity, bit `step % 64` of its steps."""
    asked_as: np.ndarray
    reverses: np.ndarray
    """As in `TripleIndex`."""


class TripleIndex:
    """The distinct answers to every query, as sorted runs of `answers`."""

    def __init__(
        self,
        triples: Triples,
        num_entities: int,
        num_relations: int,
        undirected: Sequence[int] = (),
    ) -> None:
        self.num_entities, self.num_relations = num_entities, num_relations
        self.asked_as = np.arange(2 * num_relations)
        """For each directed relation, the one that stands for it. An undirected relation has no
        reverse: a query for its head is asked as one for its tail."""
        self.asked_as[np.array(undirected, np.int64) + num_relations] = undirected
        anchors, relations, answers = Queries.both_ways(triples, num_relations)
        keys, present = self.key(anchors, relations), None
        if 2 * num_relations * num_entities**2 >= 2**63:
            present, keys = numbered(keys)
        codes = np.sort(keys * num_entities + answers)
        keys, self.answers = np.divmod(codes[np.diff(codes, prepend=-1) > 0], max(1, num_entities))
        self._starts = np.flatnonzero(np.diff(keys, prepend=-1, append=-2))
        self._keys = keys[self._starts[:-1]] if present is None else present

    def key(self, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """One number for each query."""
        return anchor * len(self.asked_as) + self.asked_as[relation]

    def spans(self, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """Each query's (start, stop) in `answers`."""
        keys = self.key(anchor, relation)
        return self._starts[search(self._keys, np.stack([keys, keys + 1], axis=-1))]

    def groups(self, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """Each query's place in `queries()`, or -1."""
        keys = self.key(anchor, relation)
        places = search(self._keys, keys)
        return np.where(self._keys.take(places, mode="clip") == keys, places, -1)

    @cached_property
    def anchors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The anchors of each directed relation: where its run starts, the entities, and their
        numbers of answers. The most answered come first."""
        anchors, relations, sizes = self.queries()
        order = stable_order((relations + 1) * (len(self.answers) + 1) - sizes)
        starts = np.searchsorted(relations[order], np.arange(len(self.asked_as) + 1))
        return starts, anchors[order], sizes[order]

    def counts(self, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """How many answers each query has."""
        return np.diff(self.spans(anchor, relation))[..., 0]

    def expand(self, anchor: np.ndarray, relation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every answer to these queries, after the position of its query."""
        owners, places = places_in(*self.spans(anchor, relation).T)
        return owners, self.answers[places]

    def answers_to(self, anchor: int, relation: int) -> np.ndarray:
        return self.answers[slice(*self.spans(np.asarray(anchor), np.asarray(relation)))]

    def query(self, anchor: int, relation: int, answer: int) -> Query:
        hidden = int(answer) if answer in self.answers_to(anchor, relation) else -1
        return Query(int(anchor), int(self.asked_as[relation]), int(answer), hidden)

    def has(self, queries: Queries) -> NDArray[np.bool_]:
        """Which answers are known ones."""
        low, high = self.spans(*queries[:2]).T
        found, open_rows = np.zeros(len(low), bool), np.flatnonzero(low < high)
        while len(open_rows):  # a binary search within each run, all at once
            middle = (low[open_rows] + high[open_rows]) // 2
            gap = queries.answer[open_rows] - self.answers[middle]
            found[open_rows[gap == 0]] = True
            low[open_rows[gap >= 0]] = middle[gap >= 0] + 1
            high[open_rows[gap <= 0]] = middle[gap <= 0]
            open_rows = open_rows[low[open_rows] < high[open_rows]]
        return found

    def holds(self, triples: Triples) -> NDArray[np.bool_]:
        """Which triples are known ones."""
        return self.has(Queries(*triples.T))

    @cached_property
    def entity_starts(self) -> np.ndarray:
        """Entity `e` is joined to `answers[entity_starts[e] : entity_starts[e + 1]]`."""
        return self._starts[self._groups]

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.entity_starts)

    def queries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every query with an answer: its anchor, its relation, and its number of answers."""
        return *np.divmod(self._keys, len(self.asked_as)), np.diff(self._starts)

    @cached_property
    def reflexive(self) -> NDArray[np.bool_]:
        """For each directed relation, whether it joins some entity to itself."""
        anchors, relations, sizes = self.queries()
        loops = np.repeat(relations, sizes)[np.repeat(anchors, sizes) == self.answers]
        return np.isin(self.asked_as, loops)

    @cached_property
    def reverses(self) -> np.ndarray:
        """For each directed relation, the one that leads back."""
        return np.roll(self.asked_as, self.num_relations)

    @cached_property
    def graph(self) -> Graph:
        owners, steps, sizes = self.queries()
        bits = np.zeros(self.num_entities, np.int64)
        np.bitwise_or.at(bits, owners, 1 << steps % 64)
        steps = steps.astype(np.int32)
        edges = self._starts, self.answers.astype(np.int32), np.repeat(steps, sizes)
        return Graph(self._groups, steps, *edges, bits, self.asked_as, self.reverses)

    @cached_property
    def _groups(self) -> np.ndarray:
        return np.searchsorted(self._keys, np.arange(self.num_entities + 1) * len(self.asked_as))
