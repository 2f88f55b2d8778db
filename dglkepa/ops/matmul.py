"""The float32 matrix product, with a kernel for the processors on which torch's is slow.

The kernel keeps a tile of results in AVX-512's registers, and gives L1 distances in the same way.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import binding
from numba import prange
from torch import Tensor

from dglkepa.ops.compiling import kernel_part, parallel_kernel
from dglkepa.ops.launch import array, has_kernels, padded
from dglkepa.ops.simd import LANES, WIDE, aligned, load_wide, maximum, splat_wide, store

# torch's MKL leaves AVX-512 unused on AMD processors.
_KERNEL_IS_FASTER = binding.get_host_cpu_name().startswith("znver")
_TILE_ROWS = 6
_BLOCK_ROWS = 8 * _TILE_ROWS
_NO_SHIFT = torch.empty(0, 0), torch.empty(0, dtype=torch.int64), torch.empty(0)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, with gradients."""
    return _Product.apply(left, right) if _takes_kernel(left, right) else left @ right


def shifted_product(
    left: Tensor, right: Tensor, rows: Tensor, which: Tensor, column: Tensor
) -> Tensor:
    """`left @ right + rows[which] + column[:, None]`, in one pass if no gradient is wanted."""
    if torch.is_grad_enabled() or not _takes_kernel(left, right):
        return rows.index_select(0, which).add_(column.unsqueeze(1)).addmm_(left, right)
    return _tiled(left, right, False, padded(rows, WIDE), which, column)


def has_tiles(left: Tensor) -> bool:
    return LANES == 16 and has_kernels(left) and len(left) >= 2 * _TILE_ROWS


def tiled_l1(left: Tensor, right: Tensor) -> Tensor:
    """From each row of `left`, which `has_tiles`, to each column of `right`. No gradients.

    `|x - y|` is `2 max(x, y) - x - y`, which leaves two instructions for each element, not three.
    """
    which = torch.zeros(len(left), dtype=torch.int64)
    return _tiled(left, right, True, padded(-right.sum(0)[None], WIDE), which, -left.sum(1))


def _takes_kernel(left: Tensor, right: Tensor) -> bool:
    return _KERNEL_IS_FASTER and has_tiles(left) and min(len(left), *right.shape) >= 32


def _tiled(left: Tensor, right: Tensor, l1: bool, *shift: Tensor) -> Tensor:
    panels = left.new_empty((-(-right.shape[1] // WIDE), len(right), WIDE))
    product = left.new_empty((len(left), right.shape[1]))
    _multiply(*_flat(left), *_flat(right), 2.0 * l1, *map(array, (*shift, panels, product)))
    return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _tiled(left, right, False, *_NO_SHIFT)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = ctx.saved_tensors
        wants_left, wants_right = ctx.needs_input_grad
        return (
            matmul(gradient, right.T) if wants_left else None,
            matmul(left.T, gradient) if wants_right else None,
        )


def _flat(matrix: Tensor) -> tuple[np.ndarray, bool]:
    """The matrix or its transpose as a contiguous array, and whether it is the transpose."""
    transposed = matrix.T.is_contiguous()
    return (matrix.T if transposed else matrix).detach().contiguous().numpy(), transposed


@kernel_part
def _pack_panel(right: np.ndarray, transposed: bool, first: int, panel: np.ndarray) -> None:
    """The columns from `first` on. The last is repeated to fill the panel."""
    last = right.shape[0 if transposed else 1] - 1
    if transposed:
        for j in range(0, WIDE, 4):
            a, b = right[min(first + j, last)], right[min(first + j + 1, last)]
            c, d = right[min(first + j + 2, last)], right[min(first + j + 3, last)]
            for k in range(len(panel)):
                line = panel[k, j:]
                line[0], line[1], line[2], line[3] = a[k], b[k], c[k], d[k]
    elif first + WIDE <= last + 1:
        for k in range(len(panel)):
            store(panel, (k, 0), load_wide(right, (k, first)))
    else:
        for k in range(len(panel)):
            for j in range(WIDE):
                panel[k, j] = right[k, min(first + j, last)]


@kernel_part
def _term(number: float, across: Any, l1: bool, two: Any) -> Any:
    return two * maximum(splat_wide(number), across) if l1 else splat_wide(number) * across


@kernel_part
def _fill(
    tile: np.ndarray, packed: np.ndarray, first: int, panel: np.ndarray, l1: bool, two: Any
) -> None:
    a = b = c = d = e = f = splat_wide(0)
    for k in range(len(panel)):
        across, numbers = load_wide(panel, (k, 0)), packed[k, first:]
        a += _term(numbers[0], across, l1, two)
        b += _term(numbers[1], across, l1, two)
        c += _term(numbers[2], across, l1, two)
        d += _term(numbers[3], across, l1, two)
        e += _term(numbers[4], across, l1, two)
        f += _term(numbers[5], across, l1, two)
    store(tile, (0, 0), a)
    store(tile, (1, 0), b)
    store(tile, (2, 0), c)
    store(tile, (3, 0), d)
    store(tile, (4, 0), e)
    store(tile, (5, 0), f)


@parallel_kernel
def _multiply(
    left: np.ndarray,
    left_transposed: bool,
    right: np.ndarray,
    right_transposed: bool,
    l1: float,
    shifts: np.ndarray,
    which: np.ndarray,
    column_shift: np.ndarray,
    panels: np.ndarray,
    product: np.ndarray,
) -> None:
    """`l1` is 0 for a product, or the 2 of `tiled_l1`. As an argument, it stays a multiplication,
    which moves the sums off the processor's busy adders."""
    rows, columns = product.shape
    depth = panels.shape[1]
    for panel in prange(len(panels)):
        _pack_panel(right, right_transposed, np.int64(panel) * WIDE, panels[panel])

    for block in prange(-(-rows // _BLOCK_ROWS)):
        top = int(np.int64(block)) * _BLOCK_ROWS
        height = min(_BLOCK_ROWS, rows - top)
        packed = np.empty((depth, _BLOCK_ROWS), np.float32)
        for k in range(depth):
            for i in range(_BLOCK_ROWS):
                row = np.uint64(top + min(i, height - 1))
                packed[k, i] = left[k, row] if left_transposed else left[row, k]
        tile = aligned(_TILE_ROWS, WIDE)
        for panel in range(len(panels)):
            first = panel * WIDE
            for i in range(0, height, _TILE_ROWS):
                # Two calls, so that each is compiled without the choice.
                if l1:
                    _fill(tile, packed, i, panels[panel], True, splat_wide(l1))
                else:
                    _fill(tile, packed, i, panels[panel], False, splat_wide(0))
                for line in range(min(_TILE_ROWS, height - i)):
                    place, sums = top + i + line, load_wide(tile, (line, 0))
                    if len(which):
                        sums = sums + load_wide(shifts, (which[place], first))
                        sums += splat_wide(column_shift[place])
                    if first + WIDE <= columns:
                        store(product, (place, first), sums)
                    else:
                        store(tile, (line, 0), sums)
                        for j in range(columns - first):
                            product[place, first + j] = tile[line, j]
