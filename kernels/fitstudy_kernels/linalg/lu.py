"""Matrix inversion by LU factorization with partial pivoting, without a rank check.

The lessons use it to show the effect of a singular matrix. Models use the rank-revealing `ldl`.
"""

import numpy as np

from fitstudy_kernels.elementary import compute_log
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_no_allocation


@jit_no_allocation
def _factorize_lu(matrix: np.ndarray, right_sides: np.ndarray) -> float:
    """Replace `matrix` by U and `right_sides` by L⁻¹·P·right_sides. Returns ln |det matrix|."""
    size, log_determinant = len(matrix), 0.0
    for k in range(size):
        if is_interrupted(k, matrix.size):
            break
        pivot = k
        for i in range(k + 1, size):
            if abs(matrix[i, k]) > abs(matrix[pivot, k]):
                pivot = i
        for j in range(size):
            matrix[k, j], matrix[pivot, j] = matrix[pivot, j], matrix[k, j]
            right_sides[k, j], right_sides[pivot, j] = right_sides[pivot, j], right_sides[k, j]
        log_determinant += compute_log(abs(matrix[k, k]))
        for i in range(k + 1, size):
            multiplier = matrix[i, k] / matrix[k, k]
            for j in range(size):
                matrix[i, j] -= multiplier * matrix[k, j]
                right_sides[i, j] -= multiplier * right_sides[k, j]
    return log_determinant


@jit_no_allocation
def _solve_upper_triangular(upper: np.ndarray, right_sides: np.ndarray) -> None:
    for i in range(len(upper) - 1, -1, -1):
        if is_interrupted(i, upper.size):
            break
        for j in range(len(upper)):
            for k in range(i + 1, len(upper)):
                right_sides[i, j] -= upper[i, k] * right_sides[k, j]
            right_sides[i, j] /= upper[i, i]


@jit_entry_point
def _invert_each(matrices: np.ndarray, inverses: np.ndarray, log_determinants: np.ndarray) -> None:
    for m in range(len(matrices)):
        if is_interrupted(m, matrices.shape[1] ** 3):
            break
        log_determinants[m] = _factorize_lu(matrices[m], inverses[m])
        _solve_upper_triangular(matrices[m], inverses[m])


def invert_matrices(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return A⁻¹ and ln |det A| for each A in `matrices`, shape (count, size, size).

    If a pivot is exactly 0, neither result is finite.
    """
    count, size, _ = matrices.shape
    inverses, log_determinants = np.tile(np.eye(size), (count, 1, 1)), np.empty(count)
    _invert_each(np.array(matrices, np.float64, order="C"), inverses, log_determinants)
    return inverses, log_determinants
