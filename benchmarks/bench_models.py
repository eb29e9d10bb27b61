"""Fits and predictions through the estimators, including input validation and packing."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn import discriminant_analysis, linear_model, naive_bayes, neural_network, svm
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.datasets import LARGE, DatasetShape, make_dataset
from benchmarks.memory_limit import make_plain_read
from benchmarks.peer_process import RemoteEstimator, start_peer_process
from benchmarks.timing import BenchmarkResult, Implementation, run_benchmark
from fitstudy import estimators

TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
MAX_LOSS_RATIO = 1 + 1e-6
GLUM = "glum:GeneralizedLinearRegressor"
INTELEX = "sklearnex.linear_model"

type RemoteFactory = Callable[..., RemoteEstimator]


def run_suite(shapes: list[DatasetShape], peer_python: str) -> Iterator[BenchmarkResult]:
    """Yield each model's results on `shapes`. glum and intelex run in `peer_python`."""
    for shape in shapes:
        with start_peer_process(peer_python) as create_remote:
            yield from _time_least_squares(shape.replace_class_count(1), create_remote)
            yield from _time_logistic(shape.replace_class_count(2), create_remote)
            yield _time_svm(shape.replace_class_count(2))
            multiclass_shape = shape.replace_class_count(max(3, shape.class_count))
            yield from _time_logistic(multiclass_shape, create_remote)
        yield from _time_closed_form_models(shape)
        yield _time_perceptron(shape)
        yield _time_network(shape)


