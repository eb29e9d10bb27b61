"""The number of folds, repeats and learning-curve points of a study, and their score indices."""

import numpy as np

from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.grid_search import assign_nested_scores
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.model_selection.splitters import Splitter, select_splitter_class
from fitstudy.models.registry import get_model_spec
from fitstudy.statistics.random_streams import RandomStream, subsample_indices

# Repeats average over the random choice of folds, which matters less as the row count grows.
SIZE_CLASS_LIMITS = (1_000, 10_000)  # training rows
REPEAT_COUNTS = (5, 2, 1)  # by size class, as are the next two
CURVE_FOLD_COUNTS = (10, 5, 1)
CURVE_SIZE_RATIOS = (2, 2, 4)
COSTLY_REPEAT_COUNTS = (2, 1, 1)  # if any model is costly; its learning curve then has one fold
CURVE_POINT_COUNT = 5
MIN_CURVE_UNITS = 4
MAX_OUT_OF_FOLD_ROWS = 100_000
MAX_OUT_OF_FOLD_VALUES = 20_000_000  # labels × rows × classes


class ResamplingPlan:
    """Assigns an index on the first axis of a `ScoreTable` to every set of scored rows.

    Attributes
    ----------
    splitter : Splitter
        That of the first repeat.
    fold_indices : ndarray of shape (repeat_count * fold_count,)
    inner_fold_indices : ndarray of shape (repeat_count * fold_count, inner_fold_count)
    out_of_fold_indices : ndarray
        The table rows whose out-of-fold predictions are stored, for `out_of_fold_repeat_count`
        repeats.
    resample_indices : ndarray of shape (study.resamples,)
    curve_unit_counts : list of int
        The training sizes of the learning curve, without the last, which is that of the folds.
    curve_train_indices, curve_validation_indices : ndarray of shape (point_count, curve_fold_count)
    """

    def __init__(self, context: StudyContext) -> None:
        self.context, sampler = context, context.train_sampler
        size_class = sum(len(sampler.row_indices) > limit for limit in SIZE_CLASS_LIMITS)
        specs = (get_model_spec(each.hyperparameters.kind) for each in context.candidates)
        is_costly = any(spec.is_costly for spec in specs)
        repeat_counts = COSTLY_REPEAT_COUNTS if is_costly else REPEAT_COUNTS
        self.splitter = splitter = self.make_splitter(sampler, RandomStream.FOLDS)
        self.fold_count = len(splitter.folds)
        self.repeat_count = context.study.cv.repeats or repeat_counts[size_class]
        if not splitter.is_random or self.fold_count in (0, sampler.unit_count):
            self.repeat_count = 1  # a repeat would have the same folds
        inner_counts = (len(splitter.make_inner_splitter(fold).folds) for fold in splitter.folds)
        self.inner_fold_count = max(inner_counts, default=0) if context.sweeps else 0
        total_fold_count = self.repeat_count * self.fold_count
        self.curve_fold_count = min(CURVE_FOLD_COUNTS[size_class], total_fold_count)
        if is_costly or not splitter.is_random:  # of ordered folds, the first is the largest
            self.curve_fold_count = min(1, self.fold_count)
        self.curve_unit_counts = self._list_curve_unit_counts(CURVE_SIZE_RATIOS[size_class])

        self.out_of_fold_indices = self._select_out_of_fold_rows()
        self.out_of_fold_repeat_count = self.repeat_count if context.study.ensembles else 1

        self.split_count = 0
        self.fold_indices = self._reserve_indices(total_fold_count)
        self.inner_fold_indices = self._reserve_indices(total_fold_count, self.inner_fold_count)
        self.resample_indices = self._reserve_indices(context.study.resamples)
        # The last point of the learning curve reuses the folds, which saves its largest fits.
        point_count = len(self.curve_unit_counts)
        self.curve_train_indices = self._reserve_indices(point_count + 1, self.curve_fold_count)
        self.curve_validation_indices = np.vstack(
            [
                self._reserve_indices(point_count, self.curve_fold_count),
                self.fold_indices[: self.curve_fold_count],
            ]
        )

    def make_splitter(self, sampler: StratifiedGroupSampler, stream: int) -> Splitter:
        """Return the study's folds of the rows of `sampler`, drawn from the random `stream`."""
        dataset, options = self.context.dataset, self.context.study.cv
        splitter_class = select_splitter_class(dataset)
        return splitter_class.from_rows(dataset, sampler, options.folds, options.seed, stream)

    def get_out_of_fold_slice(self, repeat: int) -> slice:
        """Return the rows of `ScoreTable.out_of_fold` that belong to `repeat`."""
        row_count = len(self.out_of_fold_indices)
        return slice(repeat * row_count, (repeat + 1) * row_count)

    def allocate_scores(self, split_count: int, out_of_fold_count: int = 0) -> ScoreTable:
        """Return an empty table for the study's labels and metrics."""
        response_shape = (out_of_fold_count, len(self.context.classes) or 1)
        label_count, metric_count = len(self.context.label_indices), len(self.context.metrics)
        return ScoreTable.allocate_empty(split_count, label_count, metric_count, response_shape)

    def fill_nested_scores(self, score_table: ScoreTable) -> None:
        """Add the fold scores of the swept models to a table that has those of all shards."""
        for index, inner_indices in zip(self.fold_indices, self.inner_fold_indices, strict=True):
            inner_scores = score_table[inner_indices]
            assign_nested_scores(
                self.context, self.context.sweeps, inner_scores, score_table, index
            )

    def list_curve_row_counts(self) -> list[int]:
        """Return the training rows at each point of the learning curve; for groups, the mean."""
        sampler = self.splitter.sampler
        unit_counts = [*self.curve_unit_counts, self._count_fold_units()]
        return [
            round(count * len(sampler.row_indices) / sampler.unit_count) for count in unit_counts
        ]

    def _select_out_of_fold_rows(self) -> np.ndarray:
        parts = tuple(part for fold in self.splitter.folds for part in fold.validation_parts)
        row_indices = self.splitter.get_row_indices(parts)
        if self.context.study.ensembles:  # they are scored on these rows
            return row_indices
        row_size = len(self.context.label_indices) * (len(self.context.classes) or 1)
        max_count = min(MAX_OUT_OF_FOLD_ROWS, max(1, MAX_OUT_OF_FOLD_VALUES // row_size))
        return row_indices[subsample_indices(len(row_indices), max_count)]

    def _count_fold_units(self) -> int:
        if self.fold_count == 0:
            return 0
        if not self.splitter.is_random:
            return len(self.splitter.get_row_indices(self.splitter.folds[0].train_parts))
        return self.splitter.sampler.unit_count * (self.fold_count - 1) // self.fold_count

    def _list_curve_unit_counts(self, size_ratio: int) -> list[int]:
        class_count = np.count_nonzero(self.context.count_classes(self.context.train_indices))
        exponents = range(CURVE_POINT_COUNT - 1, 0, -1)
        counts = [self._count_fold_units() // size_ratio**exponent for exponent in exponents]
        return [count for count in counts if count >= max(MIN_CURVE_UNITS, 2 * int(class_count))]

    def _reserve_indices(self, *shape: int) -> np.ndarray:
        indices = self.split_count + np.arange(np.prod(shape)).reshape(shape)
        self.split_count += indices.size
        return indices
