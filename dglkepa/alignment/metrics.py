"""How high the true partners rank."""

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.alignment_links import Links, ScoredLinks

TIE = 1e-5
"""Scores within this share are equal: sums in another order differ by about as much."""


def partner_ranks(pairs: ScoredLinks, links: Links) -> NDArray[np.float64]:
    """Each link's rank among its left entity's candidates, apart from its other true partners.

    Ties take their mean rank. A partner that is no candidate has an infinite rank.
    """
    size = max(pairs.left.max(initial=0), links[:, 0].max(initial=0)) + 1
    ranks, waiting, turns = np.zeros(len(links)), np.arange(len(links)), []
    is_false = np.ones(len(pairs), bool)
    while len(waiting):  # each turn takes one link of each left entity
        firsts = np.unique(links[waiting, 0], return_index=True)[1]
        taken, waiting = waiting[firsts], np.delete(waiting, firsts)
        partner, own = np.full(size, -1), np.full(size, np.nan)
        partner[links[taken, 0]] = links[taken, 1]
        is_true = partner[pairs.left] == pairs.right
        own[pairs.left[is_true]] = pairs.score[is_true]
        is_false &= ~is_true
        turns.append((taken, own[links[taken, 0]]))
    false = pairs[is_false]
    for taken, scores in turns:
        own = np.full(size, np.nan)
        own[links[taken, 0]] = scores
        gap, tie = false.score - own[false.left], TIE * np.abs(own)[false.left]
        ahead = np.bincount(false.left, 0.5 * (gap > tie) + 0.5 * (gap >= -tie), size)
        ranks[taken] = np.where(np.isnan(scores), np.inf, 1 + ahead[links[taken, 0]])
    return ranks


def hits_at_1(pairs: ScoredLinks, links: Links) -> float | None:
    return ranking_metrics(pairs, links)["hits@1"]


def ranking_metrics(pairs: ScoredLinks, links: Links) -> dict[str, float | None]:
    """Each is None where there are no links."""
    ranks = partner_ranks(pairs, links)
    values = {"hits@1": ranks <= 1, "hits@10": ranks <= 10, "mrr": 1 / ranks}
    return {name: float(each.mean()) if len(links) else None for name, each in values.items()}
