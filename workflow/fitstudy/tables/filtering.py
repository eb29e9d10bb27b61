"""Selection of the rows that a study uses, and of the test rows that a column marks."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.study.schema import SplitOptions, Study
from fitstudy.tables.categorical import CategoricalColumn
from fitstudy.tables.load_report import RowCounts
from fitstudy.tables.numeric import convert_numeric_column
from fitstudy.tables.raw_column import RawColumn
from fitstudy.tables.readers.base import TableReader

EPOCH = date(1970, 1, 1)


class RowSelection(NamedTuple):
    row_indices: np.ndarray  # among the data rows of the file
    counts: RowCounts
    target_markers: list[str]  # the strings for which rows were dropped as having no class


def filter_rows(
    study: Study, reader: TableReader, columns: dict[int, RawColumn], *, is_training: bool
) -> RowSelection:
    """Drop the rows that fail `data.where` or `data.exclude`, or have no target or weight zero.

    `columns` holds the target, weight and filter columns by index. Its items are replaced one at a
    time, which bounds the memory. If `is_training`, a filter value that no row has is an error.
    """
    target = columns[reader.find_column(study.target)]
    row_count = len(target.values)
    if not row_count:
        raise StudyError(f"{reader.description}: no row follows the header.")
    is_selected = np.ones(row_count, bool)
    for key, filters in (("where", study.data.where), ("exclude", study.data.exclude)):
        for name, labels in filters.items():
            column = CategoricalColumn(columns[reader.find_column(name)])
            is_match = column.match_labels(labels, f"data.{key}" if is_training else None)
            is_selected &= is_match if key == "where" else ~is_match
    selected_count = int(is_selected.sum())
    if not selected_count:
        raise StudyError(f"{reader.description}: no row passes the filters.")
    if selected_count < row_count:
        target = target.select_rows(is_selected, target.row_indices[is_selected])
    is_missing, markers = _find_missing_targets(study, target)
    is_selected[is_selected] = ~is_missing
    row_indices = target.row_indices[~is_missing]
    labeled_count = len(row_indices)
    if not labeled_count:
        raise StudyError(f"{reader.description}: no row has a value for '{study.target}'.")
    if study.weight is not None:
        weights = columns[reader.find_column(study.weight)].select_rows(is_selected, row_indices)
        is_positive = _find_positive_weights(weights)
        is_selected[row_indices] = is_positive
        row_indices = row_indices[is_positive]
    used_count = len(row_indices)
    if used_count < row_count:
        for index in columns:
            columns[index] = columns[index].select_rows(is_selected, row_indices)
    counts = RowCounts(
        read=row_count,
        filtered_out=row_count - selected_count,
        without_target=selected_count - labeled_count,
        zero_weight=labeled_count - used_count,
        used=used_count,
    )
    return RowSelection(row_indices, counts, markers)


def find_test_rows(split: SplitOptions, column: RawColumn) -> np.ndarray:
    """Return a mask of the rows that `split.test` or `split.test_from` selects in `column`."""
    if split.test is not None:
        labels = CategoricalColumn(column)
        is_test = labels.match_labels(split.test, required_by="split.test")
        is_missing = labels.find_missing_cells()
    else:
        # The date in `test_from` has no time zone, so it means the date that the cell shows.
        values, schema = convert_numeric_column(column, use_local_time=True)
        start = split.test_from
        if schema.type is not None and isinstance(start, date) != (schema.type == "date"):
            raise StudyError(
                f"{column.reader.description}: the column '{column.name}' holds {schema.type}s, "
                f"and split.test_from is {start}. Give a number for numbers, and 2024-12-31 for "
                "dates."
            )
        threshold = (start - EPOCH).days if isinstance(start, date) else start
        is_missing, is_test = np.isnan(values), values >= np.float64(threshold)
    if (is_unassigned := is_missing & ~is_test).any():
        raise column.create_error(
            int(is_unassigned.argmax()),
            "the value is missing, so the row is neither for training nor for testing. Fill it in.",
        )
    if is_test.all() or not is_test.any():
        raise StudyError(
            f"{column.reader.description}: the split on '{column.name}' leaves no rows for "
            f"{'training' if is_test.all() else 'testing'}. Choose another value."
        )
    return is_test


def _find_positive_weights(column: RawColumn) -> np.ndarray:
    """Return a mask of the positive weights. Raise unless all are numbers of at least zero."""
    values, schema = convert_numeric_column(column)
    if (is_invalid := ~(values >= 0) | (schema.type != "number")).any():
        cell_index = int(is_invalid.argmax())
        cell = "missing" if np.isnan(values[cell_index]) else column.format_cell(cell_index)
        raise column.create_error(
            cell_index,
            f"the weight is {cell}. Expected a number of at least 0, where 0 leaves the row out.",
        )
    if not values.any():
        raise StudyError(f"{column.reader.description}: every weight in '{column.name}' is zero.")
    return values > 0


def _find_missing_targets(study: Study, target: RawColumn) -> tuple[np.ndarray, list[str]]:
    """Return a mask of the missing cells, and the undeclared markers among class labels."""
    if study.task == "regression":
        if target.inferred_type == "category":
            raise StudyError(
                f"{target.reader.description}: the target '{target.name}' holds labels, and "
                "regression needs numbers. Use task: classification and a kind such as logistic."
            )
        return np.isnan(convert_numeric_column(target).values), []
    expects_codes = target.training_schema.has_codes if target.training_schema else False
    if target.inferred_type == "mixed" and not (target.is_declared_categorical or expects_codes):
        convert_numeric_column(replace(target, training_schema=None))  # raises at the first typo
    labels = CategoricalColumn(target)
    may_be_classes = target.inferred_type == "category" and target.missing_markers is None
    return labels.find_missing_cells(), labels.missing_markers if may_be_classes else []
