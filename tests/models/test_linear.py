import json
from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from fitstudy.models import linear

NIST_DATASETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST_DATASETS += [f"Wampler{number}" for number in range(1, 6)]


def solve_least_squares_exactly(x, y):
    rows = [[Fraction(1), *map(Fraction, row), Fraction(t)] for row, t in zip(x, y, strict=True)]
    size = len(rows[0]) - 1
    a = [[sum(row[i] * row[j] for row in rows) for j in range(size + 1)] for i in range(size)]
    for i in range(size):
        a[i] = [value / a[i][i] for value in a[i]]
        for k in set(range(size)) - {i}:
            a[k] = [value - a[k][i] * pivot for value, pivot in zip(a[k], a[i], strict=True)]
    return [float(row[-1]) for row in a]


@pytest.mark.parametrize("name", NIST_DATASETS)
def test_nist_coefficients_have_13_digits(fit_arrays, reference_data, name):
    certified = json.loads((reference_data / "nist/certified.json").read_text())[name]
    table = np.genfromtxt(reference_data / f"nist/{name}.csv", delimiter=",", names=True)
    x = np.column_stack([table[feature] for feature in certified["features"]])
    options = {option: certified[option] for option in ("degree", "intercept")}
    result = fit_arrays("linear", x, table[certified["target"]], **options)
    np.testing.assert_allclose(result.coefficients[0], np.float64(certified["coefficients"]), 1e-13)
    np.testing.assert_allclose(
        result.std_errors[0], np.float64(certified["std_errors"]), 1e-7, 1e-9
    )


@pytest.mark.parametrize("perturbation", [1e-3, 1e-6, 1e-9])
def test_ill_conditioned_terms_are_not_dropped_as_collinear(fit_arrays, perturbation):
    x, y = np.random.default_rng(0).normal(size=(2, 60, 3))
    x[:, 2] = x[:, 0] + perturbation * x[:, 2]
    result = fit_arrays("linear", np.tile(x, (1000, 1)), np.tile(y[:, 0], 1000))
    assert not result.model.warnings
    np.testing.assert_allclose(
        result.coefficients[0], solve_least_squares_exactly(x, y[:, 0]), 1e-12
    )


@pytest.mark.parametrize("options", [{}, {"l2": 1e-3}, {"intercept": False}])
@pytest.mark.parametrize("perturbation", [3e-3, 1e-4])
def test_iterative_refinement_matches_double_double(fit_arrays, monkeypatch, perturbation, options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3001, 40))
    x[:, 20:] = x[:, :20] + perturbation * x[:, 20:]
    y = x.sum(axis=1) + rng.normal(size=len(x))
    with monkeypatch.context() as patch:
        patch.setattr(linear, "factorize_precise_gram", None)
        refined = fit_arrays("linear", x, y, **options)
    monkeypatch.setattr(linear, "refine_coefficients", lambda *arguments: False)
    precise = fit_arrays("linear", x, y, **options)
    np.testing.assert_allclose(refined.coefficients, precise.coefficients, 1e-12)
    np.testing.assert_allclose(refined.std_errors, precise.std_errors, 1e-6)


@pytest.mark.parametrize(
    ("row_count", "column_count"), [(9, 1), (65, 7), (130, 9), (20_001, 33), (30, 70)]
)
@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_matches_scikit_learn(fit_arrays, make_blobs, row_count, column_count, intercept):
    x, y = make_blobs(row_count, column_count, 5)
    result = fit_arrays("linear", x, y, l2=3, standardize=False, intercept=intercept)
    reference = Ridge(3, fit_intercept=intercept, solver="svd").fit(x, y)
    np.testing.assert_allclose(result.coefficients[0, -column_count:], reference.coef_, 1e-8)
    np.testing.assert_allclose(result.predict_response()[:, 0], reference.predict(x), atol=1e-9)


def test_penalty_applies_to_standardized_terms(fit_arrays, make_blobs):
    x, y = make_blobs(200, 3, 5)
    terms = StandardScaler().fit_transform(PolynomialFeatures(3).fit_transform(x))
    expected = Ridge(2).fit(terms, y).predict(terms)
    np.testing.assert_allclose(
        fit_arrays("linear", x, y, degree=3, l2=2).predict_response()[:, 0], expected
    )


def test_underdetermined_fit_returns_minimum_norm_coefficients(fit_arrays, make_blobs):
    x, y = make_blobs(20, 50, 5)
    expected = np.linalg.lstsq(StandardScaler().fit_transform(x), y - y.mean(), 1e-10)[0]
    result = fit_arrays("linear", x, y)
    np.testing.assert_allclose(result.coefficients[0, 1:] * x.std(axis=0), expected, atol=1e-9)
    assert np.isnan(result.std_errors).all()


def test_only_collinear_terms_lack_standard_errors(fit_arrays, make_blobs):
    x, y = make_blobs(50, 3, 5)
    errors = fit_arrays("linear", np.column_stack([x, x[:, 0] + x[:, 1]]), y).std_errors[0]
    assert np.isnan(errors[[1, 2, 4]]).all()
    assert errors[3] == pytest.approx(fit_arrays("linear", x, y).std_errors[0, 3])


@pytest.mark.parametrize("class_count", [2, 4])
def test_least_squares_classifier_matches_scikit_learn(fit_arrays, make_blobs, class_count):
    x, y = make_blobs(300, 5, class_count)
    result = fit_arrays("least_squares", x, y, l2=1, standardize=False)
    np.testing.assert_allclose(
        result.coefficients[:, 1:].squeeze(), RidgeClassifier().fit(x, y).coef_
    )
