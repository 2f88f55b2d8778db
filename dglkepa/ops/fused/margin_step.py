"""A whole SGD step of the margin loss under a TransX model, on packed rows, in two passes.

The first goes query by query, and finds the pairs that break the margin. The second goes entity by
entity, and steps each row in place, so that no table of gradients is ever written.
"""

from typing import NamedTuple

import numpy as np

from dglkepa.data.index import Graph
from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.fused.linear_readout import read_out, through_readout
from dglkepa.ops.fused.maps import MATRIX, Form, multiply_together, place, rescaling, unplace
from dglkepa.ops.fused.packing import clear, copy_row, describe, fetch, through_numbers
from dglkepa.ops.known import find, span_of
from dglkepa.ops.parallel import parallel_kernel, share
from dglkepa.ops.simd import LANES, accumulate, load, measure, slope_of, splat, store, total

_MAPPED, _SLOPE, _SUM, SCRATCH_ROWS = range(4)


class Readout(NamedTuple):
    """A linear readout's part of a step. A model without one has no `panels`."""

    panels: np.ndarray
    to_panels: np.ndarray
    to_outputs: np.ndarray
    """Each thread's slopes in the outputs, for a negative and for the true answer."""
    to_residuals: np.ndarray
    """For each of `ends` with a weight, its distance's slope in its residual."""


class Step(NamedTuple):
    entities: np.ndarray
    relations: np.ndarray
    asked: np.ndarray
    """Each query's directed relation. One past the rows of `relations` asks for a head."""
    ends: np.ndarray
    """For each query: its anchor, its answer, and its negatives."""
    weights: np.ndarray
    """The loss's slope in the distance to each of `ends`; for an anchor, whether it has one."""
    queries: np.ndarray
    to_queries: np.ndarray
    scratch: np.ndarray
    """For each thread, `SCRATCH_ROWS` and then a row for each of a query's `ends`."""
    to_relations: np.ndarray


@parallel_kernel
def find_losses(
    part: int,
    parts: int,
    form: Form,
    step: Step,
    readout: Readout,
    known: Graph,
    margin: float,
    losses: np.ndarray,
) -> None:
    for b in share(part, parts, len(losses)):
        losses[b] = _query_loss(form, step, readout, known, margin, part, b)


@kernel_part
def _relation_of(step: Step, b: int) -> tuple[int, bool]:
    heads = step.asked[b] >= len(step.relations)
    return step.asked[b] - heads * len(step.relations), heads


@kernel_part
def _query_loss(
    form: Form, step: Step, readout: Readout, known: Graph, margin: float, part: int, b: int
) -> float:
    number, heads = _relation_of(step, b)
    relation, query, to_query = step.relations[number], step.queries[b], step.to_queries[b]
    mapped, true_slope = step.scratch[part, _MAPPED], step.scratch[part, _SLOPE]
    ends, width, direction = step.ends[b], form.width, splat(-1 if heads else 1)
    factor = splat(place(form, step.entities[ends[0]], relation, heads, mapped)[1])
    for j in range(0, width, LANES):
        store(query, (j,), factor * load(mapped, (j,)) + direction * load(relation, (j,)))
    clear(to_query)

    panels, to_panels, to_outputs = (
        readout.panels,
        readout.to_panels[part],
        readout.to_outputs[part],
    )
    loss, broken, limit = 0.0, np.float32(0), np.float32(np.inf)
    start = stop = -1
    upcoming = step.ends[min(b + 1, len(step.ends) - 1)]
    fetch(step.entities, upcoming[0])
    products = step.scratch[part, SCRATCH_ROWS:]
    if form.kind == MATRIX:
        multiply_together(form, step.entities, ends[1:], relation, not heads, products)
    for k in range(1, len(ends)):
        fetch(step.entities, upcoming[k])
        if form.kind == MATRIX:
            copy_row(products[k - 1], mapped)
            factor = splat(rescaling(form, mapped))
        else:
            factor = splat(place(form, step.entities[ends[k]], relation, not heads, mapped)[1])
        slope = true_slope if k == 1 else mapped
        if len(panels):
            # It holds the residual until `through_readout`, which few pairs need.
            for j in range(0, width, LANES):
                store(slope, (j,), load(query, (j,)) - factor * load(mapped, (j,)))
            distance = read_out(panels, slope, form.squared, limit, to_outputs[int(k == 1)])
        else:
            size = splat(0)
            for j in range(0, width, LANES):
                residual = load(query, (j,)) - factor * load(mapped, (j,))
                size += measure(residual, form.squared)
                store(slope, (j,), slope_of(residual, form.squared))
            distance = total(size)
        step.weights[b, k] = 0
        if k == 1:
            limit = distance + np.float32(margin)
        elif not (distance >= limit or ends[k] == ends[1]):
            if start < 0:  # most queries break no margin, and need no look-up
                start, stop = span_of(known, ends[0], known.asked_as[step.asked[b]])
            if find(known.targets, start, stop, ends[k]) >= 0:
                continue
            loss, broken, step.weights[b, k] = loss + limit - distance, broken + np.float32(1), -1
            if len(panels):
                through_readout(panels, slope, to_outputs[0], np.float32(-1), to_panels)
                copy_row(slope, readout.to_residuals[b, k])
            for j in range(0, width, LANES):
                store(to_query, (j,), load(to_query, (j,)) - load(slope, (j,)))

    step.weights[b, 0] = step.weights[b, 1] = broken
    if len(panels) and broken:
        through_readout(panels, true_slope, to_outputs[1], broken, to_panels)
        copy_row(true_slope, readout.to_residuals[b, 1])
    for j in range(0, width, LANES):
        accumulate(to_query, (j,), splat(broken) * load(true_slope, (j,)))
        accumulate(step.to_relations, (part, number, j), direction * load(to_query, (j,)))
    return loss


