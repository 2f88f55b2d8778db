"""TransX's maps and their gradients, for one entity under one relation, inside a kernel.

An entity's packed row is its vector, then its second vector if it has one, then a few numbers.
A relation's is its translation, then its maps. Every part fills whole SIMD vectors.
"""

from typing import Any, NamedTuple

import numpy as np

from dglkepa.ops.launch import kernel_part
from dglkepa.ops.simd import LANES, accumulate, load, splat, store, swapped, total

IDENTITY, OFFSET, HYPERPLANE, PROJECTION, DIAGONAL, BLOCKS = range(6)
"""The kinds of map: TransE, TransE-pa, TransH, TransD, and two forms of TransR."""
COEFFICIENT, BIAS, SQUARE, SHRINKAGE = range(4)
"""An entity's numbers: TransD's `p·e`, its bias, its squared length, and what rescaled it."""

_ONE, _TINY = np.float32(1), np.float32(1e-24)


class Form(NamedTuple):
    kind: int
    unit_length: bool
    squared: bool
    width: int
    numbers_at: int
    tail_map_at: int
    """The head's map begins at `width`."""


@kernel_part
def dot(left: np.ndarray, right: np.ndarray, right_at: int, width: int) -> Any:
    products = splat(0)
    for j in range(0, width, LANES):
        products += load(left, (j,)) * load(right, (right_at + j,))
    return total(products)


@kernel_part
def inverse_length(square: float) -> Any:
    return _ONE / np.sqrt(max(square, _TINY))


@kernel_part
def place(
    form: Form, entity: np.ndarray, relation: np.ndarray, is_tail: bool, mapped: np.ndarray
) -> tuple[Any, Any]:
    """Fill `mapped`. It returns the multiple of `w` that was added, and the factor that rescales."""
    kind, width = form.kind, form.width
    at = form.tail_map_at if is_tail else width
    coefficient = entity[form.numbers_at + COEFFICIENT]
    if kind == HYPERPLANE:
        coefficient = -dot(entity, relation, at, width)
    for j in range(0, width, LANES):
        vector = load(entity, (j,))
        if kind == DIAGONAL:
            vector = vector * load(relation, (at + j,))
        elif kind == BLOCKS:
            crossed = swapped(vector) * load(relation, (at + width + j,))
            vector = vector * load(relation, (at + j,)) + crossed
        elif kind >= HYPERPLANE:
            vector += splat(coefficient) * load(relation, (at + j,))
        elif kind == OFFSET and is_tail:
            vector += load(entity, (width + j,))
        store(mapped, (j,), vector)
    if form.unit_length and kind != IDENTITY:
        return coefficient, inverse_length(dot(mapped, mapped, 0, width))
    return coefficient, _ONE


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
    to_coefficient = np.float32(0)
    if kind in (HYPERPLANE, PROJECTION):
        to_coefficient = dot(slope, relation, at, width)
        to_entity[form.numbers_at + COEFFICIENT] += to_coefficient
    for j in range(0, width, LANES):
        back = load(slope, (j,))
        if kind >= DIAGONAL:
            vector, given = load(entity, (j,)), back
            accumulate(to_relation, (at + j,), given * vector)
            back = given * load(relation, (at + j,))
            if kind == BLOCKS:
                accumulate(to_relation, (at + width + j,), given * swapped(vector))
                back += swapped(given * load(relation, (at + width + j,)))
        elif kind == PROJECTION:
            accumulate(to_relation, (at + j,), splat(coefficient) * back)
        elif kind == HYPERPLANE:
            turned = splat(to_coefficient) * load(entity, (j,))
            accumulate(to_relation, (at + j,), splat(coefficient) * back - turned)
            back -= splat(to_coefficient) * load(relation, (at + j,))
        elif kind == OFFSET and is_tail:
            accumulate(to_entity, (width + j,), back)
        accumulate(to_entity, (j,), back)
