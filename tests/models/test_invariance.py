"""Invariance properties and errors that several kinds share."""

import numba
import numpy as np
import pytest

from fitstudy.errors import FitError
from fitstudy.models.hyperparameters import TermHyperparameters
from fitstudy.models.registry import MODEL_KINDS, get_model_spec

AFFINE_INVARIANT_KINDS = ["linear", "least_squares", "logistic", "lda", "qda"]
KINDS_WITH_FEATURES = [
    kind
    for kind in MODEL_KINDS
    if kind != "baseline"
    and issubclass(get_model_spec(kind).hyperparameter_class, TermHyperparameters)
]


@pytest.mark.parametrize("kind", AFFINE_INVARIANT_KINDS)
@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_predictions_are_invariant_to_collinear_and_constant_columns(
    fit_arrays, make_blobs, kind, degree, seed
):
    x, y = make_blobs(600, 3, 2 + seed, seed)
    redundant = np.column_stack([x.sum(axis=1), np.full(600, 0.1), x])
    result = fit_arrays(kind, redundant[:400], y[:400], degree=degree)
    expected = fit_arrays(kind, x[:400], y[:400], degree=degree).predict_response(x[400:])
    np.testing.assert_allclose(result.predict_response(redundant[400:]), expected, atol=1e-6)
    assert "x1, x4" in result.model.warnings[-1]


@pytest.mark.parametrize("kind", [*AFFINE_INVARIANT_KINDS, "gaussian_nb", "svm", "perceptron"])
def test_predictions_are_invariant_to_scale_and_offset(fit_arrays, make_blobs, kind):
    x, y = make_blobs(300, 3, 3)
    x = np.round(x * 1024) / 1024  # so that adding 1e9 is exact
    degree = 2 if kind in AFFINE_INVARIANT_KINDS else 1
    transformed = fit_arrays(
        kind, x * [1e-9, 1, 1e6] + [0, 1e9, 0], y, degree=degree
    ).predict_response()
    np.testing.assert_allclose(
        transformed, fit_arrays(kind, x, y, degree=degree).predict_response(), atol=1e-4
    )


@pytest.mark.parametrize("kind", KINDS_WITH_FEATURES)
def test_predictions_are_identical_across_thread_counts_and_memory_orders(
    fit_arrays, make_blobs, kind
):
    x, y = make_blobs(20_000, 11, 2)
    y += 1  # gamma regression needs a positive target
    option_names = get_model_spec(kind).hyperparameter_class.model_fields
    options = {"max_steps": 5} if "max_steps" in option_names else {}
    expected = fit_arrays(kind, x, y, **options).predict_response()
    thread_count = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        single_threaded = fit_arrays(kind, np.asfortranarray(x), y, **options).predict_response()
    finally:
        numba.set_num_threads(thread_count)
    assert single_threaded.tobytes() == expected.tobytes()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", sorted(set(KINDS_WITH_FEATURES) - {"bernoulli_nb"}))
def test_fit_raises_on_overflow(fit_arrays, make_blobs, kind):
    x, y = make_blobs(50, 2, 2)
    with pytest.raises(FitError, match="overflow"):
        fit_arrays(kind, x * 1e200, y + 1, degree=2)


def test_fit_raises_on_single_class(fit_arrays):
    with pytest.raises(FitError, match="only one class, 'a'"):
        fit_arrays("lda", [1, 2], ["a", "a"])
