"""The three most used kernels. The loss and the descent step run on packed tiles, as in a fit."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import Covariance, multivariate_normal
from sklearn._loss.loss import HalfMultinomialLoss
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model._linear_loss import LinearModelLoss

from benchmarks.datasets import LARGE, SMALL, DatasetShape, make_dataset
from benchmarks.memory_limit import make_plain_read
from benchmarks.timing import BenchmarkResult, run_benchmark
from fitstudy.dataset import Column, Table
from fitstudy.estimators import QDA
from fitstudy.features.expansion import build_stateless_expansion
from fitstudy.features.terms import TermSpec
from fitstudy_kernels.design_matrix import pack_tiles
from fitstudy_kernels.optimize.layers import build_layers
from fitstudy_kernels.optimize.losses import SOFTMAX, SQUARED, Loss
from fitstudy_kernels.optimize.objective import Objective, compute_derivatives
from fitstudy_kernels.optimize.search_directions import NO_PRECONDITIONER
from fitstudy_kernels.optimize.solvers import (
    GRADIENT_DESCENT,
    NO_TRACE,
    SolverOptions,
    minimize_objective,
)


def run_suite(shapes: list[DatasetShape]) -> Iterator[BenchmarkResult]:
    """Yield the result of each kernel on each of `shapes`."""
    for shape in shapes:
        yield _time_cross_entropy(shape, 8 if shape == LARGE else 2)
        if shape == LARGE:
            yield _time_cross_entropy(DatasetShape(250_000, 128, 10), 5)
        yield _time_gaussian_log_likelihood(shape, 8 if shape == LARGE else 2)
        yield _time_descent_step(shape.replace_class_count(1), 10 if shape == SMALL else 2)


def _build_objective(x: np.ndarray, y: np.ndarray, loss: Loss, score_count: int) -> Objective:
    row_count, column_count = x.shape
    names, zeros = tuple(map(str, range(column_count))), np.zeros(column_count + 1)
    table = Table(tuple(map(Column, names)), x)
    design = build_stateless_expansion(TermSpec(names)).transform(table)
    tiles = pack_tiles(design, y.astype(float)[:, None], np.arange(row_count), zeros)
    return Objective(tiles, row_count, build_layers(column_count + 1, score_count), loss, zeros)


def _time_cross_entropy(shape: DatasetShape, target_ratio: float) -> BenchmarkResult:
    x, y = make_dataset(shape)
    w = np.random.default_rng(0).normal(0, 0.1, (shape.class_count, shape.column_count + 1))
    objective = _build_objective(x, y, Loss(SOFTMAX), shape.class_count)
    peer = LinearModelLoss(HalfMultinomialLoss(n_classes=shape.class_count), fit_intercept=True)
    intercept_last, row_indices = np.asfortranarray(np.roll(w, -1, 1)), np.arange(len(y))

    def compute_with_scipy() -> tuple[float, np.ndarray]:
        scores = x @ w[:, 1:].T + w[:, 0]
        normalizer = logsumexp(scores, axis=1)
        score_gradients = np.exp(scores - normalizer[:, None])
        score_gradients[row_indices, y] -= 1
        gradient = np.column_stack([score_gradients.T @ x, score_gradients.sum(axis=0)])
        return (normalizer - scores[row_indices, y]).mean(), gradient / len(y)

    def is_equivalent(actual: tuple, reference: tuple) -> bool:
        gradient = np.roll(actual[1].reshape(w.shape), -1, 1) / len(y)
        return np.isclose(actual[0] / len(y), reference[0]) and np.allclose(gradient, reference[1])

    return run_benchmark(
        "Softmax loss and gradient",
        str(shape),
        partial(compute_derivatives, objective, w.ravel(), False),
        {
            "scikit-learn": [partial(peer.loss_gradient, intercept_last, x, y * 1.0, n_threads=2)],
            "SciPy": [compute_with_scipy],
        },
        is_equivalent,
        target_ratio,
    )


def _time_gaussian_log_likelihood(shape: DatasetShape, target_ratio: float) -> BenchmarkResult:
    x, y = make_dataset(shape)
    model, peer = QDA().fit(x, y).model_, QuadraticDiscriminantAnalysis(tol=0).fit(x, y)
    class_rows = [x[y == k] for k in range(shape.class_count)]
    log_priors = np.log([len(rows) for rows in class_rows])
    factors = [np.linalg.cholesky(np.cov(rows.T, bias=True)) for rows in class_rows]
    gaussians = [
        multivariate_normal(rows.mean(axis=0), Covariance.from_cholesky(factor))
        for rows, factor in zip(class_rows, factors, strict=True)
    ]
    whitening = [np.linalg.inv(factor).T for factor in factors]
    offsets = log_priors + [np.log(matrix.diagonal()).sum() for matrix in whitening]

    def compute_with_numpy() -> np.ndarray:
        whitened = ((x - g.mean) @ matrix for g, matrix in zip(gaussians, whitening, strict=True))
        return offsets - 0.5 * np.column_stack([np.einsum("ij,ij->i", z, z) for z in whitened])

    def compute_with_scipy() -> np.ndarray:
        return np.column_stack([gaussian.logpdf(x) for gaussian in gaussians]) + log_priors

    return run_benchmark(
        "Gaussian log-likelihood",
        str(shape),
        partial(model.decision_function, Table(model.columns, x)),
        {
            "NumPy": [compute_with_numpy],
            "scikit-learn": [partial(peer._decision_function, x)],
            "SciPy": [compute_with_scipy],
        },
        lambda a, b: np.allclose(softmax(a, axis=1), softmax(b, axis=1), atol=1e-7),
        target_ratio,
    )


def _time_descent_step(shape: DatasetShape, target_ratio: float) -> BenchmarkResult:
    x, y = make_dataset(shape)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    # fitstudy also evaluates the final point. Over 50 or more steps, that pass is negligible.
    step_count, rate = max(50, 200_000 // shape.row_count), 1 / (shape.column_count + 1)
    objective, start = _build_objective(x, y, Loss(SQUARED), 1), np.zeros(shape.column_count + 1)
    options = SolverOptions(GRADIENT_DESCENT, -1.0, step_count, rate)  # The tolerance is never met.
    design_matrix = np.column_stack([np.ones(len(x)), x])

    def minimize_with_numpy(matrix: np.ndarray) -> np.ndarray:
        w = start.copy()
        for _ in range(step_count):
            w -= rate / len(y) * (matrix.T @ (matrix @ w - y))
        return w

    result = run_benchmark(
        "A gradient-descent step",
        str(shape),
        partial(minimize_objective, objective, NO_PRECONDITIONER, options, start, NO_TRACE),
        {
            "NumPy": [partial(minimize_with_numpy, design_matrix)],
            "NumPy, by column": [partial(minimize_with_numpy, np.asfortranarray(design_matrix))],
        },
        lambda solution, reference: np.allclose(solution.coefficients, reference),
        target_ratio,
        make_plain_read(objective.tiles),
    )
    return result._replace(
        value=result.value / step_count, reference_value=result.reference_value / step_count
    )
