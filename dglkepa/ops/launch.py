"""What the kernels share: threads, the layout of pairs, and the way from tensors to arrays."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dglkepa.data import disk
from dglkepa.errors import InputError
from dglkepa.ops.parallel import kernel_threads
from dglkepa.ops.simd import LANES

_WORTH_A_THREAD = 128


class Pairs(NamedTuple):
    """Query `b` meets the candidates in `rows[group[b]]`."""

    rows: Tensor
    group: Tensor

    @classmethod
    def every(cls, queries: int, candidates: int, device: torch.device | None = None) -> "Pairs":
        rows = torch.arange(candidates, device=device)
        return cls(rows[None], rows.new_zeros(queries))

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows.contiguous().numpy(), self.group.contiguous().numpy()


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Run torch and the kernels on `count` threads; None changes nothing."""
    if count is not None and not 1 <= count <= 1024:
        raise InputError(f"The number of threads must be from 1 to 1,024, not {count}.")
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def in_threads(work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    """Each job's result, in order. It pays where the work is in serial kernels."""
    if min(len(jobs), torch.get_num_threads()) <= 1:
        return list(map(work, jobs))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, jobs))


def in_parts(work: Callable[[slice], Any], count: int) -> list[Any]:
    """`in_threads` on a few even slices of `range(count)`."""
    parts = max(1, min(count // _WORTH_A_THREAD, 4 * torch.get_num_threads() - 3))
    return in_threads(
        work, [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]
    )


def has_kernels(tensor: Tensor) -> bool:
    """Whether the Numba kernels take it."""
    return tensor.is_cpu and tensor.dtype == torch.float32


def padded(rows: Tensor, multiple: int = LANES) -> Tensor:
    """`rows`, widened with zeros to whole vectors."""
    missing = -rows.shape[-1] % multiple
    return pad(rows, (0, missing)) if missing else rows


def uninitialised(*shape: int) -> Tensor:
    """For a large one, NumPy asks for huge pages, which spares it most of its page faults."""
    if math.prod(shape) < 2**22:
        return torch.empty(shape)
    return torch.from_numpy(np.empty(shape, np.float32))


def large_zeros(*shape: int) -> Tensor:
    """On disk, if it is large."""
    return torch.from_numpy(disk.zeros(shape, np.float32))


def copied(tensor: Tensor) -> Tensor:
    """A copy on the CPU, which lies on disk if it is large."""
    if tensor.nbytes <= disk.LARGE or tensor.dtype != torch.float32:
        return tensor.detach().to("cpu", copy=True)
    return large_zeros(*tensor.shape).copy_(tensor.detach())


def array(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().contiguous().numpy()


def thread_count_for_sums() -> int:
    """Each such thread has its own gradient buffers, so that no two write to one row."""
    return min(kernel_threads(), 8)


def thread_copies(like: Tensor) -> Tensor:
    return like.new_zeros((thread_count_for_sums(), *like.shape))


def merged(copies: Tensor) -> Tensor:
    total = copies[0]
    for copy in copies[1:]:
        total += copy
    return total
