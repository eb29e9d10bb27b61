import numba
import numpy as np
import pytest
from pydantic import ValidationError
from sklearn import linear_model

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import NumericOverflowError, StudyError
from fitstudy.models.coefficients import compute_coefficient_matrix
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet

KINDS = ["linear", "logistic", "poisson", "gamma"]


def fit_dataset(dataset, **options):
    training_set = TrainingSet(dataset, np.arange(len(dataset.target)))
    return fit_model(training_set, parse_hyperparameters(options))


@pytest.mark.parametrize("shape", [(140, 6), (1_001, 90), (50, 700)])
@pytest.mark.parametrize("l2", [0.0, 4.0])
@pytest.mark.parametrize("intercept", [True, False])
def test_elastic_net_matches_scikit_learn(fit_arrays, make_arrays, shape, l2, intercept):
    x, y = make_arrays("linear", *shape)
    l1 = 0.1 * len(y)
    fit = fit_arrays("linear", x, y, l1=l1, l2=l2, standardize=False, intercept=intercept)
    expected = linear_model.ElasticNet(
        (l1 + l2) / len(y), l1_ratio=l1 / (l1 + l2), fit_intercept=intercept, tol=1e-13
    )
    expected.set_params(max_iter=10**6).fit(x, y)
    actual = fit.coefficients[0, -shape[1] :]
    np.testing.assert_allclose(actual, expected.coef_, atol=1e-7)
    np.testing.assert_array_equal(actual == 0, expected.coef_ == 0)
    np.testing.assert_allclose(fit.predict_response()[:, 0], expected.predict(x), atol=1e-6)
    assert fit.model.converged
    assert np.isnan(fit.std_errors).all()


@pytest.mark.parametrize("class_count", [2, 3])
def test_logistic_elastic_net_matches_scikit_learn(fit_arrays, make_arrays, class_count):
    x, y = make_arrays("logistic", 200, 12, class_count)
    fit = fit_arrays("logistic", x, y, l1=3, l2=1)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    expected = linear_model.LogisticRegression(
        alpha=4, l1_ratio=3 / 4, solver="saga", tol=1e-10, max_iter=10**5, random_state=0
    ).fit(z, y)
    np.testing.assert_allclose(fit.coefficients[:, 1:] * x.std(axis=0), expected.coef_, atol=1e-6)
    np.testing.assert_allclose(fit.predict_response(), expected.predict_proba(z), atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(300, 5), (333, 80), (60, 900)])
@pytest.mark.parametrize(("l1", "l2"), [(5.0, 0.0), (0.3, 0.0), (0.02, 30.0)])
def test_weighted_fit_is_optimal(fit_arrays, make_arrays, assert_optimal, kind, shape, l1, l2):
    x, y = make_arrays(kind, *shape, class_count=3)
    weights = np.random.default_rng(1).uniform(0.2, 2, len(y))
    fit = fit_arrays(kind, x, y, weights, l1=l1, l2=l2)
    assert fit.model.converged
    assert_optimal(kind, x, y, fit.coefficients, l1, l2, weights)


@pytest.mark.parametrize("kind", KINDS)
def test_integer_weights_equal_repeated_rows(fit_arrays, make_arrays, kind):
    x, y = make_arrays(kind, 120, 8)
    counts = np.random.default_rng(1).integers(4, size=len(y))
    weighted = fit_arrays(kind, x, y, counts.astype(float), l1=4, l2=1)
    repeated = fit_arrays(kind, x.repeat(counts, axis=0), y.repeat(counts), l1=4, l2=1)
    np.testing.assert_allclose(weighted.coefficients, repeated.coefficients, atol=1e-7)


def test_poisson_lasso_uses_exposure(fit_arrays, make_arrays, assert_optimal):
    x, y = make_arrays("poisson", 200, 6)
    exposure = np.random.default_rng(1).uniform(0.5, 3, len(y))
    fit = fit_arrays("poisson", np.column_stack([x, exposure]), y, l1=20, exposure="x6")
    assert_optimal("poisson", x, y, fit.coefficients, 20, 0, offsets=np.log(exposure))


