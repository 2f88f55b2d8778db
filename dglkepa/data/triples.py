"""Arrays of id triples as sets."""

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.facts import Triples


def _keys(triples: Triples) -> NDArray[np.int64]:
    """One integer a triple, in the order of (head, relation, tail)."""
    heads, relations, tails = triples.T
    pairs = heads * (relations.max(initial=0) + 1) + relations
    span = int(tails.max(initial=0)) + 1
    if (int(pairs.max(initial=0)) + 1) * span >= 2**63:
        pairs = np.unique(pairs, return_inverse=True)[1]
    return pairs * span + tails


def distinct(triples: Triples) -> Triples:
    """Each triple once, sorted."""
    keys = _keys(triples)
    order = np.argsort(keys)
    return triples[order[np.diff(keys[order], prepend=-1) != 0]]


def among(triples: Triples, others: Triples) -> NDArray[np.bool_]:
    """Which of `triples` are in `others`."""
    if not len(triples) or not len(others):
        return np.zeros(len(triples), dtype=bool)
    keys, other_keys = np.split(_keys(np.concatenate([triples, others])), [len(triples)])
    other_keys.sort()
    return other_keys[np.searchsorted(other_keys, keys).clip(max=len(others) - 1)] == keys
