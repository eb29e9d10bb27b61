import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.utils.estimator_checks import check_estimator

from fitstudy import estimators
from fitstudy.dataset import Column, Dataset, Table
from fitstudy.models.coefficients import compute_coefficient_matrix
from fitstudy.models.fitting import fit_model
from fitstudy.models.penalized.folds import split_training_set
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models
from fitstudy.models.training_set import TrainingSet

KINDS = ["linear", "logistic", "poisson", "gamma"]


def fit_rows(dataset, row_indices=None, **options):
    row_indices = np.arange(len(dataset.target)) if row_indices is None else row_indices
    return fit_model(TrainingSet(dataset, row_indices), parse_hyperparameters(options))


def build_dataset(x, y, **arguments):
    table = Table(tuple(Column(f"x{index}") for index in range(x.shape[1])), x)
    return Dataset(table, list(table.column_indices), y, **arguments)


def compute_test_loss(kind, fit, x, y):
    response = fit.predict_response(x)
    if kind == "logistic":
        return -np.log(response[np.arange(len(y)), y]).mean()
    mean = response[:, 0]
    if kind == "linear":
        return np.square(mean - y).mean() / 2
    return (mean - y * np.log(mean) if kind == "poisson" else y / mean + np.log(mean)).mean()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("option", ["l1", "l2"])
def test_auto_penalty_is_nearly_the_best_on_new_rows(fit_arrays, make_arrays, kind, option):
    x, y = make_arrays(kind, 4_150, 100, class_count=3)

    def compute_loss(strength):
        fit = fit_arrays(kind, x[:150], y[:150], **{option: strength})
        return compute_test_loss(kind, fit, x[150:], y[150:])

    losses = [compute_loss(strength) for strength in np.geomspace(0.01, 10_000, 19)]
    assert compute_loss("auto") - min(losses) < 0.2 * (min(losses[0], losses[-1]) - min(losses))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(90, 8), (40, 600)])
@pytest.mark.parametrize("options", [("l1",), ("l2",), ("l1", "l2")])
def test_selected_options_reproduce_the_fit(fit_arrays, make_arrays, kind, shape, options):
    x, y = make_arrays(kind, *shape)
    fit = fit_arrays(kind, x, y, **dict.fromkeys(options, "auto"))
    assert tuple(fit.model.selected_options) == options
    assert fit.model.converged
    assert np.isnan(fit.std_errors).all()
    expected = fit_arrays(kind, x, y, **fit.model.selected_options)
    np.testing.assert_allclose(fit.predict_response(), expected.predict_response(), rtol=1e-5)


def test_auto_ridge_reaches_the_weak_penalty_of_a_spectrum(fit_arrays):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1_200, 40)).cumsum(axis=1).cumsum(axis=1).cumsum(axis=1)
    y = np.diff(x, 3)[:, 30] + 0.1 * rng.normal(size=1_200)
    z = x / x[:200].std(axis=0)
    reference = RidgeCV(np.geomspace(1e-10, 1e4, 29)).fit(z[:200], y[:200])
    actual = fit_arrays("linear", x[:200], y[:200], l2="auto").predict_response(x[200:])[:, 0]
    assert np.std(actual - y[200:]) < 1.05 * np.std(reference.predict(z[200:]) - y[200:])


@pytest.mark.parametrize("option", ["l1", "l2"])
def test_auto_penalty_does_not_depend_on_units(fit_arrays, make_arrays, option):
    x, y = make_arrays("linear", 80, 30)
    expected = fit_arrays("linear", x, y, **{option: "auto"}).predict_response()
    actual = fit_arrays("linear", 1e-7 * x, 1e9 * y, **{option: "auto"}).predict_response()
    np.testing.assert_allclose(actual / 1e9, expected, atol=0.01)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_auto_fit_reads_only_its_training_rows(fit_arrays, make_arrays, kind):
    x, y = make_arrays(kind, 200, 20)
    expected = fit_arrays(kind, x[100:], y[100:], l1="auto").model
    dataset = build_dataset(x, y, classes=expected.classes)
    actual = fit_rows(dataset, np.arange(100, 200), kind=kind, l1="auto")
    assert actual.predictor.coefficients.tobytes() == expected.predictor.coefficients.tobytes()


def test_groups_prevent_a_penalty_that_memorizes_them():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    x, y = rng.normal(size=(40, 60))[groups], rng.normal(size=40)[groups]
    ungrouped = fit_rows(build_dataset(x, y), kind="linear", l2="auto")
    grouped = fit_rows(build_dataset(x, y, groups=groups), kind="linear", l2="auto")
    assert ungrouped.selected_options["l2"] < 1
    assert grouped.selected_options["l2"] > 100


def test_rows_with_little_weight_hardly_affect_the_choice(fit_arrays, make_arrays):
    x, y = make_arrays("linear", 400, 10)
    y[200:] = np.random.default_rng(1).normal(size=200) * 100
    fit = fit_arrays("linear", x, y, np.repeat([1, 1e-6], 200), l2="auto")
    assert (
        fit.model.selected_options["l2"]
        < 100
        < fit_arrays("linear", x, y, l2="auto").model.selected_options["l2"]
    )


