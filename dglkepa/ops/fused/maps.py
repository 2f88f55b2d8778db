"""TransX's maps and their gradients, for one entity under one relation, inside a kernel.

An entity's packed row is its vector, then its second vector if it has one, then a few numbers.
A relation's is its translation, then its maps. Every part fills whole SIMD vectors. A full
matrix lies column by column.
"""

from typing import Any, NamedTuple

import numpy as np

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.simd import LANES, accumulate, load, splat, store, swapped, total

IDENTITY, OFFSET, HYPERPLANE, PROJECTION, DIAGONAL, BLOCKS, MATRIX = range(7)
"""The kinds of map: TransE, TransE-pa, TransH, TransD, and three forms of TransR."""
COEFFICIENT, BIAS, SQUARE, SHRINKAGE = range(4)
"""An entity's numbers: TransD's `p·e`, its bias, its squared length, and what rescales it."""

_ONE, _TINY = np.float32(1), np.float32(1e-24)


class Form(NamedTuple):
    kind: int
    unit_length: bool
    squared: bool
    width: int
    numbers_at: int
    tail_map_at: int
    """The head's map begins at `width`."""
    row_width: int

    @classmethod
    def of(cls, kind: int, unit_length: bool, squared: bool, dim: int, maps: int) -> "Form":
        """A relation has no `maps`, one for both ends, or one for each."""
        width = dim + -dim % LANES
        numbers_at = width * (1 + (kind in (OFFSET, PROJECTION)))
        tail_map_at = width * (1 + (maps == 2) * {BLOCKS: 2, MATRIX: width}.get(kind, 1))
        return cls(kind, unit_length, squared, width, numbers_at, tail_map_at, numbers_at + LANES)


@kernel_part
def dot(left: np.ndarray, right: np.ndarray, right_at: int, width: int) -> Any:
    products = splat(0)
    for j in range(0, width, LANES):
        products += load(left, (j,)) * load(right, (right_at + j,))
    return total(products)


@kernel_part
def inverse_length(square: Any) -> Any:
    return _ONE / np.sqrt(max(square, _TINY))


@kernel_part
def _times_columns(vector: np.ndarray, matrix: np.ndarray, at: int, width: int) -> Any:
    """One SIMD vector of a matrix's product with `vector`. Its first column's part is `at`."""
    a = b = c = d = splat(0)  # four sums, so that none waits for another
    for column in range(0, width, 4):
        numbers, first = vector[column:], at + column * width
        a += splat(numbers[0]) * load(matrix, (first,))
        b += splat(numbers[1]) * load(matrix, (first + width,))
        c += splat(numbers[2]) * load(matrix, (first + 2 * width,))
        d += splat(numbers[3]) * load(matrix, (first + 3 * width,))
    return (a + b) + (c + d)


@kernel_part
def place(
    form: Form, entity: np.ndarray, relation: np.ndarray, is_tail: bool, mapped: np.ndarray
) -> tuple[Any, Any]:
    """Fill `mapped`. It gives the multiple of `w` that was added, and the rescaling factor."""
    kind, width = form.kind, form.width
    at = form.tail_map_at if is_tail else width
    coefficient, own = entity[form.numbers_at + COEFFICIENT], entity[form.numbers_at + SHRINKAGE]
    if kind == HYPERPLANE:
        coefficient = -own * dot(entity, relation, at, width)
    # A loop for each kind, since LLVM would leave the choice inside one.
    if kind == DIAGONAL:
        for j in range(0, width, LANES):
            store(mapped, (j,), splat(own) * load(entity, (j,)) * load(relation, (at + j,)))
    elif kind == BLOCKS:
        for j in range(0, width, LANES):
            vector = splat(own) * load(entity, (j,))
            crossed = swapped(vector) * load(relation, (at + width + j,))
            store(mapped, (j,), vector * load(relation, (at + j,)) + crossed)
    elif kind == MATRIX:
        for j in range(0, width, LANES):
            store(mapped, (j,), splat(own) * _times_columns(entity, relation, at + j, width))
    elif kind >= HYPERPLANE:
        for j in range(0, width, LANES):
            added = splat(coefficient) * load(relation, (at + j,))
            store(mapped, (j,), splat(own) * load(entity, (j,)) + added)
    elif kind == OFFSET and is_tail:
        for j in range(0, width, LANES):
            store(mapped, (j,), splat(own) * load(entity, (j,)) + load(entity, (width + j,)))
    else:
        for j in range(0, width, LANES):
            store(mapped, (j,), splat(own) * load(entity, (j,)))
    return coefficient, rescaling(form, mapped)


