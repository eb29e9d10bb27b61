import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import FitError, StudyError
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.registry import get_model_spec, parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models
from fitstudy.models.training_set import TrainingSet

ROW_COUNT = 300
GRADIENT_DESCENT = {"solver": "gradient_descent", "max_steps": 20}
MODELS = [
    ("baseline", {}),
    ("linear", {"degree": 2}),
    ("linear", {"l2": 30, "splines": 4}),
    ("linear", {"l2": 30, "solver": "lbfgs", "target_transform": "log"}),
    ("linear", GRADIENT_DESCENT),
    ("poisson", {"l2": 3}),
    ("gamma", {}),
    ("logistic", {"l2": 3, "class_weight": "balanced"}),
    ("logistic", {"solver": "newton"}),
    ("logistic", {"multiclass": "one_vs_rest", **GRADIENT_DESCENT, "learning_rate": 0.5}),
    ("lda", {}),
    ("qda", {}),
    ("gaussian_nb", {}),
    ("bernoulli_nb", {}),
    ("least_squares", {"l2": 3}),
    ("svm", {"gap": 1e-9}),
    ("network", {"max_steps": 10}),
    ("network", GRADIENT_DESCENT),
]


def fit_and_predict(kind, options, row_indices, sample_weights=None):
    """Fit rows with missing numbers and levels, and predict all rows."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=ROW_COUNT)
    values = rng.normal(size=(ROW_COUNT, 3)) + 0.5 * y[:, None]
    values[:, 2] = rng.integers(3, size=ROW_COUNT)
    values[rng.random(values.shape) < [0.02, 0.2, 0.2]] = np.nan
    columns = (Column("x", None, True), Column("z", None, True), Column("c", tuple("abc"), True))
    table, is_regression = Table(columns, values), get_model_spec(kind).task == "regression"
    target, classes = (y + 1, ()) if is_regression else (y, tuple("ABC"))
    dataset = Dataset(table, ["x", "z", "c"], target, classes, sample_weights=sample_weights)
    training_set = TrainingSet(dataset, row_indices)
    hyperparameters = parse_hyperparameters({"kind": kind, **options})
    preprocessor = fit_preprocessor(training_set, hyperparameters)
    return fit_model(training_set, hyperparameters, preprocessor).predict_response(table)


@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_integer_weights_equal_repeated_and_dropped_rows(kind, options):
    rows, counts = np.arange(ROW_COUNT), np.random.default_rng(1).integers(4, size=ROW_COUNT)
    expected = fit_and_predict(kind, options, rows.repeat(counts))
    np.testing.assert_allclose(fit_and_predict(kind, options, rows, counts), expected, 1e-7, 1e-8)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("kind", ["linear", "logistic", "poisson", "gamma", "lda", "qda", "svm"])
def test_scale_of_weights_matters_only_relative_to_the_penalty(fit_arrays, make_blobs, kind, scale):
    x, y = make_blobs(200, 3, 2)
    x, weights = np.column_stack([x, x.sum(axis=1)]), np.random.default_rng(0).uniform(1, 5, 200)
    expected, actual = (
        fit_arrays(kind, x, y + 1, factor * weights, **({"l2": factor} if kind == "svm" else {}))
        for factor in (1, scale)
    )
    assert actual.model.warnings == expected.model.warnings
    tolerance = 1e-3 if kind == "svm" else 1e-8
    np.testing.assert_allclose(
        actual.predict_response(), expected.predict_response(), atol=tolerance
    )


def test_ill_conditioned_weighted_least_squares_matches_repeated_rows(fit_arrays):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1)) + 0.003 * rng.normal(size=(600, 40))
    y, counts = x[:, 0] + rng.normal(size=600), rng.integers(1, 4, 600)
    expected = fit_arrays("linear", x.repeat(counts, axis=0), y.repeat(counts)).coefficients
    np.testing.assert_allclose(fit_arrays("linear", x, y, counts).coefficients, expected, 1e-12)


def test_weighted_fits_get_sandwich_standard_errors(fit_arrays, make_blobs):
    x, y = make_blobs(200, 3, 2)
    weights, terms = np.random.default_rng(0).uniform(0.1, 5, 200), sm.add_constant(x)
    linear = sm.WLS(y, terms, weights).fit(cov_type="HC1")
    np.testing.assert_allclose(fit_arrays("linear", x, y, weights).std_errors[0], linear.bse)
    logistic = sm.GLM(y, terms, sm.families.Binomial(), var_weights=weights).fit(cov_type="HC0")
    actual = fit_arrays("logistic", x, y, weights).std_errors[0]
    np.testing.assert_allclose(actual, logistic.bse * np.sqrt(200 / 196), 1e-6)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weights_match_scikit_learn(fit_arrays, make_blobs, tmp_path, class_weight):
    x, y = make_blobs(300, 3, 3)
    y[:100], weights = 0, np.random.default_rng(0).uniform(0.1, 5, 300)
    result = fit_arrays(
        "logistic", x, y, weights, l2=1, standardize=False, class_weight=class_weight
    )
    reference = LogisticRegression(class_weight=class_weight, solver="newton-cholesky", tol=1e-12)
    expected = reference.fit(x, y, weights).predict_proba(x)
    np.testing.assert_allclose(result.predict_response(), expected, 1e-6)
    save_models(tmp_path / "models.json", {"m": result.model})
    loaded = load_models(tmp_path / "models.json")["m"]
    assert {loaded.hyperparameters} == {result.model.hyperparameters}


def test_fit_raises_on_weight_of_unknown_class(fit_arrays, make_blobs):
    with pytest.raises(StudyError, match="class_weight: there is no class '7'"):
        fit_arrays("lda", *make_blobs(30, 2, 2), class_weight={7: 2})


def test_perceptron_refuses_weights(fit_arrays, make_blobs):
    with pytest.raises(StudyError, match="perceptron does not support sample weights"):
        fit_arrays("perceptron", *make_blobs(30, 2, 2), np.ones(30))


@pytest.mark.parametrize("weights", [[1, -1, 1], [1, np.nan, 1], [1, np.inf, 1], [0, 0, 0]])
def test_fit_raises_on_invalid_weights(fit_arrays, weights):
    with pytest.raises(FitError, match="weight"):
        fit_arrays("linear", [1, 2, 3], [1, 2, 4], weights)
