"""Factorizing a penalized Gram matrix, for least squares and as a preconditioner."""

from typing import Any, NamedTuple

import numpy as np

from fitstudy_kernels.linalg.ldl import (
    PRECISE_SUM_ERROR,
    SUM_ERROR,
    factorize_ldl,
    zero_row_and_column,
)
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal
from fitstudy_kernels.simd.double_double import cast_to_precision, join_parts, round_to_float64


class TermMetadata(NamedTuple):
    """Per-term inputs to the penalty and to collinearity detection, each of shape (term_count,)."""

    penalty_factors: np.ndarray  # multiply `l2`; 0 for a term that is not penalized
    relative_precision: np.ndarray  # a bound on the relative error of the term's input values


class GramFactorization(NamedTuple):
    """The result of `factorize_gram`."""

    factor: np.ndarray  # (size, size): of the Gram matrix plus the penalty; see `ldl`
    standard_deviations: np.ndarray  # (term_count,); 0 for a constant term
    penalty: np.ndarray  # (term_count,): the objective includes ½·Σ penalty·w²
    relative_error_bound: float  # see `factorize_ldl`; NaN if the Gram matrix is not finite


@jit_internal
def _factorize_in_place(
    matrix: Any,
    sum_error: float,
    center: np.ndarray,
    metadata: TermMetadata,
    l2: float,
    standardize: bool,
    fit_intercept: bool,
) -> tuple[np.ndarray, np.ndarray, float]:
    term_count, total_weight = len(metadata.penalty_factors), round_to_float64(matrix[0, 0])
    divisor = cast_to_precision(matrix, total_weight)
    standard_deviations, penalty = np.zeros(term_count), np.zeros(term_count)
    diagonal_errors = np.zeros(term_count)
    for j in range(len(matrix)):
        if not np.isfinite(round_to_float64(matrix[j, j])):
            return standard_deviations, penalty, np.nan
    for j in range(term_count):
        shift = matrix[0, j] / divisor
        variance = round_to_float64(matrix[j, j] / divisor - shift * shift)
        mean_square = variance + (center[j] + round_to_float64(shift)) ** 2
        rounding_variance = metadata.relative_precision[j] ** 2 * mean_square
        diagonal_errors[j] = (
            sum_error * round_to_float64(matrix[j, j]) + total_weight * rounding_variance
        )
        if variance * total_weight > diagonal_errors[j]:
            standard_deviations[j] = np.sqrt(variance)
        elif fit_intercept and j > 0:
            zero_row_and_column(matrix, j)
        penalty_scale = variance if standardize and standard_deviations[j] > 0.0 else 1.0
        if standard_deviations[j] > 0.0 or not fit_intercept:
            penalty[j] = l2 * penalty_scale * metadata.penalty_factors[j]
            matrix[j, j] = matrix[j, j] + cast_to_precision(matrix, penalty[j])
    if not fit_intercept:
        zero_row_and_column(matrix, 0)
    return standard_deviations, penalty, factorize_ldl(matrix, diagonal_errors)


@jit_entry_point
def factorize_gram(
    gram: np.ndarray,
    center: np.ndarray,
    metadata: TermMetadata,
    l2: float,
    standardize: bool,
    fit_intercept: bool,
) -> GramFactorization:
    """Factorize XᵀX + diag(penalty). The responses' rows then hold the negated coefficients.

    `gram`, shape (size, size), and `center`, shape (size,), come from `compute_gram_matrices`. A
    term's penalty is `l2`, multiplied by the term's variance if `standardize` is true.
    """
    factor = gram.copy()
    diagnostics = _factorize_in_place(
        factor, SUM_ERROR, center, metadata, l2, standardize, fit_intercept
    )
    return GramFactorization(factor, *diagnostics)


@jit_entry_point
def factorize_precise_gram(
    parts: np.ndarray,
    center: np.ndarray,
    metadata: TermMetadata,
    l2: float,
    standardize: bool,
    fit_intercept: bool,
) -> tuple[GramFactorization, np.ndarray]:
    """Like `factorize_gram`, for `compute_precise_gram`. Also returns the factor's low part."""
    high, low = parts[0].copy(), parts[1].copy()
    diagnostics = _factorize_in_place(
        join_parts(high, low), PRECISE_SUM_ERROR, center, metadata, l2, standardize, fit_intercept
    )
    return GramFactorization(high, *diagnostics), low
