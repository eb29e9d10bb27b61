"""Gaussian classifiers by the formulas of the slides, with no handling of a singular covariance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitstudy.errors import StudyError
from fitstudy_kernels.elementary import log
from fitstudy_kernels.linalg.lu import invert_matrices


class ReferenceGaussian(NamedTuple):
    """The Gaussian of one class, with the number of its training rows."""

    row_count: int
    mean: np.ndarray
    covariance: np.ndarray


def fit_gaussian(x: np.ndarray, center: np.ndarray | None = None) -> ReferenceGaussian:
    """Return the maximum-likelihood Gaussian of `x`, of shape (row_count, feature_count).

    If `center` is given, the covariance is the scatter about `center` instead of the mean.
    """
    mean = x.mean(axis=0)
    deviations = x - (mean if center is None else center)
    with np.errstate(over="ignore", invalid="ignore"):  # compute_log_density raises on overflow
        covariance = (deviations[:, :, None] * deviations[:, None]).mean(axis=0)
    return ReferenceGaussian(len(x), mean, covariance)


def replace_with_pooled_covariance(
    first: ReferenceGaussian, second: ReferenceGaussian
) -> tuple[ReferenceGaussian, ReferenceGaussian]:
    """Return both Gaussians with the mean of their covariances, weighted by their row counts."""
    row_count = first.row_count + second.row_count
    pooled = (
        second.row_count / row_count * second.covariance
        + first.row_count / row_count * first.covariance
    )
    return first._replace(covariance=pooled), second._replace(covariance=pooled)


def compute_log_densities_by_order(
    gaussian: ReferenceGaussian, x: np.ndarray, column_orders: np.ndarray
) -> np.ndarray:
    """Return the log-density of each row of `x`, computed once for each order of the columns.

    Parameters
    ----------
    gaussian : ReferenceGaussian
    x : array of shape (row_count, feature_count)
    column_orders : integer array of shape (order_count, feature_count)
        Each row is a permutation of the column indices.

    Returns
    -------
    array of shape (order_count, row_count)
        Not finite for an order in which the LU factorization has a zero pivot.
    """
    covariances = gaussian.covariance[column_orders[:, :, None], column_orders[:, None]]
    inverses, log_determinants = invert_matrices(covariances)
    deviations = (x - gaussian.mean).T[column_orders.T]  # (feature_count, order_count, row_count)
    with np.errstate(invalid="ignore"):
        distances = sum(
            deviation * sum(inverses[:, i, j, None] * other for j, other in enumerate(deviations))
            for i, deviation in enumerate(deviations)
        )
        return -0.5 * (distances + log_determinants[:, None] + len(deviations) * log(2 * np.pi))


def compute_log_density(gaussian: ReferenceGaussian, x: np.ndarray) -> np.ndarray:
    """Return the log-density of each row of `x`. Raises StudyError if one is not finite."""
    [values] = compute_log_densities_by_order(gaussian, x, np.arange(len(gaussian.mean))[None])
    if not np.isfinite(values).all():
        raise StudyError("The covariance of a class has no inverse.")
    return values


def compute_log_odds(gaussians: Sequence[ReferenceGaussian], x: np.ndarray) -> np.ndarray:
    """Return the posterior log-odds of the second of two `gaussians` for each row of `x`."""
    first, second = (
        compute_log_density(gaussian, x) + log(gaussian.row_count) for gaussian in gaussians
    )
    return second - first


def transform_standard_normal(gaussian: ReferenceGaussian, z: np.ndarray) -> np.ndarray:
    """Return μ + L·z for `z` of shape (2, point_count), where L is the Cholesky factor of Σ."""
    (a, b), (_, c) = gaussian.covariance
    if a * c <= b * b:
        raise StudyError("The covariance of a class is singular: its rows are collinear.")
    first = np.sqrt(a) * z[0]
    second = b / a * first + np.sqrt(c - b * b / a) * z[1]
    return np.array([first, second]) + gaussian.mean[:, None]


def compute_ellipse(gaussian: ReferenceGaussian, radius: float) -> np.ndarray:
    """Return points at the Mahalanobis distance `radius` from the mean, of shape (2, 82)."""
    t = np.linspace(-1, 1, 41)
    # A rational parametrization, because the last bit of sin and cos depends on the platform.
    half_circle = np.array([1 - t * t, 2 * t]) / (1 + t * t)
    return transform_standard_normal(gaussian, radius * np.hstack([half_circle, -half_circle]))


def build_covariance_claims(prefix: str, gaussian: ReferenceGaussian) -> dict[str, float]:
    """Return the claims PREFIX.cov.00, PREFIX.cov.01 and PREFIX.cov.11."""
    return {f"{prefix}.cov.{i}{j}": gaussian.covariance[i, j] for i, j in ((0, 0), (0, 1), (1, 1))}
