"""95% confidence intervals for proportions, AUCs, mean losses and cross-validated scores."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
lazy from scipy import special

from fitstudy.statistics.bootstrap import (
    DRAW_COUNT,
    MAX_BOOTSTRAP_UNITS,
    bootstrap_estimator,
    compute_percentile_interval,
)
from fitstudy.statistics.estimate import Estimate, Interval
from fitstudy.statistics.numeric import (
    RELATIVE_TOLERANCE,
    compute_standard_deviation,
    round_to_significant_digits,
)
from fitstudy.statistics.ratio_estimator import RatioEstimator
from fitstudy_kernels.elementary import exp, log

Z_CRITICAL = 1.959963984540054
MAX_FEW_CLUSTERS = 20


def compute_t_critical_value(degrees_of_freedom: int) -> float:
    """Return the 97.5th percentile of Student's t distribution."""
    return round_to_significant_digits(special.stdtrit(degrees_of_freedom, 0.975))


def compute_effective_t_critical_value(estimator: RatioEstimator) -> float:
    """Return the critical value of t for the effective sample size of `estimator`."""
    return compute_t_critical_value(max(1, round(estimator.effective_sample_size) - 1))


def compute_wilson_interval(proportion: float, count: float) -> Interval:
    """Return Wilson's score interval for a `proportion` of `count` independent trials."""
    weight = Z_CRITICAL * Z_CRITICAL / count
    center = (proportion + weight / 2) / (1 + weight)
    variance = proportion * (1 - proportion) / count + weight / (4 * count)
    half_width = Z_CRITICAL * sqrt(variance) / (1 + weight)
    return center - half_width, center + half_width


def compute_price_bonett_interval(success_counts: np.ndarray, trial_counts: np.ndarray) -> Interval:
    """Return Price and Bonett's interval for the mean of several independent proportions.

    Two successes and two failures are added, divided equally among the proportions.
    """
    count = len(trial_counts)
    trial_counts = trial_counts + 4 / count
    proportions = (success_counts + 2 / count) / trial_counts
    half_width = Z_CRITICAL * sqrt((proportions * (1 - proportions) / trial_counts).sum()) / count
    return proportions.mean() - half_width, proportions.mean() + half_width


def compute_inverse_design_effect(by_row: RatioEstimator, by_cluster: RatioEstimator) -> float:
    """Return Korn and Graubard's factor from the row count to the effective row count."""
    if by_cluster.unit_count == by_row.unit_count:
        return 1.0
    factor = by_cluster.effective_sample_size / by_row.effective_sample_size
    if by_cluster.standard_error > RELATIVE_TOLERANCE:
        factor = float(np.square(by_row.standard_error / by_cluster.standard_error))
    t_correction = np.square(Z_CRITICAL / compute_effective_t_critical_value(by_cluster))
    return min(1.0, factor * float(t_correction))


def compute_proportion_interval(
    value: float, by_row: RatioEstimator, by_cluster: RatioEstimator
) -> Interval:
    """Return Wilson's interval for a proportion of weighted and clustered rows.

    The row count is replaced by the number of independent rows that have the same variance.
    """
    count = by_row.effective_sample_size
    if np.ptp(by_row.denominators) > 0 and by_row.standard_error > RELATIVE_TOLERANCE:
        scale = Z_CRITICAL / compute_effective_t_critical_value(by_row) / by_row.standard_error
        count = min(by_row.unit_count, value * (1 - value) * scale * scale)
    return compute_wilson_interval(value, count * compute_inverse_design_effect(by_row, by_cluster))


def estimate_proportion(
    successes: np.ndarray, weights: np.ndarray, clusterings: Sequence[np.ndarray | None]
) -> Estimate:
    """Return the mean of the 0/1 `successes` with its interval. Rows of weight 0 are ignored."""
    is_trial = weights > 0
    by_row, intervals = RatioEstimator.from_values(successes[is_trial], weights[is_trial]), []
    for cluster_indices in clusterings:
        if cluster_indices is not None:
            cluster_indices = np.unique(cluster_indices[is_trial], return_inverse=True)[1]
        by_cluster = by_row.aggregate_clusters(cluster_indices)
        intervals.append(compute_proportion_interval(by_row.value, by_row, by_cluster))
    interval = max(intervals, key=np.ptp, default=(np.nan, np.nan))
    return Estimate.from_interval(by_row.value, interval, (0, 1))


