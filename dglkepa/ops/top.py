"""The best few of many."""

import numpy as np

from dglkepa.ops.compiling import kernel_part, serial_kernel

_SHORT = 512


@kernel_part
def offer(ids: np.ndarray, values: np.ndarray, new: int, value: np.float32, size: int) -> None:
    """Put it in its place among the first `size`, which are sorted from high to low."""
    at = size - 1
    if value > values[at]:
        while at and values[at - 1] < value:
            ids[at], values[at] = ids[at - 1], values[at - 1]
            at -= 1
        ids[at], values[at] = new, value


@serial_kernel
def highest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest values are, the highest first, and ties in their order.

    Minus infinity and NaN are never among them.
    """
    if count > _SHORT:
        places = np.flatnonzero(values > -np.inf)
        return places[np.argsort(-values[places], kind="mergesort")[:count]]
    places, kept = np.empty(count + 1, np.int64), np.empty(count + 1, values.dtype)
    size, least = 0, -np.inf
    for place in range(len(values)):
        if values[place] > least:
            at = size
            while at and kept[at - 1] < values[place]:
                places[at], kept[at] = places[at - 1], kept[at - 1]
                at -= 1
            places[at], kept[at], size = place, values[place], min(size + 1, count)
            least = kept[size - 1] if size == count else least
    return places[:size]


@serial_kernel
def nearest(
    ids: np.ndarray,
    columns: np.ndarray,
    known: np.ndarray,
    distances: np.ndarray,
    spans: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    """From `starts[q]` on, put the `counts[q]` nearest of each row of `distances` in `candidates`,
    and their distances in `out`. The row's columns are `ids`. Its span of `known` is left out."""
    for query in range(len(distances)):
        row = -distances[query]
        for entity in known[spans[query, 0] : spans[query, 1]]:
            if columns[entity] >= 0:
                row[columns[entity]] = -np.inf
        for slot, column in enumerate(highest(row, counts[query]), starts[query]):
            candidates[slot], out[slot, 0] = ids[column], -row[column]
