import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.interpolate import CubicSpline

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.features.splines import fit_spline_terms
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models
from fitstudy.models.training_set import TrainingSet


def build_table(x):
    return Table((Column("x", has_missing=True),), np.asarray(x, float)[:, None])


def fit_table(table, y, **options):
    training_set = TrainingSet(Dataset(table, list(table.column_indices), y), np.arange(len(y)))
    return fit_model(training_set, parse_hyperparameters({"kind": "linear", **options}))


def predict_values(model, x):
    return model.predict_response(build_table(x))[:, 0]


def evaluate_pieces(pieces, x):
    knots, *coefficients = pieces[np.maximum(pieces[:, 0].searchsorted(x) - 1, 0)].T
    return np.polyval(coefficients[::-1], x - knots)


@pytest.fixture
def curve():
    rng = np.random.default_rng(0)
    x = rng.gamma(2, size=300).round(2)
    return x, np.sin(x) + rng.normal(0, 0.3, 300)


@pytest.mark.parametrize("splines", [2, 5, 12])
def test_unpenalized_fit_matches_patsy_also_beyond_the_boundary(curve, tmp_path, splines):
    x, y = curve
    save_models(tmp_path / "models.json", {"m": fit_table(build_table(x), y, splines=splines)})
    model = load_models(tmp_path / "models.json")["m"]
    reference = sm.OLS.from_formula(
        f"y ~ cr(x, df={splines + 1}) - 1", pd.DataFrame({"x": x, "y": y})
    ).fit()
    grid = np.linspace(-5, 20, 200)
    np.testing.assert_allclose(
        predict_values(model, grid), reference.predict(pd.DataFrame({"x": grid})), atol=1e-9
    )
    assert model.term_count == splines + 1


@pytest.mark.parametrize("sigma", [0.1, 3])
def test_terms_are_orthonormal_and_their_roughness_is_diagonal(sigma):
    x = np.sort(np.random.default_rng(0).lognormal(0, sigma, 2000))
    terms = fit_spline_terms(x, np.full(2000, 1 / 2000), 8)
    values = [evaluate_pieces(term.pieces, x) for term in terms]
    basis = np.array([np.ones(2000), (x - x.mean()) / x.std(), *values])
    np.testing.assert_allclose(basis @ basis.T / 2000, np.eye(9), atol=1e-8)

    knots = np.quantile(x, np.linspace(0, 1, 9))
    knot_values = np.transpose([evaluate_pieces(term.pieces, knots) for term in terms])
    spline, widths = CubicSpline(knots, knot_values, bc_type="natural"), np.diff(knots)
    roughness = 0
    for node in 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3):  # Gauss-Legendre, exact for f″²
        scaled_curvatures = spline(knots[:-1] + node * widths, 2) * widths[:, None] ** 2
        roughness += scaled_curvatures.T @ scaled_curvatures
    factors = np.array([term.penalty_factor for term in terms])
    ratios = roughness / np.sqrt(np.outer(factors, factors))
    np.testing.assert_allclose(ratios / ratios[0, 0], np.eye(7), atol=1e-5)


def test_penalty_shrinks_toward_the_linear_fit(curve):
    x, y = curve
    distances = []
    for l2 in (0, 30, 1000):
        spline, line = (fit_table(build_table(x), y, splines=n, l2=l2) for n in (8, 1))
        slopes = [compute_coefficients(model)[1].value for model in (spline, line)]
        assert slopes[0] == pytest.approx(slopes[1])
        distances.append(np.std(predict_values(spline, x) - predict_values(line, x)))
    assert distances[0] > distances[1] > 5 * distances[2]


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (-1e9, 0), (1, 1e6)])
def test_fit_does_not_depend_on_units(curve, scale, shift):
    x, y = curve
    expected, actual = (
        predict_values(fit_table(build_table(each), y, splines=6, l2=5), each)
        for each in (x, scale * x + shift)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("values", "term_count"),
    [([7], 2), ([0, 1], 2), ([0, 1, 5], 3), ([0.3, 0.1 + 0.2, 1], 2), ([np.nan], 2)],
)
def test_feature_with_few_values_gets_fewer_terms(values, term_count):
    model = fit_table(build_table(np.resize(values, 30)), np.arange(30.0), splines=5)
    assert model.term_count == term_count


def test_missing_value_is_imputed_before_the_spline_is_applied(curve):
    x, y = curve
    model = fit_table(build_table(x), y, splines=5)
    assert predict_values(model, [np.nan]) == pytest.approx(predict_values(model, [x.mean()]))


def test_by_gives_each_level_its_own_spline(curve):
    x, y = curve
    x, codes = np.tile(x, 2), np.repeat([0, 1], 300)
    table = Table((Column("x"), Column("side", ("a", "b"))), np.column_stack([x, codes]))
    model = fit_table(table, np.r_[y, -y], splines=4, by="side")
    expected = predict_values(fit_table(build_table(x[:300]), y, splines=4), x[:300])
    np.testing.assert_allclose(model.predict_response(table)[:, 0], np.r_[expected, -expected])
    assert compute_coefficients(model)[-1].term == "side=b*spline3(x)"