def compute_logit_interval(value: float, estimator: RatioEstimator) -> Interval:
    """Return the t interval on the logit scale for a `value` between 0 and 1.

    If the standard error is zero, as for a perfect score, Wilson's interval is used instead.
    """
    if estimator.standard_error <= RELATIVE_TOLERANCE:
        return compute_wilson_interval(value, estimator.effective_sample_size)
    critical_value = compute_effective_t_critical_value(estimator)
    half_width = critical_value * estimator.standard_error / (value * (1 - value))
    low, high = 1 / (1 + (1 - value) / value * exp(np.array([half_width, -half_width])))
    return float(low), float(high)


def compute_loss_interval(estimator: RatioEstimator) -> Interval:
    """Return the bootstrap-t interval for a non-negative mean loss, or Student's if it is large."""
    if estimator.unit_count <= MAX_BOOTSTRAP_UNITS:
        low, high = compute_percentile_interval(compute_bootstrap_t_losses(estimator))
        if estimator.unit_count > MAX_FEW_CLUSTERS or not estimator.row_sample_size or low <= 0:
            return low, high
        # The bootstrap of a few cluster sums is unreliable, so the jackknife may widen it.
        error = compute_standard_deviation(estimator.log_influences) * sqrt(estimator.unit_count)
        factor = float(exp(compute_effective_t_critical_value(estimator) * error))
        return min(low, estimator.value / factor), max(high, estimator.value * factor)
    critical_value = compute_t_critical_value(estimator.unit_count - 1)
    low, high = _invert_t_statistics(estimator, np.array([critical_value, -critical_value]))
    return low, high


def compute_bootstrap_t_losses(estimator: RatioEstimator) -> np.ndarray:
    """Return the population loss that each bootstrap draw of the t statistic implies."""
    if estimator.standard_error <= RELATIVE_TOLERANCE * estimator.value:
        return _invert_t_statistics(estimator, np.zeros(DRAW_COUNT))
    shifts, standard_errors = bootstrap_estimator(estimator)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A draw above the estimate implies a smaller loss. The log scale keeps that positive.
        values = estimator.value + shifts
        t = np.where(shifts > 0, log(values / estimator.value) * values, shifts) / standard_errors
    return _invert_t_statistics(estimator, np.where(np.isnan(t), np.copysign(np.inf, shifts), t))


def _invert_t_statistics(estimator: RatioEstimator, t: np.ndarray) -> np.ndarray:
    """Return the population losses from which the estimate is `t` standard errors away.

    Only lower values use the log scale. For higher values, one outlier among ten rows would
    imply a loss that is many orders of magnitude too large.
    """
    offsets = -t * (estimator.standard_error / estimator.value if estimator.value else 0)
    return estimator.value * np.where(offsets < 0, exp(offsets), 1 + offsets)


def compute_corrected_standard_error(fold_scores: np.ndarray, fold_count: int) -> float:
    """Return Nadeau and Bengio's standard error, which allows for shared training rows."""
    correction = 1 / len(fold_scores) + 1 / (fold_count - 1)
    return compute_standard_deviation(fold_scores) * sqrt(correction)


def compute_fold_interval(fold_scores: np.ndarray, fold_count: int) -> Interval:
    """Return the corrected t interval for the mean of `fold_scores`; NaN if they are all equal."""
    if len(fold_scores) < 2 or fold_scores.min() == fold_scores.max():
        return np.nan, np.nan
    mean = float(fold_scores.mean())
    standard_error = compute_corrected_standard_error(fold_scores, fold_count)
    half_width = compute_t_critical_value(len(fold_scores) - 1) * standard_error
    return mean - half_width, mean + half_width
