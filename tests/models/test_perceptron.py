import numpy as np
from sklearn.linear_model import Perceptron, SGDClassifier


def test_separable_fit_matches_scikit_learn(fit_arrays, make_blobs):
    x, _ = make_blobs(150, 9, 2)
    y = x[:, 0] > np.median(x[:, 0])
    x[:, 0] += y
    result = fit_arrays("perceptron", x, y, shuffle=False, standardize=False)
    reference = Perceptron(shuffle=False, tol=None).fit(x, y)
    assert result.model.converged
    np.testing.assert_allclose(result.coefficients[0], [*reference.intercept_, *reference.coef_[0]])


def test_nonseparable_fit_matches_averaged_perceptron(fit_arrays, make_blobs):
    x, y = make_blobs(150, 4, 3)
    result = fit_arrays("perceptron", x, y, shuffle=False, standardize=False, max_steps=7)
    options = {"penalty": None, "learning_rate": "constant", "eta0": 1, "shuffle": False}
    reference = SGDClassifier("perceptron", average=True, max_iter=7, tol=None, **options).fit(x, y)
    assert not result.model.converged
    np.testing.assert_allclose(result.coefficients[:, 1:], reference.coef_)