@kernel_part
def rescaling(form: Form, mapped: np.ndarray) -> Any:
    if form.unit_length and form.kind != IDENTITY:
        return inverse_length(dot(mapped, mapped, 0, form.width))
    return _ONE


@kernel_part
def multiply_together(
    form: Form,
    entities: np.ndarray,
    ids: np.ndarray,
    relation: np.ndarray,
    is_tail: bool,
    mapped: np.ndarray,
) -> None:
    """Fill a row of `mapped` for each of `ids`, as `place` does under a full matrix. A strip of
    the matrix stays in the nearest cache while they all pass it."""
    at = form.tail_map_at if is_tail else form.width
    for j in range(0, form.width, LANES):
        for k in range(len(ids)):
            entity = entities[ids[k]]
            own = splat(entity[form.numbers_at + SHRINKAGE])
            store(mapped, (k, j), own * _times_columns(entity, relation, at + j, form.width))


@kernel_part
def through_rescaling(slope: np.ndarray, vector: np.ndarray, factor: float, width: int) -> None:
    """Turn the gradient at `factor * vector`, of length 1, into that at `vector`."""
    along = splat(dot(slope, vector, 0, width) * factor * factor)
    for j in range(0, width, LANES):
        store(slope, (j,), splat(factor) * (load(slope, (j,)) - along * load(vector, (j,))))


@kernel_part
def unplace(
    form: Form,
    entity: np.ndarray,
    relation: np.ndarray,
    is_tail: bool,
    mapped: np.ndarray,
    placed: tuple[Any, Any],
    slope: np.ndarray,
    to_entity: np.ndarray,
    to_relation: np.ndarray,
) -> None:
    """Add the gradients that follow from `slope`, the one at the result of `place`."""
    kind, width = form.kind, form.width
    at = form.tail_map_at if is_tail else width
    coefficient, factor = placed
    if form.unit_length and kind != IDENTITY:
        through_rescaling(slope, mapped, factor, width)
    own = splat(entity[form.numbers_at + SHRINKAGE])
    if kind == DIAGONAL:
        for j in range(0, width, LANES):
            given = load(slope, (j,))
            accumulate(to_relation, (at + j,), given * own * load(entity, (j,)))
            accumulate(to_entity, (j,), given * load(relation, (at + j,)))
    elif kind == BLOCKS:
        for j in range(0, width, LANES):
            vector, given = own * load(entity, (j,)), load(slope, (j,))
            accumulate(to_relation, (at + j,), given * vector)
            accumulate(to_relation, (at + width + j,), given * swapped(vector))
            crossed = swapped(given * load(relation, (at + width + j,)))
            accumulate(to_entity, (j,), given * load(relation, (at + j,)) + crossed)
    elif kind == MATRIX:
        for column in range(width):
            first, number = at + column * width, own * splat(entity[column])
            to_entity[column] += dot(slope, relation, first, width)
            for j in range(0, width, LANES):
                accumulate(to_relation, (first + j,), number * load(slope, (j,)))
    elif kind == PROJECTION:
        to_entity[form.numbers_at + COEFFICIENT] += dot(slope, relation, at, width)
        for j in range(0, width, LANES):
            accumulate(to_relation, (at + j,), splat(coefficient) * load(slope, (j,)))
            accumulate(to_entity, (j,), load(slope, (j,)))
    elif kind == HYPERPLANE:
        along = splat(dot(slope, relation, at, width))
        for j in range(0, width, LANES):
            given, turned = load(slope, (j,)), along * own * load(entity, (j,))
            accumulate(to_relation, (at + j,), splat(coefficient) * given - turned)
            accumulate(to_entity, (j,), given - along * load(relation, (at + j,)))
    else:
        for j in range(0, width, LANES):
            accumulate(to_entity, (j,), load(slope, (j,)))
        for j in range(0, width * (kind == OFFSET and is_tail), LANES):
            accumulate(to_entity, (width + j,), load(slope, (j,)))
