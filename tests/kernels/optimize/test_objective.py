import numpy as np
import pytest
from scipy.special import logsumexp

from fitstudy_kernels.design_matrix import pack_row_values, pack_tiles
from fitstudy_kernels.optimize.layers import build_layers
from fitstudy_kernels.optimize.losses import (
    GAMMA,
    HINGE,
    LOGISTIC,
    POISSON,
    SIGMOID_SQUARED,
    SOFTMAX,
    SQUARED,
    Loss,
    compute_row_derivatives,
)
from fitstudy_kernels.optimize.objective import Objective, compute_derivatives

CONVEX_MODELS = [
    (Loss(SQUARED), (1,)),
    (Loss(LOGISTIC), (1,)),
    (Loss(HINGE, 1.0, 0.7), (1,)),
    (Loss(POISSON), (1,)),
    (Loss(GAMMA), (1,)),
    (Loss(SOFTMAX), (3,)),
]
NONCONVEX_MODELS = [
    (Loss(SIGMOID_SQUARED), (1,)),
    (Loss(SOFTMAX), (5, 3)),
    (Loss(SOFTMAX), (9, 2, 4)),
]


@pytest.fixture
def make_problem(make_design):
    def build_problem(loss, layer_sizes, row_count=70, column_count=10, l2=0.3):
        random = np.random.default_rng(0)
        x = random.normal(size=(row_count, column_count))
        y = random.integers(max(2, layer_sizes[-1]), size=(row_count, 1)).astype(float)
        tiles = pack_tiles(make_design(x), y, np.arange(row_count), np.zeros(column_count + 1))
        layers = build_layers(column_count + 1, *layer_sizes)
        penalty = np.array([0.0] + [l2] * column_count)
        coefficients = random.normal(0, 0.5, (layers["input_count"] * layers["output_count"]).sum())
        objective = Objective(tiles, row_count, layers, loss, penalty, l2)
        return objective, coefficients, x, y[:, 0].astype(int)

    return build_problem


def compute_finite_differences(objective, coefficients, order):
    """Differentiate the value (order=0) or the gradient (order=1) numerically."""

    def evaluate_at(point):
        return compute_derivatives(objective, point, False)[order]

    steps = 1e-6 * np.eye(len(coefficients))
    return [(evaluate_at(coefficients + h) - evaluate_at(coefficients - h)) / 2e-6 for h in steps]


@pytest.mark.parametrize(("loss", "layer_sizes"), CONVEX_MODELS + NONCONVEX_MODELS)
def test_gradient_matches_finite_differences(make_problem, loss, layer_sizes):
    objective, coefficients, _, _ = make_problem(loss, layer_sizes)
    gradient = compute_derivatives(objective, coefficients, False)[1]
    expected = compute_finite_differences(objective, coefficients, 0)
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize(("loss", "layer_sizes"), CONVEX_MODELS)
def test_hessian_matches_finite_differences(make_problem, loss, layer_sizes):
    objective, coefficients, _, _ = make_problem(loss, layer_sizes)
    hessian = compute_derivatives(objective, coefficients, True)[2]
    expected = compute_finite_differences(objective, coefficients, 1)
    np.testing.assert_allclose(hessian, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(63, 3), (5_000, 7), (30_001, 40)])
@pytest.mark.parametrize("width", [1e-9, 0.02, 0.7, 5.0])
def test_hinge_hessian_is_gram_matrix_of_rows_near_margin(make_problem, shape, width):
    objective, coefficients, x, y = make_problem(Loss(HINGE, 1.0, width), (1,), *shape, l2=0.0)
    terms, weights = np.column_stack([np.ones(len(x)), x]), np.arange(len(x)) % 3 / 2
    slack = 1 - (2 * y - 1) * (terms @ coefficients)
    curvatures = weights * ((slack > 0) & (slack < width)) / width
    weighted = objective._replace(sample_weights=pack_row_values(weights))
    hessian = compute_derivatives(weighted, coefficients, True)[2]
    np.testing.assert_allclose(hessian, terms.T * curvatures @ terms, atol=1e-8)


@pytest.mark.parametrize("shape", [(1, 1), (63, 7), (64, 8), (65, 16), (30_001, 19)])
@pytest.mark.parametrize("scale", [1, 1e4])
def test_cross_entropy_matches_scipy_without_overflow(make_problem, shape, scale):
    objective, coefficients, x, y = make_problem(Loss(SOFTMAX), (5,), *shape, l2=0.0)
    scores = np.column_stack([np.ones(len(x)), x]) @ (scale * coefficients).reshape(5, -1).T
    expected = (logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]).sum()
    actual = compute_derivatives(objective, scale * coefficients, False)[0]
    assert actual == pytest.approx(expected, 1e-13)


def test_two_class_softmax_equals_logistic_loss(make_problem):
    logistic_objective, coefficients, _, _ = make_problem(Loss(LOGISTIC), (1,))
    softmax_objective, _, _, _ = make_problem(Loss(SOFTMAX), (2,))
    expected = compute_derivatives(logistic_objective, coefficients, False)[0]
    actual = compute_derivatives(softmax_objective, np.r_[0 * coefficients, coefficients], False)[0]
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(("loss", "layer_sizes"), CONVEX_MODELS + NONCONVEX_MODELS)
def test_integer_weights_equal_repeated_rows(make_design, make_problem, loss, layer_sizes):
    objective, coefficients, x, y = make_problem(loss, layer_sizes)
    counts = np.arange(len(y)) % 4
    rows = np.repeat(np.arange(len(y)), counts)
    tiles = pack_tiles(make_design(x), 1.0 * y[:, None], rows, np.zeros(x.shape[1] + 1))
    repeated = objective._replace(tiles=tiles, row_count=len(rows))
    weighted = objective._replace(sample_weights=pack_row_values(counts))
    results = [
        compute_derivatives(each, coefficients, len(layer_sizes) == 1)
        for each in (weighted, repeated)
    ]
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, 1e-10, 1e-12)


def test_row_derivatives_match_formulas():
    z, y = np.linspace(-3, 3, 70), np.arange(70.0)
    actual = compute_row_derivatives(Loss(POISSON), z, y)
    np.testing.assert_allclose(actual, [np.exp(z) - y, np.exp(z)])
