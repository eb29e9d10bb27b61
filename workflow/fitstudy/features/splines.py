"""The nonlinear terms of a natural cubic spline in one feature."""

from typing import NamedTuple

import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy_kernels.splines import fit_spline_basis

# The penalty on the smoothest nonlinear term, relative to that on a standardized linear term.
_MIN_PENALTY_FACTOR = 4.0
_RELATIVE_PRECISION = 1e-14  # values that differ by less are the same candidate for a knot
_MIN_KNOT_SPACING = 1e-9  # as a fraction of the range; closer knots make the basis imprecise


class SplineTerm(NamedTuple):
    """One function of a spline basis."""

    pieces: np.ndarray  # see `fitstudy_kernels.splines`
    penalty_factor: float  # proportional to its roughness


def fit_spline_terms(
    distinct_values: np.ndarray, frequencies: np.ndarray, degrees_of_freedom: int
) -> list[SplineTerm]:
    """Return the terms that, with the feature itself, span a natural cubic spline.

    Parameters
    ----------
    distinct_values : array of shape (value_count,)
        Sorted. The knots are at their evenly spaced quantiles, from the first to the last.
    frequencies : array of shape (value_count,)
        Their relative frequencies, under which the terms are standardized and uncorrelated.
    degrees_of_freedom : int
        It is lowered to at most value_count - 1.

    Returns
    -------
    list of SplineTerm
        `degrees_of_freedom` - 1 terms, from the smoothest to the roughest.
    """
    value_gaps = np.diff(distinct_values, prepend=-np.inf)
    candidates = distinct_values[value_gaps > _RELATIVE_PRECISION * np.abs(distinct_values)]
    interval_count = min(degrees_of_freedom, len(candidates) - 1)
    if interval_count < 2:
        return []
    positions = np.arange(interval_count + 1) * (len(candidates) - 1)
    lower, remainders = np.divmod(positions, interval_count)
    gaps = candidates[np.minimum(lower + 1, lower[-1])] - candidates[lower]
    knots = candidates[lower] + remainders / interval_count * gaps
    knots = knots[np.diff(knots, prepend=-np.inf) > _MIN_KNOT_SPACING * (knots[-1] - knots[0])]
    if len(knots) < 3:
        return []
    splines, roughness = fit_spline_basis(distinct_values, frequencies, knots)
    if not (np.isfinite(splines).all() and roughness.min() > 0):
        raise NumericOverflowError
    penalty_factors = _MIN_PENALTY_FACTOR * roughness / roughness.min()
    return [
        SplineTerm(splines[index], float(penalty_factors[index]))
        for index in roughness.argsort(stable=True)
    ]
