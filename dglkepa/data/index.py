"""The one index of known facts: filters, negatives, rules and `known` marks all read it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dglkepa.data import disk
from dglkepa.data.sorting import numbered, search, sorted_set, stable_order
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
    """The distinct answers to every query, as sorted runs of `answers`.

    It is built a piece at a time, and a large one lies on disk.
    """

    def __init__(
        self,
        triples: Triples | Sequence[Triples],
        num_entities: int,
        num_relations: int,
        undirected: Sequence[int] = (),
    ) -> None:
        self.num_entities, self.num_relations = num_entities, num_relations
        self.asked_as = np.arange(2 * num_relations)
        """For each directed relation, the one that stands for it. An undirected relation has no
        reverse: a query for its head is asked as one for its tail."""
        self.asked_as[np.array(undirected, np.int64) + num_relations] = undirected
        parts = [triples] if isinstance(triples, np.ndarray) else triples
        self._keys, self._starts, self.answers = disk.joined_columns(self._sorted(parts))

    def _sorted(self, parts: Sequence[Triples]) -> Iterator[tuple[np.ndarray, ...]]:
        """For each stretch of anchors: its queries' keys, where their answers start, and those."""
        size, done = max(1, self.num_entities), 0
        for anchors, relations, answers in self._by_anchors(parts):
            keys, present = self.key(anchors, relations), None
            if 2 * self.num_relations * size**2 >= 2**63:
                present, keys = numbered(keys)
            keys, answers = np.divmod(sorted_set(keys * size + answers), size)
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            yield keys[starts] if present is None else present, done + starts, answers
            done += len(answers)
        yield np.empty(0, np.int64), np.array([done]), np.empty(0, np.int64)

    def _by_anchors(self, parts: Sequence[Triples]) -> Iterator[Queries]:
        if 2 * sum(map(len, parts)) <= disk.PIECE:
            yield Queries.both_ways(np.concatenate(parts), self.num_relations)
            return
        degrees = sum(disk.counted(part[:, ::2], self.num_entities) for part in parts)
        for run in disk.runs(np.append(0, np.cumsum(degrees))):
            found = []
            for block in (part[piece] for part in parts for piece in disk.pieces(len(part))):
                for end in 0, 2:
                    rows = block[(block[:, end] - run.start).view(np.uint64) < len(run)]
                    found.append(
                        (rows[:, end], rows[:, 1] + end // 2 * self.num_relations, rows[:, 2 - end])
                    )
            yield Queries(*map(np.concatenate, zip(*found, strict=True)))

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
        width = len(self.asked_as)
        starts = np.append(
            0, sum(np.bincount(each[1], minlength=width) for each in self._pieces())
        ).cumsum()

        def of(run: range) -> tuple[np.ndarray, np.ndarray]:
            found = (
                [column[(each[1] >= run.start) & (each[1] < run.stop)] for column in each]
                for each in self._pieces()
            )
            anchors, relations, sizes = map(np.concatenate, zip(*found, strict=True))
            order = stable_order((relations + 1) * (sizes.max(initial=0) + 1) - sizes)
            return anchors[order], sizes[order]

        entities, sizes = disk.joined_columns(map(of, disk.runs(starts)))
        return starts, entities, sizes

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

    def queries(self, some: slice = slice(None)) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The queries with answers, or `some`: their anchors, relations and numbers of answers."""
        sizes = self._starts[1:][some] - self._starts[:-1][some]
        return *np.divmod(self._keys[some], len(self.asked_as)), sizes

    def _pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        return map(self.queries, disk.pieces(len(self._keys)))

    @cached_property
    def reflexive(self) -> NDArray[np.bool_]:
        """For each directed relation, whether it joins some entity to itself."""
        found, starts = np.zeros(len(self.asked_as), bool), self.entity_starts
        for run in disk.runs(starts):
            edges = slice(starts[run.start], starts[run.stop])
            owners = np.arange(run.start, run.stop).repeat(self.degrees[run.start : run.stop])
            found[self.graph.edge_steps[edges][owners == self.answers[edges]]] = True
        return found[self.asked_as]

    @cached_property
    def reverses(self) -> np.ndarray:
        """For each directed relation, the one that leads back."""
        return np.roll(self.asked_as, self.num_relations)

    @cached_property
    def graph(self) -> Graph:
        bits = np.zeros(self.num_entities, np.int64)

        def narrowed(owners: np.ndarray, steps: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
            np.bitwise_or.at(bits, owners, 1 << (steps & 63))
            return [steps := steps.astype(np.int32), np.repeat(steps, sizes)]

        steps, edge_steps = disk.joined_columns(narrowed(*each) for each in self._pieces())
        targets = disk.joined(
            self.answers[piece].astype(np.int32) for piece in disk.pieces(len(self.answers))
        )
        edges = self._starts, targets, edge_steps
        return Graph(self._groups, steps, *edges, bits, self.asked_as, self.reverses)

    @cached_property
    def _groups(self) -> np.ndarray:
        return np.searchsorted(self._keys, np.arange(self.num_entities + 1) * len(self.asked_as))
