import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import BernoulliNB, GaussianNB

SHAPES = [(50, 1, 2), (141, 6, 2), (700, 9, 5), (30_000, 17, 3)]
REFERENCE_ESTIMATORS = {
    "lda": LinearDiscriminantAnalysis(solver="lsqr"),
    "gaussian_nb": GaussianNB(var_smoothing=0),
    "bernoulli_nb": BernoulliNB(),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", REFERENCE_ESTIMATORS)
def test_posteriors_match_scikit_learn(fit_arrays, make_blobs, shape, kind):
    x, y = make_blobs(*shape)
    expected = REFERENCE_ESTIMATORS[kind].fit(x, y).predict_proba(x)
    np.testing.assert_allclose(fit_arrays(kind, x, y).predict_response(), expected, atol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
def test_qda_matches_bayes_rule_on_maximum_likelihood_gaussians(fit_arrays, make_blobs, shape):
    x, y = make_blobs(*shape)
    log_joint = [
        multivariate_normal.logpdf(x, class_rows.mean(0), np.cov(class_rows.T, bias=True))
        + np.log(len(class_rows))
        for class_rows in (x[y == k] for k in range(shape[2]))
    ]
    np.testing.assert_allclose(
        fit_arrays("qda", x, y).predict_response().T, softmax(log_joint, 0), atol=1e-10
    )


def test_unsmoothed_bernoulli_nb_matches_analytic_posterior(fit_arrays):
    x, y = [(1, 1)] + [(1, 0), (0, 1), (0, 0)] * 4, [1] + [2] * 12
    assert fit_arrays("bernoulli_nb", x, y, smoothing=0).predict_response()[0, 0] == pytest.approx(
        3 / 7
    )


@pytest.mark.parametrize("kind", ["qda", "gaussian_nb"])
@pytest.mark.parametrize("row_count", [1, 3])
def test_class_with_singular_covariance_is_predicted(fit_arrays, make_blobs, kind, row_count):
    x, y = make_blobs(200, 6, 2)
    x[:row_count], y[:row_count] = x[:row_count] + 8 * x.std(axis=0), 2
    x[:row_count, 0] = x[0, 0]
    result = fit_arrays(kind, x, y)
    assert result.model.warnings
    assert result.count_correct(x[:row_count] + 0.1 * x.std(axis=0), 2) == row_count


@pytest.mark.parametrize("kind", ["lda", "qda", "gaussian_nb"])
def test_feature_constant_within_classes_determines_prediction(fit_arrays, make_blobs, kind):
    x, y = make_blobs(200, 3, 2)
    result = fit_arrays(kind, np.column_stack([x, 0.1 * y]), y)
    assert result.count_correct() == 200
    assert "constant within" in result.model.warnings[0].lower()


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_underdetermined_fit_is_invariant_to_column_order(fit_arrays, make_blobs, kind):
    x, y = make_blobs(60, 40, 2)
    original = fit_arrays(kind, x[:20], y[:20]).predict_response(x[20:])
    reordered = fit_arrays(kind, x[:20, ::-1], y[:20]).predict_response(x[20:, ::-1])
    np.testing.assert_allclose(original, reordered, atol=1e-9)
