"""The scorer: from a query to its scored shortlist, and from a triple to its odds."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit

from dglkepa.data.candidates import EntitySet
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.sorting import stable_order
from dglkepa.data.triples import Queries
from dglkepa.errors import InputError
from dglkepa.evaluation.ranking import Ranking
from dglkepa.nn.base import EdgeModel
from dglkepa.scoring.calibration import log_odds
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.evidence.closeness import Closeness
from dglkepa.scoring.evidence.degrees import Degrees
from dglkepa.scoring.evidence.distance import FIELD, Distance
from dglkepa.scoring.evidence.paths import Paths
from dglkepa.scoring.evidence.similarity import Similarity
from dglkepa.scoring.evidence.traits import Roles, SharedFacts
from dglkepa.scoring.learnt import Learnt
from dglkepa.scoring.pairs import Pairs

BY_RULES = 24
"""A shortlist has the model's `FIELD` nearest new answers, and so many more by the rules."""
_MOST_FURTHER = 400
_QUERIES_AT_ONCE, _TRIPLES_AT_ONCE = 2048, 65_536


class Shortlists(NamedTuple):
    pairs: Pairs
    columns: np.ndarray
    distances: np.ndarray


class Scorer:
    """Judges by `model` and by the facts in `index`. Relations are directed, as in `Queries`."""

    def __init__(self, model: EdgeModel, facts: Facts, index: TripleIndex, learnt: Learnt) -> None:
        self.model, self.facts, self.index, self.learnt = model, facts, index, learnt
        self.distance, self.paths = (
            Distance(model, index, facts.candidates),
            Paths(learnt.rules, index),
        )
        self.evidence: list[Evidence] = [
            *(self.distance, self.paths, SharedFacts(index), Roles(index)),
            *(Similarity(model, index), Closeness(index), Degrees(index)),
            *learnt.reading.evidence(facts, index),
        ]

    def having(self, learnt: Learnt) -> "Scorer":
        """With other weights for the same rules."""
        other = copy(self)
        other.learnt = learnt
        return other

    def hurried(self, most_work: int) -> "Scorer":
        """One that stops following a query's rules after so much work."""
        other = copy(self)
        other.paths = copy(self.paths)
        other.paths.most_work = min(most_work, self.paths.most_work)
        other.evidence = [other.paths if kind is self.paths else kind for kind in self.evidence]
        vars(other).pop("layout", None)
        return other

    @cached_property
    def layout(self) -> list[tuple[Evidence, bool, slice]]:
        """Each kind of evidence, whether it is about the pair turned round, and its columns."""
        sides = [
            (kind, turned)
            for kind in self.evidence
            for turned in (False, True)[: 1 + kind.two_sided]
        ]
        ends = np.cumsum([0, *(len(kind.names) for kind, _ in sides)]).tolist()
        return [(*side, slice(*ends[at : at + 2])) for at, side in enumerate(sides)]

    def column(self, kind: Evidence, name: str) -> int:
        return next(
            where.start for each, _, where in self.layout if each is kind
        ) + kind.names.index(name)

    def shortlists(
        self, anchor: np.ndarray, relation: np.ndarray, ranking: Ranking | None = None
    ) -> Iterator[tuple[slice, Shortlists]]:
        """For queries in `block_order`: slices of them, and their likeliest new answers.

        A `ranking` of the same queries gets their distances on the way.
        """
        # A query with many known answers tends to lack many, and so gets a longer list.
        counts = FIELD + np.minimum(_MOST_FURTHER, self.index.counts(anchor, relation) // 4)
        for first in range(0, len(anchor), _QUERIES_AT_ONCE):
            rows, parts, columns = slice(first, first + _QUERIES_AT_ONCE), [], []
            asked = anchor[rows], relation[rows], counts[rows]
            for near in self.distance.nearest(*asked, self.facts.candidates, BY_RULES):
                if ranking:
                    ranking.count(near.entities, torch.from_numpy(near.block))
                near = near._replace(pairs=self._with_suggestions(near.pairs, near.entities))
                tallies = self.paths.columns(near.pairs, near.entities.columns)
                standing = self.distance.standing(near.distances(), near.field, near.pairs.owners)
                parts.append(near.pairs.only(listed := near.pairs.candidates >= 0))
                columns.append((standing[listed], tallies[listed]))
            pairs, ready = Pairs.joined(parts), map(np.concatenate, zip(*columns, strict=True))
            found = self.columns(pairs, dict(zip((self.distance, self.paths), ready, strict=True)))
            yield rows, Shortlists(pairs, found, found[:, self.column(self.distance, "distance")])

    def _with_suggestions(self, pairs: Pairs, entities: EntitySet) -> Pairs:
        """With the new answers that the evidence suggests, ahead of each query's spare places."""
        ids = np.hstack([kind.suggestions(pairs, entities) for kind in self.evidence])
        if not ids.size:
            return pairs
        size, listed = len(entities.columns), pairs.only(pairs.candidates >= 0)
        owners, places = np.nonzero((ids >= 0) & (entities.columns[ids] >= 0))
        codes = owners * size + ids[owners, places]
        owners, new = np.divmod(np.setdiff1d(codes, listed.owners * size + listed.candidates), size)
        is_new = ~self.index.has(Queries(pairs.anchor[owners], pairs.relation[owners], new))
        starts = pairs.starts + np.searchsorted(owners[is_new], np.arange(len(pairs.starts)))
        places = (pairs.starts[:-1] + np.diff(listed.starts))[owners[is_new]]
        return pairs._replace(
            starts=starts, candidates=np.insert(pairs.candidates, places, new[is_new])
        )

    def columns(
        self,
        pairs: Pairs,
        ready: dict[Evidence, np.ndarray] | None = None,
        turned: np.ndarray | None = None,
    ) -> np.ndarray:
        """All the evidence on `pairs`, but for that which is `ready`. If each is among them turned
        round too, `turned` says where."""
        ready, reverses = dict(ready or {}), pairs
        if turned is None:
            anchor, relation, candidate = pairs.flat()
            known = pairs.hidden[pairs.owners] >= 0
            reverses, turned = Pairs.of(
                Queries(candidate, self.index.reverses[relation], anchor), self.index, known
            )
        found = np.empty((len(turned), self.layout[-1][2].stop), np.float32)
        for kind, is_turned, where in self.layout:
            if kind not in ready:
                ready[kind] = kind.columns(pairs)
            if is_turned:
                found[:, where] = (ready[kind] if reverses is pairs else kind.columns(reverses))[
                    turned
                ]
            else:
                found[:, where] = ready[kind]
        return found

    def scores(self, pairs: Pairs, columns: np.ndarray) -> np.ndarray:
        """They order the answers to one query: higher is more plausible."""
        if self.learnt.ranker is None:
            return np.nan_to_num(-columns[:, self.column(self.distance, "distance")])
        return self.learnt.ranker.scores(columns, pairs.relation[pairs.owners])

    def answer_scores(self, queries: Queries) -> np.ndarray:
        """`scores` of given answers. One that is known is left out of its own evidence."""
        pairs, places = Pairs.of(queries, self.index, self.index.has(queries))
        return self.scores(pairs, self.columns(pairs))[places]

    def calibrated(self, scores: np.ndarray, log_sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Answers' scores as log odds, which compare between queries too, and their probabilities.
        `log_sums` are those of the scores on each one's shortlist."""
        weights = self.learnt.calibration
        if weights is None or weights[0] <= 0:
            return scores, np.full(len(scores), np.nan)
        odds = log_odds(np.column_stack([scores, log_sums]), weights)
        return odds, expit(odds)

    def triple_columns(self, triples: Triples, with_model: bool = True) -> np.ndarray:
        """The scores of each triple's tail and of its head, then the graph's evidence for both,
        and last the model's."""
        queries = Queries.both_ways(self.facts.canonical(triples), len(self.facts.relations))
        pairs, places = Pairs.of(queries, self.index, np.tile(self.index.holds(triples), 2))
        turned = np.empty(len(pairs.candidates), np.int64)
        turned[places] = np.roll(places, len(triples))
        blind = [kind for kind in self.evidence if kind.reads_model and not with_model]
        found = self.columns(
            pairs,
            {kind: np.full((len(turned), len(kind.names)), np.nan, np.float32) for kind in blind},
            turned,
        )
        scores, (tails, heads) = self.scores(pairs, found), places.reshape(2, -1)
        parts = [
            found[end, where]
            for reads_model in (False, True)[: 1 + with_model]
            for kind, _, where in self.layout
            if kind.reads_model == reads_model
            for end in (tails, heads)[: 2 - kind.two_sided]
        ]
        return np.column_stack([scores[tails], scores[heads], *parts])

    def log_odds(self, triples: Triples) -> np.ndarray:
        """That each triple is true, where half of all are. The model has learnt the known facts,
        wrong ones too, so they are judged without it."""
        odds, known = np.empty(len(triples)), self.index.holds(triples)
        if self.facts.target:  # the judge of new triples was fitted on the target alone
            known |= ~np.isin(triples[:, 1], self.facts.target)
        for is_known, network in enumerate((self.learnt.new_triples, self.learnt.known_triples)):
            for rows in in_batches(triples, np.flatnonzero(known == is_known)):
                if network is None:
                    raise InputError(
                        "The graph holds every possible triple, so none can be told false."
                    )
                odds[rows] = network.scores(
                    self.triple_columns(triples[rows], not is_known), triples[rows, 1]
                )
        return odds


def in_batches(triples: Triples, rows: np.ndarray) -> list[np.ndarray]:
    """Those rows, with the triples of a relation together, which shares their work."""
    rows = rows[stable_order(triples[rows, 1])]
    return [
        rows[first : first + _TRIPLES_AT_ONCE] for first in range(0, len(rows), _TRIPLES_AT_ONCE)
    ]
