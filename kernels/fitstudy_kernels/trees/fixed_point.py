"""The rows' residuals (negative gradients) and Hessians as packed fixed-point numbers.

A residual is the upper half of an int64 and its Hessian the lower half, so one addition sums both.
Integer sums are exact: they do not depend on the order of the rows or on the thread count, and a
node's sums equal its parent's minus its sibling's.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.runtime.jit import jit_inline, jit_internal, jit_no_allocation
from fitstudy_kernels.runtime.parallel import (
    compute_exact_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.runtime.state import MAX_THREADS
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.vectors import compute_power_of_two, extract_exponent

_VALUE_COST = 16  # rounding one residual and its Hessian, in arithmetic operations


class RowStatistics(NamedTuple):
    """What the grower fits a tree to."""

    packed: np.ndarray  # int64, shape (output_count, row_count); every Hessian is at least 1
    squared_residuals: np.ndarray  # weighted, scaled, and summed over the outputs
    residual_scale: float
    hessian_scale: float


@jit_inline
def get_residual(packed: int) -> float:
    """Return the scaled residual in `packed`."""
    return float(packed >> 32)


@jit_inline
def get_hessian(packed: int) -> float:
    """Return the scaled Hessian in `packed`."""
    return float(packed & 0xFFFFFFFF)


@jit_inline
def _compute_scale(total: float) -> float:
    """Return the power of two that scales `total` to [2²⁹, 2³⁰), leaving one bit for rounding."""
    return compute_power_of_two(29.0 - extract_exponent(max(total, 2.0**-200)))


@jit_no_allocation
def _quantize_chunk(
    chunk: int,
    chunk_count: int,
    residuals: np.ndarray,
    hessians: np.ndarray,
    weights: np.ndarray,
    statistics: RowStatistics,
) -> None:
    packed, squared_residuals, residual_scale, hessian_scale = statistics
    rows = get_chunk_range(chunk, chunk_count, len(squared_residuals))
    for output in range(len(packed)):
        output_residuals, output_hessians, out = residuals[output], hessians[output], packed[output]
        for row in make_unsigned_range(rows.start, rows.stop):
            residual = np.rint(output_residuals[row] * residual_scale)
            hessian = max(np.rint(output_hessians[row] * hessian_scale), 1.0)
            previous_sum = squared_residuals[row] if output else 0.0
            squared_residuals[row] = previous_sum + residual * residual * weights[row]
            high = np.int32(np.rint(residual * weights[row]))
            low = np.int32(max(np.rint(hessian * weights[row]), 1.0))
            out[row] = (np.int64(high) << 32) + np.int64(low)


_quantize_chunks = make_parallel_for(_quantize_chunk)


@jit_internal
def quantize_statistics(
    residuals: np.ndarray,
    hessians: np.ndarray,
    weights: np.ndarray,
    totals: tuple[float, float],
    packed: np.ndarray,
    squared_residuals: np.ndarray,
) -> RowStatistics:
    """Fill `packed` and `squared_residuals`, and return them with their scales.

    `residuals` and `hessians` have shape (output_count, ≥ row_count), and `totals` has the
    weighted sums of their absolute values. Scaling by these sums, not by the maxima, keeps the
    precision under heavy tails. Values are rounded before they are weighted, so an integer weight
    gives exactly the sums of repeated rows.
    """
    residual_scale, hessian_scale = _compute_scale(totals[0]), _compute_scale(totals[1])
    statistics = RowStatistics(packed, squared_residuals, residual_scale, hessian_scale)
    chunk_count = compute_exact_chunk_count(_VALUE_COST * packed.size, MAX_THREADS)
    _quantize_chunks(chunk_count, (residuals, hessians, weights, statistics))
    return statistics
