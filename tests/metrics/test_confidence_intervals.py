from math import sqrt

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from fitstudy.metrics.predictions import Predictions
from fitstudy.metrics.registry import METRICS
from fitstudy.statistics.confidence_intervals import compute_fold_interval, compute_wilson_interval

CLASS_METRICS = ["accuracy", "balanced_accuracy", "log_loss", "auc", "brier", "average_precision"]
NUMBER_METRICS = ["rmse", "mae", "r2"]


def simulate_classifier(rng, row_count, group_size=1, class_count=2):
    """Return probabilities and true classes. The rows of a group are strongly correlated."""

    def draw_noise():
        shared = rng.normal(size=(row_count // group_size, class_count)).repeat(group_size, axis=0)
        return shared + rng.normal(size=(row_count, class_count)) / 2

    scores = draw_noise() + np.linspace(0.8, 0, class_count)
    return special.softmax(scores, axis=1), (scores + draw_noise()).argmax(axis=1).astype(float)


def simulate_regression(rng, row_count, group_size=1):
    predicted = rng.normal(size=(row_count, 1))
    shared = rng.standard_t(8, row_count // group_size).repeat(group_size)
    return predicted, predicted[:, 0] + 0.6 * shared + 0.3 * rng.normal(size=row_count)


def score_with_scikit_learn(metric, response, y_true):
    predicted, columns = response.argmax(axis=1), response.shape[1]
    return {
        "accuracy": lambda: metrics.accuracy_score(y_true, predicted),
        "balanced_accuracy": lambda: metrics.balanced_accuracy_score(y_true, predicted),
        "log_loss": lambda: metrics.log_loss(y_true, response),
        "auc": lambda: metrics.roc_auc_score(
            y_true, response[:, 1] if columns == 2 else response, multi_class="ovr"
        ),
        "brier": lambda: metrics.brier_score_loss(y_true, response),
        "average_precision": lambda: metrics.average_precision_score(
            y_true, response[:, 1] if columns == 2 else response
        ),
        "rmse": lambda: metrics.root_mean_squared_error(y_true, response),
        "mae": lambda: metrics.mean_absolute_error(y_true, response),
        "r2": lambda: metrics.r2_score(y_true, response),
    }[metric]()


def build_predictions(response, y_true):
    return Predictions(response, y_true, np.arange(len(y_true)), is_probabilistic=True)


def estimate_score(metric_name, response, y_true, group_size=1):
    metric, predictions = METRICS[metric_name], build_predictions(response, y_true)
    cluster_indices = np.arange(len(y_true)) // group_size if group_size > 1 else None
    by_row = metric.build_estimator(predictions)
    by_cluster = by_row.aggregate_clusters(cluster_indices)
    interval = metric.compute_interval(predictions, by_row, by_cluster)
    return metric.build_estimate(metric.compute_score(predictions), interval)


def simulate_coverage(metric, row_count, group_size, trial_count, **options):
    simulate = simulate_classifier if metric in CLASS_METRICS else simulate_regression
    rng = np.random.default_rng(0)
    expected = METRICS[metric].compute_score(build_predictions(*simulate(rng, 200_000, **options)))
    estimates = [
        estimate_score(metric, *simulate(rng, row_count, group_size, **options), group_size)
        for _ in range(trial_count)
    ]
    return np.mean([each.low <= expected <= each.high for each in estimates])


def test_wilson_interval_matches_scipy():
    assert np.round(compute_wilson_interval(54 / 70, 70), 3).tolist() == [0.660, 0.854]
    assert compute_wilson_interval(54 / 70, 70) == pytest.approx(
        stats.binomtest(54, 70).proportion_ci(0.95, "wilson")
    )


@pytest.mark.parametrize("metric", CLASS_METRICS + NUMBER_METRICS)
def test_scores_match_scikit_learn(metric):
    rng = np.random.default_rng(1)
    data = (
        simulate_classifier(rng, 90, class_count=3)
        if metric in CLASS_METRICS
        else simulate_regression(rng, 90)
    )
    assert estimate_score(metric, *data, 3).value == pytest.approx(
        score_with_scikit_learn(metric, *data)
    )


@pytest.mark.parametrize("metric", ["auc", "brier", "average_precision"])
@pytest.mark.parametrize("positive_index", [0, 1])
def test_binary_scores_with_ties_match_scikit_learn(metric, positive_index):
    response, y_true = simulate_classifier(np.random.default_rng(3), 200)
    response = response.round(1)
    predictions = Predictions(response, y_true, np.arange(200), True, positive_index=positive_index)
    order = [1 - positive_index, positive_index]
    expected = score_with_scikit_learn(metric, response[:, order], y_true == positive_index)
    assert METRICS[metric].compute_score(predictions) == pytest.approx(expected)
    assert METRICS[metric].build_estimator(predictions).value == pytest.approx(expected)


@pytest.mark.parametrize("metric", CLASS_METRICS + NUMBER_METRICS)
@pytest.mark.parametrize("class_count", [2, 3])
def test_integer_weights_equal_repeated_rows(metric, class_count):
    rng = np.random.default_rng(5)
    response, y_true = simulate_regression(rng, 80)
    if metric in CLASS_METRICS:
        response, y_true = simulate_classifier(rng, 80, class_count=class_count)
    weights = rng.integers(1, 5, 80)
    weighted = Predictions(response, y_true, np.arange(80), True, sample_weights=weights * 1.0)
    repeated = build_predictions(response.repeat(weights, axis=0), y_true.repeat(weights))
    expected = score_with_scikit_learn(metric, repeated.response, repeated.y_true)
    assert METRICS[metric].compute_score(weighted) == pytest.approx(expected)
    actual, reference = (METRICS[metric].build_estimator(each) for each in (weighted, repeated))
    assert actual.value == pytest.approx(reference.value)
    influences = reference.aggregate_clusters(np.arange(80).repeat(weights)).influences
    np.testing.assert_allclose(actual.influences, influences, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("metric_name", CLASS_METRICS + NUMBER_METRICS)
def test_interval_coverage_with_sampling_weights(metric_name):
    metric, rng = METRICS[metric_name], np.random.default_rng(0)
    simulate = simulate_classifier if metric_name in CLASS_METRICS else simulate_regression

    def simulate_predictions(row_count):
        response, y_true = simulate(rng, row_count)
        weights = rng.uniform(0.2, 2, row_count) * np.where(y_true > 0.5, 3, 1)
        return Predictions(response, y_true, np.arange(row_count), True, sample_weights=weights)

    expected, is_covered = metric.compute_score(simulate_predictions(400_000)), []
    for _ in range(600):
        estimator = metric.build_estimator(predictions := simulate_predictions(200))
        low, high = metric.compute_interval(predictions, estimator, estimator)
        is_covered.append(low <= expected <= high)
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.03)


def test_average_precision_influence_matches_weight_derivative():
    response, y_true = simulate_classifier(np.random.default_rng(4), 40)
    estimator = METRICS["average_precision"].build_estimator(build_predictions(response, y_true))
    scores = [
        metrics.average_precision_score(y_true, response[:, 1], sample_weight=1 + 1e-6 * direction)
        for direction in np.eye(40)
    ]
    expected = (np.array(scores) - estimator.value) / 1e-6
    np.testing.assert_allclose(estimator.influences, expected, atol=1e-6)


def test_auc_standard_error_matches_delong():
    response, y_true = simulate_classifier(np.random.default_rng(2), 400)
    scores = response[:, 1].round(1)
    concordance = (np.sign(scores[y_true == 1, None] - scores[y_true == 0]) + 1) / 2
    variance = sum(concordance.mean(axis=a).var(ddof=1) / concordance.shape[1 - a] for a in (0, 1))
    predictions = build_predictions(np.column_stack([1 - scores, scores]), y_true)
    assert METRICS["auc"].build_estimator(predictions).standard_error == pytest.approx(
        sqrt(variance), rel=0.005
    )


@pytest.mark.parametrize("metric", CLASS_METRICS + NUMBER_METRICS)
def test_interval_coverage(metric):
    assert simulate_coverage(metric, row_count=70, group_size=1, trial_count=500) == pytest.approx(
        0.95, abs=0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize("metric", CLASS_METRICS + NUMBER_METRICS)
@pytest.mark.parametrize(("row_count", "group_size"), [(30, 1), (320, 8), (4000, 1)])
def test_interval_coverage_by_row_count_and_group_size(metric, row_count, group_size):
    options = {"class_count": 3} if metric in CLASS_METRICS and row_count > 30 else {}
    tolerance = 0.035 if row_count == 30 else 0.025  # as the manual states
    assert simulate_coverage(metric, row_count, group_size, 1500, **options) == pytest.approx(
        0.95, abs=tolerance
    )


@pytest.mark.parametrize(
    ("sizes", "recalls"),
    [([190, 10], [0.99, 0.12]), ([10] * 18, [0.95] * 18)],
    ids=["rare", "many"],
)
def test_balanced_accuracy_coverage_with_rare_and_many_classes(sizes, recalls):
    rng, class_count = np.random.default_rng(0), len(sizes)
    y_true, is_covered = np.arange(class_count).repeat(sizes), []
    for _ in range(500):
        predicted = (y_true + (rng.random(len(y_true)) > np.repeat(recalls, sizes))) % class_count
        estimate = estimate_score(
            "balanced_accuracy", np.eye(class_count)[predicted], y_true.astype(float)
        )
        is_covered.append(estimate.low <= np.mean(recalls) <= estimate.high)
    assert np.mean(is_covered) > 0.93


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "auc"])
@pytest.mark.parametrize("group_size", [1, 2])
def test_perfect_score_has_nonzero_interval_width(metric, group_size):
    y_true = np.arange(20) % 2
    estimate = estimate_score(metric, np.eye(2)[y_true], y_true.astype(float), group_size)
    assert 0.5 < estimate.low < 0.9
    assert estimate.high == pytest.approx(1)


def test_constant_prediction_has_auc_of_one_half():
    estimate = estimate_score("auc", np.full((20, 3), 1 / 3), np.arange(20.0) % 3)
    assert estimate.low == estimate.high == 0.5


def test_fold_interval_uses_corrected_variance():
    values = np.random.default_rng(0).normal(5, 1, 15)
    scale = values.std(ddof=1) * sqrt(1 / 15 + 0.2 / 0.8)
    assert compute_fold_interval(values, fold_count=5) == pytest.approx(
        stats.t.interval(0.95, 14, values.mean(), scale)
    )
