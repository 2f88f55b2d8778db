"""Sparing the sampled negatives that are true answers."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from dglkepa.ops.launch import kernel_part, kernel_threads, parallel_kernel

_SIEVE = 2**15


class Sieve(NamedTuple):
    """Known answers to queries, for a kernel that asks about one at a time."""

    num_entities: int
    codes: np.ndarray
    bits: np.ndarray
    """Set at each code's hash. Most pairs are not known, and one look here tells."""

    @classmethod
    def of(cls, num_entities: int, *answered: np.ndarray) -> "Sieve":
        """From anchors, directed relations and answers."""
        codes = np.sort(_code.py_func(num_entities, *answered))
        bits = np.zeros(1 << (len(codes) // 4).bit_length(), np.int64)
        hashes = _hash.py_func(codes.view(np.uint64)).view(np.int64)
        np.bitwise_or.at(bits, hashes >> 6 & len(bits) - 1, 1 << (hashes & 63))
        return cls(num_entities, codes, bits)


@kernel_part
def _code(num_entities: int, anchor: Any, relation: Any, answer: Any) -> Any:
    return (relation * num_entities + anchor) * num_entities + answer


@kernel_part
def _hash(code: Any) -> Any:
    return code * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(24)  # 2**64 / the golden ratio


@kernel_part
def is_known(sieve: Sieve, anchor: int, relation: int, answer: int) -> bool:
    code = _code(sieve.num_entities, anchor, relation, answer)
    place = np.int64(_hash(np.uint64(code)))
    if not sieve.bits[place >> 6 & len(sieve.bits) - 1] >> (place & 63) & 1:
        return False
    return _find(sieve.codes, 0, len(sieve.codes), code) >= 0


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
    kernel_threads()
    rows = ids[None] if choice is None else ids[choice]
    marked = distances.detach() if distances.is_cpu else torch.zeros(distances.shape)
    _hide(marked.numpy(), rows, choice is None, spans, known)
    if not distances.is_cpu:
        distances.data.masked_fill_(marked.bool().to(distances.device), torch.inf)


@kernel_part
def _find(values: np.ndarray, start: int, stop: int, value: int) -> int:
    """Where the sorted `values[start:stop]` hold `value`, or -1."""
    length = stop - start
    while length > 1:
        half = length // 2
        start += half * (values[start + half] <= value)
        length -= half
    return start if length and values[start] == value else -1


@parallel_kernel
def _hide(
    distances: np.ndarray, rows: np.ndarray, shared: bool, spans: np.ndarray, known: np.ndarray
) -> None:
    width = rows.shape[1]
    # Most known answers are not among the shared columns, and one look here tells.
    maybe = np.zeros(_SIEVE, np.bool_)
    for k in range(width):
        maybe[rows[0, k] & (_SIEVE - 1)] = True
    for query in prange(len(distances)):
        b = np.int64(query)
        start, stop = spans[b, 0], spans[b, 1]
        ids = rows[0 if shared else b]
        if shared and stop - start < 16 * width:
            for at in range(start, stop):
                if maybe[known[at] & (_SIEVE - 1)]:
                    k = _find(ids, 0, width, known[at])
                    if k >= 0:
                        distances[b, k] = np.inf
        else:
            for k in range(width):
                if _find(known, start, stop, ids[k]) >= 0:
                    distances[b, k] = np.inf
