import numpy as np
import pytest
from scipy import stats

from fitstudy.metrics.predictions import Predictions
from fitstudy.metrics.registry import METRICS
from fitstudy.statistics.hypothesis_tests import (
    adjust_p_values,
    compare_fold_scores,
    compute_mcnemar_p_value,
)


def compare_responses(metric_name, first, second, y_true, cluster_indices=None):
    metric, row_count = METRICS[metric_name], len(y_true)
    estimators = [
        metric.build_estimator(
            Predictions(response.reshape(row_count, -1), y_true, np.arange(row_count))
        ).aggregate_clusters(cluster_indices)
        for response in (first, second)
    ]
    return metric.compare_estimators(*estimators)


def test_mcnemar_matches_published_values():
    assert round(compute_mcnemar_p_value(2, 11), 3) == 0.022
    assert compute_mcnemar_p_value(1, 2) == compute_mcnemar_p_value(0, 0) == 1


@pytest.mark.parametrize(("first", "second"), [(0, 5), (30, 12), (4000, 4200)])
def test_mcnemar_matches_exact_binomial_test(first, second):
    expected = stats.binomtest(first, first + second).pvalue
    assert compute_mcnemar_p_value(first, second) == pytest.approx(expected)


def test_holm_adjustment_preserves_order():
    assert adjust_p_values([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert adjust_p_values([0.9, 0.6]) == [1, 1]


def test_accuracy_comparison_counts_discordant_rows():
    first, second = np.repeat([[1, 0, 1], [0, 1, 1]], [11, 2, 57], axis=1)
    test = compare_responses("accuracy", np.eye(2)[first], np.eye(2)[second], np.ones(70))
    assert "McNemar" in test.method
    assert (test.first_only_count, test.second_only_count) == (11, 2)
    assert 0 < test.difference.low < test.difference.value == pytest.approx(9 / 70)


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
@pytest.mark.parametrize("row_count", [300, 3001])
def test_loss_comparison_approximates_paired_t_test(metric, row_count):
    y_true, first, second = np.random.default_rng(3).normal(size=(3, row_count))
    test = compare_responses(metric, y_true + first, y_true + second, y_true)
    losses = (np.abs if metric == "mae" else np.square)([first, second])
    first_mean, second_mean = losses.mean(axis=1)
    expected = {
        "mae": first_mean - second_mean,
        "rmse": np.sqrt(first_mean) - np.sqrt(second_mean),
        "r2": (second_mean - first_mean) / y_true.var(),
    }
    assert test.p_value == pytest.approx(stats.ttest_rel(*losses).pvalue, abs=0.01)
    assert test.difference.value == pytest.approx(expected[metric])


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "auc"])
def test_type_one_error_rate_with_clusters(metric):
    rng, cluster_indices, p_values = np.random.default_rng(0), np.arange(200) // 5, []
    for _ in range(400):
        y_true = (rng.random(200) < 0.4).astype(float)
        scores = y_true - 0.5 + rng.normal(size=(2, 40))[:, cluster_indices] * (2 * y_true - 1)
        first, second = (np.column_stack([-each, each]) for each in scores)
        p_values.append(compare_responses(metric, first, second, y_true, cluster_indices).p_value)
    assert 0.02 <= np.mean(np.less(p_values, 0.05)) <= 0.07


@pytest.mark.parametrize("shared_scale", [0, 5])
def test_type_one_error_rate_of_losses(shared_scale):
    errors = np.random.default_rng(0).normal(size=(800, 3, 60))
    errors[:, 1:] += shared_scale * errors[:, :1]
    p_values = [compare_responses("rmse", *each[1:], np.zeros(60)).p_value for each in errors]
    assert 0.025 <= np.mean(np.less(p_values, 0.05)) <= 0.07


@pytest.mark.parametrize("scale", [1.3, 4])
def test_loss_difference_interval_covers_and_agrees_with_p_value(scale):
    is_covered = []
    for first, second in np.random.default_rng(0).normal(size=(400, 2, 60)):
        test = compare_responses("rmse", scale * first, second, np.zeros(60))
        is_covered.append(test.difference.low <= scale - 1 <= test.difference.high)
        assert (test.difference.low * test.difference.high > 0) == (test.p_value < 0.05)
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.03)


def test_large_loss_ratio_is_significant_on_ten_rows():
    first, second = np.random.default_rng(0).standard_t(3, size=(2, 10))
    test = compare_responses("rmse", first, 10 * second, np.zeros(10))
    assert test.p_value < 0.05
    assert test.difference.high < 0


def test_many_small_classes_give_a_small_p_value():
    y_true = np.arange(120) % 40
    response = 3 * np.eye(40)[y_true] + np.random.default_rng(0).normal(size=(120, 40))
    test = compare_responses("auc", response, np.zeros((120, 40)), y_true.astype(float))
    assert test.p_value < 0.001


def test_rounding_error_is_not_a_difference():
    y_true, errors = np.random.default_rng(0).normal(size=(2, 100))
    test = compare_responses("mae", y_true + errors, y_true + errors * (1 + 1e-13), y_true)
    assert test.p_value == 1


def test_p_value_is_bounded_by_sign_test():
    assert compare_responses("mae", np.ones(3), np.full(3, 2.0), np.zeros(3)).p_value == 0.25


def test_few_clusters_do_not_cap_significance():
    first, second = np.random.default_rng(0).normal(size=(2, 500))
    test = compare_responses("rmse", first, 3 * second, np.zeros(500), np.arange(500) // 100)
    assert test.p_value < 0.001


def test_fold_comparison_matches_corrected_t_test():
    first, second = np.random.default_rng(0).normal([[0.8], [0.75]], 0.05, (2, 25))
    test = compare_fold_scores(first, second, fold_count=5, unit_count=200)
    t = stats.ttest_rel(first, second).statistic / np.sqrt(1 + 25 / 4)
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(t), 24))
