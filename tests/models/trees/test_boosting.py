import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

from fitstudy.models.trees.boosting import list_validation_masks
from fitstudy.models.trees.training_rows import fit_shared_binning, get_training_rows

DEFAULTS = {"kind": "gradient_boosting"}
SCIKIT_LEARN_DEFAULTS = DEFAULTS | {
    "trees": 100,
    "leaves": 31,
    "learning_rate": 0.1,
    "min_leaf_rows": 20,
    "row_fraction": 1,
    "split_feature_fraction": 1,
    "l2": 0,
    "path_smoothing": 0,
    "split_noise": 0,
}


def list_masks(training_set):
    binning = fit_shared_binning(training_set, training_set.dataset.feature_names, None)
    return list(list_validation_masks(get_training_rows(training_set, binning), seed=0))


def test_regression_loss_agrees_with_scikit_learn(fit_trees, make_table):
    x, y = make_friedman1(8000, noise=1, random_state=0)
    x_test, y_test, x, y = x[3000:], y[3000:], x[:3000], y[:3000]
    matched_loss, default_loss = (
        root_mean_squared_error(
            y_test, fit_trees(options, x, y).predict_response(make_table(x_test))
        )
        for options in (SCIKIT_LEARN_DEFAULTS, DEFAULTS)
    )
    reference = HistGradientBoostingRegressor().fit(x, y)
    expected = root_mean_squared_error(y_test, reference.predict(x_test))
    assert matched_loss == pytest.approx(expected, rel=0.03)
    assert default_loss < expected


@pytest.mark.parametrize("class_count", [2, 4])
def test_log_loss_is_no_worse_than_scikit_learn(class_count, fit_trees, make_table):
    x, y = make_classification(
        8000, 10, n_informative=6, n_classes=class_count, flip_y=0.1, random_state=0
    )
    x_test, y_test, x, y = x[3000:], y[3000:], x[:3000], y[:3000]
    expected = log_loss(y_test, HistGradientBoostingClassifier().fit(x, y).predict_proba(x_test))
    for options in (SCIKIT_LEARN_DEFAULTS, DEFAULTS):
        probabilities = fit_trees(options, x, y, class_count).predict_response(make_table(x_test))
        assert log_loss(y_test, probabilities) < 1.03 * expected


def test_early_stopping_does_not_fit_noise(fit_trees, make_table):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1000, 5)), rng.normal(size=1000)
    assert fit_trees(DEFAULTS, x, y).predict_response(make_table(x)).std() < 0.1


def test_early_stopping_does_not_memorize_groups(fit_trees, make_table):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 10)
    x = rng.normal(size=(100, 3))[groups]
    y = rng.normal(size=100)[groups] + 0.1 * rng.normal(size=1000)
    grouped, ungrouped = fit_trees(DEFAULTS, x, y, groups=groups), fit_trees(DEFAULTS, x, y)
    assert grouped.predict_response(make_table(x)).std() < 0.3
    assert ungrouped.predict_response(make_table(x)).std() > 0.8


def test_explicit_learning_rate_is_kept(fit_trees, make_table, make_mixed_data):
    x, y, _ = make_mixed_data(300)
    options = DEFAULTS | {"learning_rate": 0.3}
    stopped = fit_trees(options, x, y)
    fixed = fit_trees(options | {"trees": stopped.step_count}, x, y)
    table = make_table(x)
    np.testing.assert_array_equal(stopped.predict_response(table), fixed.predict_response(table))


def test_selected_options_reproduce_fit(fit_trees, make_table, make_mixed_data):
    x, y, _ = make_mixed_data(300)
    automatic = fit_trees(DEFAULTS, x, y)
    fixed, table = fit_trees(DEFAULTS | automatic.selected_options, x, y), make_table(x)
    assert fixed.selected_options == {}
    np.testing.assert_array_equal(automatic.predict_response(table), fixed.predict_response(table))


def test_validation_holds_out_latest_rows(make_training_set, make_mixed_data):
    times = np.random.default_rng(0).permutation(100) // 2 * 1.0
    [mask] = list_masks(make_training_set(*make_mixed_data(100)[:2], time_order=times))
    np.testing.assert_array_equal(mask, times >= 40)


def test_validation_keeps_groups_whole(make_training_set, make_mixed_data):
    groups = np.arange(100) % 13
    masks = list_masks(make_training_set(*make_mixed_data(100)[:2], groups=groups))
    assert (np.sum(masks, axis=0) == 1).all()
    assert all(set(groups[mask]).isdisjoint(groups[~mask]) for mask in masks)


def test_validation_keeps_class_proportions(make_training_set, make_mixed_data):
    y = np.arange(100) < 10
    masks = list_masks(make_training_set(make_mixed_data(100)[0], y, 2))
    assert [(mask.sum(), y[mask].sum()) for mask in masks] == [(20, 2)] * 5
