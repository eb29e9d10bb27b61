"""Properties that gradient boosting and random forests share."""

import json
import signal

import numba
import numpy as np
import pytest

from fitstudy.errors import StudyError
from fitstudy.features.packed_arrays import pack_array, unpack_array
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("class_count", [0, 3])
def test_fit_is_identical_on_one_and_two_threads(
    kind, class_count, fit_trees, make_table, make_mixed_data
):
    x, y, level_counts = make_mixed_data(40_000, class_count)
    original_count, results = numba.get_num_threads(), []
    try:
        for thread_count in (1, 2):
            numba.set_num_threads(thread_count)
            model = fit_trees({"kind": kind, "trees": 6}, x, y, class_count, level_counts)
            predictions = model.predict_response(make_table(x, level_counts))
            results.append((model.predictor.trees.splits.tobytes(), predictions.tobytes()))
    finally:
        numba.set_num_threads(original_count)
    assert results[0] == results[1]


@pytest.mark.parametrize("random_thresholds", [False, True])
@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_integer_weights_equal_repeated_rows(
    kind, class_count, random_thresholds, fit_trees, make_table, make_mixed_data
):
    x, y, level_counts = make_mixed_data(600, class_count)
    rng = np.random.default_rng(1)
    counts = rng.integers(4, size=600)
    repeated = rng.permutation(np.repeat(np.arange(600), counts))
    options, table = (
        {"kind": kind, "random_thresholds": random_thresholds},
        make_table(x, level_counts),
    )
    weighted = fit_trees(options, x, y, class_count, level_counts, sample_weights=1.0 * counts)
    expected = fit_trees(options, x[repeated], y[repeated], class_count, level_counts)
    np.testing.assert_allclose(
        weighted.predict_response(table), expected.predict_response(table), atol=1e-9
    )


@pytest.mark.parametrize("factor", [2.0**-600, 2.0**600])
def test_scale_of_fractional_weights_has_no_effect(kind, factor, fit_trees, make_table):
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(200, 2)), rng.normal(size=200), rng.random(200)
    options = {"kind": kind, "trees": 10}
    models = [fit_trees(options, x, y, sample_weights=weights * scale) for scale in (1, factor)]
    np.testing.assert_array_equal(*(model.predict_response(make_table(x)) for model in models))


@pytest.mark.parametrize("factor", [2.0**-1000, 2.0**1020])
def test_predictions_scale_with_target(kind, factor, fit_trees, make_table, make_mixed_data):
    x, y, _ = make_mixed_data(300)
    expected = fit_trees({"kind": kind}, x, y).predict_response(make_table(x))
    actual = fit_trees({"kind": kind}, x, y * factor).predict_response(make_table(x))
    np.testing.assert_allclose(actual / factor, expected, rtol=1e-12)


def test_large_offset_of_target_keeps_precision(kind, fit_trees, make_table):
    x = np.random.default_rng(0).random((500, 1))
    model = fit_trees({"kind": kind}, x, 1e12 + x[:, 0])
    assert np.abs(model.predict_response(make_table(x)) - 1e12 - x).mean() < 0.02


def test_outlier_does_not_hide_other_rows(fit_trees, make_table):
    x = np.linspace(0, 1, 2000)[:, None]
    y = np.where(x[:, 0] < 1, np.sin(6 * x[:, 0]), 1e7)
    model = fit_trees({"kind": "random_forest", "path_smoothing": 0}, x, y)
    assert np.abs(model.predict_response(make_table(x))[:1800, 0] - y[:1800]).max() < 0.05


def test_rare_class_is_learned(kind, fit_trees, make_table):
    x = np.random.default_rng(0).normal(size=(5000, 3))
    y = np.where(x[:, 0] > 2.6, 2, x[:, 1] > 0)
    y[0] = 3  # a class of one row
    model = fit_trees({"kind": kind}, x, y, 4)
    probabilities = model.predict_response(make_table(np.array([[3.2, 0.5, 0], [0, 1, 0]])))
    assert probabilities[0, 2] > 0.7
    assert probabilities[1, 1] > 0.97
    assert probabilities.min() > 0


def test_thousand_levels_are_learned(kind, fit_trees, make_table):
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(1000, size=(20_000, 1)), rng.normal(size=1000)
    y = effects[codes[:, 0]] + 0.5 * rng.normal(size=20_000)
    model = fit_trees({"kind": kind, "trees": 40}, codes, y, level_counts={0: 1000})
    predictions = model.predict_response(make_table(np.arange(1000)[:, None], {0: 1000}))
    assert np.std(predictions[:, 0] - effects) < 0.16  # The level means have an error of 0.11.


