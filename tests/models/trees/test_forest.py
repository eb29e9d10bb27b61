import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

from fitstudy.models.trees.forest import fit_calibration

DEFAULTS = {"kind": "random_forest"}


@pytest.mark.parametrize("is_random", [False, True])
def test_regression_loss_agrees_with_scikit_learn(is_random, fit_trees, make_table):
    x, y = make_friedman1(4000, noise=1, random_state=0)
    x_test, y_test, x, y = x[1000:], y[1000:], x[:1000], y[:1000]
    options = {"trees": 100, "feature_fraction": 0.5, "path_smoothing": 0, "split_noise": 0}
    options |= {"random_thresholds": is_random, "row_fraction": 1 if is_random else 0.7}
    predictions = fit_trees(DEFAULTS | options, x, y).predict_response(make_table(x_test))
    reference_class = ExtraTreesRegressor if is_random else RandomForestRegressor
    reference = reference_class(max_features=0.5, random_state=0).fit(x, y)
    expected = root_mean_squared_error(y_test, reference.predict(x_test))
    assert root_mean_squared_error(y_test, predictions) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("class_count", [2, 4])
def test_calibration_lowers_log_loss(class_count, fit_trees, make_table):
    x, y = make_classification(4000, 20, n_informative=6, n_classes=class_count, random_state=0)
    x_test, y_test, x, y = x[1000:], y[1000:], x[:1000], y[:1000]
    calibrated_loss, raw_loss = (
        log_loss(y_test, fit_trees(options, x, y, class_count).predict_response(make_table(x_test)))
        for options in (DEFAULTS, DEFAULTS | {"calibrate": False})
    )
    reference = RandomForestClassifier(random_state=0).fit(x, y)
    assert raw_loss < 1.1 * log_loss(y_test, reference.predict_proba(x_test))
    assert calibrated_loss < 0.98 * raw_loss


@pytest.mark.parametrize(("scale", "class_count"), [(0.4, 2), (3, 2), (2, 5), (1.5, 20)])
def test_calibration_recovers_true_parameters(scale, class_count):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(class_count, 500)) + np.linspace(0, 3, class_count)[:, None]
    log_frequencies, biases = np.log(softmax(logits, axis=0)), rng.normal(size=class_count) / 2
    expected = softmax(scale * log_frequencies + biases[:, None], axis=0)
    # Each row occurs once for each class, weighted by that class's probability.
    class_indices, weights = np.arange(class_count).repeat(500), 1e4 * expected.ravel()
    fitted_scale, fitted_biases = fit_calibration(
        np.tile(log_frequencies, class_count), class_indices, weights
    )
    actual = softmax(fitted_scale * log_frequencies + fitted_biases[:, None], axis=0)
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_calibration_respects_groups(fit_trees, make_table):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 5)
    x = rng.normal(size=(200, 4))[groups] + 0.01 * rng.normal(size=(1000, 4))
    model = fit_trees(DEFAULTS, x, rng.integers(2, size=200)[groups], 2, groups=groups)
    assert model.predict_response(make_table(rng.normal(size=(500, 4)))).std() < 0.1


def test_default_leaf_size_bounds_tree_size(fit_trees):
    rng = np.random.default_rng(0)
    model = fit_trees(DEFAULTS | {"trees": 2}, rng.random((100_000, 3)), rng.random(100_000))
    assert 1000 < np.diff(model.predictor.trees.split_starts).max() < 6000
