import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn import metrics

from fitstudy_kernels.metrics import (
    compute_bootstrap_sums,
    compute_midranks,
    score_classification,
    score_regression,
)

NO_WEIGHTS = np.empty(0)


def compute_classification_scores(outputs, y_true, is_probabilistic=True):
    scores = np.full(6, np.nan)
    sorted_outputs = np.sort(outputs.T.copy())[outputs.shape[1] == 2 :]
    row_indices = np.arange(len(y_true))
    assert score_classification(
        outputs,
        sorted_outputs,
        y_true.astype(float),
        row_indices,
        NO_WEIGHTS,
        is_probabilistic,
        1,
        scores,
    )
    return scores


@pytest.mark.parametrize("class_count", [2, 3, 7])
@pytest.mark.parametrize("seed", range(4))
def test_classification_metrics_match_scikit_learn_with_ties_and_zeros(class_count, seed):
    random = np.random.default_rng(seed)
    y_true = random.permutation(
        np.r_[np.arange(class_count), random.integers(0, class_count, 60 + seed)]
    )
    outputs = random.multinomial(8, np.full(class_count, 1 / class_count), len(y_true)) / 8
    y_predicted = outputs.argmax(axis=1)
    expected = [
        metrics.accuracy_score(y_true, y_predicted),
        metrics.balanced_accuracy_score(y_true, y_predicted),
        metrics.log_loss(y_true, outputs),
        metrics.roc_auc_score(
            y_true, outputs if class_count > 2 else outputs[:, 1], multi_class="ovr"
        ),
        metrics.brier_score_loss(y_true, outputs),
        metrics.average_precision_score(y_true, outputs if class_count > 2 else outputs[:, 1]),
    ]
    assert compute_classification_scores(outputs, y_true) == pytest.approx(expected, rel=1e-13)


def test_undefined_classification_metrics_are_left_unchanged():
    scores = compute_classification_scores(
        np.array([[2.0, -2.0], [-1.0, 1.0]]), np.zeros(2), is_probabilistic=False
    )
    np.testing.assert_array_equal(scores, [0.5, 0.5, *[np.nan] * 4])


def test_regression_metrics_match_scikit_learn_with_large_offset():
    random = np.random.default_rng(0)
    target, row_indices = 1e9 + random.normal(size=90), np.arange(0, 90, 2)
    y_true, scores = target[row_indices], np.full(3, np.nan)
    y_predicted = y_true + random.normal(size=45) / 3
    assert score_regression(y_predicted.reshape(-1, 1), target, row_indices, NO_WEIGHTS, scores)
    references = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    assert scores == pytest.approx(
        [reference(y_true, y_predicted) for reference in references], rel=1e-12
    )


def test_r2_is_undefined_for_constant_target():
    scores = np.full(3, np.nan)
    score_regression(np.zeros((3, 1)), np.full(3, 0.1), np.arange(3), NO_WEIGHTS, scores)
    assert np.isnan(scores[2])
    assert scores[1] == pytest.approx(0.1)


def test_nonfinite_outputs_return_false():
    outputs, target, row_indices = np.array([[np.nan, 0.5]]), np.zeros(1), np.arange(1)
    assert not score_classification(
        outputs, np.empty((0, 0)), target, row_indices, NO_WEIGHTS, True, 1, np.empty(6)
    )
    assert not score_regression(np.array([[np.inf]]), target, row_indices, NO_WEIGHTS, np.empty(3))


@pytest.mark.parametrize("count", [1, 2, 3, 8, 33])
def test_midranks_count_ties_as_half(count):
    values = np.random.default_rng(count).integers(0, 9, count).astype(float)
    probes = np.arange(-1, 10, 0.5)
    expected = [(values < probe).sum() + (values == probe).sum() / 2 for probe in probes]
    assert compute_midranks(np.sort(values), probes).tolist() == expected
    assert compute_midranks(np.sort(values), values).tolist() == (rankdata(values) - 0.5).tolist()


def test_bootstrap_sums_are_a_matrix_product():
    random = np.random.default_rng(0)
    counts, values = random.integers(0, 4, (13, 21), np.uint8), random.normal(size=(3, 13))
    np.testing.assert_allclose(compute_bootstrap_sums(counts, values), values @ counts, atol=1e-13)
