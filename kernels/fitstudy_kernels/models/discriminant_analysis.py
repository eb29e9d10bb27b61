"""Maximum-likelihood Gaussians per class: LDA, QDA and Gaussian naive Bayes.

The fit is restricted to the subspace that the rows span. If a covariance is singular within that
subspace, the likelihood has no maximum. The covariance is then shrunk toward a broader one (pooled,
or overall variances), as if additional rows had been drawn from that.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.elementary import compute_log
from fitstudy_kernels.linalg.ldl import SUM_ERROR, factorize_ldl, solve_ldl, zero_row_and_column
from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, copy_scaled_vector, dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal


class ClassGaussians(NamedTuple):
    """The fitted distributions. Term 0 is the constant."""

    center: np.ndarray  # (term_count,): the mean of all rows
    log_priors: np.ndarray  # (class_count,)
    means: np.ndarray  # (class_count, term_count), relative to `center`
    is_retained: np.ndarray  # (term_count,): neither constant nor collinear
    factors: np.ndarray  # (1 or class_count, term_count, term_count): of covariances; see `ldl`
    is_shrunk: np.ndarray  # (class_count + 1,): each class's covariance, then the pooled one


@jit_internal
def _factorize_covariance(
    scatter: np.ndarray,
    row_count: float,
    is_retained: np.ndarray,
    rounding_variances: np.ndarray,
    factor: np.ndarray,
) -> int:
    """Set `factor` to that of scatter / row_count over the retained terms, and return its rank."""
    term_count = len(is_retained)
    diagonal_errors = np.empty(term_count)
    for j in range(term_count):
        copy_scaled_vector(factor[j], 1.0 / row_count, scatter[j])
        diagonal_errors[j] = SUM_ERROR * factor[j, j] + rounding_variances[j]
    for j in range(term_count):
        if not is_retained[j]:
            zero_row_and_column(factor, j)
    factorize_ldl(factor, diagonal_errors)
    rank = 0
    for j in range(term_count):
        rank += factor[j, j] > 0.0
    return rank


@jit_internal
def _compute_scatters(
    centers: np.ndarray, grams: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the overall mean, the class means relative to it, and the scatter matrices.

    The scatter matrices are those of each class, then the within-class and the total scatter.
    """
    class_count, term_count = centers.shape
    center, means = centers[0].copy(), np.zeros((class_count, term_count))
    scatters, shift = np.zeros((class_count + 2, term_count, term_count)), np.zeros(term_count)
    row_count = 0.0
    for k in range(class_count):
        if is_interrupted(k, term_count * term_count):
            break
        class_size = grams[k, 0, 0]
        row_count += class_size
        for j in range(1, term_count):
            means[k, j] = centers[k, j] - center[j] + grams[k, 0, j] / class_size
            shift[j] += class_size * means[k, j]
            copy_scaled_vector(scatters[k, j], 1.0, grams[k, j])
            add_scaled_vector(scatters[k, j], -grams[k, 0, j] / class_size, grams[k, 0])
            add_scaled_vector(scatters[-2, j], 1.0, scatters[k, j])
    for j in range(1, term_count):
        mean = center[j] + shift[j] / row_count
        shift[j], center[j] = mean - center[j], mean  # the shift after `mean` was rounded
        copy_scaled_vector(scatters[-1, j], 1.0, scatters[-2, j])
    for k in range(class_count):
        if is_interrupted(k, term_count * term_count):
            break
        add_scaled_vector(means[k], -1.0, shift)
        for j in range(1, term_count):
            add_scaled_vector(scatters[-1, j], grams[k, 0, 0] * means[k, j], means[k])
    return center, means, scatters


@jit_internal
def _fit_gaussians(
    centers: np.ndarray, grams: np.ndarray, relative_precision: np.ndarray, is_shared: bool
) -> ClassGaussians:
    class_count, term_count = centers.shape
    center, means, scatters = _compute_scatters(centers, grams)
    within_scatter, total_scatter = scatters[-2], scatters[-1]
    row_count, log_priors = 0.0, np.empty(class_count)
    for k in range(class_count):
        row_count += grams[k, 0, 0]
    for k in range(class_count):
        log_priors[k] = compute_log(grams[k, 0, 0] / row_count)
    rounding_variances, is_retained = np.zeros(term_count), np.zeros(term_count, np.bool_)
    for j in range(1, term_count):
        variance = total_scatter[j, j] / row_count
        rounding_variances[j] = relative_precision[j] ** 2 * (variance + center[j] ** 2)
        is_retained[j] = variance > rounding_variances[j]
    factors = np.empty((1 if is_shared else class_count, term_count, term_count))
    is_shrunk = np.zeros(class_count + 1, np.bool_)
    term_arguments = (is_retained, rounding_variances)

    # If the rank is limited by the row count, later terms are not truly collinear: drop none.
    total_rank = _factorize_covariance(total_scatter, row_count, *term_arguments, factors[0])
    rank = 0
    for j in range(term_count):
        is_retained[j] = is_retained[j] and (total_rank >= row_count - 1 or factors[0, j, j] > 0.0)
        rank += is_retained[j]

    pooled_count = row_count
    if _factorize_covariance(within_scatter, row_count, *term_arguments, factors[0]) < rank:
        is_shrunk[class_count], pooled_count = True, row_count + rank
        for j in range(term_count):
            within_scatter[j, j] += rank * total_scatter[j, j] / row_count
        _factorize_covariance(within_scatter, pooled_count, *term_arguments, factors[0])
    for k in range(0 if is_shared else class_count):
        if is_interrupted(k, term_count**3):
            break
        if _factorize_covariance(scatters[k], grams[k, 0, 0], *term_arguments, factors[k]) < rank:
            is_shrunk[k] = True
            for j in range(term_count):
                add_scaled_vector(scatters[k, j], rank / pooled_count, within_scatter[j])
            _factorize_covariance(scatters[k], grams[k, 0, 0] + rank, *term_arguments, factors[k])
    return ClassGaussians(center, log_priors, means, is_retained, factors, is_shrunk)


