"""The cross-validation folds inside one fit."""

from typing import NamedTuple

import numpy as np

from fitstudy.models.training_set import TrainingSet
from fitstudy.statistics.clustering import assign_time_blocks
from fitstudy.statistics.random_streams import RandomStream
from fitstudy_kernels.randomness import draw_permutation

_FOLD_COUNT = 5
_TIME_BLOCK_COUNT = 8  # the later half of them are validated on
_SUFFICIENT_VALIDATION_ROWS = 10_000  # further folds hardly change the selected penalty


class InnerFolds(NamedTuple):
    """A partition of the rows of a training set, and the folds that are formed from it."""

    row_parts: np.ndarray  # numbered consecutively from 0
    splits: list[tuple[list[int], int]]  # the training parts and the validation part of each fold

    @property
    def parts(self) -> range:
        return range(int(self.row_parts.max()) + 1)

    @property
    def validation_row_count(self) -> int:
        return int(np.bincount(self.row_parts)[[part for _, part in self.splits]].sum())


def split_training_set(training_set: TrainingSet) -> InnerFolds:
    """Return folds that train on earlier rows if the rows are ordered, and else keep groups whole.

    Rows of a single time point or group count as independent. A single row gives no fold.
    """
    dataset, row_indices = training_set.dataset, training_set.row_indices
    if dataset.time_order is not None:
        row_parts = assign_time_blocks(dataset.time_order[row_indices], _TIME_BLOCK_COUNT)
        if last_part := int(row_parts.max()):
            parts = range(last_part, last_part // 2, -1)
            return InnerFolds(row_parts, [(list(range(part)), part) for part in parts])
    has_groups = dataset.groups is not None and np.ptp(dataset.groups[row_indices]) > 0
    # Copies of a row, as in a bootstrap sample, form one unit like the rows of a group.
    keys = dataset.groups[row_indices] if dataset.groups is not None and has_groups else row_indices
    _, first_indices, row_units = np.unique(keys, return_index=True, return_inverse=True)
    unit_count, part_count = len(first_indices), min(_FOLD_COUNT, len(first_indices))
    # Assigning the units in turn, in the order of their targets, stratifies the folds.
    units = draw_permutation(unit_count, 0, int(RandomStream.PENALTY_FOLDS))
    units = units[np.argsort(dataset.target[row_indices[first_indices[units]]], kind="stable")]
    unit_parts = np.empty(unit_count, np.int64)
    unit_parts[units] = np.arange(unit_count) % part_count
    fold_count = min(part_count, -(-_SUFFICIENT_VALIDATION_ROWS * part_count // unit_count))
    splits = [
        ([other for other in range(part_count) if other != part], part)
        for part in range(fold_count if part_count > 1 else 0)
    ]
    return InnerFolds(unit_parts[row_units], splits)