class NumpyLeastSquares:
    """`numpy.linalg.lstsq` as an estimator."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> NumpyLeastSquares:
        self.coefficients = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y)[0]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients[1:] + self.coefficients[0]


def _get_target_ratio(shape: DatasetShape, ratio_if_large: float) -> float:
    return ratio_if_large if shape.row_count == LARGE.row_count else 2


def make_call(estimator: Any, method: str, *arrays: np.ndarray) -> Implementation:
    """Return a call of `method` on `arrays`, for a local or a remote `estimator`."""
    if isinstance(estimator, RemoteEstimator):
        return estimator.make_call(method, *arrays)
    return partial(getattr(estimator, method), *arrays)


def _time_fit(
    name: str,
    shape: DatasetShape,
    estimator: Any,
    peers: Mapping[str, list[Any]],
    is_equivalent: Callable[[Any, Any], bool],
    target_ratio: float = 2,
) -> BenchmarkResult:
    x, y = make_dataset(shape)
    calls = {key: [make_call(peer, "fit", x, y) for peer in peers[key]] for key in peers}
    fit = partial(estimator.fit, x, y)
    return run_benchmark(f"{name} fit", str(shape), fit, calls, is_equivalent, target_ratio)


def _time_prediction(
    task: str,
    shape: DatasetShape,
    method: str,
    estimator: Any,
    peers: Mapping[str, Any],
    target_ratio: float = 2,
) -> BenchmarkResult:
    x, _ = make_dataset(shape)
    calls = {name: [make_call(peer, method, x)] for name, peer in peers.items()}
    predict, is_equivalent = partial(getattr(estimator, method), x), partial(np.allclose, atol=1e-6)
    read_input = make_plain_read(x)
    return run_benchmark(task, str(shape), predict, calls, is_equivalent, target_ratio, read_input)


def _make_output_comparison(method: str, shape: DatasetShape) -> Callable[[Any, Any], bool]:
    """Return a check that `method` of two estimators agrees on the first 2,000 rows."""
    x = make_dataset(shape)[0][:2000]
    return lambda a, b: np.allclose(getattr(a, method)(x), getattr(b, method)(x), atol=1e-6)


def _add_scaler(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


def _time_least_squares(
    shape: DatasetShape, create_remote: RemoteFactory
) -> Iterator[BenchmarkResult]:
    estimator = estimators.LinearRegression()
    is_equivalent = _make_output_comparison("predict", shape)
    peers = {
        "intelex": [create_remote(f"{INTELEX}:LinearRegression")],
        "scikit-learn": [linear_model.Ridge(0)],
        "NumPy": [NumpyLeastSquares()],
        "glum": [create_remote(GLUM, alpha=0)],
    }
    yield _time_fit("Least squares", shape, estimator, peers, is_equivalent)
    fitted = {
        name: peers[name][0].fit(*make_dataset(shape)) for name in ("intelex", "scikit-learn")
    }
    yield _time_prediction("Linear predictions", shape, "predict", estimator, fitted)

    estimator = estimators.LinearRegression(l2=1.0, standardize=False)
    peers = {
        "intelex": [create_remote(f"{INTELEX}:Ridge", alpha=1.0)],
        "scikit-learn": [linear_model.Ridge(1.0)],
        "glum": [create_remote(GLUM, alpha=1 / shape.row_count, l1_ratio=0)],
    }
    yield _time_fit("Ridge", shape, estimator, peers, is_equivalent)


def _time_logistic(shape: DatasetShape, create_remote: RemoteFactory) -> Iterator[BenchmarkResult]:
    """The fits are unpenalized, so that a peer may standardize first where that is faster."""
    x, y = make_dataset(shape)
    sklearn_class = linear_model.LogisticRegression
    intelex_class = partial(create_remote, f"{INTELEX}:LogisticRegression")

    def make_configurations(create: Callable[..., Any], solver: str, **options: Any) -> list[Any]:
        return [
            create(C=1e30, solver=solver, max_iter=2000, tol=tol, **options) for tol in TOLERANCES
        ]

    def is_equivalent(actual: Any, reference: Any) -> bool:
        predict = (
            reference.predict if reference in peers.get("glum", ()) else reference.predict_proba
        )
        return log_loss(y, predict(x)) <= log_loss(y, actual.predict_proba(x)) * MAX_LOSS_RATIO

    lbfgs_peers = make_configurations(sklearn_class, "lbfgs")
    newton_peers = make_configurations(sklearn_class, "newton-cholesky")
    estimator = estimators.LogisticRegression()
    peers = {
        "scikit-learn, scaled lbfgs": list(map(_add_scaler, lbfgs_peers)),
        "intelex, scaled lbfgs": make_configurations(intelex_class, "lbfgs", standardize=True),
        "scikit-learn, newton-cholesky": newton_peers,
    }
    name, target_ratio = "Softmax", _get_target_ratio(shape, 10)
    if shape.class_count == 2:
        name, target_ratio = "Logistic", _get_target_ratio(shape, 3)
        peers["glum"] = [
            create_remote(GLUM, family="binomial", alpha=0, gradient_tol=tol) for tol in TOLERANCES
        ]
    yield _time_fit(name, shape, estimator, peers, is_equivalent, target_ratio)

    # The peers predict with fitstudy's coefficients.
    attributes = {"coef_": estimator.coef_.copy(), "intercept_": estimator.intercept_.copy()}
    fitted = {
        name: create(max_iter=1).fit(x[:2000], y[:2000])
        for name, create in [("scikit-learn", sklearn_class), ("intelex", intelex_class)]
    }
    vars(fitted["scikit-learn"]).update(attributes)
    fitted["intelex"].set_attributes(**attributes)
    yield _time_prediction(f"{name} probabilities", shape, "predict_proba", estimator, fitted)

    if shape.class_count > 2:
        estimator = estimators.LogisticRegression(multiclass="one_vs_rest")
        peers = {
            "scikit-learn, newton-cholesky": list(map(OneVsRestClassifier, newton_peers)),
            "scikit-learn, scaled lbfgs": [
                _add_scaler(OneVsRestClassifier(peer)) for peer in lbfgs_peers
            ],
        }
        yield _time_fit("One-vs-rest", shape, estimator, peers, is_equivalent)


def _time_svm(shape: DatasetShape) -> BenchmarkResult:
    """The peers converge slowly, so both implementations may stop 0.1% above the minimum."""
    x, y = make_dataset(shape)
    standard_deviations = x.std(axis=0)

    def compute_objective(scores: np.ndarray, coefficients: np.ndarray) -> float:
        return np.maximum(1 - (2 * y - 1) * scores, 0).sum() + np.square(coefficients).sum() / 2

    def is_equivalent(actual: Any, reference: Any) -> bool:
        value = compute_objective(actual.decision_function(x), actual.coef_ * standard_deviations)
        reference_value = compute_objective(reference.decision_function(x), reference[-1].coef_)
        return reference_value <= value * 1.001

    sgd_options = {"alpha": 1 / len(x), "learning_rate": "constant", "average": True, "tol": None}
    solvers = {
        "averaged SGD": [
            linear_model.SGDClassifier(eta0=rate, max_iter=epochs, random_state=0, **sgd_options)
            for epochs in (1, 2, 4, 16)
            for rate in (1e-2, 1e-3)
        ]
    }
    # On more rows than these limits, liblinear and libsvm take minutes.
    if shape.row_count < LARGE.row_count:
        liblinear = partial(svm.LinearSVC, loss="hinge", max_iter=10**5)
        solvers["liblinear"] = [liblinear(tol=tol) for tol in (1, 0.1, 0.01, 1e-3)]
    if shape.row_count < 10_000:
        solvers["libsvm"] = [svm.SVC(kernel="linear")]
    peers = {f"scikit-learn, {name}": list(map(_add_scaler, solvers[name])) for name in solvers}
    return _time_fit("SVM", shape, estimators.SVM(gap=1e-3), peers, is_equivalent)


def _time_closed_form_models(shape: DatasetShape) -> Iterator[BenchmarkResult]:
    lda = discriminant_analysis.LinearDiscriminantAnalysis
    qda = discriminant_analysis.QuadraticDiscriminantAnalysis
    is_equivalent = _make_output_comparison("predict_proba", shape)
    for name, estimator, configurations, posterior_ratio in [
        ("LDA", estimators.LDA(), [lda(solver="lsqr")], 2),
        ("QDA", estimators.QDA(), [qda(solver="eigen", tol=0), qda(tol=0)], 10),
        ("Gaussian NB", estimators.GaussianNB(), [naive_bayes.GaussianNB(var_smoothing=0)], 10),
        ("Bernoulli NB", estimators.BernoulliNB(), [naive_bayes.BernoulliNB()], 2),
    ]:
        peers = {"scikit-learn": configurations}
        yield _time_fit(name, shape, estimator, peers, is_equivalent, _get_target_ratio(shape, 5))
        fitted, ratio = (
            {"scikit-learn": configurations[0]},
            _get_target_ratio(shape, posterior_ratio),
        )
        yield _time_prediction(
            f"{name} posteriors", shape, "predict_proba", estimator, fitted, ratio
        )
    yield _time_fit(
        "Least-squares classifier",
        shape,
        estimators.LeastSquares(),
        {"scikit-learn": [linear_model.RidgeClassifier(0)]},
        _make_output_comparison("decision_function", shape),
    )


def _time_perceptron(shape: DatasetShape) -> BenchmarkResult:
    """There is no optimum, so both run five epochs, and fitstudy's accuracy must not be lower."""
    x, y = make_dataset(shape)
    return _time_fit(
        "Perceptron",
        shape,
        estimators.Perceptron(max_steps=5),
        {"scikit-learn": [_add_scaler(linear_model.Perceptron(max_iter=5, tol=None))]},
        lambda actual, reference: actual.score(x, y) >= reference.score(x, y),
    )


def _time_network(shape: DatasetShape) -> BenchmarkResult:
    """Minima are local, so fitstudy takes enough steps to reach the peer's loss after 30 steps."""
    x, y = make_dataset(shape)
    peer = neural_network.MLPClassifier((8,), "logistic", solver="lbfgs", max_iter=30, tol=0)
    peer = _add_scaler(peer.set_params(alpha=0.01, random_state=0)).fit(x, y)

    def is_equivalent(actual: Any, reference: Any) -> bool:
        return log_loss(y, actual.predict_proba(x)) <= log_loss(y, reference.predict_proba(x))

    networks = (estimators.Network(max_steps=step_count) for step_count in range(30, 200, 10))
    estimator = next(network for network in networks if is_equivalent(network.fit(x, y), peer))
    return _time_fit("Network", shape, estimator, {"scikit-learn": [peer]}, is_equivalent)
