"""The seeded bootstrap of a ratio estimator."""

from functools import lru_cache

import numpy as np

from fitstudy.statistics.estimate import Interval
from fitstudy.statistics.random_streams import RandomStream
from fitstudy.statistics.ratio_estimator import RatioEstimator
from fitstudy_kernels.metrics import compute_bootstrap_sums
from fitstudy_kernels.sampling import draw_bootstrap_counts

DRAW_COUNT = 3999
TAIL_DRAW_COUNT = (DRAW_COUNT + 1) // 40  # 2.5% of the draws
MAX_BOOTSTRAP_UNITS = 3000  # above this, Student's t is as accurate and much faster


def bootstrap_estimator(estimator: RatioEstimator) -> tuple[np.ndarray, np.ndarray]:
    """Resample the units of `estimator`. Estimators with equal unit counts get the same draws.

    Returns
    -------
    shifts, standard_errors : ndarray of shape (DRAW_COUNT,)
        Each draw's value minus `estimator.value`, and its own standard error.
    """
    # Scaled to about 1, so that the squares cannot overflow.
    influences = estimator.influences / estimator.standard_error
    weights = estimator.denominators / estimator.denominators.sum()
    terms = np.array(
        [influences, weights, influences * influences, influences * weights, weights * weights]
    )
    unit_count = estimator.unit_count
    influence_sums, weight_sums, influence_squares, products, weight_squares = (
        compute_bootstrap_sums(_draw_counts(unit_count), terms)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        shifts = influence_sums / weight_sums
        squares = influence_squares - 2 * shifts * products + shifts * shifts * weight_squares
        errors = np.sqrt(np.maximum(squares, 0) * unit_count / (unit_count - 1)) / weight_sums
    return shifts * estimator.standard_error, errors * estimator.standard_error


def compute_percentile_interval(draws: np.ndarray) -> Interval:
    """Return the 2.5th and 97.5th percentile of `DRAW_COUNT` draws."""
    low, high = np.sort(draws)[[TAIL_DRAW_COUNT - 1, -TAIL_DRAW_COUNT]]
    return low, high


@lru_cache(maxsize=1)
def _draw_counts(unit_count: int) -> np.ndarray:
    counts = np.zeros((unit_count, DRAW_COUNT), np.uint8)
    draw_bootstrap_counts(0, int(RandomStream.BOOTSTRAP), counts)
    return counts
