"""How high the true partners rank."""

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.alignment_links import Links, ScoredLinks

TIE = 1e-5
"""Scores within this share are equal: sums in another order differ by about as much."""


def partner_ranks(pairs: ScoredLinks, links: Links) -> NDArray[np.float64]:
    """Each link's rank among its left entity's candidates.

    Ties take their mean rank. A partner that is no candidate has an infinite rank.
    """
    size = max(pairs.left.max(initial=0), links[:, 0].max(initial=0)) + 1
    partner = np.full(size, -1)
    partner[links[:, 0]] = links[:, 1]
    true = pairs[partner[pairs.left] == pairs.right]
    own = np.full(size, np.nan)
    own[true.left] = true.score
    tied = np.isclose(pairs.score, own[pairs.left], rtol=TIE, atol=0)
    ahead = np.where(tied, 0.5, pairs.score > own[pairs.left])
    ranks = np.bincount(pairs.left, ahead, minlength=size) + 0.5
    return np.where(np.isnan(own), np.inf, ranks)[links[:, 0]]


def hits_at_1(pairs: ScoredLinks, links: Links) -> float | None:
    return ranking_metrics(pairs, links)["hits@1"]


def ranking_metrics(pairs: ScoredLinks, links: Links) -> dict[str, float | None]:
    """Each is None where there are no links."""
    ranks = partner_ranks(pairs, links)
    values = {"hits@1": ranks <= 1, "hits@10": ranks <= 10, "mrr": 1 / ranks}
    return {name: float(each.mean()) if len(links) else None for name, each in values.items()}
