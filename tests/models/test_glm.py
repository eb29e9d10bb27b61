import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import GammaRegressor, PoissonRegressor

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import FitError, StudyError
from fitstudy.models.coefficients import summarize_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.glm import ZERO_COUNT_WARNING
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models
from fitstudy.models.training_set import TrainingSet

FAMILIES = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(sm.families.links.Log())}


def simulate_rows(kind, column_count=3, scale=1.0):
    """Return x, whose last column is the exposure, and y."""
    rng = np.random.default_rng(0)
    x = rng.normal(2, 1, (500, column_count))
    exposure = rng.uniform(0.2, 3, 500)
    mean = scale * exposure * np.exp(0.5 * x[:, 0] - 0.4 * x[:, 1])
    y = rng.poisson(mean) if kind == "poisson" else rng.gamma(2, mean / 2)
    return np.column_stack([x, exposure]), y


@pytest.mark.parametrize("groups", [None, np.arange(500) // 5])
@pytest.mark.parametrize("kind", FAMILIES)
def test_fit_with_exposure_matches_statsmodels(tmp_path, kind, groups):
    x, y = simulate_rows(kind)
    table = Table(tuple(map(Column, ["a", "b", "c", "years"])), x)
    training_set = TrainingSet(
        Dataset(table, list(table.column_indices), y, (), groups), np.arange(500)
    )
    hyperparameters = parse_hyperparameters({"kind": kind, "exposure": "years"})
    save_models(tmp_path / "models.json", {"m": fit_model(training_set, hyperparameters)})
    model = load_models(tmp_path / "models.json")["m"]
    robust = {} if groups is None else {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    reference = sm.GLM(y, sm.add_constant(x[:, :3]), FAMILIES[kind], exposure=x[:, 3])
    expected = reference.fit(tol=1e-13, **robust)
    coefficients = summarize_coefficients(model, training_set).coefficients
    np.testing.assert_allclose([each.value for each in coefficients], expected.params, 1e-6)
    np.testing.assert_allclose([each.std_error for each in coefficients], expected.bse, 1e-6)
    np.testing.assert_allclose(model.predict_response(table)[:, 0], expected.fittedvalues, 1e-6)
    assert model.columns == table.columns


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "bfgs", "conjugate_gradient"])
@pytest.mark.parametrize("scale", [0.1, 1e6])
@pytest.mark.parametrize(
    ("kind", "peer"), [("poisson", PoissonRegressor), ("gamma", GammaRegressor)]
)
def test_penalized_fit_matches_scikit_learn(fit_arrays, kind, peer, scale, solver):
    x, y = simulate_rows(kind, 20, scale)
    result = fit_arrays(kind, x, y, l2=50, standardize=False, solver=solver)
    expected = peer(alpha=50 / len(y), solver="newton-cholesky", tol=1e-8).fit(x, y).predict(x)
    assert result.model.converged
    np.testing.assert_allclose(result.predict_response()[:, 0], expected, 1e-5)


def test_overdispersed_counts_get_sandwich_standard_errors(fit_arrays):
    x, y = simulate_rows("gamma", scale=10)
    y = y.round()
    expected = sm.GLM(y, sm.add_constant(x), FAMILIES["poisson"]).fit(cov_type="HC0").bse
    actual = fit_arrays("poisson", x, y).std_errors[0]
    np.testing.assert_allclose(actual, expected * np.sqrt(500 / 495), 1e-6)


@pytest.mark.parametrize("column_count", [3, 20])
def test_term_that_occurs_only_with_zero_counts_gets_a_warning(fit_arrays, column_count):
    x, y = simulate_rows("poisson", column_count)
    is_marked = np.isin(np.arange(500), np.flatnonzero(y == 0)[:3])
    result = fit_arrays("poisson", np.column_stack([x, is_marked]), y)
    assert result.model.warnings == (ZERO_COUNT_WARNING,)
    assert np.isnan(result.std_errors[0]).tolist() == [False] * (column_count + 2) + [True]


@pytest.mark.parametrize(
    ("kind", "exposure", "y", "error", "message"),
    [
        ("poisson", [1, 1, 1], [1, -1, 2], StudyError, "at least 0, which fails in 1 of 3"),
        ("gamma", [1, 1, 1], [1, 0, 2], StudyError, "above 0, which fails in 1 of 3"),
        ("poisson", [1, 0, np.nan], [1, 0, 2], StudyError, "'x1' must be .* 2 of 3"),
        ("poisson", [1, 1, 1], [0, 0, 0], FitError, "0 in all training rows"),
    ],
)
def test_fit_raises_on_value_out_of_range(fit_arrays, kind, exposure, y, error, message):
    with pytest.raises(error, match=message):
        fit_arrays(kind, np.column_stack([[1, 2, 3], exposure]), y, exposure="x1")


def test_predict_raises_on_missing_exposure(fit_arrays):
    result = fit_arrays("poisson", *simulate_rows("poisson"), exposure="x3")
    with pytest.raises(StudyError, match="'x3' is missing or negative in 1 of 1 rows"):
        result.predict_response([[1, 1, 1, np.nan]])


def test_exposure_is_read_but_is_no_default_feature():
    hyperparameters = parse_hyperparameters({"kind": "poisson", "exposure": "years"})
    assert hyperparameters.get_feature_names(["years", "age"]) == ("age",)
    assert hyperparameters.get_column_names(["years", "age"]) == ("age", "years")
    assert hyperparameters.column_options == {"exposure": ("years",)}
