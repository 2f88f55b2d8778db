"""How kernels are compiled, cached and launched, whatever program they are a guest in."""

import hashlib
import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numba
import torch
from numba.core.caching import FunctionCache, IndexDataCacheFile

_SHARED_SOURCES = Path(__file__).parent, Path(__file__).parent.parent / "data"
"""The folders whose functions, constants and tuples a kernel from any file may have built in."""

_one_launch_at_a_time = Lock()
_has_lost_its_threads = False


@cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).digest()


class _Cache(FunctionCache):
    """Numba's own notices only an edit to the kernel's file, and raises if it cannot be written."""

    def __init__(self, function: Callable[..., Any], parallel: bool) -> None:
        super().__init__(function)
        folders = *_SHARED_SOURCES, Path(function.__code__.co_filename).parent
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base + "-parallel" * parallel,
            source_stamp=tuple(map(_digest, folders)),
        )

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def _compiled(function: Callable[..., Any], parallel: bool, **options: Any) -> Any:
    kernel = numba.njit(function, parallel=parallel, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        kernel._cache = _Cache(function, parallel)
    return kernel


def serial_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A decorator, bare or with Numba's options. Python threads can run the kernel side by side."""
    if function is None:
        return partial(serial_kernel, **options)
    return _compiled(function, False, **options)


def parallel_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """The same for a kernel whose `prange` runs on as many threads as torch has."""
    if function is None:
        return partial(parallel_kernel, **options)
    parallel, serial = _compiled(function, True, **options), _compiled(function, False, **options)

    def launch(*arguments: Any) -> Any:
        if _has_lost_its_threads:
            return serial(*arguments)
        kernel_threads()
        # Numba's last resort, where it finds no OpenMP, aborts if two threads launch at once.
        with _one_launch_at_a_time if numba.threading_layer() == "workqueue" else nullcontext():
            return parallel(*arguments)

    return launch


inlined = numba.njit(inline="always", error_model="numpy")
# It cannot allocate, and counts no references, which threads would fight over.
kernel_part = numba.njit(forceinline=True, error_model="numpy", _nrt=False)


def kernel_threads() -> int:
    """How many threads a parallel kernel has: as many as torch."""
    if _has_lost_its_threads:
        return 1
    wanted = torch.get_num_threads()
    count = min(wanted, numba.config.NUMBA_NUM_THREADS)
    if numba.get_num_threads() != count:
        numba.set_num_threads(count)
    # The two share one OpenMP pool, and Numba resizes it when it starts.
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return count


def _after_fork() -> None:
    """GNU OpenMP's threads do not survive a fork: in the child, Numba would die and torch hang."""
    global _has_lost_its_threads
    with suppress(ValueError):  # Numba has started no threads
        numba.threading_layer()
        _has_lost_its_threads = True
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
