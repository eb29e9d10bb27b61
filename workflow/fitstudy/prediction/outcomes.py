"""Reading the target of a prediction table, with the weights and clusters of its rows."""

from typing import NamedTuple

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.statistics.clustering import list_clusterings
from fitstudy.study.schema import Study
from fitstudy.tables.categorical import CategoricalColumn
from fitstudy.tables.new_rows import find_out_of_range
from fitstudy.tables.numeric import convert_numeric_column
from fitstudy.tables.raw_column import RawColumn, find_present_columns, read_raw_columns
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.schema import ColumnSchema, TableSchema


class Outcomes(NamedTuple):
    """The observed targets of a table. `row_indices` is empty if no row can be scored."""

    row_indices: np.ndarray  # of the rows to score, ascending
    notes: list[str]  # on the other rows, the weights and the clusters
    target: np.ndarray = np.empty(0)  # for every row: numbers or indices into the model's classes
    weights: np.ndarray | None = None  # for every row
    clusterings: tuple[np.ndarray | None, ...] = ()  # of `row_indices`; see `list_clusterings`


def read_outcomes(
    reader: TableReader, study: Study, schema: TableSchema | None, classes: tuple[str, ...]
) -> Outcomes | None:
    """Return the outcomes in `reader`, or None if it has no column `study.target`.

    Invalid cells give notes and never an error, because the predictions do not depend on them.
    `classes` are those of the model, and are empty for a regression.
    """
    if not find_present_columns(reader, [study.target]):
        return None
    target_schema = schema.columns_by_name.get(study.target) if schema else None
    target_schema = target_schema or ColumnSchema(name=study.target, levels=classes or None)
    try:
        return _OutcomeReader(reader, study, target_schema).build_outcomes(classes)
    except StudyError as error:
        return Outcomes(np.empty(0, np.int64), [str(error)])


class _OutcomeReader:
    def __init__(self, reader: TableReader, study: Study, target_schema: ColumnSchema) -> None:
        self._study, self._target_schema, split = study, target_schema, study.split
        self._group_name = split.group or study.data.id
        self._time_name = split.column if split.is_ordered and split.test_from is not None else None
        label_names = [self._group_name, study.target if target_schema.levels else None]
        all_names = [*label_names, study.weight, self._time_name, study.target]
        names = find_present_columns(reader, filter(None, all_names))
        text_indices = find_present_columns(reader, filter(None, label_names))
        columns = read_raw_columns(reader, names, text_indices, [target_schema])
        self._columns: dict[str | None, RawColumn] = {
            name: columns[index] for index, name in names.items()
        }
        self._target = self._columns[study.target]
        self._is_scored = np.ones(len(self._target.values), bool)
        self._notes: list[str] = []

    def build_outcomes(self, classes: tuple[str, ...]) -> Outcomes:
        target = self._read_classes(classes) if classes else self._read_numbers()
        if not self._is_scored.any():
            return Outcomes(np.empty(0, np.int64), self._notes)
        weights = self._read_weights()
        row_indices = np.flatnonzero(self._is_scored)
        clusterings = list_clusterings(self._read_groups(), self._read_times(), row_indices)
        return Outcomes(row_indices, self._notes, target, weights, tuple(clusterings))

    def _exclude_rows(self, mask: np.ndarray, reason: str, column: RawColumn | None = None) -> None:
        """Count the rows of `mask` as not scored, and quote their first cell of `column`."""
        mask = mask & self._is_scored
        if count := np.count_nonzero(mask):
            first = int(mask.argmax())
            example = f", such as {column.format_cell(first)} in row {first + 1}" if column else ""
            self._notes.append(f"Not scored: {count:,} of {len(mask):,} rows {reason}{example}.")
            self._is_scored &= ~mask

    def _read_classes(self, classes: tuple[str, ...]) -> np.ndarray:
        column, labels = self._target, CategoricalColumn(self._target)
        values = labels.encode_levels(classes)
        self._exclude_rows(labels.find_missing_cells(), f"without a value for '{column.name}'")
        self._exclude_rows(np.isnan(values), "with a class that the model does not know", column)
        return values

    def _read_numbers(self) -> np.ndarray:
        column, schema = self._target, self._target_schema
        values, is_invalid = _convert_valid_cells(column, schema.type)
        self._exclude_rows(is_invalid, f"with an invalid value for '{column.name}'", column)
        self._exclude_rows(np.isnan(values), f"without a value for '{column.name}'")
        if outside_count := np.count_nonzero(find_out_of_range(values, schema)):
            self._notes.append(
                f"'{column.name}' is far outside its training range ({schema.describe_range()}) in "
                f"{outside_count:,} of the scored rows. Check its unit and missing-value codes."
            )
        return values

    def _read_weights(self) -> np.ndarray | None:
        if (name := self._study.weight) is None:
            return None
        if name not in self._columns:
            self._notes.append(f"The table has no column '{name}', so the scores are unweighted.")
            return None
        weights, _ = _convert_valid_cells(self._columns[name], "number")
        self._exclude_rows(~(weights > 0), f"without a positive weight in '{name}'")
        self._notes.append(f"The scores are weighted by '{name}'.")
        return weights

    def _read_groups(self) -> np.ndarray | None:
        """Return the group code of each row, or None if no two rows share a group."""
        if (column := self._columns.get(self._group_name)) is None:
            if self._study.split.group is not None:
                self._notes.append(
                    f"The table has no column '{self._group_name}', so the intervals treat the "
                    "rows as independent and may be too narrow."
                )
            return None
        return column.values if column.string_counts.max() > 1 else None

    def _read_times(self) -> np.ndarray | None:
        """Return the time of each row in an ordered study. The default is the file's order."""
        if not self._study.split.is_ordered:
            return None
        if column := self._columns.get(self._time_name):
            times, _ = _convert_valid_cells(column, None)
            if not np.isnan(times[self._is_scored]).any():
                return times
        return np.arange(len(self._is_scored), dtype=np.float64)


def _convert_valid_cells(column: RawColumn, cell_type: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of `column`, and a mask of the cells that are not of `cell_type`.

    Those cells and the missing ones are NaN. `cell_type` defaults to the most frequent type.
    """
    if column.unique_strings is None:
        is_invalid = np.isinf(column.values)
    else:
        is_valid = column.type_masks[cell_type or column.numeric_type] | column.is_missing_number
        is_invalid = ~is_valid[column.values]
    values = np.full(len(is_invalid), np.nan)
    if not is_invalid.all():
        valid_cells = column.select_rows(~is_invalid, column.row_indices[~is_invalid])
        values[~is_invalid] = convert_numeric_column(valid_cells).values
    return values, is_invalid
