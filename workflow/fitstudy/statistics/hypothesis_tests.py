"""Two-sided paired tests of whether two models differ. No p-value depends on random draws."""

from collections.abc import Callable, Sequence
from math import ldexp, sqrt
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from fitstudy.statistics.confidence_intervals import (
    Z_CRITICAL,
    compute_corrected_standard_error,
    compute_t_critical_value,
)
from fitstudy.statistics.estimate import Estimate
from fitstudy.statistics.numeric import (
    RELATIVE_TOLERANCE,
    compute_standard_deviation,
    drop_nan,
    round_to_significant_digits,
)
from fitstudy.statistics.ratio_estimator import RatioEstimator
from fitstudy_kernels.elementary import exp, log

MAX_INVERSION_STEPS = 50


class PairedTest(NamedTuple):
    """The outcome of one test."""

    method: str  # as a methods paragraph names it
    difference: Estimate  # first minus second
    p_value: float
    first_only_count: int | None = None  # McNemar: the rows that only this model gets right
    second_only_count: int | None = None


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Return Holm's step-down adjustment of `p_values`, in the same order."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def compute_mcnemar_p_value(first_only_count: int, second_only_count: int) -> float:
    """Return the exact p-value from the counts of rows that only one model gets right."""
    if first_only_count == second_only_count:
        return 1.0
    discordant_count = first_only_count + second_only_count
    tail = special.bdtr(min(first_only_count, second_only_count), discordant_count, 0.5)
    return min(1.0, round_to_significant_digits(2 * tail))


def compare_proportions(first: RatioEstimator, second: RatioEstimator) -> PairedTest:
    """Compare the means of 0/1 values by the exact McNemar test, or by a t-test if clustered."""
    differences = (first - second).numerators
    if (first.denominators != 1).any() or not np.isin(differences, (-1, 0, 1)).all():
        return compare_means(first, second)
    first_only, second_only = int((differences > 0).sum()), int((differences < 0).sum())
    # Bonett and Price's interval adds one row to each of the two discordant counts.
    row_count = len(differences) + 2
    center = (first_only - second_only) / row_count
    variance = ((first_only + second_only + 2) / row_count - center * center) / row_count
    half_width = Z_CRITICAL * sqrt(variance)
    interval = (center - half_width, center + half_width)
    difference = Estimate.from_interval(differences.mean(), interval, (-1, 1))
    p_value = compute_mcnemar_p_value(first_only, second_only)
    return PairedTest("the exact McNemar test", difference, p_value, first_only, second_only)


def compare_means(first: RatioEstimator, second: RatioEstimator) -> PairedTest:
    """Compare two estimators by a paired t-test of their influences. For AUCs, this is DeLong's."""
    paired = first - second
    sample_size = paired.effective_sample_size
    difference, p_value = _run_t_test(paired.value, paired.standard_error, round(sample_size) - 1)
    p_value = _clamp_p_value(p_value, paired.value, first.value, _count_signs(first))
    return PairedTest("a paired t-test", difference, p_value)


