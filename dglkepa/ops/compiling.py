"""How kernels are compiled and cached, whatever program they are a guest in."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile

from dglkepa.progress import log

_SHARED_SOURCES = Path(__file__).parent, Path(__file__).parent.parent / "data" / "index.py"
"""Where the functions, constants and tuples are that a kernel from any file may have built in."""
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

subroutine = partial(numba.njit, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
"""For what only kernels call. It cannot allocate, and counts no references, which threads would
fight over."""
kernel_part = partial(subroutine, forceinline=True)
"""The same, copied into each caller."""


@cache
def _digest(source: Path) -> bytes:
    files = sorted(source.rglob("*.py")) if source.is_dir() else [source]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).digest()


class _Cache(FunctionCache):
    """Numba's own notices only an edit to the kernel's file, and raises if it cannot be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = *_SHARED_SOURCES, Path(function.__code__.co_filename).parent
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base,
            source_stamp=tuple(map(_digest, sources)),
        )

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def cached(kernel: Any, source: Callable[..., Any]) -> Any:
    """`kernel`, whose machine code is kept for as long as the function `source` stays the same."""
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        kernel._cache = _Cache(source)
    return kernel


def serial_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A decorator, bare or with Numba's options. Python threads can run the kernel side by side."""
    if function is None:
        return partial(serial_kernel, **options)
    return cached(numba.njit(function, nogil=True, **_OPTIONS, **options), function)


class _Compiling(event.Listener):
    """Says when our kernels start to be compiled, and counts the time that they take."""

    seconds, _depth, _began = 0.0, 0, 0.0

    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"].py_func.__module__.startswith("dglkepa."):
            if not self._began:
                log.info("Compiling kernels for this processor. They are kept for later runs.")
            self._began = self._began if self._depth else time.monotonic()
            self._depth += 1

    def on_end(self, happening: Any) -> None:
        if happening.data["dispatcher"].py_func.__module__.startswith("dglkepa."):
            self._depth -= 1
            self.seconds += 0 if self._depth else time.monotonic() - self._began


_compiling = _Compiling()
event.register("numba:compile", _compiling)


def clock() -> float:
    """Seconds on a clock that stands still while kernels are compiled."""
    return time.monotonic() - _compiling.seconds
