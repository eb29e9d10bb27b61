"""The stored rows of a bundled study as plain arrays, and their standardization."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitstudy.errors import NumericOverflowError, StudyError
from fitstudy.model_selection.context import StudyContext


class StudyArrays(NamedTuple):
    """The features and target of a study, with its train/test split."""

    x: np.ndarray  # shape (row_count, feature_count)
    y: np.ndarray  # numbers, or indices into `classes`
    is_test: np.ndarray
    classes: tuple[str, ...]

    @property
    def train(self) -> tuple[np.ndarray, np.ndarray]:
        """`x` and `y` of the training rows."""
        return self.x[~self.is_test], self.y[~self.is_test]

    @property
    def test(self) -> tuple[np.ndarray, np.ndarray]:
        """`x` and `y` of the test rows."""
        return self.x[self.is_test], self.y[self.is_test]


def extract_arrays(context: StudyContext, features: Sequence[str], target: str) -> StudyArrays:
    """Return the columns `features` and `target`, without the rows that lack a feature.

    Raises StudyError if a column is absent, a feature is categorical or a split is empty.
    """
    table, study_name = context.table, context.study.name
    for name in (*features, target):
        if name not in table.column_indices or (name != target and table.get_column(name).levels):
            raise StudyError(f"The study {study_name} no longer has its original column '{name}'.")
    x = np.column_stack([table[name] for name in features])
    is_complete = ~np.isnan(x).any(axis=1)
    is_test = np.isin(np.arange(len(table)), context.test_indices)[is_complete]
    if is_test.all() or not is_test.any():
        raise StudyError(
            f"The study {study_name} must have training rows and test rows without missing values."
        )
    classes = table.get_column(target).levels or ()
    return StudyArrays(x[is_complete], table[target][is_complete], is_test, classes)


def standardize_columns(x: np.ndarray) -> np.ndarray:
    """Return (x - mean) / standard deviation for each column. A constant column becomes zero."""
    with np.errstate(over="ignore"):
        standard_deviations = x.std(axis=0)
    if not np.isfinite(standard_deviations).all():
        raise NumericOverflowError
    return (x - x.mean(axis=0)) / np.where(standard_deviations > 0, standard_deviations, 1.0)