def compare_losses(
    first: RatioEstimator, second: RatioEstimator, exponent: float = 1.0
) -> PairedTest:
    """Compare two mean losses by a paired t-test of their log ratio.

    Losses are skewed and their variance grows with their mean, so the log ratio is closer to
    normal than the difference. The interval inverts the same test, so it excludes zero exactly
    if the p-value is below 0.05.

    Parameters
    ----------
    exponent : 1.0 or 0.5
        The difference is that of `value ** exponent`.
    """
    method = "a paired t-test of the log ratio of the losses"
    values = np.array([first.value, second.value])
    values = values if exponent == 1 else np.sqrt(values)
    difference, sample_size = float(values[0] - values[1]), first.effective_sample_size
    if values.min() <= 0:
        return PairedTest(method, Estimate(value=difference), compare_means(first, second).p_value)
    first_influences, second_influences = (
        exponent * each.log_influences for each in (first, second)
    )

    def compute_standard_error(log_ratio: float) -> float:
        """The standard error of the test that the population has this `log_ratio`."""
        weight = 2 / (1 + float(exp(-log_ratio)))
        influences = weight * first_influences - (2 - weight) * second_influences
        return compute_standard_deviation(influences) * sqrt(first.unit_count)

    log_ratio = float(log(values[0]) - log(values[1]))
    degrees_of_freedom = max(1, round(sample_size) - 1)
    _, p_value = _run_t_test(log_ratio, compute_standard_error(0.0), degrees_of_freedom)
    critical_value = compute_t_critical_value(degrees_of_freedom)
    limits = np.array(
        [_invert_test(log_ratio, sign * critical_value, compute_standard_error) for sign in (-1, 1)]
    )
    low, high = np.sqrt(values).prod() * (exp(limits / 2) - exp(-limits / 2))
    p_value = _clamp_p_value(p_value, difference, values[0], _count_signs(first))
    return PairedTest(method, _build_difference(difference, low, high), p_value)


def compare_fold_scores(
    first: np.ndarray, second: np.ndarray, fold_count: int, unit_count: int
) -> PairedTest:
    """Compare scores on the same folds of `unit_count` units by the corrected resampled t-test."""
    differences = drop_nan(first - second)
    mean = float(differences.mean())
    standard_error = compute_corrected_standard_error(differences, fold_count)
    difference, p_value = _run_t_test(mean, standard_error, len(differences) - 1)
    p_value = _clamp_p_value(p_value, mean, float(np.abs(drop_nan(first)).mean()), unit_count)
    return PairedTest("the corrected resampled t-test", difference, p_value)


def _run_t_test(
    mean: float, standard_error: float, degrees_of_freedom: int
) -> tuple[Estimate, float]:
    if standard_error == 0:
        return Estimate(value=mean), 0.0
    degrees_of_freedom = max(1, degrees_of_freedom)
    p_value = 2 * special.stdtr(degrees_of_freedom, -abs(mean) / standard_error)
    half_width = compute_t_critical_value(degrees_of_freedom) * standard_error
    difference = _build_difference(mean, mean - half_width, mean + half_width)
    return difference, round_to_significant_digits(p_value)


def _invert_test(
    estimate: float, critical_value: float, compute_standard_error: Callable[[float], float]
) -> float:
    """Solve `x = estimate + critical_value * compute_standard_error(x)` by bisection."""

    def is_accepted(value: float) -> bool:
        return abs(value - estimate) < abs(critical_value) * compute_standard_error(value)

    # The standard error is convex in the weight, so it is largest at one of the extremes.
    max_error = max(compute_standard_error(-np.inf), compute_standard_error(np.inf))
    accepted, rejected = estimate, estimate + critical_value * max_error
    if accepted * rejected < 0 and not is_accepted(0.0):
        rejected = 0.0
    elif accepted * rejected < 0:
        accepted = 0.0
    for _ in range(MAX_INVERSION_STEPS):
        if abs(rejected - accepted) <= 1e-6 * abs(rejected - estimate):
            break
        middle = (accepted + rejected) / 2
        accepted, rejected = (middle, rejected) if is_accepted(middle) else (accepted, middle)
    return (accepted + rejected) / 2


def _count_signs(estimator: RatioEstimator) -> float:
    """Count rows, not clusters: cluster means are nearly normal, so a few can be significant."""
    return estimator.row_sample_size or estimator.effective_sample_size


def _clamp_p_value(p_value: float, difference: float, scale: float, sample_size: float) -> float:
    """Return 1 if `difference` is rounding error relative to `scale`.

    Otherwise return `p_value`, but at least that of a sign test in which all rows agree.
    """
    if abs(difference) <= RELATIVE_TOLERANCE * scale:
        return 1.0
    return max(p_value, ldexp(1.0, 1 - round(sample_size)))


def _build_difference(value: float, low: float, high: float) -> Estimate:
    return Estimate.from_interval(value, (low, high)) if low < high else Estimate(value=value)
