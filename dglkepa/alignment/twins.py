"""Which relations of two graphs are the same, going by the seeds that they join, and by names."""

import numpy as np
from scipy import sparse

from dglkepa.alignment.correspondences import facts_between
from dglkepa.data.alignment import GraphPair
from dglkepa.data.facts import Facts
from dglkepa.structure.arrays import incidence


def relation_twins(pair: GraphPair, by_name: bool = False) -> np.ndarray:
    """For each relation of the right graph, its twin on the left, or -1.

    Twins are one-to-one, and are taken in the order of how many pairs of seeds both of them join.
    With `by_name`, relations of one name come before that, if the seeds bear the names out.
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
    return _with_namesakes(pair, twins) if by_name else twins


def _with_namesakes(pair: GraphPair, twins: np.ndarray) -> np.ndarray:
    """Names such as "r1" may be equal by chance, so most of the `twins` must have equal ones."""
    left, right = map(_by_name, (pair.left, pair.right))
    namesakes = np.full(len(twins), -1)
    for name in left.keys() & right.keys():
        namesakes[right[name]] = left[name]
    if 2 * np.count_nonzero((twins >= 0) & (twins == namesakes)) <= np.count_nonzero(twins >= 0):
        return twins
    return np.where((namesakes >= 0) | np.isin(twins, namesakes), namesakes, twins)


def _by_name(facts: Facts) -> dict[str, int]:
    shown = facts.relation_display_names
    return {shown.get(name, name): id for id, name in enumerate(facts.relations)}
