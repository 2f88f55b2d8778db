"""Likely matches for training, as TransEdge's authors choose them."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from dglkepa.alignment.pool import Pool
from dglkepa.alignment.shortlist import Vectors, shortlist
from dglkepa.data.alignment_links import Links, ScoredLinks, no_links

_NEAREST = 10
_WHOLE = 2**20  # the solver can loop on rounding errors, so it gets whole numbers


def likely_matches(vectors: Vectors, pool: Pool, least_cosine: float) -> Links:
    """One-to-one pairs of near unit vectors. They are chosen afresh, so none is final."""
    nearest = shortlist(vectors, pool, _NEAREST)
    return heaviest_matching(nearest[nearest.score > least_cosine])


def heaviest_matching(pairs: ScoredLinks) -> Links:
    """The one-to-one links with the largest sum of scores, which are between 0 and 1."""
    if not len(pairs):
        return no_links()
    entities, rows = np.unique(pairs.left, return_inverse=True)
    # A column of its own, worth 0, lets each entity stay single.
    own, width = np.arange(len(entities)), pairs.right.max() + 1
    costs = np.round(_WHOLE * (2 - np.r_[pairs.score, np.zeros(len(own))]))
    places = np.r_[rows, own].astype(np.int32), np.r_[pairs.right, width + own].astype(np.int32)
    rows, columns = min_weight_full_bipartite_matching(csr_array((costs, places)))
    return np.stack([entities[rows], columns], axis=1)[columns < width]
