"""The degree baseline: whoever answers a relation most often comes first."""

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Queries
from dglkepa.evaluation.link_prediction import known_answers, triples_to_rank
from dglkepa.evaluation.thresholds import groups


def degree_ranks(facts: Facts, split: str, train: TripleIndex) -> np.ndarray:
    """The filtered ranks of the split's tails and of its heads, if candidates are ordered by their
    number of `train` facts in that place of that relation. Ties take the mean rank."""
    queries = Queries.both_ways(triples_to_rank(facts, split), len(facts.relations))
    anchor, relation, answer = queries
    known, candidates = known_answers(facts, split), facts.candidates
    sets, roles = candidates.sets(anchor, relation), train.reverses[relation]
    own = train.counts(answer, roles)
    ahead = np.empty(len(own))
    starts, entities, degrees = train.anchors
    for _, rows in groups(roles * len(candidates.allowed) + sets):
        span, its_set = slice(*starts[roles[rows[0]] :][:2]), sets[rows[:1]]
        rising = degrees[span][candidates.allow(its_set, entities[span])[0]][::-1]
        unused = candidates.sizes(its_set)[0] - len(rising)
        ahead[rows] = len(rising) - _place(rising, own[rows]) + unused / 2 * (own[rows] == 0)

    # Take away the known answers, the query's own among them.
    _, firsts, asked = np.unique(known.key(anchor, relation), True, True)
    owners, answers = known.expand(anchor[firsts], relation[firsts])
    width = 1 + degrees.max(initial=0)
    keys = np.sort(owners * width + train.counts(answers, roles[firsts][owners]))
    ahead -= np.searchsorted(keys, (asked + 1) * width) - _place(keys, asked * width + own)
    return 1 + ahead.reshape(2, -1)


def _place(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many are lower than each value, with half of those that equal it."""
    return (np.searchsorted(rising, values) + np.searchsorted(rising, values, "right")) / 2
