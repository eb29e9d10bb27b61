"""A statistic expressed as a ratio of two sums over independent units (rows or clusters)."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np

from fitstudy.statistics.numeric import compute_standard_deviation


@dataclass(frozen=True, eq=False)
class RatioEstimator:
    """The statistic `sum(numerators) / sum(denominators)`, with delta-method standard errors.

    Attributes
    ----------
    numerators, denominators : ndarray of shape (unit_count,)
    effective_sample_size : float
        The equivalent number of equally weighted units. It depends on the targets and the
        clusters, never on the predictions.
    row_sample_size : float, optional
        If the units are clusters, the effective sample size of their rows.
    """

    numerators: np.ndarray
    denominators: np.ndarray
    effective_sample_size: float
    row_sample_size: float | None = None

    @classmethod
    def from_values(cls, values: np.ndarray, weights: np.ndarray) -> Self:
        """Return the estimator of the weighted mean of `values`."""
        return cls(values * weights, weights, compute_effective_sample_size(weights))

    @property
    def unit_count(self) -> int:
        return len(self.numerators)

    @cached_property
    def value(self) -> float:
        return float(self.numerators.sum() / self.denominators.sum())

    @cached_property
    def influences(self) -> np.ndarray:
        """The first-order contribution of each unit to `value`. They sum to zero."""
        return (self.numerators - self.value * self.denominators) / self.denominators.sum()

    @cached_property
    def standard_error(self) -> float:
        return compute_standard_deviation(self.influences) * sqrt(self.unit_count)

    @cached_property
    def log_influences(self) -> np.ndarray:
        """The jackknife influences on `log(value)`, to second order. `value` must be positive.

        With a few skewed units, they are larger and safer than the first-order ones. Unlike
        the exact ones, they stay bounded if one unit holds nearly all of a sum.
        """
        remaining_fractions = 1 - self.denominators / self.denominators.sum()
        changes = self.influences / self.value / np.maximum(remaining_fractions, 0.5)
        return (changes + changes * changes / 2) * (1 - 1 / self.unit_count)

    def aggregate_clusters(self, cluster_indices: np.ndarray | None) -> RatioEstimator:
        """Return the estimator whose units are clusters. None leaves each unit on its own."""
        if cluster_indices is None:
            return self
        cluster_size = compute_effective_sample_size(np.bincount(cluster_indices))
        return RatioEstimator(
            np.bincount(cluster_indices, self.numerators),
            np.bincount(cluster_indices, self.denominators),
            min(self.effective_sample_size, cluster_size),
            self.effective_sample_size,
        )

    def __sub__(self, other: RatioEstimator) -> RatioEstimator:
        """Return the paired difference. `other` must have the same units and denominators."""
        return replace(self, numerators=self.numerators - other.numerators)


def compute_effective_sample_size(weights: np.ndarray) -> float:
    """Return Kish's effective sample size, `sum(weights)² / sum(weights²)`."""
    return float(np.square(weights.sum()) / np.square(weights).sum())
