"""A step's entities as the packed rows of `maps.py`, and their gradients back out of them."""

import numpy as np

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.fused.maps import (
    BIAS,
    COEFFICIENT,
    PROJECTION,
    SHRINKAGE,
    SQUARE,
    Form,
    dot,
    inverse_length,
    through_rescaling,
)
from dglkepa.ops.parallel import parallel_kernel, share
from dglkepa.ops.simd import LANES, accumulate, load, prefetch, splat, store


@kernel_part
def clear(row: np.ndarray) -> None:
    for j in range(0, len(row), LANES):
        store(row, (j,), splat(0))


@kernel_part
def fetch(rows: np.ndarray, row: int) -> None:
    """Start bringing a row into the cache."""
    for j in range(0, rows.shape[1], 16):
        prefetch(rows, (row, j))


@kernel_part
def describe(form: Form, entity: np.ndarray) -> None:
    """Work out the numbers that follow from an entity's vectors."""
    numbers, square = form.numbers_at, dot(entity, entity, 0, form.width)
    factor = inverse_length(square) if form.unit_length else np.float32(1)
    entity[numbers + SQUARE], entity[numbers + SHRINKAGE] = square, factor
    if form.kind == PROJECTION:
        entity[numbers + COEFFICIENT] = factor * dot(entity, entity, form.width, form.width)


@kernel_part
def through_numbers(form: Form, entity: np.ndarray, slope: np.ndarray) -> None:
    """Turn the gradient at an entity's rescaled vector and its numbers into that at its vectors."""
    width, numbers = form.width, form.numbers_at
    factor = entity[numbers + SHRINKAGE]
    if form.kind == PROJECTION:
        through = splat(slope[numbers + COEFFICIENT])
        for j in range(0, width, LANES):
            accumulate(slope, (j,), through * load(entity, (width + j,)))
            store(slope, (width + j,), through * splat(factor) * load(entity, (j,)))
    if form.unit_length:
        through_rescaling(slope, entity, factor, width)
    for j in range(0, width * (slope[numbers + SQUARE] != 0), LANES):
        accumulate(slope, (j,), splat(2 * slope[numbers + SQUARE]) * load(entity, (j,)))


@kernel_part
def copy_row(source: np.ndarray, target: np.ndarray) -> None:
    count = min(len(source), len(target))
    whole = count - count % LANES
    for j in range(0, whole, LANES):
        store(target, (j,), load(source, (j,)))
    for j in range(whole, count):
        target[np.uint64(j)] = source[np.uint64(j)]


@parallel_kernel
def pack(
    part: int,
    parts: int,
    form: Form,
    vectors: np.ndarray,
    seconds: np.ndarray,
    biases: np.ndarray,
    packed: np.ndarray,
) -> None:
    """A field that the model lacks has no columns."""
    for row in share(part, parts, len(vectors)):
        entity, width, numbers = packed[row], form.width, form.numbers_at
        for end in width, numbers, numbers + LANES:
            store(entity, (end - LANES,), splat(0))
        copy_row(vectors[row], entity)
        copy_row(seconds[row], entity[width:])
        describe(form, entity)
        if biases.shape[1]:
            entity[numbers + BIAS] = biases[row, 0]


@parallel_kernel
def unpack(
    part: int,
    parts: int,
    form: Form,
    packed: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
    to_vectors: np.ndarray,
    to_seconds: np.ndarray,
    to_biases: np.ndarray,
) -> None:
    """The gradients of what `pack` read, from the rows of `sums` that each thread has `touched`."""
    for row in share(part, parts, len(packed)):
        entity, width, numbers = packed[row], form.width, form.numbers_at
        first = 0
        while first < len(sums) - 1 and not touched[first, row]:
            first += 1
        slope = sums[first, row]
        if not touched[first, row]:
            clear(slope)
        for part in range(first + 1, len(sums)):
            if touched[part, row]:
                for j in range(0, len(slope), LANES):
                    accumulate(slope, (j,), load(sums, (part, row, j)))
        through_numbers(form, entity, slope)
        copy_row(slope, to_vectors[row])
        copy_row(slope[width:], to_seconds[row])
        if to_biases.shape[1]:
            to_biases[row, 0] = slope[numbers + BIAS]
