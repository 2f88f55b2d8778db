"""The ranks that the scorer gives held-out facts, in the order that `predict` lists answers."""

import numpy as np

from dglkepa.data.facts import Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Queries
from dglkepa.evaluation.ranking import Ranking, answer_distances
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.scorer import Scorer
from dglkepa.structure.arrays import spread


def rank_by_scorer(scorer: Scorer, triples: Triples, known: TripleIndex) -> np.ndarray:
    """`Ranking.ranks`, and after them the scorer's raw and filtered ones.

    The shortlist comes first, by score, and the rest follow by distance. It is made without
    `known`, which only says whom not to count.
    """
    queries = Queries.both_ways(triples, len(scorer.facts.relations))
    asked, places = Pairs.of(queries, scorer.index)
    owners, held_out = asked.owners, asked.flat()
    ranking, distances = Ranking(triples, known), answer_distances(scorer.model, held_out)
    on_list, overtaken = np.full(len(owners), np.nan), np.zeros(len(owners))
    is_new = ~scorer.index.has(held_out)
    for rows, (pairs, columns, listed_distances) in scorer.shortlists(*asked[:2], ranking):
        scores, is_false = scorer.scores(pairs, columns), ~known.has(pairs.flat())
        answers = np.arange(asked.starts[rows.start], asked.starts[rows.start + len(pairs.anchor)])
        answers = answers[is_new[answers]]
        whose, slots = spread(pairs.starts, owners[answers] - rows.start)
        own, is_own = (
            np.full(len(answers), np.nan),
            pairs.candidates[slots] == held_out.answer[answers][whose],
        )
        own[whose[is_own]] = scores[slots[is_own]]
        # A tie counts half.
        ahead = (1 + np.sign(np.nan_to_num(scores[slots] - own[whose]))) / 2
        passed = (
            1 + np.sign(np.nan_to_num(listed_distances[slots] - distances[answers][whose], nan=-1))
        ) / 2
        ahead, passed = (
            np.bincount(whose, each * is_false[slots], len(answers)) for each in (ahead, passed)
        )
        on_list[answers], overtaken[answers] = np.where(np.isnan(own), np.nan, 1 + ahead), passed
    places, ranks = places.reshape(2, -1), ranking.ranks
    filtered = np.where(np.isnan(on_list[places]), ranks[1] + overtaken[places], on_list[places])
    # In raw ranks, the other true answers stand where the distance puts them.
    return np.concatenate([ranks, [filtered + ranks[0] - ranks[1], filtered]])
