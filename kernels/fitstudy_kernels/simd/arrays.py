"""Allocating and indexing arrays for vector instructions."""

from typing import Any

import numpy as np

from fitstudy_kernels.runtime.jit import jit_inline, jit_internal
from fitstudy_kernels.simd.vectors import LANES


@jit_inline
def make_unsigned_range(start: int, stop: int) -> Any:
    """Return range(start, stop) as uint64. A signed index may wrap, which prevents vectorizing."""
    return range(np.uint64(start), np.uint64(stop))


@jit_inline
def pad_length(length: int) -> int:
    """Round `length` up to a multiple of LANES."""
    return (length + LANES - 1) // LANES * LANES


@jit_internal
def align_matrix(buffer: np.ndarray, row_count: int, column_count: int) -> np.ndarray:
    """Return a 64-byte aligned view of `buffer`, shape (row_count · column_count + LANES,)."""
    start = -np.int64(buffer.ctypes.data) % 64 // 8
    return buffer[start : start + row_count * column_count].reshape((row_count, column_count))


@jit_internal
def allocate_aligned_zeros(row_count: int, column_count: int) -> np.ndarray:
    """Return a 64-byte aligned matrix of zeros."""
    return align_matrix(np.zeros(row_count * column_count + LANES), row_count, column_count)
