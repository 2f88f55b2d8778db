"""Entities that have a description and no facts, for the ranker to learn on.

Our split leaves every entity some facts, so validation has none of them. They are made by hiding
all the facts of a few.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.literals import DESCRIPTION
from dglkepa.data.triples import Queries
from dglkepa.scoring.reading import Reading
from dglkepa.scoring.scorer import Scorer
from dglkepa.training.inferring import with_vectors
from dglkepa.training.recipe import Recipe

Backtests = Sequence[tuple[Scorer, Queries, TripleIndex]]

_MOST_SHARE = 0.08


class Newcomers(NamedTuple):
    hidden: np.ndarray
    """Which entities they are."""
    own: Triples
    rest: Triples

    @classmethod
    def chosen(cls, facts: Facts, triples: Triples, reading: Reading, most: int) -> "Newcomers":
        hidden = np.zeros(len(facts.entities), bool)
        if "descriptions" not in reading.sources:
            return cls(hidden, no_triples(), triples)
        # A hub would take too many facts with it, and few hubs arrive late.
        degrees = np.bincount(triples[:, ::2].ravel(), minlength=len(hidden))
        is_plain = (degrees > 0) & (degrees <= np.quantile(degrees, 0.9))
        described = np.flatnonzero(
            is_plain & (reading.said(facts).every.only(DESCRIPTION).counts > 0)
        )
        count = min(most, int(_MOST_SHARE * len(hidden)))
        hidden[np.random.default_rng(0).permutation(described)[:count]] = True
        is_own = hidden[triples[:, ::2]].any(1)
        return cls(hidden, triples[is_own], triples[~is_own])

    def queries(self, scorer: Scorer, recipe: Recipe) -> Backtests:
        """About two for each, with a scorer in which they have the vectors that `update` gives."""
        facts, own = scorer.facts, self.own
        own = own[np.isin(own[:, 1], facts.target)] if facts.target else own
        queries = Queries.both_ways(own, len(facts.relations))
        rows = np.flatnonzero(self.hidden[queries.anchor] & ~self.hidden[queries.answer])
        if not len(rows):
            return ()
        rows = np.random.default_rng(0).permutation(rows)[: 2 * self.hidden.sum()]
        places = np.where(self.hidden, -1, np.arange(len(self.hidden)))
        graph, lost = replace(facts, train=self.rest), np.zeros(len(places), np.int64)
        model = with_vectors(scorer.model, self.rest, graph, places, no_triples(), lost, recipe)
        unaware = Scorer(model, facts, facts.index(self.rest), scorer.learnt)
        return [(unaware, queries.pick(rows), facts.index(own, facts.valid))]
