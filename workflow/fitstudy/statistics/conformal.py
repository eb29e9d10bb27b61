"""Conformal prediction intervals from the absolute errors of out-of-fold predictions."""

from typing import NamedTuple, Self

import numpy as np

MAX_STORED_RANKS = 200  # evenly spaced; the largest errors are stored as well
LARGEST_RANK_COUNT = 50


class ErrorQuantiles(NamedTuple):
    """A prediction ± `half_widths[i]` covers a new target with probability `levels[i]`."""

    levels: list[float]
    half_widths: list[float]

    @classmethod
    def from_residuals(cls, residuals: np.ndarray) -> Self:
        """Use that a new error is at most the k-th of n errors with probability k / (n + 1)."""
        errors, count = np.sort(np.abs(residuals)), len(residuals)
        spaced = -(-np.arange(1, MAX_STORED_RANKS) * (count + 1) // MAX_STORED_RANKS)
        ranks = np.union1d(spaced, count - np.arange(LARGEST_RANK_COUNT)).clip(1, count)
        ranks = np.unique(ranks)
        return cls((ranks / (count + 1)).tolist(), errors[ranks - 1].tolist())

    def get_half_width(self, level: float) -> float | None:
        """Return the half width for coverage `level`, or None if the errors are too few."""
        index = int(np.searchsorted(self.levels, level - 1e-12))
        return self.half_widths[index] if index < len(self.levels) else None