def test_ordered_folds_train_on_earlier_rows():
    times = np.random.default_rng(0).integers(50, size=300)
    dataset = build_dataset(np.zeros((300, 1)), np.zeros(300), time_order=times)
    folds = split_training_set(TrainingSet(dataset, np.arange(300)))
    assert len(folds.splits) > 1
    for training_parts, validation_part in folds.splits:
        last_training_time = times[np.isin(folds.row_parts, training_parts)].max()
        assert last_training_time < times[folds.row_parts == validation_part].min()


def test_folds_are_stratified_and_keep_copies_together():
    dataset = build_dataset(np.zeros((100, 1)), np.arange(100) < 10, classes=("a", "b"))
    row_parts = split_training_set(TrainingSet(dataset, np.tile(np.arange(100), 2))).row_parts
    np.testing.assert_array_equal(row_parts[:100], row_parts[100:])
    assert np.ptp(np.bincount(row_parts[:10])) == 0


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize("level_count", [4, 100])
def test_auto_ridge_penalizes_unscaled_indicators_of_all_levels(
    make_categorical_dataset, kind, level_count
):
    dataset, x = make_categorical_dataset(600, (level_count,), kind == "logistic")
    model = fit_rows(dataset, kind=kind, l2="auto")
    residuals = dataset.target - model.predict_response(dataset.table)[:, -1]
    # At the minimum, a level's effect is the sum of its residuals divided by l2.
    codes = dataset.table["category0"].astype(int)
    effects = np.bincount(codes, residuals) / model.selected_options["l2"]
    actual = compute_coefficient_matrix(model)[0, 2:]
    assert len(actual) == x.shape[1] - 1
    np.testing.assert_allclose(actual, effects[1:] - effects[0], atol=1e-5)
    assert abs(residuals.sum()) < 1e-5


@pytest.mark.parametrize("option", ["l1", "l2"])
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        ("linear", [2.0]),
        ("linear", [2.0] * 6),
        ("logistic", [0, 1]),
        ("logistic", [0, 0, 0, 0, 1, 1, 1, 2]),
        ("poisson", [0, 0, 0, 0, 0, 3]),
    ],
)
@pytest.mark.parametrize("is_constant", [False, True])
def test_auto_penalty_fits_degenerate_rows(fit_arrays, kind, y, option, is_constant):
    x = np.random.default_rng(0).normal(size=(len(y), 3)) * (not is_constant)
    fit = fit_arrays(kind, x, np.array(y), **{option: "auto"})
    assert fit.model.converged
    assert 0 < fit.model.selected_options[option] < np.inf
    expected = np.bincount(y) / len(y) if kind == "logistic" else np.mean(y)
    np.testing.assert_allclose(fit.predict_response().mean(axis=0), expected, atol=1e-5)


def test_selected_options_are_stored(fit_arrays, make_arrays, tmp_path):
    model = fit_arrays("linear", *make_arrays("linear", 60, 5), l1="auto", l2=2).model
    save_models(tmp_path / "models.json", {"lasso": model})
    loaded = load_models(tmp_path / "models.json")["lasso"]
    assert loaded.hyperparameters == model.hyperparameters
    assert loaded.selected_options == model.selected_options != {}


def test_estimator_exposes_the_strengths(make_arrays):
    estimator = estimators.LogisticRegression(l1="auto", l2=2).fit(*make_arrays("logistic", 80, 5))
    assert (estimator.l1, estimator.l2_) == ("auto", 2)
    assert estimator.l1_ == estimator.model_.selected_options["l1"]


@pytest.mark.parametrize("shape", [(100, 10), (40, 300)])
@pytest.mark.parametrize(
    ("kind", "estimator_class"),
    [("linear", estimators.LinearRegression), ("logistic", estimators.LogisticRegression)],
)
def test_path_equals_separate_fits(make_arrays, kind, estimator_class, shape):
    x, y = make_arrays(kind, *shape, class_count=3)
    estimator, l1_values = estimator_class(l2=0.5), [1.0, 1e4, 0.1, 5.0]
    coefficients, intercepts = estimator.compute_path(x, y, l1_values)
    expected = [estimator_class(l1=l1, l2=0.5).fit(x, y) for l1 in l1_values]
    np.testing.assert_allclose(coefficients, [each.coef_ for each in expected], atol=1e-5)
    np.testing.assert_allclose(intercepts, [each.intercept_ for each in expected], atol=1e-5)
    assert not hasattr(estimator, "n_features_in_")
    with pytest.raises(ValueError, match="l1_values must be positive"):
        estimator.compute_path(x, y, [1.0, 0.0])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        estimators.LinearRegression(l1=0.5),
        estimators.LogisticRegression(l1=0.5, l2=1),
        estimators.PoissonRegression(l1="auto"),
        estimators.LogisticRegression(l2="auto"),
    ],
    ids=repr,
)
def test_penalized_estimator_passes_check_estimator(estimator):
    reason = "The copies of a row can be in different folds, unlike its weight."
    failures = {"check_sample_weight_equivalence_on_dense_data": reason}
    is_auto = "auto" in (estimator.l1, estimator.l2)
    results = check_estimator(estimator, expected_failed_checks=failures if is_auto else None)
    assert sum(result["status"] == "passed" for result in results) > 40
