"""Who may answer a query. Negatives, ranking, prediction and missing facts all ask here."""

from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.schema import UNTYPED, Schema
from dglkepa.data.sorting import sorted_set
from dglkepa.data.triples import Triples

NOBODY = 0
"""The set of a query whose anchor has a node type that the relation does not join."""


@dataclass(frozen=True, eq=False)
class EntitySet:
    """The sorted `ids` of some entities, which are the columns of a block of scores."""

    ids: NDArray[np.int64]
    num_entities: int

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def columns(self) -> NDArray[np.int32]:
        """Each entity's place in `ids`, or -1."""
        columns = np.full(self.num_entities, -1, np.int32)
        columns[self.ids] = np.arange(len(self.ids))
        return columns

    @property
    def is_one_run(self) -> bool:
        return len(self.ids) > 0 and self.ids[-1] - self.ids[0] < len(self.ids)

    def rows(self, first: int, count: int) -> slice | np.ndarray:
        """Picks those columns' rows from an entity table: with no copy, where it can."""
        ids = self.ids[first : first + count]
        return slice(ids[0], ids[-1] + 1) if ids[-1] - ids[0] < len(ids) else ids


class Candidates:
    """A query's candidates have the node types that its relation joins to its anchor's type.

    Queries with the same candidates share a numbered set. An anchor with no type may be asked
    about any relation. With no schema, every entity is a candidate.
    """

    def __init__(self, num_entities: int, num_relations: int, schema: Schema | None) -> None:
        self.num_relations = num_relations
        counts = list(schema.node_counts.values()) if schema else [num_entities]
        self.types = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        """Each entity's node type, by its place in the schema."""
        self._ids = np.arange(num_entities)
        self.set_of = np.full((2 * num_relations, len(counts)), len(counts) == 1, np.int32)
        """By directed relation and the anchor's type, the number of its set."""
        numbers: dict[frozenset[int], int] = {frozenset(): NOBODY, frozenset([0]): 1}
        for place, types in _joined_types(schema, num_relations).items() if schema else ():
            self.set_of[place] = numbers.setdefault(frozenset(types), len(numbers))
        self.allowed = np.zeros((len(numbers), len(counts)), bool)
        """For each set, its node types."""
        for types_in_set, number in numbers.items():
            self.allowed[number, list(types_in_set)] = True

    @property
    def is_everyone(self) -> bool:
        return self.allowed.shape[1] == 1 and len(self._ids) == len(self.types)

    def only(self, ids: np.ndarray) -> Self:
        """The same, among these entities alone."""
        narrowed = copy(self)
        narrowed._ids = sorted_set(ids)
        vars(narrowed).pop("_runs", None)
        return narrowed

    def lists(self, ids: np.ndarray) -> NDArray[np.bool_]:
        """Which of `ids` are left by `only`."""
        return np.isin(ids, self._ids)

    def sets(self, anchor: np.ndarray | int, relation: np.ndarray | int) -> np.ndarray:
        """The number of each query's set. Relations are directed."""
        return self.set_of[relation, self.types[anchor]]

    def __getitem__(self, number: int) -> EntitySet:
        ids = self._ids
        if not self.allowed[number].all():
            ids = ids[self.allowed[number][self.types[ids]]]
        return EntitySet(ids, len(self.types))

    def sizes(self, sets: np.ndarray) -> np.ndarray:
        return np.diff(self._runs[0])[sets]

    def allow(self, sets: np.ndarray, ids: np.ndarray) -> NDArray[np.bool_]:
        """By node type: a row for each of `sets`, over shared `ids` or over its own row of them."""
        if ids.ndim == 1:
            return self.allowed[:, self.types[ids]][sets]
        return self.allowed[sets[:, None], self.types[ids]]

    def fit(self, triples: Triples) -> NDArray[np.bool_]:
        """Which triples have ends of types that their relation joins."""
        heads, relations, tails = triples.T
        forward = self.allowed[self.sets(heads, relations), self.types[tails]]
        backward = self.sets(tails, relations + self.num_relations)
        return forward | self.allowed[backward, self.types[heads]]

    def draw(self, sets: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """A row of `count` entities from each of `sets`, which must not be empty."""
        if self.is_everyone:
            return random.integers(len(self._ids), size=(len(sets), count))
        set_starts, run_starts, shifts = self._runs
        bounds = set_starts[sets, None], set_starts[sets + 1, None]
        places = random.integers(*bounds, (len(sets), count))
        return self._ids[places + shifts[np.searchsorted(run_starts, places, "right") - 1]]

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All sets laid end to end, each as runs of one type: where each set starts, where each
        run does, and what takes a place in a run to one in `_ids`."""
        type_starts = np.searchsorted(self.types[self._ids], np.arange(self.allowed.shape[1] + 1))
        sets, types = self.allowed.nonzero()
        starts = np.append(0, np.diff(type_starts)[types].cumsum())
        set_starts = starts[np.searchsorted(sets, np.arange(len(self.allowed) + 1))]
        return set_starts, starts[:-1], type_starts[types] - starts[:-1]


def _joined_types(schema: Schema, num_relations: int) -> dict[tuple[int, int], set[int]]:
    """By directed relation and the anchor's type, the answers' types."""
    places = {name: place for place, name in enumerate(schema.node_counts)}
    joined = defaultdict(set)
    for (head, _, tail), relation in zip(schema.edge_types, schema.relations, strict=True):
        for directed, near, far in (relation, head, tail), (relation + num_relations, tail, head):
            for anchor in {near, UNTYPED} & places.keys():
                joined[directed, places[anchor]].add(places[far])
    return joined
