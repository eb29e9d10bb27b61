"""The estimators of the tree kinds. NaN in `X` is a missing value."""

from collections.abc import Callable
from typing import Any

from sklearn.utils import Tags, assert_all_finite

from fitstudy.dataset import Table
from fitstudy.estimators.base import Estimator, ProbabilisticClassifier, Regressor


class TreeEstimator(Estimator):
    """An estimator of trees. `n_iter_` is their number."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _call_checked[T](self, table: Table, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)`, or raise ValueError if `table` has an infinity."""
        assert_all_finite(table.values, allow_nan=True, input_name="X")
        return function(*arguments)


class GradientBoostingRegressor(Regressor, TreeEstimator, kind="gradient_boosting"):
    """Histogram gradient boosting on the squared error. `trees="auto"` stops early."""


class GradientBoostingClassifier(ProbabilisticClassifier, TreeEstimator, kind="gradient_boosting"):
    """Histogram gradient boosting on the log loss. `trees="auto"` stops early."""


class RandomForestRegressor(Regressor, TreeEstimator, kind="random_forest"):
    """A random forest, or with `random_thresholds`, extremely randomized trees."""


class RandomForestClassifier(ProbabilisticClassifier, TreeEstimator, kind="random_forest"):
    """A random forest whose probabilities are calibrated on out-of-bag predictions."""
