"""The float32 matrix product, with a kernel for the processors on which torch's is slow.

The kernel keeps a tile of results in registers, and gives whole distances in the same pass.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import binding
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.launch import array, has_kernels, padded, uninitialised
from dglkepa.ops.parallel import kernel_threads, parallel_kernel, share
from dglkepa.ops.simd import LANES, PANEL, load_panel, maximum, prefetch, splat_panel, store

# torch's MKL leaves AVX-512 unused on AMD processors.
_KERNEL_IS_FASTER = binding.get_host_cpu_name().startswith("znver") and LANES == 16
_TILE_ROWS = 6
_WORTH_A_THREAD = 2**21
"""Multiplications."""


class Shift(NamedTuple):
    """What is added to entry (b, k) of a product: `column[b] + rows[which[b], k]`, and the product
    of `weights[which[b]]` and the `squares` of the right side's column k.

    A single one of `rows` serves every b. There may be none, and no `weights`.
    """

    column: Tensor
    which: Tensor
    rows: Tensor
    weights: Tensor


_NOTHING = torch.empty(0, 0)
_NO_SHIFT = Shift(torch.empty(0), torch.empty(0, dtype=torch.int64), _NOTHING, _NOTHING)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, with gradients."""
    return _Product.apply(left, right) if takes_kernel(left, min(right.shape)) else left @ right


def shifted_product(left: Tensor, right: Tensor, shift: Shift) -> Tensor:
    """`left @ right` with its `shift`, in one pass if no gradient is wanted."""
    if not torch.is_grad_enabled() and takes_kernel(left, min(right.shape)):
        return _tiled(left, right, shift)
    rows = shift.rows if len(shift.rows) else right.new_zeros((1, right.shape[1]))
    if len(shift.weights):
        rows = rows + matmul(shift.weights, _squares(right.T, shift.weights.shape[1]).T)
    column = shift.column.unsqueeze(1)
    start = rows + column if len(rows) == 1 else rows.index_select(0, shift.which).add_(column)
    return start.addmm_(left, right)


def _squares(vectors: Tensor, width: int) -> Tensor:
    """Each element's square, and then, if `width` is more, the product of each pair of them."""
    if width == vectors.shape[1]:
        return vectors.square()
    return torch.cat([vectors.square(), vectors[:, ::2] * vectors[:, 1::2]], 1)


def has_tiles(left: Tensor) -> bool:
    return has_kernels(left) and len(left) >= 2 * _TILE_ROWS


def tiled_l1(left: Tensor, right: Tensor) -> Tensor:
    """From each row of `left`, which `has_tiles`, to each column of `right`. No gradients.

    `|x - y|` is `2 max(x, y) - x - y`, which leaves two instructions for each element, not three.
    """
    which, weights = torch.zeros(len(left), dtype=torch.int64), -torch.ones(1, len(right))
    return _tiled(left, right, Shift(-left.sum(1), which, _NOTHING, weights), l1=True)


def takes_kernel(left: Tensor, size: int) -> bool:
    """For a product with a matrix whose shorter side has this `size`."""
    return _KERNEL_IS_FASTER and has_tiles(left) and size >= 32


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _tiled(left, right, _NO_SHIFT)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = ctx.saved_tensors
        wants_left, wants_right = ctx.needs_input_grad
        return (
            matmul(gradient, right.T) if wants_left else None,
            matmul(left.T, gradient) if wants_right else None,
        )


