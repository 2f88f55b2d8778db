"""The distances of a training step under a TransX model, and their gradients, pair by pair.

A pair is mapped, measured and sent back through its map while it is in the cache, and one with no
gradient is skipped. `fusion.py` puts these kernels behind autograd.
"""

from typing import NamedTuple

import numpy as np

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.fused.maps import BIAS, SQUARE, Form, dot, place, unplace
from dglkepa.ops.fused.packing import clear, fetch
from dglkepa.ops.parallel import parallel_kernel, share
from dglkepa.ops.simd import (
    LANES,
    accumulate,
    load,
    lowest_bit,
    measure,
    nonzero_lanes,
    slope_of,
    splat,
    store,
    total,
)

_MAPPED, _SLOPE, _TO_QUERY, SCRATCH_ROWS = range(4)


class Asked(NamedTuple):
    """Queries for tails, or for `heads`, as packed rows."""

    anchors: np.ndarray
    relations: np.ndarray
    heads: bool
    candidates: np.ndarray
    """(B, C): each query's own, the true answer first."""
    shared: np.ndarray
    """Those of every query, whose distances are found elsewhere."""


class Results(NamedTuple):
    """What `forward` fills, or the gradients of that. An empty array is not wanted."""

    distances: np.ndarray
    """(B, C). With `residuals`, only the biases."""
    residuals: np.ndarray
    """(B, C, width), as `query - candidate`."""
    lengths: np.ndarray
    """(B, 2): the squared lengths of the true triple's ends, before and after their maps."""
    shared: np.ndarray


@parallel_kernel
def forward(
    part: int,
    parts: int,
    form: Form,
    entities: np.ndarray,
    relations: np.ndarray,
    asked: Asked,
    scratch: np.ndarray,
    queries: np.ndarray,
    results: Results,
) -> None:
    for b in share(part, parts, len(queries)):
        width, numbers, mapped, query = (
            form.width,
            form.numbers_at,
            scratch[part, _MAPPED],
            queries[b],
        )
        anchor, relation = entities[asked.anchors[b]], relations[asked.relations[b]]
        _, factor = place(form, anchor, relation, asked.heads, mapped)
        direction = splat(-1 if asked.heads else 1)
        for j in range(0, width, LANES):
            store(
                query, (j,), splat(factor) * load(mapped, (j,)) + direction * load(relation, (j,))
            )
        anchor_square = dot(mapped, mapped, 0, width) * factor * factor

        for k in range(asked.candidates.shape[1]):
            _fetch_ahead(entities, asked, b, k)
            candidate = entities[asked.candidates[b, k]]
            _, factor = place(form, candidate, relation, not asked.heads, mapped)
            if k == 0:
                results.lengths[b, 0] = anchor[numbers + SQUARE] + candidate[numbers + SQUARE]
                results.lengths[b, 1] = (
                    anchor_square + dot(mapped, mapped, 0, width) * factor * factor
                )
            size = splat(0)
            for j in range(0, width, LANES):
                residual = load(query, (j,)) - splat(factor) * load(mapped, (j,))
                if len(results.residuals):
                    store(results.residuals, (b, k, j), residual)
                else:
                    size += measure(residual, form.squared)
            results.distances[b, k] = (
                total(size) + anchor[numbers + BIAS] + candidate[numbers + BIAS]
            )


@kernel_part
def _fetch_ahead(rows: np.ndarray, asked: Asked, b: int, k: int) -> None:
    if b + 1 < len(asked.anchors):
        fetch(rows, asked.candidates[b + 1, k])