@parallel_kernel
def step_entities(
    part: int,
    parts: int,
    form: Form,
    step: Step,
    readout: Readout,
    rate: float,
    latest: np.ndarray,
    chains: np.ndarray,
) -> None:
    """Each thread takes a range of entities. `latest` holds -1 for each, before and after."""
    earlier, touched, count = chains[part, 0], chains[part, 1], 0
    columns = step.ends.shape[1]
    first, stop = part * len(latest) // parts, (part + 1) * len(latest) // parts
    for b in range(len(step.ends)):
        for k in range(columns):
            row = step.ends[b, k]
            if (step.weights[b, k] != 0) & (first <= row) & (row < stop):
                touched[count] = row
                count += latest[row] < 0
                earlier[b * columns + k], latest[row] = latest[row], b << 20 | k

    mapped, slope, sums = (
        step.scratch[part, _MAPPED],
        step.scratch[part, _SLOPE],
        step.scratch[part, _SUM],
    )
    for at in range(count):
        fetch(step.entities, touched[min(at + 4, count - 1)])
        fetch(step.queries, max(0, latest[touched[min(at + 2, count - 1)]]) >> 20)
        entity, pair = step.entities[touched[at]], latest[touched[at]]
        latest[touched[at]] = -1
        clear(sums)
        while pair >= 0:
            b, k = pair >> 20, pair & 0xFFFFF
            pair = earlier[b * columns + k]
            fetch(step.queries, max(0, pair) >> 20)
            number, heads = _relation_of(step, b)
            relation, is_tail = step.relations[number], heads == (k == 0)
            placed = place(form, entity, relation, is_tail, mapped)
            factor, weight = splat(placed[1]), splat(-step.weights[b, k])
            for j in range(0, form.width, LANES):
                if k == 0:
                    store(slope, (j,), load(step.to_queries, (b, j)))
                elif len(readout.panels):
                    store(slope, (j,), weight * load(readout.to_residuals, (b, k, j)))
                else:
                    residual = load(step.queries, (b, j)) - factor * load(mapped, (j,))
                    store(slope, (j,), weight * slope_of(residual, form.squared))
            to_relation = step.to_relations[part, number]
            unplace(form, entity, relation, is_tail, mapped, placed, slope, sums, to_relation)
        through_numbers(form, entity, sums)
        for j in range(0, form.numbers_at, LANES):
            accumulate(entity, (j,), splat(-rate) * load(sums, (j,)))
        describe(form, entity)
