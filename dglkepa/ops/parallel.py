"""Kernels that run in parts, on the threads that torch has.

Numba takes seconds to compile each `prange`. So there is one, in `_run_parts`, which calls any
kernel through a pointer.
"""

import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache, partial
from threading import Lock
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from dglkepa.ops.compiling import cached, kernel_part, subroutine

_WORD = ir.IntType(64)

_one_launch_at_a_time = Lock()
_has_lost_its_threads = False


def parallel_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A decorator, bare or with Numba's options, for `function(part, parts, ...)`.

    Calling `kernel(parts, ...)` runs every part. The function is a `subroutine`: it cannot
    allocate, so its caller passes a workspace for each part.
    """
    if function is None:
        return partial(parallel_kernel, **options)
    body = subroutine(function, **options)

    def run(runner: int, parts: int, *arguments: Any) -> None:
        work, shared = _bound(body, arguments)
        if runner:
            _call(runner, work, shared, parts)
        else:
            for part in range(parts):
                _call(work, shared, part, parts)

    run.__qualname__ = f"{function.__module__}.{function.__qualname__}"  # the code's symbol
    kernel = cached(numba.njit(run, nogil=True, no_cfunc_wrapper=True), function)

    def launch(parts: int, *arguments: Any) -> None:
        if parts == 1 or kernel_threads() == 1:
            return kernel(0, parts, *arguments)
        _match_torch_threads()
        # Numba's last resort, where it finds no OpenMP, aborts if two threads launch at once.
        with _one_launch_at_a_time if numba.threading_layer() == "workqueue" else nullcontext():
            return kernel(_runner().address, parts, *arguments)

    return launch


@kernel_part
def share(part: int, parts: int, count: int) -> range:
    """This part's stretch of `range(count)`."""
    return range(part * count // parts, (part + 1) * count // parts)


def kernel_threads() -> int:
    """How many threads a parallel kernel has: as many as torch."""
    if _has_lost_its_threads:
        return 1
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)


def _match_torch_threads() -> None:
    wanted, count = torch.get_num_threads(), kernel_threads()
    if numba.get_num_threads() != count:
        numba.set_num_threads(count)
    # The two share one OpenMP pool, and Numba resizes it when it starts.
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)


@intrinsic
def _call(_: Any, address: Any, a: Any, b: Any, c: Any) -> Any:
    """Call the C function at `address` with three whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_WORD] * 3)
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.none(*[types.int64] * 4), generate


@intrinsic
def _bound(typing: Any, body: Any, arguments: Any) -> Any:
    """The addresses `work` and `shared`, such that the C call `work(shared, part, parts)` does
    `body(part, parts, *arguments)`. They hold until the caller returns."""
    called = body.get_call_type(typing, (types.int64, types.int64, *arguments), {})
    result = types.UniTuple(types.int64, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = body.dispatcher.overloads[called.args]
        context.add_linking_libs([compiled.library])
        shared = cgutils.alloca_once_value(builder, values[1])
        kind = ir.FunctionType(ir.VoidType(), [_WORD] * 3)
        work = ir.Function(builder.module, kind, "work")
        work.linkage = "internal"
        inside = ir.IRBuilder(work.append_basic_block())
        given = cgutils.unpack_tuple(
            inside, inside.load(inside.inttoptr(work.args[0], shared.type))
        )
        context.call_internal_no_propagate(
            inside, compiled.fndesc, called, [*work.args[1:], *given]
        )
        inside.ret_void()
        return context.make_tuple(
            builder, result, [builder.ptrtoint(p, _WORD) for p in (work, shared)]
        )

    return result(body, arguments), generate


def _run_parts(work: int, shared: int, parts: int) -> None:
    for part in numba.prange(parts):
        _call(work, shared, part, parts)


@cache
def _runner() -> Any:
    runner = CFunc(_run_parts, ((types.int64,) * 3, types.none), {}, {"parallel": True})
    cached(runner, _run_parts).compile()
    return runner


def _after_fork() -> None:
    """GNU OpenMP's threads do not survive a fork: in the child, Numba would die and torch hang."""
    global _has_lost_its_threads
    with suppress(ValueError):  # Numba has started no threads
        numba.threading_layer()
        _has_lost_its_threads = True
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
