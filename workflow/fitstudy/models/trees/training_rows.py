"""The training rows in the form that trees take, shared by the models of one `TrainingSet`."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitstudy.features.binning import Binning, fit_binning
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.randomness import hash_keys
from fitstudy_kernels.trees.binning import BinnedFeatures, hash_rows

_DEFAULT_BIN_COUNT = 255
_MIN_BIN_COUNT = 16
_TOTAL_BIN_COUNT = 2**16  # over all features; a wide table gets fewer bins for each
_MAX_TOTAL_WEIGHT = 2**22  # Above it, rounding a row of weight 1 to fixed point loses precision.
_MIN_WEIGHT = 1e-30
_MAX_COPY_WEIGHT = 8
_MIN_CLASS_WEIGHT = 0.01


@dataclass(eq=False)
class TrainingRows:
    """The training rows. All arrays have one element for each of them.

    Parameters
    ----------
    features : BinnedFeatures
    target : float64 array
        Class indices, or the numeric target divided by `target_scale`.
    target_scale : float
        A power of two, so that the fit does not depend on the units of the target.
    class_count : int
        0 for regression.
    weights : float64 array
    table_rows : int64 array
        The index of each row in the table.
    groups, times : array or None
        The values of `Dataset.groups` and `Dataset.time_order`, unless all are equal.
    """

    features: BinnedFeatures
    target: np.ndarray
    target_scale: float
    class_count: int
    weights: np.ndarray
    table_rows: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None

    @property
    def feature_count(self) -> int:
        return len(self.features.bin_counts)

    @property
    def output_count(self) -> int:
        """The number of values in a leaf. Two classes need only that of the second."""
        return self.class_count if self.class_count > 2 else 1

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def distinct_count(self) -> int:
        """The number of rows, counting copies once. Defaults that depend on the size use it."""
        return self._identify_rows[1]

    @cached_property
    def unit_keys(self) -> np.ndarray:
        """An int64 key for each row. Rows with equal keys are sampled and held out together."""
        if self.groups is not None:
            return self.groups.astype(np.int64)
        return self._identify_rows[0]

    @cached_property
    def _identify_rows(self) -> tuple[np.ndarray, int]:
        """Return a key for each row, and the number of distinct keys.

        The key is a hash of the row's content, so a copy of a validation row is never trained on,
        and an integer weight equals repeated rows even where rows are sampled. But if the features
        have few combinations, equal rows are independent observations. That shows as equal
        features with different targets, or as many equal rows, and then the key is the row index.
        """
        feature_keys = hash_rows(self.features.bins).view(np.int64)
        keys = feature_keys ^ hash_keys((self.target + 0.0).view(np.int64), 0, 0)
        distinct_count = _count_distinct(keys)
        if distinct_count == _count_distinct(feature_keys):
            key_weights = self.weights
            if distinct_count < len(keys):
                key_weights = np.bincount(np.unique_inverse(keys).inverse_indices, self.weights)
            if key_weights.max() <= _MAX_COPY_WEIGHT:
                return keys, distinct_count
        return self.table_rows, len(keys)

    def compute_target_means(self, weights: np.ndarray) -> np.ndarray:
        """Return the mean of the target, shape (1,), or the positive frequency of each class."""
        if not self.class_count:
            origin = self.target.min()  # so that the mean of a constant is exact
            return np.array([origin + ((self.target - origin) * weights).sum() / weights.sum()])
        class_weights = np.bincount(self.target.astype(np.int64), weights, self.class_count)
        class_weights[class_weights == 0] = _MIN_CLASS_WEIGHT
        return class_weights / class_weights.sum()


def fit_shared_binning(
    training_set: TrainingSet, feature_names: tuple[str, ...], bin_count: int | None
) -> Binning:
    """Return the cached bins of `feature_names`. By default, `bin_count` suits their number."""
    if bin_count is None:
        affordable_count = _TOTAL_BIN_COUNT // max(len(feature_names), 1)
        bin_count = min(max(affordable_count, _MIN_BIN_COUNT), _DEFAULT_BIN_COUNT)
    return training_set.compute_once(
        ("binning", feature_names, bin_count),
        fit_binning,
        training_set.dataset.table,
        feature_names,
        training_set.row_indices,
        _normalize_weights(training_set),
        bin_count,
    )


def get_training_rows(training_set: TrainingSet, binning: Binning) -> TrainingRows:
    """Return the cached rows of `training_set`, with the bins of `binning`."""
    return training_set.compute_once(("tree rows", binning), _build_rows, training_set, binning)


def _build_rows(training_set: TrainingSet, binning: Binning) -> TrainingRows:
    dataset, row_indices = training_set.dataset, training_set.row_indices
    weights = _normalize_weights(training_set)
    target, target_scale = training_set.target_matrix[row_indices, 0], 1.0
    if not training_set.classes:
        target_scale = math.ldexp(0.5, math.frexp(np.abs(target).max())[1])
    return TrainingRows(
        binning.bin_rows(dataset.table, row_indices),
        target / target_scale,
        target_scale,
        len(training_set.classes),
        np.ones(len(row_indices)) if weights is None else weights,
        row_indices,
        _select_varying(dataset.groups, row_indices),
        _select_varying(dataset.time_order, row_indices),
    )


def _select_varying(values: np.ndarray | None, row_indices: np.ndarray) -> np.ndarray | None:
    if values is None:
        return None
    values = values[row_indices]
    return values if (values != values[0]).any() else None


def _normalize_weights(training_set: TrainingSet) -> np.ndarray | None:
    """Options such as `min_leaf_rows` count rows, so other weights than counts get a mean of 1."""
    if training_set.sample_weights is None:
        return None
    weights = training_set.get_row_weights().astype(np.float64)
    if training_set.total_weight <= _MAX_TOTAL_WEIGHT and (weights == np.rint(weights)).all():
        return weights
    weights /= weights.max()
    return np.maximum(weights / weights.mean(), _MIN_WEIGHT)


def _count_distinct(keys: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))