@jit_entry_point
def fit_discriminants(
    centers: np.ndarray, grams: np.ndarray, relative_precision: np.ndarray, is_shared: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]:
    """Fit linear or quadratic discriminant functions of z = terms - center.

    Parameters
    ----------
    centers : ndarray of shape (class_count, term_count)
    grams : ndarray of shape (class_count, term_count, term_count)
        Both from `compute_gram_matrices`, with one group per class.
    relative_precision : ndarray of shape (term_count,)
        See `TermMetadata`.
    is_shared : bool
        Whether all classes have one covariance (LDA) or each has its own (QDA).

    Returns
    -------
    center : ndarray of shape (term_count,)
    coefficients : ndarray of shape (class_count, 1 if is_shared else term_count, term_count)
        With `is_shared`, class k's score is coefficients[k, 0]·z. Otherwise coefficients[k] is a
        lower triangular whitening matrix W, and the score is offsets[k] - ½‖W·z‖².
    offsets : ndarray of shape (class_count,)
    is_retained, is_shrunk : ndarray of bool
        See `ClassGaussians`.
    is_finite : bool
        Whether `grams` is finite.
    """
    center, offsets, means, is_retained, factors, is_shrunk = _fit_gaussians(
        centers, grams, relative_precision, is_shared
    )
    class_count, term_count = means.shape
    coefficients = np.zeros((class_count, 1 if is_shared else term_count, term_count))
    is_finite = True
    for k in range(class_count):
        if is_interrupted(k, term_count * term_count):
            break
        for j in range(term_count):
            is_finite &= np.isfinite(grams[k, j, j])
        if is_shared:
            solve_ldl(factors[0], means[k], coefficients[k, 0])
            coefficients[k, 0, 0] = offsets[k] - 0.5 * dot(coefficients[k, 0], means[k])
            continue
        for j in range(term_count):
            variance = factors[k, j, j]
            if variance > 0.0:
                row = coefficients[k, j]
                row[j] = 1.0 / np.sqrt(variance)
                copy_scaled_vector(row[:j], row[j], factors[k, j])
                row[0] = -dot(row, means[k])
                offsets[k] -= 0.5 * compute_log(variance)
    return center, coefficients, offsets, is_retained, is_shrunk, is_finite


@jit_entry_point
def fit_diagonal_discriminants(
    class_sizes: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    relative_precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Fit Gaussian naive Bayes: class k's score is offsets[k] - ½‖(z - means[k])·scales[k]‖².

    Parameters
    ----------
    class_sizes : ndarray of shape (class_count,)
        The total weight of each class.
    means, variances : ndarray of shape (class_count, term_count)
        From `compute_moments`, with one group per class.
    relative_precision : ndarray of shape (term_count,)
        See `TermMetadata`.

    Returns
    -------
    scales : ndarray of shape (class_count, term_count)
        Inverse standard deviations; 0 for a term that is constant over all rows.
    offsets : ndarray of shape (class_count,)
    is_shrunk : ndarray of shape (term_count,)
        Whether the term is constant within a class, which then uses a fraction of its variance.
    is_finite : bool
    """
    class_count, term_count = means.shape
    priors, offsets = np.empty(class_count), np.empty(class_count)
    row_count = class_sizes.sum()
    for k in range(class_count):
        priors[k] = class_sizes[k] / row_count
        offsets[k] = compute_log(priors[k])
    scales, is_shrunk = np.zeros((class_count, term_count)), np.zeros(term_count, np.bool_)
    is_finite = True
    for j in range(1, term_count):
        mean = total_variance = 0.0
        for k in range(class_count):
            mean += priors[k] * means[k, j]
        for k in range(class_count):
            total_variance += priors[k] * (variances[k, j] + (means[k, j] - mean) ** 2)
        is_finite &= np.isfinite(total_variance)
        rounding_variance = relative_precision[j] ** 2 * (total_variance + mean * mean)
        for k in range(class_count if total_variance > rounding_variance else 0):
            variance = variances[k, j]
            if variance <= rounding_variance:
                variance, is_shrunk[j] = total_variance / (class_sizes[k] + 1), True
            scales[k, j] = 1.0 / np.sqrt(variance)
            offsets[k] -= 0.5 * compute_log(variance)
    return scales, offsets, is_shrunk, is_finite
