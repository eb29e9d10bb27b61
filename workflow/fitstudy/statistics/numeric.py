"""Array operations that tolerate NaN, extreme magnitudes and rounding error."""

import numpy as np

RELATIVE_TOLERANCE = 1e-9  # a relative difference that rounding error alone can cause


def drop_nan(values: np.ndarray) -> np.ndarray:
    """Return the items of `values` that are not NaN."""
    return values[~np.isnan(values)]


def round_to_significant_digits(value: float) -> float:
    """Round `value` to 10 digits, which hides the summation order and SciPy's last digits."""
    return float(f"{value:.9e}")


def compute_standard_deviation(values: np.ndarray) -> float:
    """Return the sample standard deviation of `values`, or 0 for a single value.

    Deviations are scaled first, because the squared errors of a poor fit can overflow when they
    are squared again.
    """
    deviations = values - values.mean()
    if (scale := np.abs(deviations).max()) == 0:
        return 0.0
    return float(scale * np.sqrt(np.square(deviations / scale).sum() / (len(values) - 1)))