def _tiled(left: Tensor, right: Tensor, shift: Shift, l1: bool = False) -> Tensor:
    assert shift.weights.shape[1] <= 1.5 * len(right), "the kernel checks no bounds"
    product = uninitialised(len(left), right.shape[1])
    parts = min(kernel_threads(), 1 + product.numel() * len(right) // _WORTH_A_THREAD)
    lines = len(right) + sum(shift.weights.shape) + 2 * _TILE_ROWS
    shift = shift._replace(rows=padded(shift.rows, PANEL))
    outputs = torch.empty(parts, lines, PANEL).numpy(), product.numpy()
    _multiply(parts, *_flat(left), *_flat(right), 2.0 * l1, *map(array, shift), *outputs)
    return product


def _flat(matrix: Tensor) -> tuple[np.ndarray, bool]:
    """The matrix or its transpose as a contiguous array, and whether it is the transpose."""
    transposed = matrix.T.is_contiguous()
    return array(matrix.T if transposed else matrix), transposed


@parallel_kernel
def _multiply(
    part: int,
    parts: int,
    left: np.ndarray,
    left_transposed: bool,
    right: np.ndarray,
    right_transposed: bool,
    l1: float,
    column: np.ndarray,
    which: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    workspaces: np.ndarray,
    product: np.ndarray,
) -> None:
    """A panel of the right side's columns stays in the cache while the left side passes it.

    `l1` is 0 for a product, or the 2 of `tiled_l1`. As an argument, it stays a multiplication,
    which moves the sums off the processor's busy adders.
    """
    (height, width), depth = product.shape, right.shape[1 if right_transposed else 0]
    # Its lines: the panel, that panel's squares, the weights' products with those, and a tile.
    work, sums_at = workspaces[part], depth + weights.shape[1]
    tile_at, tiles, packed = len(work) - _TILE_ROWS, -(-height // _TILE_ROWS), -1
    for job in share(part, parts, tiles * -(-width // PANEL)):
        first, top = job // tiles * PANEL, job % tiles * _TILE_ROWS
        if first != packed:
            packed = first
            _pack_panel(right, right_transposed, first, depth, work)
            _square_panel(work, depth, weights.shape[1], l1 != 0)
            for row in range(0, len(weights), _TILE_ROWS):
                _fill(weights, False, row, work, depth, sums_at + row, False, 0.0)
        if right_transposed:  # the next panel's columns come in meanwhile
            for k in range(0, depth, 16):
                prefetch(right, (min(first + PANEL + job % tiles, width - 1), k))
        # Two calls, so that each is compiled without the choice.
        if l1:
            _fill(left, left_transposed, top, work, 0, tile_at, True, l1)
        else:
            _fill(left, left_transposed, top, work, 0, tile_at, False, 0.0)
        for b in range(top, min(top + _TILE_ROWS, height)):
            line = tile_at + b - top
            sums = load_panel(work, (line, 0))
            if len(which):
                sums += splat_panel(column[b])
                if len(weights):
                    sums += load_panel(work, (sums_at + which[b], 0))
                if len(rows):
                    sums += load_panel(rows, (min(which[b], len(rows) - 1), first))
            if first + PANEL <= width:
                store(product, (b, first), sums)
            else:
                store(work, (line, 0), sums)
                for j in range(width - first):
                    product[b, first + j] = work[line, j]


@kernel_part
def _pack_panel(
    right: np.ndarray, transposed: bool, first: int, depth: int, work: np.ndarray
) -> None:
    """The columns from `first` on. The last is repeated to fill the panel."""
    last = right.shape[0 if transposed else 1] - 1
    if transposed:
        for j in range(0, PANEL, 4):
            a, b = right[min(first + j, last)], right[min(first + j + 1, last)]
            c, d = right[min(first + j + 2, last)], right[min(first + j + 3, last)]
            for k in range(depth):
                line = work[k, j:]
                line[0], line[1], line[2], line[3] = a[k], b[k], c[k], d[k]
    elif first + PANEL <= last + 1:
        for k in range(depth):
            store(work, (k, 0), load_panel(right, (k, first)))
    else:
        for k in range(depth):
            for j in range(PANEL):
                work[k, j] = right[k, min(first + j, last)]


@kernel_part
def _square_panel(work: np.ndarray, depth: int, count: int, l1: bool) -> None:
    """So many of its `_squares`. For L1, the weights take the elements as they are."""
    for k in range(count):
        one, other = (k, k) if k < depth else (2 * (k - depth), 2 * (k - depth) + 1)
        elements = load_panel(work, (one, 0))
        store(work, (depth + k, 0), elements if l1 else elements * load_panel(work, (other, 0)))


@kernel_part
def _term(left: np.ndarray, at: int, across: Any, l1: bool, two: float) -> Any:
    number = splat_panel(left[0, np.uint64(at)])  # the matrix as one long row
    return splat_panel(two) * maximum(number, across) if l1 else number * across


@kernel_part
def _fill(
    left: np.ndarray,
    transposed: bool,
    top: int,
    work: np.ndarray,
    panel_at: int,
    tile_at: int,
    l1: bool,
    two: float,
) -> None:
    """The rows of `left` from `top` on, times a panel. The last is repeated to fill the tile."""
    depth, height = left.shape if transposed else (left.shape[1], len(left))
    down, along = (1, height) if transposed else (depth, 1)
    a = b = c = d = e = f = splat_panel(0)
    for k in range(depth):
        across, at = load_panel(work, (panel_at + k, 0)), k * along
        a += _term(left, at + down * top, across, l1, two)
        b += _term(left, at + down * min(top + 1, height - 1), across, l1, two)
        c += _term(left, at + down * min(top + 2, height - 1), across, l1, two)
        d += _term(left, at + down * min(top + 3, height - 1), across, l1, two)
        e += _term(left, at + down * min(top + 4, height - 1), across, l1, two)
        f += _term(left, at + down * min(top + 5, height - 1), across, l1, two)
    store(work, (tile_at, 0), a)
    store(work, (tile_at + 1, 0), b)
    store(work, (tile_at + 2, 0), c)
    store(work, (tile_at + 3, 0), d)
    store(work, (tile_at + 4, 0), e)
    store(work, (tile_at + 5, 0), f)
