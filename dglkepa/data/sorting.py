"""Sorting and searching many whole numbers. NumPy sorts values far quicker than places."""

import numpy as np

_MANY = 2**15


def stable_order(keys: np.ndarray) -> np.ndarray:
    """`np.argsort(keys, kind="stable")`, for a row of whole numbers."""
    bits = len(keys).bit_length()
    if len(keys) < 256 or keys.min() < 0 or int(keys.max()) >> (63 - bits):
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def sorted_set(ids: np.ndarray) -> np.ndarray:
    """`np.unique(ids)`."""
    ordered = np.sort(ids, axis=None)
    return ordered[_are_firsts(ordered)]


def numbered(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `ids` in order, and each given one's place among them."""
    order = stable_order(ids.ravel())
    ordered, places = ids.ravel()[order], np.empty(ids.size, np.int64)
    firsts = _are_firsts(ordered)
    places[order] = firsts.cumsum() - 1
    return ordered[firsts], places.reshape(ids.shape)


def search(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`np.searchsorted(keys, wanted)`. Many are found sooner in order, which spares the cache."""
    if min(len(keys), wanted.size) < _MANY:
        return np.searchsorted(keys, wanted)
    order, places = stable_order(wanted.ravel()), np.empty(wanted.size, np.int64)
    places[order] = np.searchsorted(keys, wanted.ravel()[order])
    return places.reshape(wanted.shape)


def _are_firsts(ordered: np.ndarray) -> np.ndarray:
    firsts = np.ones(len(ordered), bool)
    firsts[1:] = ordered[1:] != ordered[:-1]
    return firsts
