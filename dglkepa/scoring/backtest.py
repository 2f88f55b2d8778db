"""The chance that a new triple is a missing fact, whatever query it answers."""

import numpy as np
from scipy.special import expit

from dglkepa.data.facts import Triples
from dglkepa.data.triples import Queries
from dglkepa.scoring.calibration import calibrate, log_odds
from dglkepa.scoring.scorer import Scorer, in_batches

_SUREST = 0.99
_MOST_HIDDEN, _MOST_OTHERS, _TYPICAL = 3000, 30_000, 1000


class Backtest:
    """Learns which of the triples that a search finds turn out to be validation facts.

    `tried` is what the search gives with the `measured` scorer, which knows the training facts
    alone. Each stands for its share of such triples. If too few are found, there are no
    probabilities.
    """

    def __init__(self, measured: Scorer, tried: Triples, shares: np.ndarray | None = None) -> None:
        self.facts = facts = measured.facts
        found = facts.index(facts.valid).holds(tried)
        self._weights = calibrate(self._inputs(measured, tried), found, shares)

    @property
    def notes(self) -> tuple[str, ...]:
        note = "There are no probabilities: a trial of this search found too few validation facts."
        return (note,) * (self._weights is None)

    def scores(self, scorer: Scorer, triples: Triples) -> np.ndarray:
        inputs = self._inputs(scorer, triples)
        return inputs[:, 0] if self._weights is None else log_odds(inputs, self._weights)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self._weights is None:
            return np.full(len(scores), np.nan)
        # The test facts are as true, though they were not looked for.
        scale = 1 + len(self.facts.test) / len(self.facts.valid)
        return np.minimum(_SUREST, scale * expit(scores))

    def _inputs(self, scorer: Scorer, triples: Triples) -> np.ndarray:
        batches = in_batches(triples, np.arange(len(triples))) or [np.arange(0)]
        parts = [
            self._summary(scorer, triples[rows], scorer.triple_columns(triples[rows]))
            for rows in batches
        ]
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))]

    def _summary(self, scorer: Scorer, triples: Triples, columns: np.ndarray) -> np.ndarray:
        """A few numbers for each triple. The first orders them fairly by itself."""
        facts, relations, classifier = self.facts, triples[:, 1], scorer.learnt.new_triples
        train, valid = (
            np.bincount(each[:, 1], minlength=len(facts.relations))
            for each in (facts.train, facts.valid)
        )
        held_out = np.log((valid + 1) / (train + len(facts.train) / max(1, len(facts.valid))))
        queries = Queries.both_ways(facts.canonical(triples), len(facts.relations))
        answers = scorer.index.counts(*queries[:2]).reshape(2, -1)
        odds = classifier.scores(columns, relations) if classifier else 0 * relations
        ends = columns[:, :2].sum(1), columns[:, :2].max(1)
        # An end's score only compares one query's answers. The classifier's odds compare any
        # triples, of the relations that it was fitted on.
        knows = classifier and (not facts.target or np.isin(relations, facts.target).all())
        scores = (odds, *ends) if knows else (*ends, odds)
        return np.column_stack([*scores, *np.log1p(answers), *(answers == 0), held_out[relations]])


class PairsBacktest(Backtest):
    """Of a search through all the pairs of one relation, whose validation facts may be few.

    So a regression on the graph's evidence first learns to tell its training facts, each hidden
    in turn, from the `others`: a sample of the remaining pairs, each standing for `share` of them.
    """

    def __init__(
        self, measured: Scorer, relation: int, valid: Triples, others: Triples, share: float
    ) -> None:
        random, train = np.random.default_rng(0), measured.facts.train
        true = random.permutation(train[train[:, 1] == relation])[:_MOST_HIDDEN]
        examples = np.concatenate([true, random.permutation(others)[:_MOST_OTHERS]])
        columns = measured.triple_columns(examples, with_model=False)[:, 2:]
        self._regression = calibrate(columns, np.arange(len(examples)) < len(true), strength=3)
        self._typical, self._levels = examples[len(true) :][:_TYPICAL], dict[Scorer, float]()
        super().__init__(
            measured,
            np.concatenate([valid, others]),
            np.repeat([1, share], [len(valid), len(others)]),
        )

    def _summary(self, scorer: Scorer, triples: Triples, columns: np.ndarray) -> np.ndarray:
        scores = columns[:, :2].sum(1, keepdims=True) / 4
        if self._regression is None:
            return scores
        # More facts move some evidence for all pairs alike, which makes no pair likelier. So the
        # regression counts from what it gives the typical pair in that graph.
        if scorer not in self._levels:
            typical = scorer.triple_columns(self._typical, with_model=False)[:, 2:]
            self._levels[scorer] = float(np.median(log_odds(typical, self._regression)))
        odds = log_odds(columns[:, 2 : 1 + len(self._regression)], self._regression)
        return scores + odds[:, None] - self._levels[scorer]
