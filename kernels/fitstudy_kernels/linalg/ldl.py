"""A rank-revealing LDLᵀ factorization of symmetric positive semidefinite matrices.

A *factor* is a square matrix that stores U = L⁻¹ and D, so that A⁻¹ = Uᵀ·D⁻¹·U. Left of the
diagonal, row i holds the u for which term i + Σⱼ uⱼ·term j is orthogonal to all earlier terms. The
diagonal holds the pivot d, that residual's sum of squares, or 0 if term i is dropped as collinear.
"""

from typing import Any

import numpy as np

from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_no_allocation
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.double_double import cast_to_precision, round_to_float64
from fitstudy_kernels.simd.vectors import fma

# Bounds on the relative error of a long sum of products, in float64 and in double-double.
SUM_ERROR = 2.0**-45
PRECISE_SUM_ERROR = 2.0**-97


@jit_no_allocation
def factorize_ldl(matrix: Any, diagonal_errors: np.ndarray) -> float:
    """Replace `matrix` by its factor, reading only the upper triangle.

    Parameters
    ----------
    matrix : float64 or double-double array of shape (size, size)
        Rows from term_count on are responses. They end as the negated least-squares coefficients,
        with the residual sum of squares on the diagonal.
    diagonal_errors : ndarray of shape (term_count,)
        A bound on the absolute error of matrix[i, i]. A term is dropped if its pivot does not
        exceed the propagated error, which makes the rank independent of the units.

    Returns
    -------
    float
        The largest relative error bound of any pivot; 1 if a nonzero term was dropped.
    """
    size, relative_error_bound = len(matrix), 0.0
    for i in range(size):
        if is_interrupted(i, size * size):
            break
        row = matrix[i]
        is_nonzero = round_to_float64(row[i]) > 0.0
        for j in range(i):
            pivot_row = matrix[j]
            row[j] = cast_to_precision(matrix, 0.0)
            if j < len(diagonal_errors) and round_to_float64(pivot_row[j]) > 0.0:
                multiplier = -(pivot_row[i] / pivot_row[j])
                row[j] = multiplier
                for k in make_unsigned_range(0, j):
                    row[k] = fma(multiplier, pivot_row[k], row[k])
                for k in make_unsigned_range(i, size):
                    row[k] = fma(multiplier, pivot_row[k], row[k])
        if i < len(diagonal_errors):
            tolerance = diagonal_errors[i]
            for j in range(i):
                tolerance += round_to_float64(row[j]) ** 2 * diagonal_errors[j]
            pivot = round_to_float64(row[i])
            if pivot > tolerance:
                relative_error_bound = max(relative_error_bound, tolerance / pivot)
            else:
                row[i] = cast_to_precision(matrix, 0.0)
                relative_error_bound = 1.0 if is_nonzero else relative_error_bound
    return relative_error_bound


@jit_no_allocation
def solve_ldl(factor: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """Set x = A⁻¹·b over len(x), with 0 for the dropped terms."""
    for i in range(len(x)):
        x[i] = 0.0
        if factor[i, i] > 0.0:
            u = factor[i][:i]
            x[i] = (b[i] + dot(u, b)) / factor[i, i]
            add_scaled_vector(x, x[i], u)


@jit_no_allocation
def zero_row_and_column(matrix: Any, index: int) -> None:
    """Zero row and column `index`, so that `factorize_ldl` drops that term."""
    for other in range(len(matrix)):
        matrix[index, other] = matrix[other, index] = cast_to_precision(matrix, 0.0)


@jit_entry_point
def project_to_minimum_norm(
    factor: np.ndarray, standard_deviations: np.ndarray, coefficients: np.ndarray
) -> None:
    """Replace each row w of `coefficients` by the equivalent one of least ‖standard_deviations·w‖.

    This is the limit of a vanishing ridge penalty, and does not depend on the order of the terms.
    The rows N of U that belong to dropped terms span the null space. In standardized units, the
    retained part of the result is (I + NᵀN)⁻¹·w.

    `standard_deviations` has shape (term_count,), and `coefficients` (output_count, term_count).
    """
    terms = range(1, len(standard_deviations))
    retained = [j for j in terms if standard_deviations[j] > 0.0 and factor[j, j] > 0.0]
    dropped = [j for j in terms if standard_deviations[j] > 0.0 and factor[j, j] == 0.0]
    rank = len(retained)
    null_space, system = np.zeros((len(dropped), rank)), np.zeros((rank, rank))
    for d, j in enumerate(dropped):
        if is_interrupted(d, rank * rank):
            break
        for k, i in enumerate(retained):
            if i < j:
                null_space[d, k] = factor[j, i] * standard_deviations[i] / standard_deviations[j]
        for k in range(rank):
            add_scaled_vector(system[k], null_space[d, k], null_space[d])
    for k in range(rank):
        system[k, k] += 1.0
    factorize_ldl(system, np.zeros(rank))
    standardized, projected = np.empty(rank), np.empty(rank)
    for output in range(len(coefficients)):
        if is_interrupted(output, factor.size):
            break
        w = coefficients[output]
        for k, i in enumerate(retained):
            standardized[k] = w[i] * standard_deviations[i]
        solve_ldl(system, standardized, projected)
        for d, j in enumerate(dropped):
            w[j] = -dot(null_space[d], projected) / standard_deviations[j]
            add_scaled_vector(w, w[j], factor[j][:j])
