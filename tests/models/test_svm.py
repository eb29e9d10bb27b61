import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC


def compute_hinge_objective(intercept, coefficients, x, y, l2):
    slack = 1 - (2 * y - 1) * (x @ coefficients + intercept)
    return np.maximum(slack, 0).sum() + l2 / 2 * coefficients @ coefficients


@pytest.mark.parametrize("shape", [(20, 2), (140, 6), (500, 12), (30, 50)])
@pytest.mark.parametrize("l2", [0.1, 1, 300])
def test_objective_is_within_gap_of_libsvm(fit_arrays, make_blobs, shape, l2):
    x, y = make_blobs(*shape, 2)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    result, reference = (
        fit_arrays("svm", x, y, l2=l2),
        SVC(kernel="linear", C=1 / l2, tol=1e-8).fit(x, y),
    )
    assert result.model.converged
    objective = compute_hinge_objective(
        result.coefficients[0, 0], result.coefficients[0, 1:], x, y, l2
    )
    assert objective <= compute_hinge_objective(
        reference.intercept_[0], reference.coef_[0], x, y, l2
    ) * (1 + 1e-6)
    np.testing.assert_allclose(result.coefficients[0, 1:], reference.coef_[0], atol=2e-3)


def test_unpenalized_fit_matches_linear_program(fit_arrays, make_blobs):
    x, y = make_blobs(100, 3, 2)
    signed = (2 * y - 1)[:, None] * np.column_stack([np.ones(100), x])
    bounds = [(None, None)] * 4 + [(0, None)] * 100
    optimum = linprog(
        [0] * 4 + [1] * 100, -np.hstack([signed, np.eye(100)]), [-1] * 100, bounds=bounds
    )
    [coefficients] = fit_arrays("svm", x, y, l2=0).coefficients
    assert compute_hinge_objective(coefficients[0], coefficients[1:], x, y, 0) == pytest.approx(
        optimum.fun, 1e-6
    )


@pytest.mark.parametrize("l2", [1, 1000])
def test_small_weighted_problems_reach_minimum_of_libsvm(fit_arrays, l2):
    """With a strong penalty, there are steps in which no row gives the intercept a curvature."""
    random = np.random.default_rng(0)
    for _ in range(60):
        x = random.normal(size=(random.integers(10, 100), random.integers(1, 20)))
        y = np.r_[0, 1, x[2:, 0] + random.normal(size=len(x) - 2) > random.uniform(0, 2)]
        weights = random.integers(1, 4, len(x))
        result = fit_arrays("svm", x, y, weights.astype(float), l2=l2, standardize=False)
        reference = SVC(kernel="linear", C=1 / l2, tol=1e-6).fit(x, y, weights)
        repeated = x.repeat(weights, axis=0), y.repeat(weights)
        [[intercept, *coefficients]] = result.coefficients
        actual = compute_hinge_objective(intercept, np.array(coefficients), *repeated, l2)
        limit = compute_hinge_objective(reference.intercept_[0], reference.coef_[0], *repeated, l2)
        assert result.model.converged
        assert actual <= limit * (1 + 1e-6)
