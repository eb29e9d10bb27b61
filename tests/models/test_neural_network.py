import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

XOR = [(0, 0), (0, 1), (1, 0), (1, 1)], [0, 1, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_network_learns_xor(fit_arrays, seed):
    assert fit_arrays("network", *XOR, seed=seed).count_correct() == 4


def test_seed_determines_initialization(fit_arrays, make_blobs):
    x, y = make_blobs(100, 3, 2)
    first, repeated, other = (
        fit_arrays("network", x, y, seed=s, max_steps=9).predict_response() for s in (1, 1, 2)
    )
    assert first.tobytes() == repeated.tobytes() != other.tobytes()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_probabilities_match_scikit_learn(fit_arrays, make_blobs):
    x, y = make_blobs(400, 2, 3)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    reference = MLPClassifier((3,), "logistic", solver="lbfgs", alpha=2, tol=1e-10, random_state=0)
    result = fit_arrays("network", x, y, hidden=3, l2=2)
    assert result.model.converged
    np.testing.assert_allclose(
        result.predict_response(), reference.fit(x, y).predict_proba(x), atol=0.01
    )
