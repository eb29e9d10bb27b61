"""A damped Cholesky factorization A = UᵀU, from which variables can be removed.

Penalized solvers factorize many matrices and need no rank, so they use this instead of `ldl`, which
takes several times as long. A *factor* is square, with a size that is a multiple of 8. Its upper
triangle holds U, and a removed variable has a row of zeros.
"""

import numpy as np

from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, copy_scaled_vector, dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_inline,
    jit_internal,
    jit_no_allocation,
)
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros, make_unsigned_range, pad_length
from fitstudy_kernels.simd.load_store import load_vector, store_vectors
from fitstudy_kernels.simd.vectors import LANES, fma

# The relative increase of the diagonal. It exceeds the rounding error of a Gram matrix, so a
# singular one becomes positive definite.
DAMPING = 2.0**-40
_PANEL_HEIGHT = 4


@jit_inline
def _update_panel(factor: np.ndarray, top: int) -> None:
    """Subtract the contribution of the finished rows `factor[:top]` from the next four rows."""
    for column in range(top // LANES * LANES, len(factor), LANES):
        a, b = load_vector(factor, top, column), load_vector(factor, top + 1, column)
        c, d = load_vector(factor, top + 2, column), load_vector(factor, top + 3, column)
        for k in range(top):
            u, multipliers = -load_vector(factor, k, column), factor[np.uint64(k)]
            a = fma(multipliers[np.uint64(top)], u, a)
            b = fma(multipliers[np.uint64(top + 1)], u, b)
            c = fma(multipliers[np.uint64(top + 2)], u, c)
            d = fma(multipliers[np.uint64(top + 3)], u, d)
        store_vectors(factor, top, column, a)
        store_vectors(factor, top + 1, column, b)
        store_vectors(factor, top + 2, column, c)
        store_vectors(factor, top + 3, column, d)


@jit_entry_point
def factorize_cholesky(matrix: np.ndarray, indices: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Return the factor of the rows and columns `indices` of `matrix` + diag(`ridge`).

    `matrix` is symmetric positive semidefinite. A variable without a positive pivot is removed.
    """
    size = pad_length(len(indices))
    factor, min_pivots = allocate_aligned_zeros(size, size), np.zeros(size)
    for i in range(len(indices)):
        row = matrix[indices[i]]
        for j in make_unsigned_range(i, len(indices)):
            factor[i, j] = row[np.uint64(indices[j])]
        factor[i, i] = (factor[i, i] + ridge[indices[i]]) * (1.0 + DAMPING)
        min_pivots[i] = 0.5 * DAMPING * abs(factor[i, i])
    for top in range(0, size, _PANEL_HEIGHT):
        if is_interrupted(top // _PANEL_HEIGHT, size * size):
            break
        _update_panel(factor, top)
        for i in range(top, top + _PANEL_HEIGHT):
            row = factor[i][i:]
            for k in range(top, i):
                add_scaled_vector(row, -factor[k, i], factor[k][i:])
            copy_scaled_vector(row, 1.0 / np.sqrt(row[0]) if row[0] > min_pivots[i] else 0.0, row)
    return factor


@jit_entry_point
def solve_upper_triangle(factor: np.ndarray, x: np.ndarray) -> None:
    """Set x = U⁻¹·x over len(x), with 0 for the removed variables."""
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] - dot(x[i + 1 :], factor[i][i + 1 :])) / factor[i, i] if factor[i, i] else 0.0


@jit_internal
def solve_cholesky(factor: np.ndarray, x: np.ndarray) -> None:
    """Set x = A⁻¹·x over len(x), with 0 for the removed variables."""
    for i in range(len(x)):
        x[i] = x[i] / factor[i, i] if factor[i, i] else 0.0
        add_scaled_vector(x[i + 1 :], -x[i], factor[i][i + 1 : len(x)])
    solve_upper_triangle(factor, x)


@jit_no_allocation
def remove_variable(factor: np.ndarray, index: int) -> None:
    """Update `factor` to that of A without row and column `index`, by Givens rotations."""
    removed_row = factor[index]
    removed_row[index] = 0.0
    for i in range(index + 1, len(factor)):
        row = factor[i]
        if row[i]:
            radius = np.sqrt(fma(row[i], row[i], removed_row[i] * removed_row[i]))
            cosine, sine = row[i] / radius, removed_row[i] / radius
            for j in make_unsigned_range(i, len(factor)):
                a, b = row[j], removed_row[j]
                row[j], removed_row[j] = fma(cosine, a, sine * b), fma(cosine, b, -sine * a)
        removed_row[i] = 0.0
