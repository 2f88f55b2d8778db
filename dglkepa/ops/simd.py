"""Explicit float32 vectors for Numba kernels. LLVM lowers them to the host's instructions.

A vector wider than the host's registers becomes several independent ones, which hides latency.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from dglkepa.ops.compiling import kernel_part

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES.split(",") else 8
"""By the processor that Numba compiles for."""
WIDE = 4 * LANES
PANEL = 64 if LANES == 16 else 16
"""Six vectors this wide fill three quarters of the registers of AVX-512, of AVX2 and of NEON."""


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), list(values))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """A pointer to the vector at `array[index]`, for a call that begins with those two."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _sources(vector: Vector) -> tuple[Any, Any]:
    """`load(array, index)` and `splat(number)` for one width."""

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = _address(context, builder, signature, arguments, vector)
            return builder.load(pointer, align=4, typ=context.get_value_type(vector))

        return vector(array, index), generate

    @intrinsic
    def splat(_: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = context.cast(builder, arguments[0], number, types.float32)
            blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
            first = builder.insert_element(blank, value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, blank, _indices([0] * vector.lanes))

        return vector(number), generate

    return load, splat


load, splat = _sources(Vector(LANES))
load_wide, splat_wide = _sources(Vector(WIDE))
load_panel, splat_panel = _sources(Vector(PANEL))


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), 4)

    return types.none(array, index, vector), generate


def _unary(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def function(_: Any, a: Any) -> Any:
        return a(a), lambda context, builder, signature, arguments: emit(builder, *arguments)

    return function


def _binary(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def function(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, arguments: emit(builder, *arguments)

    return function


def _define_operator(python_operator: Any, instruction: str) -> None:
    @type_callable(python_operator)
    def _(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    # "contract" lets a product and a sum fuse. Nothing is reordered, so equal inputs tie exactly.
    @lower_builtin(python_operator, Vector, Vector)
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])


for _operators, _instruction in [
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul,), "fmul"),
    ((operator.truediv,), "fdiv"),
]:
    for _operator in _operators:
        _define_operator(_operator, _instruction)


def _call(builder: Any, name: str, a: Any) -> Any:
    kind = ir.FunctionType(a.type, [a.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{a.type.count}f32")
    return builder.call(function, [a])


def _filled(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * kind.count)


def _sign(builder: Any, a: Any) -> Any:
    zero, one, minus_one = (_filled(a.type, value) for value in (0.0, 1.0, -1.0))
    rest = builder.select(builder.fcmp_ordered("<", a, zero), minus_one, zero)
    return builder.select(builder.fcmp_ordered(">", a, zero), one, rest)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _power_of_two(builder: Any, whole: Any) -> Any:
    integers = ir.VectorType(ir.IntType(32), whole.type.count)
    exponent = builder.add(builder.fptosi(whole, integers), _filled(integers, 127))
    return builder.bitcast(builder.shl(exponent, _filled(integers, 23)), whole.type)


def _pair_sums(builder: Any, a: Any, b: Any) -> Any:
    even, odd = (_indices(range(first, 2 * a.type.count, 2)) for first in (0, 1))
    return builder.fadd(builder.shuffle_vector(a, b, even), builder.shuffle_vector(a, b, odd))


absolute = _unary(lambda builder, a: _call(builder, "llvm.fabs", a))
sign = _unary(_sign)
maximum = _binary(_greater)
_rounded = _unary(lambda builder, a: _call(builder, "llvm.rint", a))
_two_to_the = _unary(_power_of_two)
swapped = _unary(
    lambda builder, a: builder.shuffle_vector(a, a, _indices([i ^ 1 for i in range(a.type.count)]))
)
at_least = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">=", a, b), a.type))


def _across_lanes(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def function(_: Any, a: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            left = arguments[0]
            while (half := left.type.count // 2) > 0:
                halves = (_indices(range(first, first + half)) for first in (0, half))
                left = combine(builder, *(builder.shuffle_vector(left, left, at) for at in halves))
            return builder.extract_element(left, ir.IntType(32)(0))

        return types.float32(a), generate

    return function


total = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
greatest = _across_lanes(_greater)


@intrinsic
def nonzero_lanes(_: Any, a: Any) -> Any:
    """A bit for each lane that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        differs = builder.fcmp_unordered("!=", arguments[0], _filled(arguments[0].type, 0.0))
        return builder.zext(builder.bitcast(differs, ir.IntType(a.lanes)), ir.IntType(64))

    return types.int64(a), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return bits(bits), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments, Vector(LANES))
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, to_nearest_cache, of_data = number(0), number(3), number(1)
        pointer = builder.bitcast(pointer, cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, to_nearest_cache, of_data])

    return types.none(array, index), generate


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each of four vectors' lanes, for little more than the cost of one."""
    result = types.UniTuple(types.float32, 4)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves = _pair_sums(builder, *arguments[:2]), _pair_sums(builder, *arguments[2:])
        sums = _pair_sums(builder, *halves)
        for _ in range((a.lanes // 8).bit_length()):
            sums = _pair_sums(builder, sums, sums)
        lanes = [builder.extract_element(sums, ir.IntType(32)(lane)) for lane in range(4)]
        return context.make_tuple(builder, result, lanes)

    return result(a, b, c, d), generate


@kernel_part
def exp_wide(x: Any) -> Any:
    """e to the `x`, for x ≤ 0, to float32 precision."""
    x = maximum(splat_wide(-60.0), x)
    whole = _rounded(x * splat_wide(1 / np.log(2)))
    rest = x - whole * splat_wide(np.log(2))
    series = splat_wide(1.0)
    for term in range(6, 0, -1):
        series = splat_wide(1.0) + series * (rest * splat_wide(1 / term))
    return series * _two_to_the(whole)


@kernel_part
def accumulate(array: Any, index: Any, vector: Any) -> None:
    store(array, index, load(array, index) + vector)


@kernel_part
def measure(residual: Any, squared: bool) -> Any:
    """Each lane's share of the squared L2 norm, or else of the L1 norm."""
    return residual * residual if squared else absolute(residual)


@kernel_part
def slope_of(residual: Any, squared: bool) -> Any:
    """The derivative of `measure`."""
    return residual + residual if squared else sign(residual)
