"""Whether a relation's direction says anything, or only which way its pairs were written down.

Undirected pairs that are stored once, each from its earlier entity in some list, form no circle.
They pass for a hierarchy.
"""

from collections.abc import Sequence

import numpy as np

from dglkepa.structure.adjacency import Adjacency
from dglkepa.structure.arrays import Ids, shuffled

MIN_PAIRS = 20
"""Fewer can look undirected by chance."""
_CLUSTERED, _TRANSITIVE = 0.1, 0.9
_BUDGET = 2_000_000


def looks_undirected(heads: Ids, tails: Ids, names: Sequence[str] | None) -> bool:
    """For a relation's distinct triples, which form no circle. Its entities are
    numbered from 0, and have these `names`."""
    if len(heads) < MIN_PAIRS:
        return False
    size = int(max(heads.max(), tails.max())) + 1
    out, into = np.bincount(heads, minlength=size), np.bincount(tails, minlength=size)
    # Two triples that meet at an entity both leave it, both enter it, or form a chain. An arbitrary
    # order makes each as likely. A hierarchy has far more pairs of siblings than of parents.
    chains = int(out @ into)
    meetings = int(out @ (out - 1)) // 2, int(into @ (into - 1)) // 2, chains
    is_balanced = max(meetings) <= 2 * min(meetings)
    closed = _triangles(heads, tails, size) / chains if is_balanced else 0
    if _CLUSTERED <= closed < _TRANSITIVE:
        return True
    if names is None or not _follows_names(heads, tails, names):
        return False
    if closed >= _TRANSITIVE:  # several cliques, as of siblings; a single one is an order
        return int(((out == 0) & (into > 0)).sum()) > 1
    return is_balanced or _is_tangled(heads, tails, out, into)


def _triangles(heads: Ids, tails: Ids, size: int) -> float:
    """How many chains of two triples a third closes; from a sample, if they are very many."""
    order, found, done = shuffled(len(heads)), 0, 1
    for met in Adjacency(heads, tails, size).meetings(heads[order], tails[order], _BUDGET):
        found, done = found + len(met.pairs), met.done
    return found * len(heads) / done


def _follows_names(heads: Ids, tails: Ids, names: Sequence[str]) -> bool:
    """Whether every triple leads the same way through the names, sorted as text or as numbers."""
    as_text = np.array(sorted(range(len(names)), key=names.__getitem__))
    as_numbers = as_text[np.argsort([len(names[entity]) for entity in as_text], kind="stable")]
    rises = (place[heads] < place[tails] for place in map(np.argsort, (as_text, as_numbers)))
    return any(rising.all() or not rising.any() for rising in rises)


def _is_tangled(heads: Ids, tails: Ids, out: Ids, into: Ids) -> bool:
    """Whether, with either end as the parent, entities have several parents that are not each
    other's ancestors. A tree that is numbered from its root follows id order too."""
    triangles = _triangles(heads, tails, len(out))
    return all(
        int(degrees @ (degrees - 1)) // 2 - triangles >= np.count_nonzero(degrees)
        for degrees in (out, into)
    )