@parallel_kernel
def backward(
    part: int,
    parts: int,
    form: Form,
    entities: np.ndarray,
    relations: np.ndarray,
    asked: Asked,
    scratch: np.ndarray,
    queries: np.ndarray,
    slopes: Results,
    all_columns: np.ndarray,
    entity_sums: np.ndarray,
    all_touched: np.ndarray,
    relation_sums: np.ndarray,
) -> None:
    """Each thread adds to its own sums. A row of `entity_sums` is cleared when first touched."""
    width, numbers, own = form.width, form.numbers_at, asked.candidates.shape[1]
    work = scratch[part]
    mapped, slope, to_query = work[_MAPPED], work[_SLOPE], work[_TO_QUERY]
    columns, touched = all_columns[part], all_touched[part]
    to_entities, to_relations = entity_sums[part], relation_sums[part]
    for b in share(part, parts, len(queries)):
        query = queries[b]
        relation, to_relation = relations[asked.relations[b]], to_relations[asked.relations[b]]
        before, after = slopes.lengths[b, 0], 2 * slopes.lengths[b, 1]
        clear(to_query)
        weights, count = np.float32(0), _weighted_columns(slopes.shared[b], columns)
        for k in range(own + count):
            if k + 2 - own < count and k + 2 >= own:
                fetch(entities, asked.shared[columns[k + 2 - own]])
                fetch(to_entities, asked.shared[columns[k + 2 - own]])
            if k < own:
                _fetch_ahead(entities, asked, b, k)
                _fetch_ahead(to_entities, asked, b, k)
                row, weight = asked.candidates[b, k], slopes.distances[b, k]
            else:
                row, weight = asked.shared[columns[k - own]], slopes.shared[b, columns[k - own]]
            if weight == 0 and k > 0:
                continue
            _touch(to_entities, touched, row)
            candidate, to_candidate = entities[row], to_entities[row]
            placed = place(form, candidate, relation, not asked.heads, mapped)
            shrinking = splat(after if k == 0 else 0)
            for j in range(0, width, LANES):
                end = splat(placed[1]) * load(mapped, (j,))
                residual = load(query, (j,)) - end
                if len(slopes.residuals):
                    to_residual = load(slopes.residuals, (b, k, j))
                else:
                    to_residual = splat(weight) * slope_of(residual, form.squared)
                accumulate(to_query, (j,), to_residual)
                store(slope, (j,), shrinking * end - to_residual)
            targets = slope, to_candidate, to_relation
            unplace(form, candidate, relation, not asked.heads, mapped, placed, *targets)
            to_candidate[numbers + BIAS] += weight
            to_candidate[numbers + SQUARE] += before if k == 0 else 0
            weights += weight

        _touch(to_entities, touched, asked.anchors[b])
        anchor, to_anchor = entities[asked.anchors[b]], to_entities[asked.anchors[b]]
        placed = place(form, anchor, relation, asked.heads, mapped)
        for j in range(0, width, LANES):
            accumulate(to_relation, (j,), splat(-1 if asked.heads else 1) * load(to_query, (j,)))
            accumulate(to_query, (j,), splat(after * placed[1]) * load(mapped, (j,)))
        unplace(
            form, anchor, relation, asked.heads, mapped, placed, to_query, to_anchor, to_relation
        )
        to_anchor[numbers + BIAS] += weights
        to_anchor[numbers + SQUARE] += before


@kernel_part
def _touch(to_entities: np.ndarray, touched: np.ndarray, row: int) -> None:
    if not touched[row]:
        touched[row] = True
        clear(to_entities[row])


@kernel_part
def _weighted_columns(weights: np.ndarray, columns: np.ndarray) -> int:
    """List the columns whose weight is not zero, and give their number."""
    count, whole = 0, len(weights) - len(weights) % LANES
    for first in range(0, whole, 64):
        lanes = 0
        for k in range(first, min(first + 64, whole), LANES):
            lanes |= nonzero_lanes(load(weights, (k,))) << k - first
        while lanes != 0:
            columns[count] = first + lowest_bit(lanes)
            count, lanes = count + 1, lanes ^ 1 << lowest_bit(lanes)
    for k in range(whole, len(weights)):
        columns[count] = k
        count += weights[k] != 0
    return count
