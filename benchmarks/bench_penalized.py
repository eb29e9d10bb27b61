"""Lasso fits and paths, and Poisson regression, at an equal value of the objective.

The columns are standardized and the target of a lasso is centered beforehand, so that no
implementation spends time on either.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model

from benchmarks.bench_models import GLUM, MAX_LOSS_RATIO, RemoteFactory, make_call
from benchmarks.datasets import DatasetShape, make_dataset
from benchmarks.peer_process import RemoteEstimator, start_peer_process
from benchmarks.timing import BenchmarkResult, run_benchmark
from fitstudy import estimators

INTELEX_LASSO = "sklearnex.preview.linear_model:Lasso"
GENES = DatasetShape(200, 20_000, 1)
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
L1_FRACTION = 0.05  # of the least l1 at which all coefficients are 0
PATH_FRACTIONS = np.geomspace(1, 0.01, 50)


def run_suite(shapes: list[DatasetShape], peer_python: str) -> Iterator[BenchmarkResult]:
    """Yield the results on `shapes`, and on `GENES` unless there is only one shape."""
    for shape in shapes if len(shapes) == 1 else [*shapes, GENES]:
        with start_peer_process(peer_python) as create_remote:
            yield from _time_lasso(shape.replace_class_count(1), create_remote)
            yield _time_logistic_lasso(shape.replace_class_count(2), create_remote)
            if shape.row_count > shape.column_count:
                yield _time_poisson(shape.replace_class_count(1), create_remote)


def _make_standardized_dataset(shape: DatasetShape) -> tuple[np.ndarray, np.ndarray]:
    x, y = make_dataset(shape)
    return (x - x.mean(axis=0)) / x.std(axis=0), y


def _get_attribute(estimator: Any, name: str) -> np.ndarray:
    is_remote = isinstance(estimator, RemoteEstimator)
    return np.squeeze(estimator.get_attribute(name) if is_remote else getattr(estimator, name))


def _time_fit(
    task: str,
    shape: DatasetShape,
    arrays: tuple[np.ndarray, np.ndarray],
    estimator: Any,
    peers: dict[str, Callable[[float], Any]],
    compute_losses: Callable[[np.ndarray], np.ndarray],
    target_ratio: float = 2,
) -> BenchmarkResult:
    """Time `estimator` against `peers`, each of which maps a tolerance to an estimator."""

    def compute_objective(fitted: Any) -> float:
        coefficients = _get_attribute(fitted, "coef_")
        scores = arrays[0] @ coefficients + _get_attribute(fitted, "intercept_")
        return compute_losses(scores).sum() + estimator.l1 * np.abs(coefficients).sum()

    def is_equivalent(actual: Any, reference: Any) -> bool:
        return compute_objective(reference) <= compute_objective(actual) * MAX_LOSS_RATIO

    calls = {
        name: [make_call(create(tolerance), "fit", *arrays) for tolerance in TOLERANCES]
        for name, create in peers.items()
    }
    fit = partial(estimator.fit, *arrays)
    return run_benchmark(task, str(shape), fit, calls, is_equivalent, target_ratio)


def _time_lasso(shape: DatasetShape, create_remote: RemoteFactory) -> Iterator[BenchmarkResult]:
    x, y = _make_standardized_dataset(shape)
    y = y - y.mean()
    max_l1, is_tall = np.abs(x.T @ y).max(), shape.row_count > shape.column_count
    l1_values = max_l1 * PATH_FRACTIONS
    alpha, alphas = L1_FRACTION * max_l1 / len(x), l1_values / len(x)
    lasso = partial(linear_model.Lasso, alpha, max_iter=10**5)
    glum = partial(create_remote, GLUM, l1_ratio=1)
    peers = {
        "skglm": lambda tol: create_remote("skglm:Lasso", alpha=alpha, tol=tol),
        "scikit-learn": lambda tol: lasso(tol=tol),
    }
    if is_tall:  # these store a matrix of columns × columns
        peers |= {
            "scikit-learn, Gram": lambda tol: lasso(tol=tol, precompute=True),
            "intelex": lambda tol: create_remote(INTELEX_LASSO, alpha=alpha, tol=tol),
            "glum": lambda tol: glum(alpha=alpha, gradient_tol=tol),
        }
    estimator = estimators.LinearRegression(l1=L1_FRACTION * max_l1, standardize=False)
    yield _time_fit("Lasso fit", shape, (x, y), estimator, peers, lambda z: np.square(z - y) / 2)

    def compute_objectives(coefficients: np.ndarray) -> np.ndarray:
        losses = np.array([np.square(x @ row - y).sum() / 2 for row in coefficients])
        return losses + l1_values * np.abs(coefficients).sum(axis=1)

    def is_equivalent(actual: Any, reference: Any) -> bool:
        is_glum = isinstance(reference, RemoteEstimator)
        coefficients = reference.get_attribute("coef_path_") if is_glum else reference[1].T
        limits = compute_objectives(actual[0]) * MAX_LOSS_RATIO
        return (compute_objectives(coefficients) <= limits).all()

    skglm = partial(create_remote, "skglm:Lasso", fit_intercept=False)
    sklearn_path = partial(linear_model.lasso_path, x, y, alphas=alphas, max_iter=10**5)
    calls = {
        "skglm": [skglm(tol=tol).make_call("path", x, y, alphas) for tol in TOLERANCES],
        "scikit-learn": [partial(sklearn_path, tol=tol) for tol in TOLERANCES],
    }
    if is_tall:
        calls["glum"] = [
            glum(alpha=list(alphas), alpha_search=True, gradient_tol=tol).make_call("fit", x, y)
            for tol in TOLERANCES
        ]
    compute_path = partial(estimator.compute_path, x, y, l1_values)
    task = f"Lasso path of {len(alphas)}"
    yield run_benchmark(task, str(shape), compute_path, calls, is_equivalent)


def _time_logistic_lasso(shape: DatasetShape, create_remote: RemoteFactory) -> BenchmarkResult:
    x, y = _make_standardized_dataset(shape)
    l1 = L1_FRACTION * np.abs(x.T @ (y - y.mean())).max()
    alpha = l1 / len(x)
    peers = {
        "skglm": lambda tol: create_remote("skglm:SparseLogisticRegression", alpha=alpha, tol=tol),
        # liblinear penalizes the intercept, but hardly so if that term is large.
        "scikit-learn, liblinear": lambda tol: linear_model.LogisticRegression(
            alpha=l1, l1_ratio=1, solver="liblinear", intercept_scaling=1e3, tol=tol
        ),
    }
    if shape.row_count > shape.column_count:
        peers["glum"] = lambda tol: create_remote(
            GLUM, family="binomial", alpha=alpha, l1_ratio=1, gradient_tol=tol
        )
    estimator = estimators.LogisticRegression(l1=l1, standardize=False)
    return _time_fit(
        "Logistic lasso fit", shape, (x, y), estimator, peers, lambda z: np.logaddexp(0, z) - y * z
    )


def _time_poisson(shape: DatasetShape, create_remote: RemoteFactory) -> BenchmarkResult:
    x, response = _make_standardized_dataset(shape)
    y = np.random.default_rng(0).poisson(np.exp(response / response.std() / 2)).astype(float)
    minimum_losses = y - y * np.log(np.maximum(y, 1))
    poisson = partial(linear_model.PoissonRegressor, alpha=0, max_iter=2000)
    peers = {
        "scikit-learn, lbfgs": lambda tol: poisson(tol=tol),
        "scikit-learn, newton-cholesky": lambda tol: poisson(solver="newton-cholesky", tol=tol),
        "glum": lambda tol: create_remote(GLUM, family="poisson", alpha=0, gradient_tol=tol),
    }

    def compute_losses(scores: np.ndarray) -> np.ndarray:
        return np.exp(scores) - y * scores - minimum_losses

    estimator = estimators.PoissonRegression()
    return _time_fit("Poisson fit", shape, (x, y), estimator, peers, compute_losses, 3)
