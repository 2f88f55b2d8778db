"""How often a path of one or two steps from x to y comes with a triple (x, relation, y).

A step is `2 * relation` along a triple, or `2 * relation + 1` against it. A pattern is a
relation, a `first` step and a `second` step, which is `NO_STEP` for symmetry, inverses and shared
pairs. Its cases are the graph's paths of those steps through distinct entities, and its support
is the number of cases that the relation closes. Self-loops and repeated rows take no part.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dglkepa.data.facts import Triples
from dglkepa.structure.adjacency import Adjacency
from dglkepa.structure.arrays import (
    Floats,
    Ids,
    Mask,
    distinct,
    find,
    incidence,
    share,
    shuffled,
    without_loops,
)

NO_STEP = -1
MIN_CONFIDENCE = 0.5
"""The share of its cases in which a pattern must be true to count as a structure of the graph."""
BUDGET = 80_000_000
"""The look-ups and paths that counting may spend. Past it, triangles are counted on a sample."""
STEPS_PER_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Paths:
    """Paths from the head to the tail of some triples, and the pattern that each is a case of."""

    rows: Ids
    """The triple that each path belongs to."""
    keys: Ids
    first_triple: Ids
    second_triple: Ids
    """The path's triples as rows of `Patterns.triples`; the same row twice for a single step."""


@dataclass(frozen=True, eq=False)
class Counts:
    """A table of patterns, by `keys` as `Patterns.key` makes them."""

    keys: Ids
    support: Ids
    cases: Ids
    """Always exact."""
    witnesses: Ids
    """The distinct triples that were seen to close a case. One triple can close hundreds."""
    sampled: Mask
    """Where `support` is an estimate."""
    sampled_relations: frozenset[int]
    """The relations whose triangles were counted on a sample, and may have rare ones missing."""

    @cached_property
    def confidence(self) -> Floats:
        return share(self.support, self.cases)

    @cached_property
    def strength(self) -> Floats:
        """The confidence that the witnesses can vouch for, which puts 41 of 50 above 1 of 1: the
        lower end of Wilson's interval at z = 2."""
        rate = self.confidence
        trials = self.witnesses / rate
        margin = 2 * np.sqrt(rate * (1 - rate) / trials + 1 / trials**2)
        return (rate + 2 / trials - margin) / (1 + 4 / trials)

    def __getitem__(self, rows: Ids | Mask) -> "Counts":
        numbers = self.keys[rows], self.support[rows], self.cases[rows], self.witnesses[rows]
        return Counts(*numbers, self.sampled[rows], self.sampled_relations)


