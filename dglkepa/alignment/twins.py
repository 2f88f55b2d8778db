"""Which relations of two graphs are the same, going by the seeds that they join."""

import numpy as np
from scipy import sparse

from dglkepa.alignment.correspondences import facts_between
from dglkepa.data.alignment import GraphPair
from dglkepa.structure.arrays import incidence


def relation_twins(pair: GraphPair) -> np.ndarray:
    """For each relation of the right graph, its twin on the left, or -1.

    Twins are one-to-one, and are taken in the order of how many pairs of seeds both of them join.
    """
    relations, heads, tails = zip(*facts_between(pair, pair.seeds), strict=True)
    keys = [head << 32 | tail for head, tail in zip(heads, tails, strict=True)]
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    counts = len(pair.left.relations), len(pair.right.relations)
    sides = zip(relations, np.split(places, [len(keys[0])]), counts, strict=True)
    left, right = (incidence(ids, at, (count, len(distinct))) for ids, at, count in sides)
    shared = sparse.coo_array(left @ right.T)

    twins, taken = np.full(counts[1], -1), set()
    for at in np.argsort(-shared.data, kind="stable"):
        if shared.row[at] not in taken and twins[shared.col[at]] < 0:
            twins[shared.col[at]] = shared.row[at]
            taken.add(shared.row[at])
    return twins
