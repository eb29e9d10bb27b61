"""The training rows of a dataset, with the statistics that all models fitted to them share."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from fitstudy.dataset import Dataset
from fitstudy.errors import FitError, NumericOverflowError
from fitstudy.features.expansion import Expansion
from fitstudy_kernels.design_matrix import UNSCALED, DesignMatrixSpec, pack_row_values, pack_tiles
from fitstudy_kernels.linalg.gram import (
    compute_gram_matrices,
    compute_moments,
    compute_precise_gram,
)
from fitstudy_kernels.optimize.objective import NO_ROW_VALUES
from fitstudy_kernels.sampling import count_classes, group_by_class

NO_RESPONSES = np.empty((0, 0))


def as_row_indices(row_indices: np.ndarray) -> np.ndarray:
    """Return `row_indices` as a writable, contiguous int64 array, the type that kernels take."""
    row_indices = np.ascontiguousarray(row_indices, np.int64)
    return row_indices if row_indices.flags.writeable else row_indices.copy()


class TrainingSet:
    """A subset of a dataset's rows. Its statistics are cached, so callers must not modify them.

    Parameters
    ----------
    dataset : Dataset
    row_indices : integer array of shape (row_count,)
        Valid indices into `dataset.table`. They may repeat. Those of weight 0 are dropped.

    Attributes
    ----------
    classes : tuple of str
        The classes that occur in these rows. Empty for regression.
    class_counts : int64 array
        The number of rows of each class. For regression, one element: the number of rows.
    target_matrix : array of shape (table_row_count, 1)
        The target of every row of the table, with class indices into this set's `classes`.
    sample_weights : array of shape (table_row_count,) or None
        The weight of every row of the table in a fit.
    total_weight : float
        The sum of the weights of these rows. Without weights, their number.
    """

    def __init__(self, dataset: Dataset, row_indices: np.ndarray) -> None:
        if len(row_indices) == 0:
            raise FitError("There are no training rows.")
        self.dataset = dataset
        self.row_indices = as_row_indices(row_indices)
        self.sample_weights = dataset.sample_weights
        self.total_weight = float(len(row_indices))
        if self.sample_weights is not None:
            self._drop_zero_weights(self.sample_weights[self.row_indices])
        self.row_count = len(self.row_indices)
        self.target_matrix, self.classes = dataset.target_matrix, dataset.classes
        # Kernels compute statistics by group of consecutive rows. This puts all rows in one group.
        self.class_counts = self._single_group = np.array([self.row_count])
        if self.classes:
            self.class_counts = count_classes(
                self.target_matrix, self.row_indices, len(self.classes)
            )
            if 0 in self.class_counts.tolist():
                self._drop_absent_classes()
        self._cache: dict[Hashable, Any] = {}
        self._last_tiles: tuple[Hashable, np.ndarray] | None = None

    def _drop_zero_weights(self, row_weights: np.ndarray) -> None:
        is_positive = row_weights > 0
        self.row_indices = self.row_indices[is_positive]
        self.total_weight = float(row_weights[is_positive].sum())
        if not (row_weights.min() >= 0 and self.total_weight < np.inf):
            raise FitError("Sample weights must be finite and at least 0.")
        if self.total_weight == 0:
            raise FitError("The sample weight of every training row is zero.")

    def _drop_absent_classes(self) -> None:
        is_present = self.class_counts > 0
        self.target_matrix = (np.cumsum(is_present) - 1.0)[self.target_matrix.astype(np.int64)]
        self.classes = tuple(self.classes[index] for index in np.flatnonzero(is_present))
        self.class_counts = self.class_counts[is_present]

    @cached_property
    def class_totals(self) -> np.ndarray:
        """The total weight of each class, as float64. Without weights, `class_counts`."""
        if self.sample_weights is None:
            return self.class_counts.astype(np.float64)
        if not self.classes:
            return np.array([self.total_weight])
        class_indices = self.target_matrix[self.row_indices, 0].astype(np.int64)
        return np.bincount(class_indices, self.get_row_weights())

    @property
    def mean_weight(self) -> float:
        return self.total_weight / self.row_count

    def get_row_weights(self) -> np.ndarray:
        """Return the weight of each of `row_indices`, which is 1 if the dataset has no weights."""
        if self.sample_weights is None:
            return np.broadcast_to(1.0, self.row_count)
        return self.sample_weights[self.row_indices]

    def compute_mean(self, values: np.ndarray) -> float:
        """Return the weighted mean of `values`, of shape (row_count,)."""
        weighted_values = values if self.sample_weights is None else values * self.get_row_weights()
        return float(weighted_values.sum() / self.total_weight)

    def pack_weights(self) -> np.ndarray:
        """Return the `sample_weights` of an `Objective` over these rows."""
        if self.sample_weights is None:
            return NO_ROW_VALUES
        return pack_row_values(self.get_row_weights())

    def compute_once[T](self, key: Hashable, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)`, cached under `key` for the lifetime of this set."""
        if key not in self._cache:
            self._cache[key] = function(*arguments)
        return self._cache[key]

    def select_rows(self, mask: np.ndarray) -> TrainingSet:
        """Return the subset for which `mask`, of shape (row_count,), is true."""
        return TrainingSet(self.dataset, self.row_indices[mask])

    def replace_target(self, target: np.ndarray) -> TrainingSet:
        """Return the same rows with the numeric `target`, of shape (table_row_count,)."""
        dataset = copy(self.dataset)  # shares `cache`, which does not depend on the target
        dataset.target, dataset.target_matrix = target, target.reshape(-1, 1)
        return TrainingSet(dataset, self.row_indices)

    def replace_weights(self, sample_weights: np.ndarray) -> TrainingSet:
        """Return the same rows with `sample_weights`, of shape (table_row_count,)."""
        dataset = copy(self.dataset)
        dataset.sample_weights = sample_weights
        return TrainingSet(dataset, self.row_indices)

    def get_design_matrix(self, expansion: Expansion) -> DesignMatrixSpec:
        """Return the design matrix of the whole table. Kernels take it with `row_indices`."""
        return expansion.transform(self.dataset.table, self.sample_weights)

    def list_positive_classes(self) -> np.ndarray:
        """Return the class index of each one-vs-rest problem, as float64; [1.0] for two classes."""
        return np.arange(len(self.classes) == 2, len(self.classes), dtype=np.float64)

    def compute_signed_targets(self) -> np.ndarray:
        """Return the ±1 target of each one-vs-rest problem, as columns over all table rows."""
        return self.compute_once(
            "signed targets",
            lambda: np.where(self.target_matrix == self.list_positive_classes(), 1.0, -1.0),
        )

    def compute_gram(
        self, expansion: Expansion, is_centered: bool, responses: np.ndarray = NO_RESPONSES
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a center, and the Gram matrix about it, of the terms followed by the responses.

        `responses` is cached by identity: it is `target_matrix` or `compute_signed_targets()`.
        The center is zero unless `is_centered`.
        """
        centers, gram_matrices = self.compute_once(
            ("gram", expansion, is_centered, id(responses)),
            compute_gram_matrices,
            self.get_design_matrix(expansion),
            responses,
            self.row_indices,
            self._single_group,
            is_centered,
        )
        return centers[0], gram_matrices[0]

    def compute_precise_gram(
        self, expansion: Expansion, center: np.ndarray, responses: np.ndarray
    ) -> np.ndarray:
        """Return the matrix of `compute_gram` about `center`, in double-double precision."""
        return self.compute_once(
            ("precise gram", expansion, center.tobytes(), id(responses)),
            compute_precise_gram,
            self.get_design_matrix(expansion),
            responses,
            self.row_indices,
            center,
        )

    def _group_rows_by_class(self) -> tuple[np.ndarray, np.ndarray]:
        return self.compute_once(
            "rows by class", group_by_class, self.target_matrix, self.row_indices, self.class_counts
        )

    def compute_class_grams(self, expansion: Expansion) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each class, a center of the terms and their Gram matrix about it."""
        return self.compute_once(
            ("class grams", expansion),
            compute_gram_matrices,
            self.get_design_matrix(expansion),
            NO_RESPONSES,
            *self._group_rows_by_class(),
            True,
        )

    def compute_class_moments(self, expansion: Expansion) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and variances of the terms, each of shape (class_count, term_count)."""
        return compute_moments(self.get_design_matrix(expansion), *self._group_rows_by_class())

    def compute_moments(self, expansion: Expansion) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and variances of the terms, each of shape (term_count,)."""
        [means], [variances] = self.compute_once(
            ("moments", expansion),
            compute_moments,
            self.get_design_matrix(expansion),
            self.row_indices,
            self._single_group,
        )
        return means, variances

    def compute_standardization(
        self, expansion: Expansion, standardize: bool = True, has_intercept: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the `center` and `scale` for which (terms - center) · scale is standardized.

        Without `standardize` they are 0 and 1. Without `has_intercept`, `center` is 0.
        A constant term has a scale of 1.
        """
        means, variances = self.compute_moments(expansion)
        if not np.isfinite(variances + means).all():
            raise NumericOverflowError
        if not standardize:
            return np.zeros_like(means), np.ones_like(means)
        standard_deviations = np.sqrt(variances)
        rounding_errors = expansion.term_metadata.relative_precision * np.abs(means)
        standard_deviations[standard_deviations <= rounding_errors] = 1.0
        return means if has_intercept else np.zeros_like(means), 1 / standard_deviations

    def pack_tiles(
        self, expansion: Expansion, center: np.ndarray, scale: np.ndarray = UNSCALED
    ) -> np.ndarray:
        """Return (terms - `center`) · `scale` and the target, in the layout that solvers take.

        Only the last result is cached, since it is as large as the design matrix.
        """
        key = (expansion, center.tobytes(), scale.tobytes())
        if self._last_tiles is None or self._last_tiles[0] != key:
            self._last_tiles = None  # free the old tiles before allocating the new ones
            design_matrix = self.get_design_matrix(expansion)
            tiles = pack_tiles(design_matrix, self.target_matrix, self.row_indices, center, scale)
            self._last_tiles = (key, tiles)
        return self._last_tiles[1]
