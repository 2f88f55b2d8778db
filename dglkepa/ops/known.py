"""Looking up known facts inside a kernel, and sparing the negatives that are true answers."""

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.index import Graph
from dglkepa.ops.compiling import kernel_part, serial_kernel

_BUCKETS = 2**15


@kernel_part
def span_of(graph: Graph, entity: int, step: int) -> tuple[int, int]:
    """Where `graph.targets` has the answers to one query."""
    if not graph.step_bits[entity] >> (step & 63) & 1:
        return 0, 0
    group = find(graph.steps, graph.groups[entity], graph.groups[entity + 1], step)
    return (0, 0) if group < 0 else (graph.edges[group], graph.edges[group + 1])


def hide_known(
    distances: Tensor,
    ids: np.ndarray,
    choice: np.ndarray | None,
    spans: np.ndarray,
    known: np.ndarray,
) -> None:
    """Set to infinity, in place and unseen by autograd, the distances of known answers.

    Columns are the sorted `ids`, or `ids[choice]`. Query `b` knows the sorted `known[start:stop]`,
    by its row of `spans`. No loss gives an infinite distance a gradient.
    """
    rows = ids[None] if choice is None else ids[choice]
    marked = distances.detach() if distances.is_cpu else torch.zeros(distances.shape)
    # Most known answers are not among the shared columns, and one look here tells.
    maybe = np.zeros(_BUCKETS, np.bool_)
    maybe[rows[0] % _BUCKETS] = True
    own = marked if marked.is_contiguous() else marked.contiguous()
    _hide(own.numpy(), rows, choice is None, maybe, spans, known)
    if own is not marked:
        marked.copy_(own)
    if not distances.is_cpu:
        distances.data.masked_fill_(marked.bool().to(distances.device), torch.inf)


@kernel_part
def find(values: np.ndarray, start: int, stop: int, value: int) -> int:
    """Where the sorted `values[start:stop]` hold `value`, or -1."""
    length = stop - start
    while length > 1:
        half = length // 2
        start += half * (values[start + half] <= value)
        length -= half
    return start if length and values[start] == value else -1


@serial_kernel
def _hide(
    distances: np.ndarray,
    rows: np.ndarray,
    shared: bool,
    maybe: np.ndarray,
    spans: np.ndarray,
    known: np.ndarray,
) -> None:
    width = rows.shape[1]
    for b in range(len(distances)):
        start, stop = spans[b, 0], spans[b, 1]
        ids = rows[0 if shared else b]
        if shared and stop - start < 16 * width:
            for at in range(start, stop):
                if maybe[known[at] & (_BUCKETS - 1)]:
                    k = find(ids, 0, width, known[at])
                    if k >= 0:
                        distances[b, k] = np.inf
        else:
            for k in range(width):
                if find(known, start, stop, ids[k]) >= 0:
                    distances[b, k] = np.inf
