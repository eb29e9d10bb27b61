"""Validation of `X` and `y`.

scikit-learn's checks take longer than a small fit, so arrays that need no conversion bypass them.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from fitstudy.dataset import Column, Table

_MAX_COUNTED_LABEL = 2**16  # integer labels below this are counted, which is faster than sorting


def validate_features(estimator: BaseEstimator, X: Any, reset: bool) -> Table:
    """Return `X` as a table with the columns x0, x1, …, without checking that it is finite.

    If `reset` is true, set `n_features_in_` and `feature_names_in_` on `estimator`. Otherwise,
    check `X` against them.
    """
    is_float_matrix = _is_nonempty_ndarray(X, 2) and X.dtype == np.float64
    can_bypass = is_float_matrix and "feature_names_in_" not in vars(estimator)
    if can_bypass and reset:
        estimator.n_features_in_ = X.shape[1]
    elif not can_bypass or X.shape[1] != estimator.n_features_in_:
        X = validate_data(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
    return Table(_build_columns(X.shape[1]), X)


def validate_numeric_target(estimator: BaseEstimator, y: Any, row_count: int) -> np.ndarray:
    """Return `y` as a finite float64 array of shape (`row_count`,)."""
    y = _validate_target_shape(estimator, y, row_count)
    if y.dtype == np.float64 and np.isfinite(y).all():
        return y
    return check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")


def validate_sample_weight(sample_weight: Any) -> np.ndarray | None:
    """Return `sample_weight` as a finite float64 array. `Dataset` checks its shape."""
    if sample_weight is None:
        return None
    return check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")


def encode_class_labels(
    estimator: BaseEstimator, y: Any, row_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of `y`, and for each of its `row_count` rows the class index."""
    y = _validate_target_shape(estimator, y, row_count)
    if y.dtype.kind == "i" and y.min() >= 0 and y.max() < _MAX_COUNTED_LABEL:
        is_present = np.bincount(y) > 0
        classes = is_present.nonzero()[0].astype(y.dtype)
        return classes, y if len(classes) == len(is_present) else (is_present.cumsum() - 1)[y]
    check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


@lru_cache(maxsize=64)
def _build_columns(column_count: int) -> tuple[Column, ...]:
    """Return the same object for equal counts, since `Expansion.transform` caches by identity."""
    return tuple(Column(f"x{index}") for index in range(column_count))


def _is_nonempty_ndarray(array: Any, ndim: int) -> bool:
    return type(array) is np.ndarray and array.ndim == ndim and array.size > 0


def _validate_target_shape(estimator: BaseEstimator, y: Any, row_count: int) -> np.ndarray:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    y = y if _is_nonempty_ndarray(y, 1) else column_or_1d(y, warn=True)
    if len(y) != row_count:
        raise ValueError(f"X and y have inconsistent numbers of samples: {row_count} and {len(y)}.")
    return y
