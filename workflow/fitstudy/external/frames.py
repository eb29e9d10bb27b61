"""The DataFrames that an outside estimator is given."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyError
from fitstudy.models.training_set import TrainingSet

MAX_ENCODED_COLUMNS = 5_000
MAX_ENCODED_CELLS = 2_000_000_000
MISSING_LEVEL_NAME = "(missing)"
# LightGBM and XGBoost refuse these characters in a feature name.
RESERVED_CHARACTERS = re.compile(r'[\[\]{}<":,\s]')


class FrameOptions(NamedTuple):
    """The input that an estimator accepts."""

    has_categoricals: bool  # otherwise, one indicator for each level
    has_missing_values: bool  # otherwise, a missing number is replaced by the training mean
    has_original_names: bool  # otherwise, RESERVED_CHARACTERS are replaced
    is_standardized: bool


@dataclass(frozen=True)
class FrameEncoder:
    """The preprocessor that converts rows of a table to a DataFrame.

    Parameters
    ----------
    options : FrameOptions
    columns : tuple of Column
        With the levels of the training rows, and whether those rows have a missing value.
    categories : dict
        The levels of each categorical column in the whole table, so that all folds get one dtype.
    moments : dict
        The mean and standard deviation of each numeric column in the training rows.
    """

    options: FrameOptions
    columns: tuple[Column, ...]
    categories: dict[str, tuple[str, ...]]
    moments: dict[str, tuple[float, float]]

    @classmethod
    def from_training_set(
        cls, training_set: TrainingSet, feature_names: tuple[str, ...], options: FrameOptions
    ) -> Self:
        """Learn the levels and moments of `feature_names` from the rows of `training_set`."""
        table, weights = training_set.dataset.table, training_set.get_row_weights()
        columns, categories, moments = [], {}, {}
        for name in feature_names:
            values, levels = table[name][training_set.row_indices], table.get_column(name).levels
            is_present = ~np.isnan(values)
            if levels is None:
                moments[name] = _compute_moments(values[is_present], weights[is_present])
            else:
                categories[name] = levels
                levels = tuple(levels[int(code)] for code in np.unique(values[is_present]))
            columns.append(Column(name, levels, not is_present.all()))
        encoder = cls(options, tuple(columns), categories, moments)
        column_count = len(encoder.term_names)
        if not options.has_categoricals and (
            column_count > max(MAX_ENCODED_COLUMNS, len(columns))
            or column_count * training_set.row_count > MAX_ENCODED_CELLS
        ):
            raise StudyError(
                f"one-hot encoding gives {column_count:,} columns of {training_set.row_count:,} "
                f"rows, and the limits are {MAX_ENCODED_COLUMNS:,} columns and "
                f"{MAX_ENCODED_CELLS:,} cells. Remove the features with the most levels."
            )
        return encoder

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        """The distinct column names of the DataFrame."""
        names: dict[str, None] = {}
        for column in self.columns:
            suffixes = [""]
            if column.levels is not None and not self.options.has_categoricals:
                levels = [*column.levels, *[MISSING_LEVEL_NAME] * column.has_missing]
                suffixes = [f"={level}" for level in levels]
            for suffix in suffixes:
                name = column.name + suffix
                if not self.options.has_original_names:
                    name = RESERVED_CHARACTERS.sub("_", name)
                while name in names:
                    name += "_"
                names[name] = None
        return tuple(names)

    def transform(self, table: Table) -> tuple[Self, Table]:
        """Defer to `build_frame`, so that only the predicted rows are converted."""
        return self, table

    def build_frame(self, table: Table, row_indices: np.ndarray) -> pd.DataFrame:
        """Return the rows `row_indices` of `table`, which has `columns` by name."""
        arrays: list[Any] = []
        for column in self.columns:
            values, levels = table[column.name][row_indices], table.get_column(column.name).levels
            if column.levels is None:
                arrays.append(self._encode_numbers(column.name, values))
            else:
                arrays += self._encode_levels(column, values, levels or ())
        return pd.DataFrame(dict(zip(self.term_names, arrays, strict=True)))

    def _encode_numbers(self, name: str, values: np.ndarray) -> np.ndarray:
        mean, standard_deviation = self.moments[name]
        if not self.options.has_missing_values:
            values = np.where(np.isnan(values), mean, values)
        if self.options.is_standardized:
            return (values - mean) / (standard_deviation or 1.0)
        return values

    def _encode_levels(
        self, column: Column, values: np.ndarray, table_levels: tuple[str, ...]
    ) -> list[Any]:
        codes = np.nan_to_num(values, nan=-1).astype(np.int64)
        if self.options.has_categoricals:
            categories = list(dict.fromkeys([*self.categories[column.name], *table_levels]))
            categorical = pd.Categorical.from_codes(codes, pd.Index(table_levels))
            return [categorical.set_categories(pd.Index(categories))]
        table_codes = {level: code for code, level in enumerate(table_levels)}
        absent_code = len(table_levels)
        level_codes = [table_codes.get(level, absent_code) for level in column.levels or ()]
        return [(codes == code).astype(float) for code in level_codes + [-1] * column.has_missing]

    def to_json(self) -> dict[str, Any]:
        options = self.options
        return {
            "categoricals": options.has_categoricals,
            "missing_values": options.has_missing_values,
            "original_names": options.has_original_names,
            "standardized": options.is_standardized,
            "columns": self.columns,
            "categories": self.categories,
            "moments": self.moments,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Invert `to_json`."""
        keys = ("categoricals", "missing_values", "original_names", "standardized")
        return cls(
            FrameOptions(*(stored[key] for key in keys)),
            tuple(
                Column(name, None if levels is None else tuple(levels), has_missing)
                for name, levels, has_missing in stored["columns"]
            ),
            {name: tuple(levels) for name, levels in stored["categories"].items()},
            {name: (mean, deviation) for name, (mean, deviation) in stored["moments"].items()},
        )


def _compute_moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    if not len(values):
        return 0.0, 0.0
    if values.min() == values.max():  # a rounding error must not become the scale
        return float(values[0]), 0.0
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average(np.square(values - mean), weights=weights)))
