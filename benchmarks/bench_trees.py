"""Boosting and forests at equal test loss, through the estimators, including binning."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.datasets import DatasetShape, make_dataset
from benchmarks.peer_process import RemoteEstimator, start_peer_process
from benchmarks.timing import BenchmarkResult, run_benchmark
from fitstudy import estimators

MAX_LOSS_RATIO = 1.005
TEST_ROW_COUNT = 50_000
MEDIUM_ROW_COUNT = 100_000  # the largest table for forests, and for boosting's higher target
MAX_EXACT_FOREST_CELLS = 10**6  # scikit-learn's exact forest takes minutes above this
TREE_COUNT = 100
PEER_TREE_COUNTS = (50, 75, 100, 150, 200)

type RemoteFactory = Callable[..., RemoteEstimator]


def run_suite(shapes: list[DatasetShape], peer_python: str) -> Iterator[BenchmarkResult]:
    """Yield the results for regression and two classes. The peers run in `peer_python`."""
    for shape in shapes:
        for class_count in (1, 2):
            task_shape = shape.replace_class_count(class_count)
            with start_peer_process(peer_python) as create_remote:
                yield _time_boosting(task_shape, create_remote)
                if shape.row_count <= MEDIUM_ROW_COUNT:
                    yield _time_forest(task_shape, create_remote)


def _get_class_suffix(shape: DatasetShape) -> str:
    return "Classifier" if shape.class_count > 1 else "Regressor"


def _time_fit(
    task: str,
    shape: DatasetShape,
    estimator: Any,
    peers: Mapping[str, list[RemoteEstimator]],
    target_ratio: float,
) -> BenchmarkResult:
    """Time each peer's first configuration whose test loss is as low as fitstudy's."""
    x_test, y_test = make_dataset(shape._replace(row_count=TEST_ROW_COUNT), batch=1)
    x, y = make_dataset(shape)

    def compute_loss(model: Any) -> float:
        if shape.class_count > 1:
            return log_loss(y_test, model.predict_proba(x_test))
        return root_mean_squared_error(y_test, model.predict(x_test))

    def is_equivalent(actual: Any, reference: Any) -> bool:
        return compute_loss(reference) <= compute_loss(actual) * MAX_LOSS_RATIO

    calls = {name: [peer.make_call("fit", x, y) for peer in peers[name]] for name in peers}
    fit = partial(estimator.fit, x, y)
    return run_benchmark(task, str(shape), fit, calls, is_equivalent, target_ratio)


def _time_boosting(shape: DatasetShape, create_remote: RemoteFactory) -> BenchmarkResult:
    """No side samples or regularizes. The rate is low enough that the last trees still help."""
    suffix, rate = _get_class_suffix(shape), 0.1 if shape.row_count >= MEDIUM_ROW_COUNT else 0.02
    estimator = getattr(estimators, f"GradientBoosting{suffix}")(
        trees=TREE_COUNT,
        leaves=31,
        learning_rate=rate,
        min_leaf_rows=20,
        row_fraction=1,
        feature_fraction=1,
        split_feature_fraction=1,
        l2=0,
        path_smoothing=0,
        split_noise=0,
        bins=255,
    )
    xgboost_options = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0}
    xgboost_options |= {"reg_lambda": 0, "min_child_weight": 5 if shape.class_count > 1 else 20}
    peer_options = {
        "LightGBM": (f"lightgbm:LGBM{suffix}", "n_estimators", {"verbose": -1}),
        "XGBoost": (f"xgboost:XGB{suffix}", "n_estimators", xgboost_options),
        "scikit-learn": (
            f"sklearn.ensemble:HistGradientBoosting{suffix}",
            "max_iter",
            {"early_stopping": False},
        ),
    }
    peers = {
        name: [
            create_remote(class_path, learning_rate=rate, **{count_option: count}, **options)
            for count in PEER_TREE_COUNTS
        ]
        for name, (class_path, count_option, options) in peer_options.items()
    }
    target_ratio = 3 if shape.row_count <= MEDIUM_ROW_COUNT else 2
    return _time_fit(f"Boosting {suffix.lower()} fit", shape, estimator, peers, target_ratio)


def _time_forest(shape: DatasetShape, create_remote: RemoteFactory) -> BenchmarkResult:
    """All sides grow TREE_COUNT plain trees. A bootstrap sample has 63.2% of the rows."""
    suffix = _get_class_suffix(shape)
    feature_count = round(
        shape.column_count**0.5 if shape.class_count > 1 else shape.column_count / 3
    )
    estimator = getattr(estimators, f"RandomForest{suffix}")(
        trees=TREE_COUNT,
        min_leaf_rows=5,
        row_fraction=0.632,
        feature_fraction=feature_count / shape.column_count,
        path_smoothing=0,
        split_noise=0,
        calibrate=False,
        bins=255,
    )
    packages = {"intelex": "sklearnex"}
    if shape.row_count * shape.column_count <= MAX_EXACT_FOREST_CELLS:
        packages["scikit-learn"] = "sklearn"
    options = {"max_features": feature_count, "n_jobs": -1, "random_state": 0}
    peers = {
        name: [
            create_remote(
                f"{package}.ensemble:RandomForest{suffix}",
                n_estimators=count,
                min_samples_leaf=leaf_rows,
                **options,
            )
            for count, leaf_rows in ((TREE_COUNT, 5), (TREE_COUNT, 10), (2 * TREE_COUNT, 5))
        ]
        for name, package in packages.items()
    }
    return _time_fit(f"Forest {suffix.lower()} fit", shape, estimator, peers, 2)
