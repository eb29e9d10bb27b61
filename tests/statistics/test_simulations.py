"""Coverage and type I error for independent, grouped and autocorrelated rows."""

import numpy as np
import pytest
from scipy import signal, special

from fitstudy.evaluation.comparisons import compare_on_rows
from fitstudy.metrics.predictions import Predictions
from fitstudy.metrics.registry import METRICS
from fitstudy.statistics.clustering import list_clusterings
from fitstudy.statistics.conformal import ErrorQuantiles

ROW_COUNT, GROUP_SIZE, AUTOCORRELATION, TRIAL_COUNT = 400, 8, 0.8, 1000
DESIGNS = ["independent", "grouped", "autocorrelated"]


def draw_noise(rng, design, row_count):
    """Return standard normal values with the dependence of `design`."""
    noise = rng.normal(size=row_count + 100)
    if design == "grouped":
        shared = rng.normal(size=row_count // GROUP_SIZE).repeat(GROUP_SIZE)
        return 0.8 * shared + 0.6 * noise[100:]
    if design == "autocorrelated":
        noise = signal.lfilter([np.sqrt(1 - AUTOCORRELATION**2)], [1, -AUTOCORRELATION], noise)
    return noise[100:]


def simulate_equal_models(rng, design, task, row_count=ROW_COUNT):
    """Return the predictions of two models with the same expected scores."""
    signal_values, noise, *errors = (draw_noise(rng, design, row_count) for _ in range(4))
    target, row_indices = signal_values + noise, np.arange(row_count)
    scores = [(signal_values + 0.7 * error)[:, None] for error in errors]
    if task == "regression":
        return [Predictions(score, target, row_indices) for score in scores]
    return [
        Predictions(
            special.softmax(score * [0, 1], axis=1), (target > 0.5) * 1.0, row_indices, True
        )
        for score in scores
    ]


def get_clusterings(design):
    row_indices = np.arange(ROW_COUNT)
    groups = row_indices // GROUP_SIZE if design == "grouped" else None
    time_order = row_indices if design == "autocorrelated" else None
    return list_clusterings(groups, time_order, row_indices)


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("metric_name", METRICS)
def test_interval_coverage_and_type_one_error(design, metric_name):
    metric, rng, clusterings = (
        METRICS[metric_name],
        np.random.default_rng(0),
        get_clusterings(design),
    )
    expected = metric.compute_score(simulate_equal_models(rng, design, metric.task, 800_000)[0])
    is_covered, is_significant = [], []
    for _ in range(TRIAL_COUNT):
        predictions = simulate_equal_models(rng, design, metric.task)
        first, second = map(metric.build_estimator, predictions)
        by_cluster = first.aggregate_clusters(clusterings[0])
        low, high = metric.compute_interval(predictions[0], first, by_cluster)
        is_covered.append(low <= expected <= high)
        is_significant.append(compare_on_rows(metric, clusterings, first, second).p_value < 0.05)
    print(f"{design}, {metric_name}: {np.mean(is_covered)}, {np.mean(is_significant)}")
    assert 0.92 <= np.mean(is_covered) <= 0.98
    assert np.mean(is_significant) <= 0.07


@pytest.mark.parametrize("residual_count", [19, 1000])
def test_conformal_half_width_has_exact_coverage(residual_count):
    rng = np.random.default_rng(0)
    half_widths = [
        ErrorQuantiles.from_residuals(rng.uniform(-1, 1, residual_count)).get_half_width(0.9)
        for _ in range(400)
    ]
    assert np.mean(half_widths) == pytest.approx(0.9, abs=0.01)  # for uniform errors, the coverage


def test_conformal_level_beyond_residual_count_has_no_half_width():
    assert ErrorQuantiles.from_residuals(np.arange(8.0)).get_half_width(0.9) is None
