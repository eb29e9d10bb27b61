"""The time and memory of a study's fits, estimated from its rows, terms and models.

No result depends on the estimates. Planning a run imports this module, so it imports no NumPy.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from fitstudy.models.hyperparameters import Hyperparameters, TermHyperparameters
from fitstudy.models.registry import get_model_spec
from fitstudy.study.schema import Study

MAX_THREAD_COUNT = 16
MAX_WORKER_MEGABYTES = 2_000  # of the design matrices that all workers hold at a time

# One core's seconds for a fit and its scoring, at a `relative_cost` of 1.
_FIT_SECONDS = 2e-4
_CELL_SECONDS = 4e-8
_GRAM_PRODUCT_SECONDS = 1e-10
_AUTO_PENALTY_FACTOR = 30  # for a path of strengths in each of several folds
_MAX_DENSE_LEVELS = 32  # A larger category is stored as one code per row.
_NARROW_FEATURE_COUNT = 64  # Trees sample from more features than this.
_SINGLE_THREAD_SECONDS = 0.25  # Less work gains nothing from a second process.


class TableShape(NamedTuple):
    """The size of a study's table. `level_counts` is by name, for the categorical columns."""

    row_count: int = 0
    feature_count: int = 0
    level_counts: Mapping[str, int] = {}

    @classmethod
    def from_columns(
        cls, row_count: int, feature_names: Sequence[str], columns: Iterable[Sequence], target: str
    ) -> Self:
        """Each of `columns` starts with its name and its levels, as a `Column` does."""
        level_counts = {name: len(levels) for name, levels, *_ in columns if levels}
        level_counts.pop(target, None)
        return cls(row_count, len(feature_names), level_counts)


class Workload(NamedTuple):
    """The size of all fits of a study."""

    seconds: float = 0.0  # on one core
    design_megabytes: float = 0.0  # of the largest design matrix

    @property
    def thread_count(self) -> int:
        """The cores that it can use. Twice as many need four times the work."""
        count = math.ceil(math.sqrt(self.seconds / _SINGLE_THREAD_SECONDS))
        return min(max(count, 1), MAX_THREAD_COUNT)

    @property
    def worker_count(self) -> int:
        """The fits that may run side by side. Any other cores work within these fits."""
        affordable_count = int(MAX_WORKER_MEGABYTES / max(self.design_megabytes, 1))
        return min(max(affordable_count, 1), self.thread_count)


def estimate_term_count(hyperparameters: Hyperparameters, shape: TableShape) -> int:
    """Return the approximate number of values that a fit stores for each row."""
    names = hyperparameters.features
    feature_count = shape.feature_count if names is None else len(names)
    if not isinstance(hyperparameters, TermHyperparameters):
        return feature_count
    level_counts = [
        min(count, _MAX_DENSE_LEVELS)
        for name, count in shape.level_counts.items()
        if names is None or name in names
    ]
    numeric_count, degree = max(feature_count - len(level_counts), 0), hyperparameters.degree
    count = numeric_count * (degree + hyperparameters.spline_degrees_of_freedom - 1)
    if hyperparameters.interactions:
        count += math.comb(numeric_count + degree, degree) - 1 - numeric_count * degree
    count *= shape.level_counts.get(hyperparameters.by or "", 1)
    return min(count + sum(level_counts), 10**6)  # More are refused before any fit.


def estimate_fit_seconds(hyperparameters: Hyperparameters, shape: TableShape) -> float:
    """Return the approximate time of one fit to all rows of `shape`, on one core."""
    spec = get_model_spec(hyperparameters.kind)
    term_count = estimate_term_count(hyperparameters, shape)
    if spec.is_costly:
        row_seconds = _CELL_SECONDS * min(term_count, math.sqrt(_NARROW_FEATURE_COUNT * term_count))
    else:
        gram_size = min(term_count, shape.row_count)
        row_seconds = term_count * (_CELL_SECONDS + _GRAM_PRODUCT_SECONDS * gram_size)
    factor = _AUTO_PENALTY_FACTOR if hyperparameters.penalty.auto_options else 1
    return factor * spec.relative_cost * (_FIT_SECONDS + shape.row_count * row_seconds)


def count_splits(study: Study) -> int:
    """Return the least number of folds and random splits in which every model is fitted."""
    return study.cv.folds * (study.cv.repeats or 1) + study.resamples


def estimate_workload(study: Study, shape: TableShape) -> Workload:
    """Return the workload of resampling `study` on a table of `shape`."""
    # A sweep is cross-validated again inside each split.
    split_seconds = sum(
        estimate_fit_seconds(candidate.hyperparameters, shape)
        * (study.cv.folds if len(sweep) > 1 else 1)
        for sweep in study.models.values()
        for candidate in sweep
    )
    term_count = max(
        (estimate_term_count(each.hyperparameters, shape) for each in study.candidates), default=0
    )
    return Workload(count_splits(study) * split_seconds, 8e-6 * shape.row_count * term_count)
