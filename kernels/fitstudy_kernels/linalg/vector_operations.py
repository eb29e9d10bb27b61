"""Level-1 BLAS operations as loops, which fix the order of summation and compile quickly."""

import numpy as np

from fitstudy_kernels.runtime.jit import jit_no_allocation
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import load_vector
from fitstudy_kernels.simd.vectors import LANES, broadcast_vector, fma, reduce_sum


@jit_no_allocation
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return Σ a[i]·b[i] over len(a)."""
    vectorized_length = len(a) // LANES * LANES
    sums = broadcast_vector(0.0)
    for index in range(0, vectorized_length, LANES):
        sums = fma(load_vector(a, 0, index), load_vector(b, 0, index), sums)
    result = reduce_sum(sums)
    for index in make_unsigned_range(vectorized_length, len(a)):
        result = fma(a[index], b[index], result)
    return result


@jit_no_allocation
def add_scaled_vector(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    """Set target += scale·source over len(source)."""
    for index in range(len(source)):
        target[index] = fma(scale, source[index], target[index])


@jit_no_allocation
def copy_scaled_vector(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    """Set target = scale·source over len(target)."""
    for index in range(len(target)):
        target[index] = scale * source[index]