def test_wide_table_finds_informative_columns(kind, fit_trees, make_table):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    x = rng.normal(size=(300, 3000))
    x[:, 1000:1020] += 1.2 * y[:, None]
    model = fit_trees({"kind": kind}, x[:100], y[:100], 2)
    assert (model.predict_class_indices(make_table(x[100:])) == y[100:]).mean() > 0.85


@pytest.mark.parametrize("row_count", [1, 2, 7, 50])
@pytest.mark.parametrize("x_value", [1.0, np.nan])
def test_uninformative_features_give_mean(kind, row_count, x_value, fit_trees, make_table):
    x, y = np.full((row_count, 2), x_value), np.arange(float(row_count))
    for options in ({}, {"features": []}):
        model = fit_trees({"kind": kind, "row_fraction": 1, **options}, x, y)
        np.testing.assert_allclose(model.predict_response(make_table(x)), y.mean(), atol=1e-6)


def test_constant_target_is_predicted_exactly(kind, fit_trees, make_table):
    x = np.arange(30.0)[:, None]
    model = fit_trees({"kind": kind}, x, np.full(30, 0.1))
    assert (model.predict_response(make_table(x)) == 0.1).all()


def test_repeated_patterns_are_learned(kind, fit_trees, make_table):
    patterns = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    indices = np.random.default_rng(0).integers(4, size=400)
    model = fit_trees({"kind": kind}, patterns[indices], np.array([0, 1, 1, 0])[indices], 2)
    assert model.predict_class_indices(make_table(patterns)).tolist() == [0, 1, 1, 0]


def test_models_of_training_set_share_bins(make_training_set, make_mixed_data):
    training_set = make_training_set(*make_mixed_data(100)[:2])
    booster, forest = (
        fit_model(training_set, parse_hyperparameters({"kind": kind, "trees": 2}))
        for kind in ("gradient_boosting", "random_forest")
    )
    assert booster.preprocessor is forest.preprocessor


def test_signal_interrupts_fit(kind, fit_trees, make_mixed_data):
    def raise_timeout(*_):
        raise TimeoutError

    x, y, _ = make_mixed_data(20_000)
    fit_trees({"kind": kind, "trees": 1}, x, y)  # compiles
    previous_handler = signal.signal(signal.SIGALRM, raise_timeout)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(TimeoutError):
            fit_trees({"kind": kind, "trees": 100_000}, x, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_stored_model_predicts_same_bits(
    kind, class_count, tmp_path, fit_trees, make_table, make_mixed_data
):
    x, y, level_counts = make_mixed_data(2000, class_count)
    model = fit_trees({"kind": kind, "trees": 40}, x, y, class_count, level_counts)
    path, table = tmp_path / "models.json", make_table(x, level_counts)
    save_models(path, {"model": model})
    np.testing.assert_array_equal(
        load_models(path)["model"].predict_response(table), model.predict_response(table)
    )
    assert path.stat().st_size < 20_000 + 36 * len(model.predictor.trees.leaf_values)


@pytest.mark.parametrize(
    ("key_path", "corrupt_array"),
    [
        (("parameters", "splits", "feature"), lambda values: values + 6),
        (("parameters", "splits", "leaf"), lambda values: values + 1),
        (("parameters", "splits", "kind"), lambda values: values + 4),
        (("parameters", "splits", "rule"), lambda values: values + 10**6),
        (("parameters", "splits", "rule"), lambda values: values[1:]),
        (("parameters", "splits", "rule"), lambda values: values * 1.0),
        (("parameters", "split_counts"), lambda values: values + 1),
        (("parameters", "level_words"), lambda values: values[1:]),
        (("expansion", "edge_counts"), lambda values: values + 1),
    ],
)
def test_load_rejects_damaged_arrays(key_path, corrupt_array, tmp_path, fit_trees, make_mixed_data):
    x, y, level_counts = make_mixed_data(1000)
    model = fit_trees({"kind": "random_forest", "trees": 3}, x, y, 0, level_counts)
    path = tmp_path / "models.json"
    save_models(path, {"model": model})
    content = json.loads(path.read_text())
    parent = content["models"]["model"]
    for key in key_path[:-1]:
        parent = parent[key]
    parent[key_path[-1]] = pack_array(corrupt_array(unpack_array(parent[key_path[-1]], np.uint64)))
    path.write_text(json.dumps(content))
    with pytest.raises(StudyError, match="damaged"):
        load_models(path)