def test_one_vs_rest_fits_each_class_separately(fit_arrays, make_arrays, assert_optimal):
    x, y = make_arrays("logistic", 200, 6, 3)
    fit = fit_arrays("logistic", x, y, l1=5, multiclass="one_vs_rest")
    for index, coefficients in enumerate(fit.coefficients):
        assert_optimal("logistic", x, y == index, coefficients[None], 5, 0)


def test_lasso_is_optimal_for_nearly_collinear_terms(fit_arrays, assert_optimal):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 60)).cumsum(axis=1).cumsum(axis=1).cumsum(axis=1)
    y = np.diff(x, 3)[:, 30] + 0.1 * rng.normal(size=150)
    fit = fit_arrays("linear", x, y, l1=1e-4)
    assert fit.model.converged
    assert_optimal("linear", x, y, fit.coefficients, 1e-4, 0, tolerance=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_constant_and_duplicate_terms_do_not_change_lasso(fit_arrays, make_arrays, kind):
    x, y = make_arrays(kind, 100, 5)
    fit = fit_arrays(kind, np.column_stack([x, np.full(100, 0.1), x]), y, l1=2)
    assert fit.model.fit_result.redundant_terms == (6,)
    assert fit.coefficients[0, 6] == 0
    expected = fit_arrays(kind, x, y, l1=2).predict_response()
    np.testing.assert_allclose(fit.predict_response(), expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_swept_fit_has_the_bytes_of_a_single_fit(fit_arrays, make_arrays, kind):
    dataset = fit_arrays(kind, *make_arrays(kind, 80, 200), l1=1).dataset
    training_set = TrainingSet(dataset, np.arange(80))
    for l1, l2 in [(0.2, 0), (9, 0), (1, 2), (0.05, 0), (1, 0), ("auto", 0), (0.2, 0)]:
        options = {"kind": kind, "l1": l1, "l2": l2}
        actual = fit_model(training_set, parse_hyperparameters(options)).predictor.coefficients
        assert actual.tobytes() == fit_dataset(dataset, **options).predictor.coefficients.tobytes()


@pytest.mark.parametrize("shape", [(20_000, 40), (100, 6_000)])
@pytest.mark.parametrize("option", ["l1", "l2"])
def test_fit_is_identical_across_thread_counts_and_memory_orders(
    fit_arrays, make_arrays, shape, option
):
    x, y = make_arrays("logistic", *shape)
    expected = fit_arrays("logistic", x, y, **{option: "auto"})
    thread_count = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        actual = fit_arrays("logistic", np.asfortranarray(x), y, **{option: "auto"})
    finally:
        numba.set_num_threads(thread_count)
    assert actual.coefficients.tobytes() == expected.coefficients.tobytes()


@pytest.mark.parametrize("intercept", [True, False])
def test_wide_ridge_matches_scikit_learn(fit_arrays, make_arrays, intercept):
    x, y = make_arrays("linear", 70, 6_000)
    fit = fit_arrays("linear", x, y, l2=50, standardize=False, intercept=intercept)
    expected = linear_model.Ridge(50, fit_intercept=intercept).fit(x, y)
    np.testing.assert_allclose(fit.coefficients[0, -6_000:], expected.coef_, atol=1e-9)
    np.testing.assert_allclose(fit.predict_response()[:, 0], expected.predict(x), atol=1e-7)


def test_wide_ridge_keeps_small_terms_beside_a_huge_one(fit_arrays, make_arrays):
    x, y = make_arrays("linear", 40, 600)
    scale = np.where(np.arange(600) == 7, 1e4, 1.0)
    expected = fit_arrays("linear", x * scale, y, l2=500, standardize=False)
    actual = fit_arrays("linear", x * scale**2, y, l2=500, standardize=False)
    np.testing.assert_allclose(actual.predict_response(), expected.predict_response(), rtol=1e-5)


@pytest.mark.parametrize(
    ("kind", "class_count"), [("logistic", 2), ("logistic", 4), ("logistic", 12), ("poisson", 2)]
)
def test_wide_l2_fit_is_optimal(fit_arrays, make_arrays, assert_optimal, kind, class_count):
    x, y = make_arrays(kind, 130, 2_308, class_count)
    y = np.unique(y, return_inverse=True)[1]
    fit = fit_arrays(kind, x, y, l2=10)
    assert fit.model.converged
    assert_optimal(kind, x, y, fit.coefficients, 0, 10)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize("level_counts", [(12, 30), (3, 200, 450)])
@pytest.mark.parametrize(("l1", "l2"), [(0.0, 40.0), (15.0, 0.0)])
def test_fit_on_categories_is_optimal(
    make_categorical_dataset, assert_optimal, kind, level_counts, l1, l2
):
    dataset, x = make_categorical_dataset(4_000, level_counts, kind == "logistic")
    model = fit_dataset(dataset, kind=kind, l1=l1, l2=l2)
    coefficients = compute_coefficient_matrix(model)
    assert model.converged
    assert_optimal(kind, x, dataset.target, coefficients, l1, l2)
    actual = model.decision_function(dataset.table)[:, -1]
    np.testing.assert_allclose(actual, coefficients[0, 0] + x @ coefficients[0, 1:], atol=1e-12)


@pytest.mark.parametrize("has_missing", [False, True])
def test_large_category_predicts_like_its_indicators(make_categorical_dataset, has_missing):
    dataset, _ = make_categorical_dataset(900, (90,), is_classification=True)
    codes = dataset.table["category0"]
    codes[:30] = np.nan
    is_training = (codes != 0) & (codes != 50) & (has_missing | ~np.isnan(codes))
    training_set = TrainingSet(dataset, np.flatnonzero(is_training))
    hyperparameters = parse_hyperparameters({"kind": "logistic", "l1": 0.5})
    model = fit_model(
        training_set, hyperparameters, fit_preprocessor(training_set, hyperparameters)
    )
    indicators = (codes[:, None] == np.delete(np.arange(90), [0, 1, 50])).astype(float)
    is_unknown = np.isnan(codes) | (codes == 0) | (codes == 50)
    if has_missing:
        indicators = np.column_stack([indicators, is_unknown])
    else:
        indicators[is_unknown] = indicators[is_training].mean(axis=0)
    x = np.column_stack([np.ones(900), dataset.table["number"], indicators])
    scores = x @ compute_coefficient_matrix(model)[0]
    probabilities = model.predict_response(dataset.table)[:, 1]
    np.testing.assert_allclose(probabilities, 1 / (1 + np.exp(-scores)), atol=1e-12)
    np.testing.assert_array_equal(model.predict_class_indices(dataset.table), scores > 0)
    assert abs((probabilities - dataset.target)[is_training].sum()) < 1e-5


@pytest.mark.parametrize("order", ["C", "F"])
def test_wide_model_predicts_missing_values_and_rejects_infinity(make_arrays, order):
    x, y = make_arrays("linear", 30, 5_100)
    x[:5, 3] = np.nan
    columns = tuple(Column(f"x{index}", has_missing=index == 3) for index in range(5_100))
    table = Table(columns, np.asarray(x, order=order))
    model = fit_dataset(Dataset(table, list(table.column_indices), y), kind="linear", l2=100)
    terms = np.insert(np.nan_to_num(x, nan=x[5:, 3].mean()), 4, np.isnan(x[:, 3]), axis=1)
    [coefficients], rows = compute_coefficient_matrix(model), np.array([29, 2, 7])
    expected = coefficients[0] + terms[rows] @ coefficients[1:]
    np.testing.assert_allclose(model.predict_response(table, rows)[:, 0], expected, rtol=1e-10)
    with pytest.raises(NumericOverflowError):
        model.predict_response(Table(columns, np.where(np.arange(5_100) == 9, np.inf, x)))


def test_only_fits_without_a_gram_matrix_take_many_terms():
    values = np.random.default_rng(0).normal(size=(8, 100_000))
    table = Table(tuple(Column(f"x{index}") for index in range(100_000)), values)
    dataset = Dataset(table, list(table.column_indices), np.arange(8) % 2, ("a", "b"))
    for options in [{"kind": "logistic", "l2": 1}, {"kind": "gaussian_nb"}]:
        model = fit_dataset(dataset, **options)
        np.testing.assert_array_equal(model.predict_class_indices(table), dataset.target)
    for options in [{"kind": "logistic"}, {"kind": "lda"}, {"kind": "svm"}]:
        with pytest.raises(StudyError, match=r"100,000 terms; the limit .* 5,000.* With l1 or l2"):
            fit_dataset(dataset, **options)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_fit_raises_on_overflow(fit_arrays, make_arrays, kind):
    x, y = make_arrays(kind, 50, 4)
    with pytest.raises(NumericOverflowError):
        fit_arrays(kind, x * 1e200, y, l1=1)


def test_fit_on_categories_does_not_depend_on_the_target_mean(make_categorical_dataset):
    dataset, _ = make_categorical_dataset(4_000, (200, 450))
    shifted = Dataset(dataset.table, dataset.feature_names, dataset.target + 1e10)
    expected, actual = (fit_dataset(each, kind="linear", l2=5) for each in (dataset, shifted))
    assert actual.converged
    np.testing.assert_allclose(
        actual.predictor.coefficients[0, 1:], expected.predictor.coefficients[0, 1:], atol=1e-4
    )


def test_fit_reports_step_limit(fit_arrays, make_arrays):
    model = fit_arrays("logistic", *make_arrays("logistic", 100, 5), l1=1, max_steps=1).model
    assert not model.converged
    assert "Raise max_steps" in model.warnings[0]


@pytest.mark.parametrize(
    ("options", "option", "message"),
    [
        ({"kind": "linear", "l1": -1}, "l1", "expected auto or a number of at least 0"),
        ({"kind": "linear", "l2": "cv"}, "l2", "expected auto or a number of at least 0"),
        ({"kind": "linear", "l1": 1, "solver": "bfgs"}, "solver", "does not support l1"),
        ({"kind": "logistic", "l2": "auto", "loss": "squared_error"}, "loss", "l2: auto"),
        ({"kind": "svm", "l1": 1}, "l1", "svm has no option 'l1'"),
    ],
)
def test_invalid_penalty_is_reported_at_its_option(options, option, message):
    with pytest.raises(ValidationError, match=message) as caught:
        parse_hyperparameters(options)
    assert [error["loc"] for error in caught.value.errors()] == [(option,)]


@pytest.mark.parametrize("level_counts", [(12,), (3, 9, 20)])
def test_wide_ridge_with_categories_matches_scikit_learn(level_counts):
    rng, row_count, numeric_count = np.random.default_rng(0), 60, 600
    x = rng.normal(size=(row_count, numeric_count))
    codes = [rng.permutation(row_count) % count for count in level_counts]
    y = x[:, 0] + codes[-1] + rng.normal(size=row_count)
    columns = [Column(f"x{index}") for index in range(numeric_count)]
    columns += [Column(f"c{count}", tuple(map(str, range(count)))) for count in level_counts]
    table = Table(tuple(columns), np.column_stack([x, *codes]))
    dataset = Dataset(table, list(table.column_indices), y, ())
    model = fit_dataset(dataset, kind="linear", l2=3, standardize=False)
    design = np.column_stack([x, *(np.eye(each.max() + 1)[each, 1:] for each in codes)])
    expected = linear_model.Ridge(3).fit(design, y).predict(design)
    np.testing.assert_allclose(model.predict_response(table)[:, 0], expected, atol=1e-8)


@pytest.mark.parametrize("level_count", [3, 12])
@pytest.mark.parametrize("option", ["l1", "l2"])
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_stored_expansion_gives_the_same_fit_with_missing_levels(kind, option, level_count):
    rng = np.random.default_rng(0)
    codes = rng.integers(level_count + 1, size=300).astype(float)
    y = (codes + rng.normal(size=len(codes)) > level_count / 2).astype(float)
    codes[codes == level_count] = np.nan
    table = Table((Column("c", tuple(map(str, range(level_count))), True),), codes[:, None])
    dataset = Dataset(table, ["c"], y, ("a", "b") if kind == "logistic" else ())
    options = {"kind": kind, option: "auto"}
    training_set = TrainingSet(dataset, np.arange(len(y)))
    hyperparameters = parse_hyperparameters(options)
    expansion = fit_preprocessor(training_set, hyperparameters)
    model = fit_model(training_set, hyperparameters, expansion.from_json(expansion.to_json()))
    expected = fit_dataset(dataset, **options).predict_response(table)
    np.testing.assert_array_equal(model.predict_response(table), expected)
    assert expected[np.isnan(codes), -1].min() > 0.6
