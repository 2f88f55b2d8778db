"""The model's distance, and how it stands among those of the query's other candidates."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dglkepa.data.candidates import Candidates, EntitySet
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.evaluation.ranking import answer_distances, distance_blocks
from dglkepa.nn.base import EdgeModel
from dglkepa.ops.top import nearest
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.pairs import Pairs

FIELD = 48
"""A distance is compared with so many of the query's nearest."""
SAMPLE = 2048
"""Outside a shortlist, those are sought among so many candidates, whatever the graph's size."""


class Nearest(NamedTuple):
    """Of a block of queries: their nearest candidates in order, and then spare places of -1."""

    pairs: Pairs
    field: np.ndarray
    """For each query, the `FIELD` least distances."""
    entities: EntitySet
    block: np.ndarray

    def distances(self) -> np.ndarray:
        """Of `pairs`."""
        if not len(self.entities):
            return np.zeros(len(self.pairs.candidates), np.float32)
        return self.block[self.pairs.owners, self.entities.columns[self.pairs.candidates]]


class Distance(Evidence):
    name, reads_model = "model", True
    names = (
        "surprise",
        "gap to the best",
        "to the second",
        "to the last",
        "to the mean",
        "distance",
        "place",
    )

    def __init__(self, model: EdgeModel, index: TripleIndex, candidates: Candidates) -> None:
        self.model, self.index, self.candidates = model, index, candidates

    def nearest(
        self,
        anchor: np.ndarray,
        relation: np.ndarray,
        counts: np.ndarray,
        among: Candidates,
        spare: int = 0,
    ) -> Iterator[Nearest]:
        """For queries in `block_order`, so many of their nearest new answers."""
        for rows, entities, distances in distance_blocks(self.model, among, anchor, relation):
            asked, wanted = (
                (anchor[rows], relation[rows]),
                counts[rows].clip(1, max(1, len(entities))),
            )
            starts, block = np.append(0, (wanted + spare).cumsum()), distances.cpu().numpy()
            pairs = Pairs(*asked, np.full(len(wanted), -1), starts, np.full(starts[-1], -1))
            shared = entities.ids, self.index.answers
            found = pairs.fill(1, nearest, shared, block, self.index.spans(*asked), wanted)[:, 0]
            sizes = np.add.reduceat(pairs.candidates >= 0, starts[:-1])
            places = np.minimum(np.arange(FIELD), sizes[:, None] - 1)
            field = np.where(places < 0, np.nan, found[starts[:-1, None] + places])
            yield Nearest(pairs, field, entities, block)

    def columns(self, pairs: Pairs) -> np.ndarray:
        field = np.empty((len(pairs.anchor), FIELD), np.float32)
        sets = self.candidates.sets(*pairs[:2])
        bounds = np.flatnonzero(np.diff([sets, pairs.relation], prepend=-1, append=-1).any(0))
        for first, stop in pairwise(bounds):
            among = self._sample(pairs.relation[first], sets[first : first + 1])
            asked = (
                pairs.anchor[first:stop],
                pairs.relation[first:stop],
                np.full(stop - first, FIELD),
            )
            field[first:stop] = np.concatenate([each.field for each in self.nearest(*asked, among)])
        return self.standing(answer_distances(self.model, pairs.flat()), field, pairs.owners)

    def standing(self, distances: np.ndarray, field: np.ndarray, owners: np.ndarray) -> np.ndarray:
        best = field[:, :1]
        log_sum = best - np.log(np.exp(best - field).sum(1, keepdims=True))
        marks = np.hstack([log_sum, field[:, [0, 1, -1]], field.mean(1, keepdims=True)])
        gaps = distances[:, None] - marks[owners]
        gaps[:, :2] = gaps[:, :2].clip(0)  # a sample may lack the best, which this may be
        place = (field[owners] < distances[:, None]).sum(1, dtype=np.float32)
        return np.column_stack([gaps, distances, np.log1p(place)])

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        asked = np.array([query.anchor]), np.array([query.relation]), np.ones(1, np.int64)
        ((_, _, entities, (row,)),) = self.nearest(*asked, self.candidates)
        new = ~np.isin(entities.ids, self.index.answers_to(*query[:2]))
        place = 1 + np.count_nonzero(new & (row < row[entities.columns[query.answer]]))
        return [
            Reason(
                self.name,
                f"number {place:,} of {len(entities):,} for {words.query(*query[:2])}, by distance",
            )
        ]

    def _sample(self, relation: int, sets: np.ndarray) -> Candidates:
        """The relation's commonest answers, and others at random."""
        if self.candidates.sizes(sets)[0] <= SAMPLE:
            return self.candidates
        starts, entities, _ = self.index.anchors
        reverse = self.index.reverses[relation]
        common = entities[starts[reverse] : starts[reverse + 1]][: SAMPLE * 3 // 4]
        others = self.candidates.draw(sets, SAMPLE // 4, np.random.default_rng(relation))
        return self.candidates.only(np.append(common, others))
