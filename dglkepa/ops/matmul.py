"""The float32 matrix product, with a kernel for the processors on which torch's is slow."""

from typing import Any

import numpy as np
import torch
from llvmlite import binding
from numba import prange
from torch import Tensor

from dglkepa.ops.launch import array, has_kernels, kernel_threads, padded, parallel_kernel
from dglkepa.ops.simd import LANES, WIDE, aligned, load_wide, splat_wide, store

# torch's MKL leaves AVX-512 unused on AMD processors.
_KERNEL_IS_FASTER = LANES == 16 and binding.get_host_cpu_name().startswith("znver")
_TILE_ROWS = 6
_BLOCK_ROWS = 8 * _TILE_ROWS


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, with gradients."""
    return _Product.apply(left, right) if _takes_kernel(left, right) else left @ right


def shifted_product(
    left: Tensor, right: Tensor, rows: Tensor, which: Tensor, column: Tensor
) -> Tensor:
    """`left @ right + rows[which] + column[:, None]`, in one pass if no gradient is wanted."""
    if torch.is_grad_enabled() or not _takes_kernel(left, right):
        return rows.index_select(0, which).add_(column.unsqueeze(1)).addmm_(left, right)
    return _product(left, right, padded(rows, WIDE), which, column)


def _takes_kernel(left: Tensor, right: Tensor) -> bool:
    return _KERNEL_IS_FASTER and min(*left.shape, right.shape[1]) >= 32 and has_kernels(left)


def _product(left: Tensor, right: Tensor, rows: Tensor, which: Tensor, column: Tensor) -> Tensor:
    panels = left.new_empty((-(-right.shape[1] // WIDE), len(right), WIDE))
    product = left.new_empty((len(left), right.shape[1]))
    kernel_threads()
    _multiply(*_flat(left), *_flat(right), *map(array, (rows, which, column, panels, product)))
    return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        no_shift = torch.empty(0, 0), torch.empty(0, dtype=torch.int64), torch.empty(0)
        return _product(left, right, *no_shift)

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


@parallel_kernel
def _multiply(
    left: np.ndarray,
    left_transposed: bool,
    right: np.ndarray,
    right_transposed: bool,
    shifts: np.ndarray,
    which: np.ndarray,
    column_shift: np.ndarray,
    panels: np.ndarray,
    product: np.ndarray,
) -> None:
    rows, columns = product.shape
    depth = panels.shape[1]
    for panel in prange(len(panels)):
        first = int(np.int64(panel)) * WIDE
        width = min(WIDE, columns - first)
        for k in range(depth):
            if width == WIDE and not right_transposed:
                store(panels, (panel, k, 0), load_wide(right, (k, first)))
                continue
            for j in range(WIDE):
                column = np.uint64(first + min(j, width - 1))
                panels[panel, k, j] = right[column, k] if right_transposed else right[k, column]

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
                a = b = c = d = e = f = splat_wide(0)
                at = np.uint64(i)
                for k in range(depth):
                    across = load_wide(panels, (panel, k, 0))
                    a += splat_wide(packed[k, at]) * across
                    b += splat_wide(packed[k, at + np.uint64(1)]) * across
                    c += splat_wide(packed[k, at + np.uint64(2)]) * across
                    d += splat_wide(packed[k, at + np.uint64(3)]) * across
                    e += splat_wide(packed[k, at + np.uint64(4)]) * across
                    f += splat_wide(packed[k, at + np.uint64(5)]) * across
                store(tile, (0, 0), a)
                store(tile, (1, 0), b)
                store(tile, (2, 0), c)
                store(tile, (3, 0), d)
                store(tile, (4, 0), e)
                store(tile, (5, 0), f)
                for line in range(min(_TILE_ROWS, height - i)):
                    place, sums = top + i + line, load_wide(tile, (line, 0))
                    if len(which):
                        sums += load_wide(shifts, (which[place], first))
                        sums += splat_wide(column_shift[place])
                    if first + WIDE <= columns:
                        store(product, (place, first), sums)
                    else:
                        store(tile, (line, 0), sums)
                        for j in range(columns - first):
                            product[place, first + j] = tile[line, j]
