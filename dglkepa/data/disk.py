"""Arrays that may be too large for memory. A large one lies in a temporary file, and is mapped.

The system keeps as much of such a file in memory as it has room for. `TMPDIR` says where they go.
"""

import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import IO, Any

import numpy as np

LARGE = 2**28
"""Bytes."""
PIECE = 2**22
"""Rows that are worked on at once."""


def pieces(count: int) -> list[slice]:
    """Of `range(count)`. There is always one."""
    return [slice(first, min(first + PIECE, count)) for first in range(0, max(1, count), PIECE)]


def runs(starts: np.ndarray) -> list[range]:
    """Stretches of groups, each about a piece in size. Group `g` is `starts[g] : starts[g + 1]`."""
    cuts = np.unique(np.searchsorted(starts, np.arange(PIECE, starts[-1], PIECE)))
    inner = cuts[cuts < len(starts) - 1].tolist()
    return [range(*ends) for ends in pairwise([0, *inner, len(starts) - 1])]


def counted(ids: np.ndarray, bound: int) -> np.ndarray:
    """How often each id below `bound` occurs."""
    counts = np.zeros(bound, np.int64)
    for piece in pieces(len(ids)):
        counts += np.bincount(ids[piece].ravel(), minlength=bound)
    return counts


def zeros(shape: Sequence[int], kind: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(kind).itemsize
    if size <= LARGE or shutil.disk_usage(tempfile.gettempdir()).free < 2 * size:
        return np.zeros(shape, kind)
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # or a full disk would kill the process later
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, kind, "w+", shape=tuple(shape)))


def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    """`np.concatenate`."""
    return joined_columns((part,) for part in parts)[0]


def joined_columns(parts: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """The parts' first arrays joined, then their second ones, and so on."""
    piles: list[_Pile] = []
    for part in parts:
        piles = piles or [_Pile() for _ in part]
        for pile, rows in zip(piles, part, strict=True):
            pile.add(rows)
    return [pile.whole() for pile in piles]


class _Pile:
    def __init__(self) -> None:
        self.parts: list[np.ndarray] = []
        self.file: IO[bytes] | None = None

    def add(self, rows: np.ndarray) -> None:
        self.parts.append(rows)
        if self.file or sum(part.nbytes for part in self.parts) > LARGE // 4:
            self.file = self.file or tempfile.TemporaryFile()  # noqa: SIM115
            self.file.writelines(self._taken())

    def _taken(self) -> Iterator[memoryview]:
        parts, self.parts = self.parts, [self.parts[0][:0].copy()]
        return (np.ascontiguousarray(part).data for part in parts if len(part))

    def whole(self) -> np.ndarray:
        if self.file is None:
            return self.parts[0] if len(self.parts) == 1 else np.concatenate(self.parts)
        with self.file:
            self.file.flush()
            like = self.parts[0]
            return np.asarray(np.memmap(self.file, like.dtype, "r+")).reshape(-1, *like.shape[1:])