class Patterns:
    """An index of known triples that counts patterns and finds the paths behind any triple."""

    def __init__(self, triples: Triples, num_entities: int, num_relations: int) -> None:
        self.triples = without_loops(distinct(triples)[0])
        self.min_witnesses = 1 if len(self.triples) < 100 else 3
        """A pattern with fewer is taken for chance, except in a toy graph."""
        self._num_steps = 2 * num_relations
        self._starts = np.searchsorted(self.triples[:, 1], np.arange(num_relations + 1))
        # Edge 2i runs along triple i, and edge 2i + 1 against it.
        sources, targets = self.triples[:, ::2].ravel(), self.triples[:, ::-2].ravel()
        self._steps: Ids = (2 * self.triples[:, 1:2] + np.arange(2)).ravel()
        self._graph = Adjacency(sources, targets, num_entities)
        self._into = incidence(self._steps, targets, (self._num_steps, num_entities))
        self._over = incidence(
            self._steps, self._graph.link_of_edges(), (self._num_steps, len(sources))
        )
        self._into_by_entity, self._over_by_link = self._into.T.tocsr(), self._over.T.tocsr()

    def key(self, relation: Ids | int, first: Ids | int, second: Ids | int) -> Ids:
        """One number for each pattern; they sort by relation."""
        return np.asarray((relation * self._num_steps + first) * (self._num_steps + 1) + second + 1)

    def parts(self, keys: Ids) -> tuple[Ids, Ids, Ids]:
        """The relation, first step and second step of each key."""
        rest, second = np.divmod(keys, self._num_steps + 1)
        relation, first = np.divmod(rest, self._num_steps)
        return relation, first, second - 1

    def mixes_relations(self, keys: Ids) -> Mask:
        relation, first, second = self.parts(keys)
        return (first // 2 != relation) | ((second != NO_STEP) & (second // 2 != relation))

    def rows_of(self, relation: int) -> Ids:
        """The relation's rows of `triples`, in the order in which a sample takes them."""
        start, stop = self._starts[relation : relation + 2]
        return start + shuffled(stop - start)

    def paths(self, triples: Triples) -> Iterator[Paths]:
        """In batches, every path that the triples close. They need not be known triples."""
        rows = np.flatnonzero(triples[:, 0] != triples[:, 2])
        heads, relations, tails = triples[rows].T
        pairs, edges = self._graph.between(heads, tails)
        other = self._steps[edges] != 2 * relations[pairs]
        pairs, edges = pairs[other], edges[other]
        keys = self.key(relations[pairs], self._steps[edges], NO_STEP)
        yield Paths(rows[pairs], keys, edges // 2, edges // 2)
        for met in self._graph.meetings(heads, tails):
            keys = self._triangle_keys(relations[met.pairs], met.from_x, met.from_y)
            yield Paths(rows[met.pairs], keys, met.from_x // 2, met.from_y // 2)

    def taking_part(self, keys: Ids) -> Mask:
        """Which of `triples` are in a closed case of a pattern; `keys` are sorted."""
        rows = np.flatnonzero(np.isin(self.triples[:, 1], self.parts(keys)[0]))
        found = np.zeros(len(self.triples), dtype=bool)
        for paths in self.paths(self.triples[rows]):
            hits = find(keys, paths.keys)[0]
            for members in rows[paths.rows], paths.first_triple, paths.second_triple:
                found[members[hits]] = True
        return found

    def count(
        self, relations: Iterable[int], budget: float = BUDGET, min_witnesses: int = 1
    ) -> Counts:
        """Every pattern that ends in one of `relations` and is true at least once, by key.

        Triangles of several relations need `min_witnesses`. A noisy graph has tens of millions
        with just one, which would fill the memory.
        """
        cost = np.bincount(
            self.triples[:, 1],
            self._graph.lookups(self.triples[:, 0], self.triples[:, 2]),
            minlength=self._num_steps // 2,
        )
        # Cheapest first, so that what a small relation leaves of its share goes to the large ones.
        waiting = sorted(map(int, relations), key=lambda relation: (cost[relation], relation))
        tables = [self._pairs(np.array(waiting, dtype=np.int64))]
        sampled_relations = set()
        for position, relation in enumerate(waiting):
            table, checked, work = self._triangles(relation, budget / (len(waiting) - position))
            tables.append(table[:, (table[2] >= min_witnesses) | ~self.mixes_relations(table[0])])
            budget = max(budget - work, 0)
            if checked < 1:
                sampled_relations.add(relation)
        keys, support, witnesses = np.concatenate(tables, axis=1)
        relation_of, _, second = self.parts(keys)
        sampled = np.isin(relation_of, list(sampled_relations)) & (second != NO_STEP)
        cases = self.cases(keys)
        support = np.minimum(support, cases)
        counts = Counts(keys, support, cases, witnesses, sampled, frozenset(sampled_relations))
        return counts[np.argsort(keys)]

    def cases(self, keys: Ids) -> Ids:
        """The number of paths that each pattern is about, from degrees alone."""
        _, first, second = self.parts(keys)
        cases = np.diff(self._starts)[first // 2]
        blocks = np.where(second == NO_STEP, -1, first // STEPS_PER_BLOCK)
        for block in np.flatnonzero(np.bincount(blocks + 1)[1:]):
            rows = np.flatnonzero(blocks == block)
            steps = slice(block * STEPS_PER_BLOCK, (block + 1) * STEPS_PER_BLOCK)
            # Two edges into one entity make a path, unless both come from the same entity.
            paths = (
                self._into[steps] @ self._into_by_entity - self._over[steps] @ self._over_by_link
            )
            paths.sort_indices()
            cases[rows] = paths[first[rows] % STEPS_PER_BLOCK, second[rows] ^ 1]
        return cases

    def hold(self, support: Ids, cases: Ids, witnesses: Ids) -> Mask:
        """Whether patterns with these counts are structures of the graph."""
        return (witnesses >= self.min_witnesses) & (support >= MIN_CONFIDENCE * cases)

    def _pairs(self, relations: Ids) -> Ids:
        """The keys, support and witnesses of the patterns of one step."""
        both = (self._over[2 * relations] @ self._over_by_link).tocoo()
        keys = self.key(relations[both.row], both.col, NO_STEP)
        return np.stack([keys, both.data, both.data])[:, both.col != 2 * relations[both.row]]

    def _triangles(self, relation: int, budget: float) -> tuple[Ids, float, int]:
        """The same for two steps; the share of the relation's triples checked; the work spent."""
        heads, _, tails = self.triples[self.rows_of(relation)].T
        found = [np.empty(0, dtype=np.int64)]
        checked, work = 1.0, 0
        for met in self._graph.meetings(heads, tails, budget):
            found.append(self._triangle_keys(0, met.from_x, met.from_y) * len(heads) + met.pairs)
            checked, work = met.done / len(heads), met.work
        closers, closed = np.unique(np.concatenate(found), return_counts=True)
        keys, key, witnesses = np.unique(
            closers // len(heads), return_inverse=True, return_counts=True
        )
        support = np.rint(np.bincount(key, closed) / checked).astype(np.int64)
        return np.stack([keys + self.key(relation, 0, NO_STEP), support, witnesses]), checked, work

    def _triangle_keys(self, relation: Ids | int, from_head: Ids, from_tail: Ids) -> Ids:
        return self.key(relation, self._steps[from_head], self._steps[from_tail] ^ 1)
