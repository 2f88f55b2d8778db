"""Set operations on id arrays, which the rest of this package is built from."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.facts import Triples

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


def entity_bound(triples: Triples) -> int:
    """One more than the largest entity id."""
    return int(triples[:, ::2].max(initial=0)) + 1


def distinct(triples: Triples) -> tuple[Triples, Ids]:
    """The distinct triples, sorted by relation, head and tail, and each given row's place there."""
    triples = np.asarray(triples, dtype=np.int64)
    pairs, pair = np.unique(
        triples[:, 0] * entity_bound(triples) + triples[:, 2], return_inverse=True
    )
    keys, place = np.unique(triples[:, 1] * len(pairs) + pair, return_inverse=True)
    rows = np.empty((len(keys), 3), dtype=np.int64)
    rows[place] = triples
    return rows, place


def without_loops(triples: Triples) -> Triples:
    return triples[triples[:, 0] != triples[:, 2]]


def by_relation(triples: Triples) -> Iterator[tuple[int, slice]]:
    """Each relation that occurs in `triples`, which are sorted by relation, and its rows."""
    relations, starts, sizes = np.unique(triples[:, 1], return_index=True, return_counts=True)
    for relation, start, size in zip(relations, starts, sizes, strict=True):
        yield int(relation), slice(start, start + size)


def share(part: NDArray, whole: NDArray) -> Floats:
    """`part / whole` for counts, and 0 where there is nothing to share."""
    return part / np.maximum(whole, 1)
