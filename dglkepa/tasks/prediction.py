"""The best answers to queries."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dglkepa.data.candidates import Candidates
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.io.tables import OPEN, read_triples
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import Queries
from dglkepa.evaluation.circles import CircleEvidence
from dglkepa.evaluation.ranking import block_order, distance_blocks
from dglkepa.nn.base import EdgeModel
from dglkepa.tasks.answers import Prediction, Predictions
from dglkepa.tasks.queries import problems_note, row_ids


def named(
    facts: Facts, triples: Triples, distances: np.ndarray, known: np.ndarray, **more: np.ndarray
) -> list[Prediction]:
    """A prediction for each triple. `more` holds further fields, as columns."""
    entities, relations = facts.entities, facts.relations
    columns = (each.tolist() for each in (triples, distances, known, *more.values()))
    return [
        Prediction(
            *(entities[head], relations[relation], entities[tail], distance, held),
            **dict(zip(more, others, strict=True)),
        )
        for (head, relation, tail), distance, held, *others in zip(*columns, strict=True)
    ]


class Answerer:
    """Finds the nearest answers to queries. Every split of `facts` counts as known.

    An entity answers its own query only in a relation that is known to hold between some entity
    and itself.
    """

    def __init__(self, model: EdgeModel, facts: Facts) -> None:
        self.model, self.facts = model, facts
        triples = facts.known()
        self.known = facts.index(triples)
        self._reflexive = set(triples[triples[:, 0] == triples[:, 2], 1].tolist())

    def best(
        self,
        anchor: np.ndarray,
        relation: np.ndarray,
        k: int,
        include_known: bool = False,
        evidence: CircleEvidence | None = None,
        among: Candidates | None = None,
    ) -> Iterator[tuple[int, list[Prediction]]]:
        """Each query's position and its `k` best answers, in order of relation.

        A query for a head has `relation + num_relations`.
        """
        for position, triples, columns in self.best_ids(
            anchor, relation, k, include_known, evidence, among
        ):
            yield position, named(self.facts, triples, **columns)

    def best_ids(
        self,
        anchor: np.ndarray,
        relation: np.ndarray,
        k: int,
        include_known: bool = False,
        evidence: CircleEvidence | None = None,
        among: Candidates | None = None,
    ) -> Iterator[tuple[int, Triples, dict[str, np.ndarray]]]:
        """As `best`, with the answers as triples, and the other arguments of `named`."""
        order = block_order(anchor, self.known.asked_as[relation])
        anchor, wanted = anchor[order], relation[order]
        relation = self.known.asked_as[wanted]
        spans = self.known.spans(anchor, relation)
        for block, candidates, distances in distance_blocks(
            self.model, among or self.facts.candidates, anchor, relation
        ):
            ranked = distances.nan_to_num_(torch.inf, torch.inf)
            if evidence is not None:
                ranked = distances.clone()
                evidence.subtract(ranked, anchor[block], relation[block], candidates)
            for query, row in enumerate(ranked.numpy(), block.start):
                known = candidates.columns[self.known.answers[slice(*spans[query])]]
                known = known[known >= 0]
                own = int(anchor[query])
                for_head, number = divmod(int(wanted[query]), self.model.num_relations)
                if not include_known:
                    row[known] = np.inf
                if candidates.columns[own] >= 0 and number not in self._reflexive:
                    row[candidates.columns[own]] = np.inf
                columns = _least(row, k)
                triples = np.full((len(columns), 3), [own, number, own])
                triples[:, 0 if for_head else 2] = candidates.ids[columns]
                held = np.isin(columns, known) if include_known else np.zeros(len(columns), bool)
                found = {
                    "distances": distances.numpy()[query - block.start, columns],
                    "known": held,
                }
                if evidence is not None:
                    found["circles"] = found["distances"] - row[columns]
                yield int(order[query]), triples, found

    def links(self, head: int, tail: int, include_known: bool) -> Triples:
        """The triples that could lead from `head` to `tail`, one for each relation."""
        relations = sorted(self._reflexive) if head == tail else range(len(self.facts.relations))
        triples = np.array([(head, each, tail) for each in relations], np.int64).reshape(-1, 3)
        triples = triples[self.facts.candidates.fit(triples)]
        return triples if include_known else triples[~self.known.holds(triples)]

    def answer_file(
        self,
        source: Any,
        options: ReadOptions | None,
        k: int,
        include_known: bool,
        evidence: CircleEvidence | None = None,
        among: Candidates | None = None,
    ) -> Predictions:
        """The answers to each query in turn. One that cannot be asked gets a row that says why."""
        facts, table = self.facts, read_triples(source, options, queries=True)
        triples, problems = row_ids(table, Names(facts), queries=True)
        rows = np.setdiff1d(np.arange(len(table)), list(problems))
        queries = Queries.of(triples[rows], triples[rows, 0] == OPEN, len(facts.relations))
        answered = self.best(*queries[:2], k, include_known, evidence, among)
        found = {int(rows[at]): best for at, best in answered}
        answers = []
        for row, names in enumerate(table.rows()):
            if not found.get(row):
                problem = problems.get(row, "no new answers")
                found[row] = [Prediction(*names, None, False, problem=problem)]
            answers += [replace(answer, query=row + 1) for answer in found[row]]
        notes = (*table.notes, *problems_note("Queries not answered", table, problems))
        details = {"queries": len(table), "skipped": len(problems)}
        return Predictions(answers, facts, notes, details)


def _least(values: np.ndarray, k: int) -> np.ndarray:
    """Where the `k` least finite values are, the least first."""
    places = np.argpartition(values, k)[:k] if k < len(values) else np.arange(len(values))
    places = places[np.isfinite(values[places])]
    return places[np.lexsort((places, values[places]))]
