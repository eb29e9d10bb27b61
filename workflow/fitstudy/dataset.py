"""The in-memory data that models are fitted to: a numeric table and its target."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitstudy.errors import StudyError


class Column(NamedTuple):
    """The name and type of a column. `levels` is None for a numeric column."""

    name: str
    levels: tuple[str, ...] | None = None
    has_missing: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns over one matrix.

    Parameters
    ----------
    columns : tuple of Column
    values : float64 array of shape (row_count, column_count)
        Numbers, or indices into a column's `levels`. NaN is a missing value.
    """

    columns: tuple[Column, ...]
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[:, self.column_indices[name]]

    def get_column(self, name: str) -> Column:
        """Return the column called `name`, or raise KeyError."""
        return self.columns[self.column_indices[name]]

    @cached_property
    def column_indices(self) -> dict[str, int]:
        """The index of each column, by name."""
        return {column.name: index for index, column in enumerate(self.columns)}

    @cached_property
    def strided_values(self) -> tuple[np.ndarray, int, int, int]:
        """The flat values, column count, row stride and column stride that kernels take."""
        row_count, column_count = self.values.shape
        is_column_major = self.values.flags.f_contiguous and not self.values.flags.c_contiguous
        flat_values = np.asarray(self.values, np.float64).ravel("F" if is_column_major else "C")
        # Memory-mapped tables are read-only, and numba would compile again for a writable array.
        flat_values.flags.writeable = False
        if is_column_major:
            return flat_values, column_count, 1, row_count
        return flat_values, column_count, column_count, 1


class Dataset:
    """A table with the target of each row.

    Parameters
    ----------
    table : Table
    feature_names : sequence of str
        The columns that a model reads unless it names its own.
    target : array of shape (row_count,)
        Numbers, or indices into `classes`. It is stored as float64.
    classes : sequence of str
        The class labels. Empty for regression.
    groups : array of shape (row_count,), optional
        The group code of each row.
    time_order : array of shape (row_count,), optional
        A key that sorts the rows in time.
    sample_weights : float64 array of shape (row_count,), optional
        Non-negative weights. In a fit, an integer weight equals that many copies of the row.

    Attributes
    ----------
    target_matrix : array of shape (row_count, 1)
        The view of `target` that kernels take.
    cache : dict
        Values derived from `table` alone, which are the same for all subsets of the rows.
    """

    def __init__(
        self,
        table: Table,
        feature_names: Sequence[str],
        target: np.ndarray,
        classes: Sequence[str] = (),
        groups: np.ndarray | None = None,
        time_order: np.ndarray | None = None,
        sample_weights: np.ndarray | None = None,
    ) -> None:
        self.table = table
        self.feature_names = tuple(feature_names)
        self.target = _convert_row_values("target", target, len(table))
        self.target_matrix = self.target.reshape(-1, 1)
        self.classes = tuple(classes)
        self.groups = groups
        self.time_order = time_order
        if sample_weights is not None:
            sample_weights = _convert_row_values("sample_weights", sample_weights, len(table))
        self.sample_weights = sample_weights
        self.cache: dict[Hashable, Any] = {}

    def check_rows(self, is_invalid: np.ndarray, requirement: str, remedy: str) -> None:
        """Raise StudyError if the mask `is_invalid` is true for a row whose weight is not 0.

        All rows are checked, not only training rows, so the error does not depend on the split.
        """
        if self.sample_weights is not None:
            is_invalid = is_invalid & (self.sample_weights != 0)
        if invalid_count := np.count_nonzero(is_invalid):
            raise StudyError(
                f"{requirement}, which fails in {invalid_count:,} of {len(is_invalid):,} rows. "
                f"Remove those rows, or {remedy}."
            )


def _convert_row_values(name: str, values: np.ndarray, row_count: int) -> np.ndarray:
    """Return `values` as the writable float64 array that kernels take. They check no bounds."""
    values = np.ascontiguousarray(values, np.float64)
    if values.shape != (row_count,):
        raise ValueError(f"{name} must have shape ({row_count},), got {values.shape}.")
    return values if values.flags.writeable else values.copy()
