"""The best answers to queries."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dglkepa.data.candidates import Candidates
from dglkepa.data.facts import Facts
from dglkepa.data.io.tables import OPEN, read_triples
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import Queries
from dglkepa.evaluation.ranking import answer_distances
from dglkepa.scoring.evidence.distance import FIELD, Distance
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.scorer import Scorer, Shortlists
from dglkepa.structure.arrays import spread
from dglkepa.tasks.answers import Prediction, Predictions, named
from dglkepa.tasks.queries import problems_note, row_ids

_MOST_SCORED = 256
"""Of a user's candidates, and of known answers, so many of the nearest are scored, or else `k`."""
_QUERIES_AT_ONCE = 2048


class Answers(NamedTuple):
    query: np.ndarray
    entity: np.ndarray
    distance: np.ndarray
    score: np.ndarray

    def pick(self, which: np.ndarray) -> "Answers":
        return Answers(*(column[which] for column in self))

    @classmethod
    def joined(cls, parts: list["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def best(self, k: int) -> "Answers":
        """Each query's first `k`, in order."""
        ordered = self.pick(np.lexsort((self.entity, -self.score, self.query)))
        return ordered.pick(
            np.arange(len(self.query)) - np.searchsorted(ordered.query, ordered.query) < k
        )


class Predictor:
    """Answers by a scorer or, with none, by the distance alone. An entity answers its own query
    only in a relation that is known to hold between some entity and itself."""

    def __init__(
        self,
        facts: Facts,
        judge: Scorer | Distance,
        k: int,
        include_known: bool = False,
        among: Candidates | None = None,
    ) -> None:
        self.facts, self.k, self.include_known, self.among = facts, k, include_known, among
        self.distance = judge.distance if isinstance(judge, Scorer) else judge
        self.scorer = judge if isinstance(judge, Scorer) and judge.learnt.ranker else None
        self.index = judge.index

    def answers(self, anchor: np.ndarray, relation: np.ndarray) -> tuple[Answers, np.ndarray]:
        """The `k` best for each query, and their probabilities. Relations are directed."""
        asked, places = Pairs.of(Queries(anchor, relation, 0 * anchor), self.index)
        parts, log_sums = (
            [Answers(*np.empty((2, 0), np.int64), *np.empty((2, 0)))],
            np.zeros(len(asked.anchor)),
        )
        for rows, lists in self._shortlists(*asked[:2]):
            found, log_sums[rows] = self._best(asked.anchor[rows], asked.relation[rows], lists)
            parts.append(found._replace(query=found.query + rows.start))
        found = Answers.joined(parts)
        chances = np.full(len(found.query), np.nan)
        if self.scorer:
            scores, chances = self.scorer.calibrated(found.score, log_sums[found.query])
            found = found._replace(score=scores)
        queries, slots = spread(np.searchsorted(found.query, np.arange(len(log_sums) + 1)), places)
        return found.pick(slots)._replace(query=queries), chances[slots]

    def predictions(
        self, anchor: np.ndarray, relation: np.ndarray
    ) -> tuple[np.ndarray, list[Prediction]]:
        """The same by name, after the position of each one's query."""
        found, chances = self.answers(anchor, relation)
        queries = Queries(anchor[found.query], relation[found.query], found.entity)
        known = self.index.has(queries)
        columns = {"score": found.score, "distance": found.distance, "known": known}
        if self.scorer:
            if target := self.facts.target:  # they were calibrated on the target alone
                chances[~np.isin(queries.relation % len(self.facts.relations), target)] = np.nan
            columns |= {
                "circles": found.score + found.distance,
                "probability": np.where(known, np.nan, chances),
            }
        return found.query, named(self.facts, queries.triples(len(self.facts.relations)), **columns)

    def answer_file(
        self, source: Any, names: Names, options: ReadOptions | None
    ) -> tuple[Predictions, list[bool]]:
        """The answers to each query in turn, and which of them are heads. A query that cannot be
        asked gets a row that says why."""
        table = read_triples(source, options, queries=True)
        triples, problems = read = row_ids(table, names, queries=True)
        rows = np.flatnonzero(read.usable)
        queries = Queries.of(triples[rows], triples[rows, 0] == OPEN, len(self.facts.relations))
        positions, found = self.predictions(*queries[:2])
        answers = [
            replace(each, query=row + 1)
            for each, row in zip(found, rows[positions].tolist(), strict=True)
        ]
        answered = set(rows[positions].tolist())
        answers += [
            Prediction(*cells, query=row + 1, problem=problems.get(row, "no new answers"))
            for row, cells in enumerate(table.rows())
            if row not in answered
        ]
        notes = (*table.notes, *problems_note("Queries not answered", table, problems))
        details = {"queries": len(table), "skipped": len(problems)}
        numbers = np.array([each.query for each in answers], np.int64)
        order = np.argsort(numbers, kind="stable")
        for_heads = triples[numbers[order] - 1, 0] == OPEN
        return Predictions(
            [answers[at] for at in order], self.facts, notes, details
        ), for_heads.tolist()

    def _shortlists(
        self, anchor: np.ndarray, relation: np.ndarray
    ) -> Iterator[tuple[slice, Shortlists | None]]:
        if self.scorer:
            return self.scorer.shortlists(anchor, relation)
        return (
            (slice(at, at + _QUERIES_AT_ONCE), None)
            for at in range(0, len(anchor), _QUERIES_AT_ONCE)
        )

    def _best(
        self, anchor: np.ndarray, relation: np.ndarray, lists: Shortlists | None
    ) -> tuple[Answers, Any]:
        parts, log_sums = [], np.zeros(len(anchor))
        if lists and self.scorer:
            scores = self.scorer.scores(lists.pairs, lists.columns).astype(np.float64)
            parts.append(
                Answers(lists.pairs.owners, lists.pairs.candidates, lists.distances, scores)
            )
            log_sums = lists.pairs.log_sums(scores)
        if not parts or self.among or self.k >= FIELD:
            parts.append(self._further(anchor, relation, parts[0] if parts else None))
        if self.include_known:
            query, entity = self.index.expand(anchor, relation)
            distance = answer_distances(
                self.distance.model, Queries(anchor[query], relation[query], entity)
            )
            known = Answers(query, entity, distance, -distance)
            known = known.pick(self._allowed(known, anchor, relation)).best(
                max(self.k, _MOST_SCORED)
            )
            parts.append(self._scored(known, anchor, relation))
        found = Answers.joined(parts)
        return found.pick(self._allowed(found, anchor, relation)).best(self.k), log_sums

    def _further(self, anchor: np.ndarray, relation: np.ndarray, listed: Answers | None) -> Answers:
        """The nearest that are not `listed`. They follow it, but a user's candidates are scored."""
        counts, parts, first = (
            np.full(len(anchor), 1 + max(self.k, _MOST_SCORED * bool(self.among))),
            [],
            0,
        )
        for near in self.distance.nearest(
            anchor, relation, counts, self.among or self.facts.candidates
        ):
            distances = near.distances()
            parts.append(
                Answers(
                    near.pairs.owners + first,
                    near.pairs.candidates,
                    distances,
                    -distances.astype(np.float64),
                )
            )
            first += len(near.pairs.anchor)
        found, size = Answers.joined(parts), len(self.facts.entities)
        found = found.pick(found.entity >= 0)
        if listed is None:
            return found
        found = found.pick(
            ~np.isin(found.query * size + found.entity, listed.query * size + listed.entity)
        )
        if self.among:
            return self._scored(found, anchor, relation)
        floors, tops = np.full((2, len(anchor)), np.inf)
        np.minimum.at(floors, listed.query, listed.score)
        np.minimum.at(tops, found.query, found.distance)
        return found._replace(
            score=floors[found.query] - 0.001 + tops[found.query] - found.distance
        )

    def _scored(self, found: Answers, anchor: np.ndarray, relation: np.ndarray) -> Answers:
        if not (self.scorer and len(found.query)):
            return found
        queries = Queries(anchor[found.query], relation[found.query], found.entity)
        return found._replace(score=self.scorer.answer_scores(queries))

    def _allowed(self, found: Answers, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        allowed = (found.entity != anchor[found.query]) | self.index.reflexive[
            relation[found.query]
        ]
        denied = self.facts.denied
        if len(denied.answers):
            asked = Queries(anchor[found.query], relation[found.query], found.entity)
            allowed &= ~denied.has(asked) | self.index.has(asked)
        return allowed & self.among.lists(found.entity) if self.among else allowed
