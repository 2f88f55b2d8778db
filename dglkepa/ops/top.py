"""The best few of many."""

import numpy as np

from dglkepa.ops.compiling import kernel_part, serial_kernel
from dglkepa.ops.known import find
from dglkepa.ops.simd import WIDE, at_least, load_wide, lowest_bit, nonzero_lanes, splat_wide

_SHORT = 512
"""Longer lists are sorted, and not built by `offer`."""


@kernel_part
def offer(ids: np.ndarray, values: np.ndarray, new: int, value: np.float32, size: int) -> None:
    """Put it in its place among the first `size`, which are sorted from high to low."""
    at = size - 1
    if value > values[at]:
        while at and values[at - 1] < value:
            ids[at], values[at] = ids[at - 1], values[at - 1]
            at -= 1
        ids[at], values[at] = new, value


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest values are, the highest first, and ties in their order.

    Minus infinity and NaN are never among them.
    """
    places = np.flatnonzero(values > -np.inf)
    if 0 < count < len(places):
        places = places[values[places] >= np.partition(values[places], -count)[-count]]
    return places[np.argsort(-values[places], kind="stable")[:count]]


def nearest(
    ids: np.ndarray,
    known: np.ndarray,
    distances: np.ndarray,
    spans: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    """From `starts[q]` on, put the `counts[q]` nearest of each row of `distances` in `candidates`,
    which hold -1, and their distances in `out`. The row's columns are `ids`. Its span of the
    sorted `known` is left out."""
    if counts.max(initial=0) <= _SHORT:
        _nearest(ids, known, distances, spans, counts, starts, candidates, out[:, 0])
        return
    for row, (first, stop), count, at in zip(distances, spans, counts, starts, strict=False):
        best = highest(np.where(np.isin(ids, known[first:stop]), -np.inf, -row), count)
        candidates[at : at + len(best)], out[at : at + len(best), 0] = ids[best], row[best]


@serial_kernel
def _nearest(
    ids: np.ndarray,
    known: np.ndarray,
    distances: np.ndarray,
    spans: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    for query in range(len(distances)):
        row, count = distances[query], counts[query]
        best, scores = candidates[starts[query] :], out[starts[query] :]
        for slot in range(count):
            scores[slot] = -np.inf
        for first in range(0, len(row), WIDE):
            lanes = (1 << min(WIDE - 1, len(row) - first)) - 1
            if first + WIDE <= len(row):  # most stretches hold nothing nearer
                lanes = nonzero_lanes(
                    at_least(splat_wide(-scores[count - 1]), load_wide(row, (first,)))
                )
            while lanes:
                column, lanes = first + lowest_bit(lanes), lanes & lanes - 1
                if find(known, spans[query, 0], spans[query, 1], ids[column]) < 0:
                    offer(best, scores, ids[column], -row[column], count)
        for slot in range(count):
            scores[slot] = -scores[slot]
