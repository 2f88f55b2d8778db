"""What a candidate has in common with other entities: traits, neighbours and directions.

In each kernel, query `q` has the `candidates[starts[q] : starts[q + 1]]`, and fills their rows of
the zeroed `out`.
"""

from typing import NamedTuple

import numpy as np

from dglkepa.data.index import Graph
from dglkepa.ops.compiling import kernel_part, serial_kernel, subroutine

PRIOR_CASES = 5
"""False cases added to each rule's, which puts 41 of 50 above 1 of 1."""
MOST_TRAITS = 256
"""Larger sets are stood for by an even sample."""
_MOST_NEIGHBOURS = 64


@kernel_part
def _stride(start: int, stop: int, most: int) -> int:
    return max(1, -(-(stop - start) // most))


class Traits(NamedTuple):
    """Entity `e` has the traits `ids[starts[e] : starts[e + 1]]`."""

    starts: np.ndarray
    ids: np.ndarray
    holders: np.ndarray
    rarities: np.ndarray
    """For each trait: how many entities have it, and the log of how few that is."""


@kernel_part
def _count_traits(
    traits: Traits, members: np.ndarray, counts: np.ndarray, counted: np.ndarray, change: int
) -> None:
    for member in members:
        counted[member] += change
        for at in range(traits.starts[member], traits.starts[member + 1]):
            counts[traits.ids[at]] += change


@serial_kernel
def shared_traits(
    traits: Traits,
    members: np.ndarray,
    most: int,
    spans: np.ndarray,
    own_traits: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    """How far a candidate's traits go with being one of the `members` in its query's span, by a
    sample of at `most` so many.

    Membership is itself a trait, `own_traits[q]`, which is left out; so is the candidate's own part
    in each count. A trait's confidence is the share of its holders that are members. Columns: the
    best confidence, their sum, and their mean; the share of traits that no member has; and the best
    and the mean share of the members that have a trait, weighted by its rarity.
    """
    counts, counted = (
        np.zeros(len(traits.holders), np.int32),
        np.zeros(len(traits.starts), np.int32),
    )
    sample, stride, one = members[0:0:1], 1, np.float32(1)
    for query in range(len(spans)):
        first, last = spans[query]
        if query == 0 or first != spans[query - 1, 0] or last != spans[query - 1, 1]:
            _count_traits(traits, sample, counts, counted, -1)
            stride = _stride(first, last, most)
            sample = members[first:last:stride]
            _count_traits(traits, sample, counts, counted, 1)
        for slot in range(starts[query], starts[query + 1]):
            candidate = candidates[slot]
            peers = len(sample) - counted[candidate]
            if not peers:
                continue
            best = total = unshared = widest = cover = weight = seen = np.float32(0)
            for at in range(traits.starts[candidate], traits.starts[candidate + 1]):
                trait = traits.ids[at]
                if trait == own_traits[query]:
                    continue
                hits, rarity = (
                    np.float32(counts[trait] - counted[candidate]),
                    traits.rarities[trait],
                )
                weight, seen = weight + rarity, seen + one
                if not hits:
                    unshared += one
                    continue
                others = np.float32(traits.holders[trait] - 1)
                # One hit in a sample may be the only one.
                estimate = min(others, one + (hits - one) * np.float32(stride))
                confidence = estimate / (others + np.float32(PRIOR_CASES))
                best, total = max(best, confidence), total + confidence
                widest, cover = max(widest, hits * rarity), cover + hits * rarity
            if seen:
                out[slot, 0], out[slot, 1], out[slot, 2] = best, total, total / seen
                out[slot, 3], out[slot, 4] = unshared / seen, widest / peers
                out[slot, 5] = cover / weight / peers


@serial_kernel
def closeness(
    graph: Graph,
    firsts: np.ndarray,
    anchors: np.ndarray,
    relations: np.ndarray,
    hiddens: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    """Paths of any relations to the anchor, each entity on the way damped by its degree. Columns:
    those of one step, along a fact and against it; of two steps; and of three.

    Entity `e` has the edges `firsts[e] : firsts[e + 1]`.
    """
    near = np.zeros((len(firsts), 4), np.float32)
    touched = np.empty(_MOST_NEIGHBOURS * (_MOST_NEIGHBOURS + 1), np.int64)
    for query in range(len(anchors)):
        anchor, relation, hidden, count = anchors[query], relations[query], hiddens[query], 0
        first, last = firsts[anchor], firsts[anchor + 1]
        stride = _stride(first, last, 4 * MOST_TRAITS)
        wider = stride * _stride(first, last, stride * _MOST_NEIGHBOURS)
        for edge in range(first, last, stride):
            middle, step = graph.targets[edge], graph.edge_steps[edge]
            if middle == anchor or (middle == hidden and step == relation):
                continue
            start, stop = firsts[middle], firsts[middle + 1]
            near[middle, _is_reverse(graph, step)] += 1
            near[middle, 2] += stride / np.sqrt(stop - start)
            if (edge - first) % wider == 0 and stop - start <= _MOST_NEIGHBOURS:
                for far in graph.targets[start:stop]:
                    near[far, 3] += wider / np.sqrt(
                        (stop - start) * (firsts[far + 1] - firsts[far])
                    )
                    touched[count], count = far, count + 1
        for slot in range(starts[query], starts[query + 1]):
            candidate = candidates[slot]
            start, stop = firsts[candidate], firsts[candidate + 1]
            every = _stride(start, stop, MOST_TRAITS)
            for edge in range(start, stop, every):
                middle, step = graph.targets[edge], graph.reverses[graph.edge_steps[edge]]
                if middle != anchor and middle != candidate:
                    out[slot, 2] += every * near[middle, 2]
                    out[slot, 3] += every * near[middle, 3]
                elif middle != candidate and (candidate != hidden or step != relation):
                    out[slot, _is_reverse(graph, step)] += 1
            for way in range(2):  # either end may have been sampled
                out[slot, way] = max(out[slot, way], near[candidate, way])
        for middle in graph.targets[first:last:stride]:
            near[middle, 0] = near[middle, 1] = near[middle, 2] = 0
        for far in touched[:count]:
            near[far, 3] = 0


@kernel_part
def _is_reverse(graph: Graph, step: int) -> int:
    return int(2 * step >= len(graph.asked_as))


@subroutine(fastmath={"reassoc", "contract"})
def _dot(vectors: np.ndarray, first: int, second: int) -> np.float32:
    total = np.float32(0)
    for at in range(vectors.shape[1]):
        total += vectors[first, at] * vectors[second, at]
    return total


@kernel_part
def _cosine(vectors: np.ndarray, scales: np.ndarray, first: int, second: int) -> np.float32:
    for row in first, second:
        if scales[row] < 0:
            square = _dot(vectors, row, row)
            scales[row] = 1 / np.sqrt(square) if 1e-24 < square < np.inf else 0
    scale = scales[first] * scales[second]
    return scale * _dot(vectors, first, second) if scale else scale


@serial_kernel
def cosines(
    vectors: np.ndarray,
    scales: np.ndarray,
    members: np.ndarray,
    most: int,
    spans: np.ndarray,
    anchors: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    """Columns: the best, the mean and a soft maximum of the cosines to the other `members` in the
    query's span, and the cosine to its anchor. `scales` holds -1 for each entity until it is
    needed, and then what takes its vector to length 1."""
    for query in range(len(spans)):
        first, last = spans[query]
        stride = _stride(first, last, most)
        for slot in range(starts[query], starts[query + 1]):
            best, total, density, count = np.float32(-1), np.float32(0), np.float32(0), 0
            for at in range(first, last, stride):
                if members[at] != candidates[slot]:
                    cosine = _cosine(vectors, scales, members[at], candidates[slot])
                    best, total, count = max(best, cosine), total + cosine, count + 1
                    density += (np.float32(0.5) + np.float32(0.5) * cosine) ** 16
            if count:
                out[slot, 0], out[slot, 1] = best, total / count
                out[slot, 2] = np.log1p(1e4 * density * stride)
            out[slot, 3] = _cosine(vectors, scales, anchors[query], candidates[slot])
