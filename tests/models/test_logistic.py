import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from fitstudy.errors import FitError
from fitstudy.models.logistic import SEPARATION_WARNING

ITERATIVE_SOLVERS = ["gradient_descent", "newton", "conjugate_gradient", "bfgs", "lbfgs"]


def build_reference(l2):
    return LogisticRegression(alpha=l2, solver="newton-cholesky", tol=1e-12)


@pytest.mark.parametrize("shape", [(140, 6, 2), (333, 3, 3), (9_001, 21, 2), (5_000, 9, 7)])
@pytest.mark.parametrize("l2", [0, 2])
def test_fit_matches_scikit_learn(fit_arrays, make_blobs, shape, l2):
    x, y = make_blobs(*shape)
    result, reference = (
        fit_arrays("logistic", x, y, l2=l2, standardize=False),
        build_reference(l2).fit(x, y),
    )
    assert result.model.converged
    np.testing.assert_allclose(result.predict_response(), reference.predict_proba(x), atol=1e-6)
    np.testing.assert_allclose(result.coefficients[:, 1:], reference.coef_, 1e-6, 1e-6)


def test_one_vs_rest_matches_scikit_learn(fit_arrays, make_blobs):
    x, y = make_blobs(400, 4, 4)
    expected = OneVsRestClassifier(build_reference(0)).fit(x, y).predict_proba(x)
    result = fit_arrays("logistic", x, y, multiclass="one_vs_rest")
    np.testing.assert_allclose(result.predict_response(), expected, atol=1e-8)


@pytest.mark.parametrize("solver", ITERATIVE_SOLVERS)
@pytest.mark.parametrize(("kind", "class_count"), [("linear", 5), ("logistic", 2), ("logistic", 3)])
@pytest.mark.parametrize("options", [{}, {"l2": 5}, {"intercept": False}])
def test_solvers_converge_to_same_optimum(
    fit_arrays, make_blobs, solver, kind, class_count, options
):
    x, y = make_blobs(200, 4, class_count)
    result = fit_arrays(kind, x, y, solver=solver, **options)
    assert result.model.converged
    np.testing.assert_allclose(
        result.coefficients, fit_arrays(kind, x, y, **options).coefficients, atol=1e-5
    )


def test_squared_error_gradient_is_zero_at_solution(fit_arrays, make_blobs):
    x, y = make_blobs(200, 2, 2)
    result = fit_arrays("logistic", x, y, loss="squared_error")
    p = result.predict_response()[:, 1]
    np.testing.assert_allclose(((p - y) * p * (1 - p)) @ x, 0, atol=1e-5)


def test_standard_errors_match_inverse_information_matrix(fit_arrays, make_blobs):
    x, y = make_blobs(300, 2, 2)
    result = fit_arrays("logistic", x[:, :1], y, degree=2)
    terms = np.vander(x[:, 0], 3, increasing=True)
    p = expit(terms @ result.coefficients[0])
    covariance = np.linalg.inv(terms.T * (p * (1 - p)) @ terms)
    np.testing.assert_allclose(result.std_errors[0], np.sqrt(covariance.diagonal()), 1e-7)


def test_softmax_standard_errors_match_pseudoinverse(fit_arrays, make_blobs):
    x, y = make_blobs(300, 2, 3)
    result = fit_arrays("logistic", x, y)
    information = sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer([1, *row], [1, *row]))
        for p, row in zip(result.predict_response(), x, strict=True)
    )
    expected = np.sqrt(np.linalg.pinv(information, 1e-10).diagonal())
    np.testing.assert_allclose(result.std_errors.ravel(), expected, 1e-6)


@pytest.mark.parametrize("shape", [(60, 2, 2), (600, 20, 2), (900, 8, 4), (40_000, 5, 5)])
@pytest.mark.parametrize("is_complete", [True, False])
def test_fit_warns_on_separable_classes(fit_arrays, make_blobs, shape, is_complete):
    x, y = make_blobs(*shape)
    x[:, 0] = y + 0.01 * np.sin(x[:, 0]) if is_complete else (y == 1) & (np.arange(len(y)) < 20)
    result = fit_arrays("logistic", x, y)
    assert result.model.warnings == (SEPARATION_WARNING,)
    assert not result.model.converged
    assert result.predict_response()[1, 1] > 0.999
    assert fit_arrays("logistic", x, y, l2=1).model.converged


def test_fit_converges_on_nearly_separable_classes(fit_arrays):
    x = np.linspace(-1, 1, 2_000)
    y = x > 0
    y[[999, 1000]] = y[[1000, 999]]
    assert fit_arrays("logistic", x, y).model.converged


def test_fit_reports_step_limit_and_divergence(fit_arrays, make_blobs):
    x, y = make_blobs(100, 3, 2)
    stopped = fit_arrays("logistic", x, y, solver="gradient_descent", max_steps=3).model
    assert (stopped.converged, stopped.step_count) == (False, 3)
    with pytest.raises(FitError, match="diverged"):
        fit_arrays("linear", x, y, solver="gradient_descent", learning_rate=5)
