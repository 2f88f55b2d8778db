"""The norm of a matrix times one residual, and its gradients, inside a kernel."""

from typing import Any

import numpy as np
from torch import Tensor

from dglkepa.ops.compiling import kernel_part
from dglkepa.ops.launch import padded
from dglkepa.ops.simd import (
    WIDE,
    load_wide,
    measure,
    slope_of,
    splat_wide,
    store,
    total,
)


def in_panels(matrix: Tensor) -> Tensor:
    """A matrix (outputs, n) as the kernels read it: (panels, n made even, `WIDE` outputs)."""
    columns = padded(padded(matrix, 2).T, WIDE)
    return columns.unflatten(1, (-1, WIDE)).transpose(0, 1).contiguous()


@kernel_part
def read_out(
    panels: np.ndarray, residual: np.ndarray, squared: bool, limit: Any, slopes: np.ndarray
) -> Any:
    """The norm, or any part of it that reaches `limit`. `slopes` gets its slope in each output."""
    size = np.float32(0)
    for panel in range(len(panels)):
        even = odd = splat_wide(0)  # two sums, so that neither waits for the other
        for d in range(0, panels.shape[1], 2):
            even += splat_wide(residual[np.uint64(d)]) * load_wide(panels, (panel, d, 0))
            odd += splat_wide(residual[np.uint64(d + 1)]) * load_wide(panels, (panel, d + 1, 0))
        size += total(measure(even + odd, squared))
        if size >= limit:
            break
        store(slopes, (panel * WIDE,), slope_of(even + odd, squared))
    return size


@kernel_part
def through_readout(
    panels: np.ndarray, residual: np.ndarray, slopes: np.ndarray, weight: Any, to_panels: np.ndarray
) -> None:
    """Turn `residual` into the norm's slope in it, and add `weight` times the matrix's gradient."""
    for d in range(panels.shape[1]):
        sums, factor = splat_wide(0), splat_wide(weight * residual[d])
        for panel in range(len(panels)):
            slope = load_wide(slopes, (panel * WIDE,))
            sums += slope * load_wide(panels, (panel, d, 0))
            store(to_panels, (panel, d, 0), load_wide(to_panels, (panel, d, 0)) + factor * slope)
        residual[d] = total(sums)
