"""Set operations on id arrays, which the rest of this package is built from."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dglkepa.data.facts import Triples
from dglkepa.data.sorting import numbered, search, sorted_set
from dglkepa.data.spans import places_in

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


def entity_bound(triples: Triples) -> int:
    """One more than the largest entity id."""
    return int(triples[:, ::2].max(initial=0)) + 1


def distinct(triples: Triples) -> tuple[Triples, Ids]:
    """The distinct triples, sorted by relation, head and tail, and each given row's place there."""
    triples = np.asarray(triples, dtype=np.int64)
    pairs, pair = numbered(triples[:, 0] * entity_bound(triples) + triples[:, 2])
    keys, place = numbered(triples[:, 1] * len(pairs) + pair)
    rows = np.empty((len(keys), 3), dtype=np.int64)
    rows[place] = triples
    return rows, place


def renumbered(parts: Sequence[Ids], bound: int) -> tuple[Ids, list[Ids]]:
    """The distinct ids of all `parts`, which are below `bound`, and each part as places there."""
    every = np.concatenate([np.empty(0, np.int64), *parts], axis=None)
    if bound > 64 * len(every):
        ids = sorted_set(every)
        return ids, [np.searchsorted(ids, part) for part in parts]
    present, places = np.zeros(bound, bool), np.empty(bound, np.int64)
    present[every] = True
    ids = np.flatnonzero(present)
    places[ids] = np.arange(len(ids))
    return ids, [places[part] for part in parts]


def without_loops(triples: Triples) -> Triples:
    return triples[triples[:, 0] != triples[:, 2]]


def by_relation(triples: Triples) -> Iterator[tuple[int, slice]]:
    """Each relation that occurs in `triples`, which are sorted by relation, and its rows."""
    relations, starts, sizes = np.unique(triples[:, 1], return_index=True, return_counts=True)
    for relation, start, size in zip(relations, starts, sizes, strict=True):
        yield int(relation), slice(start, start + size)


def share(part: NDArray | np.integer, whole: NDArray | np.integer) -> Floats:
    """`part / whole` for counts, and 0 where there is nothing to share."""
    return part / np.maximum(whole, 1)


def find(keys: Ids, wanted: Ids) -> tuple[Ids, Ids]:
    """The positions in `wanted` of the values that the sorted `keys` hold, and their places."""
    places = search(keys, wanted)
    if not len(keys):
        return places[:0], places[:0]
    found = np.flatnonzero(keys.take(places, mode="clip") == wanted)
    return found, places[found]


def spread(starts: Ids, groups: Ids) -> tuple[Ids, Ids]:
    """Every member of each of `groups`, where group `g` is `range(starts[g], starts[g + 1])`.

    Returns each member's position in `groups`, and the member.
    """
    return places_in(starts[groups], starts[groups + 1])


def incidence(rows: Ids, columns: Ids, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix that counts how often each (row, column) is given."""
    return sparse.csr_array((np.ones(len(rows), dtype=np.int64), (rows, columns)), shape=shape)


def shuffled(count: int) -> Ids:
    """`range(count)` in a random order that is always the same, so that samples repeat."""
    return np.random.default_rng(0).permutation(count)
