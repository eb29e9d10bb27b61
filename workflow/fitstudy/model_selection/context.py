"""A study together with its table and its train/test split."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fitstudy.dataset import Dataset, Table
from fitstudy.errors import StudyError, format_suggestion
from fitstudy.metrics.registry import METRICS, list_metrics
from fitstudy.model_selection.train_test_split import TrainTestSplit, build_sampler
from fitstudy.statistics.clustering import list_clusterings
from fitstudy.study.positive_class import choose_positive_class, find_class
from fitstudy.study.schema import Study
from fitstudy.study.workload import TableShape, Workload, estimate_workload
lazy from fitstudy.external.resolution import apply_provided_options, resolve_provided_options
lazy from fitstudy.metrics.predictions import Predictions


class StudyContext:
    """The in-memory input of resampling, fitting and evaluation.

    Attributes
    ----------
    dataset : Dataset
    classes : tuple of str
        The levels of the target; empty for a regression.
    positive_index : int
        The index of the positive class if there are two classes, otherwise 1.
    metric : MetricSpec
        The study's metric. `metrics` has all those of its task.
    train_sampler, test_sampler : StratifiedGroupSampler
    label_indices : dict
        The index of each model name and candidate label in a `ScoreTable`.
    """

    def __init__(
        self, study: Study, table: Table, feature_names: Sequence[str], split: TrainTestSplit
    ) -> None:
        self.study, self.table, self.feature_names = study, table, tuple(feature_names)
        self.train_indices, self.test_indices = split.train_indices, split.test_indices
        self.target = table[study.target].copy()
        self.classes = table.get_column(study.target).levels or ()
        self.positive_index = self._find_positive_index()
        self.copied_row_count = split.copied_row_count
        sampler = build_sampler(study, table, split.groups)
        self.train_sampler = sampler.select_rows(self.train_indices)
        self.test_sampler = sampler.select_rows(self.test_indices)
        self.dataset = Dataset(
            table,
            self.feature_names,
            self.target,
            self.classes,
            groups=sampler.groups,
            time_order=_get_time_order(study, table),
            sample_weights=None if study.weight is None else table[study.weight].copy(),
        )
        self.provided_options: dict[str, Any] = {}  # by model name, those that depend on the table
        if study.prediction_columns:
            self.provided_options = resolve_provided_options(
                study, self.dataset, self.train_indices, self.positive_index
            )
            self.study = study = apply_provided_options(study, self.provided_options)
        self.metric, self.metrics = METRICS[study.metric], list_metrics(study.task)
        self.candidates, self.sweeps = study.candidates, study.sweeps
        self.label_indices = {label: index for index, label in enumerate(study.labels)}

    @cached_property
    def train_variance(self) -> float:
        """The variance of the target in the training rows."""
        values = self.target[self.train_indices]
        values = values - values[0]  # so that a constant gives exactly 0
        weights = self.get_weights(self.train_indices)
        return float(
            np.average(np.square(values - np.average(values, weights=weights)), weights=weights)
        )

    @cached_property
    def shape(self) -> TableShape:
        table = self.table
        return TableShape.from_columns(
            len(table), self.feature_names, table.columns, self.study.target
        )

    @cached_property
    def workload(self) -> Workload:
        return estimate_workload(self.study, self.shape)

    def get_weights(self, row_indices: np.ndarray) -> np.ndarray:
        """Return the sample weights of `row_indices`; ones if the study has none."""
        weights = self.dataset.sample_weights
        return np.ones(len(row_indices)) if weights is None else weights[row_indices]

    def count_classes(self, row_indices: np.ndarray) -> list[int]:
        """Return the number of rows of each class among `row_indices`."""
        if not self.classes:
            return []
        class_indices = self.target[row_indices].astype(np.int64)
        return np.bincount(class_indices, minlength=len(self.classes)).tolist()

    def list_clusterings(self, row_indices: np.ndarray) -> list[np.ndarray | None]:
        """Return the independent units of `row_indices`; see `statistics.clustering`."""
        return list_clusterings(self.dataset.groups, self.dataset.time_order, row_indices)

    def build_predictions(
        self,
        response: np.ndarray,
        row_indices: np.ndarray,
        is_probabilistic: bool,
        with_ranking: bool = True,
        target_variance: float = 0.0,
    ) -> Predictions:
        """Pair `response` with the study's target. `Predictions` describes the parameters."""
        options = (is_probabilistic, with_ranking, target_variance, self.positive_index)
        return Predictions(
            response, self.target, row_indices, *options, self.dataset.sample_weights
        )

    def _find_positive_index(self) -> int:
        study, location = self.study, f"studies/{self.study.name}.yaml"
        if len(self.classes) != 2:
            for key in ("positive", "decision_threshold"):
                if getattr(study, key) is not None:
                    raise StudyError(
                        f"{location}: {key} needs two classes, and '{study.target}' has "
                        f"{len(self.classes):,}. Remove it, or keep two classes with data.where."
                    )
            return 1
        if study.positive is None:
            return choose_positive_class(self.classes, self.count_classes(self.train_indices))
        if (index := find_class(self.classes, study.positive)) is None:
            hint = format_suggestion(study.positive, self.classes)
            raise StudyError(f"{location}: positive: '{study.positive}' is not a class. {hint}")
        return index


def _get_time_order(study: Study, table: Table) -> np.ndarray | None:
    options = study.split
    if not options.is_ordered:
        return None
    if options.column is not None and options.test_from is not None:
        return table[options.column].copy()
    return np.arange(len(table), dtype=np.float64)
