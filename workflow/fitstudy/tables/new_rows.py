"""Reading a test or prediction file by the schema of the training file."""

import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy from python_calamine import CalamineWorkbook

from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.calendar_features import DateColumn, parse_calendar_feature
from fitstudy.tables.categorical import CategoricalColumn
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.load_report import truncate_notes
from fitstudy.tables.missing_codes import NEGATIVE_CODES
from fitstudy.tables.numeric import convert_numeric_column
from fitstudy.tables.raw_column import RawColumn, find_present_columns, read_raw_columns
from fitstudy.tables.readers import WORKBOOK_SUFFIXES, open_table
from fitstudy.tables.readers.base import TableReader, format_column_name
from fitstudy.tables.schema import ColumnSchema, TableSchema

# How far outside the training range a value may lie, as a multiple of that range.
MAX_EXTRAPOLATION = 1.0
# From this many cells on, several levels that are all unseen mean another coding of the column.
MIN_RECODED_CELLS = 5
UNSEEN_LEVEL = ""  # stands for all levels that a model does not know; no real level is empty


class PredictionInput(NamedTuple):
    table: Table
    notes: list[str]
    row_warnings: dict[str, np.ndarray]  # by message, a mask of the rows to which it applies
    identifiers: pa.Array | None  # the text of the column `data.id`, if the file has it


@contextmanager
def open_new_table(
    path: str,
    study_options: DataOptions,
    training_format: FileFormat | None,
    required_names: Sequence[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    optional_name: str | None = None,
) -> Iterator[TableReader]:
    """Open a test or prediction file, which may be laid out differently from the training file.

    Parameters
    ----------
    path
        The file.
    study_options
        The `data` section of the study. Its `sheet` applies if the workbook has that sheet, its
        `header` if that line has `required_names`, and its `first_row` only to rows that
        resemble headers.
    training_format
        The format of the training file, or None if the models were saved without a schema.
    required_names
        Columns that the file must have.
    overrides
        Data options given for this file. They always apply.
    optional_name
        The one column of the training file that a file without a header may lack.
    """
    common: dict[str, Any] = {"path": path, "url": None}
    if training_format is not None:
        common["separator"] = None  # the reader prefers the one in `training_format`
    # Without `required_names`, nothing would reveal a wrong header line.
    study_header = study_options.header if required_names or study_options.header == 0 else None
    layouts = dict.fromkeys(itertools.product([study_options.sheet, None], [study_header, None]))
    errors: dict[str | None, StudyError] = {}  # the last one for each sheet
    for sheet, header in layouts:
        update = {**common, "sheet": sheet, "header": header, **(overrides or {})}
        options = study_options.model_copy(update=update)
        with ExitStack() as stack:
            try:
                reader = stack.enter_context(open_table(path, options, training_format))
                if required_names and reader.file_format.cell_count is not None:
                    expected_format = training_format or _read_file_format(study_options)
                    _align_columns(reader, expected_format, required_names, optional_name)
                for name in required_names:
                    reader.find_column(name)
            except StudyError as error:
                errors[options.sheet] = error
                continue
            study_sheet = study_options.sheet
            if options.sheet is None and study_sheet in errors and _has_sheet(path, study_sheet):
                raise errors[study_sheet]  # another sheet is no substitute for an invalid one
            yield reader
            return
    raise errors[options.sheet]


def _read_file_format(options: DataOptions) -> FileFormat:
    """Return the format of the training file, which models of release 0.1.0 do not store."""
    if not Path(options.path).exists():
        return FileFormat()
    with open_table(options.path, options) as reader:
        return reader.file_format


def _align_columns(
    reader: TableReader,
    training_format: FileFormat,
    required_names: Collection[str],
    optional_name: str | None,
) -> None:
    """Name the columns of a file without a header as those of the training file, or raise."""
    cell_count, expected_count = reader.file_format.cell_count, training_format.cell_count
    if expected_count is None or cell_count == expected_count:
        return
    names = list(map(format_column_name, range(expected_count)))
    optional_name = optional_name and optional_name.casefold()
    required = set(map(str.casefold, required_names))
    if cell_count == len(names) - 1 and optional_name in names:
        # Any column that is not required may be the absent one. All cases must agree.
        is_required = np.array([name in required for name in names])
        if len(np.unique(is_required.cumsum()[~is_required])) == 1:
            names.remove(optional_name)
            reader.set_column_names(names[: len(reader.header)])
            reader.notes.append(
                f"The file is one column short, and is read without {optional_name}."
            )
            return
    raise StudyError(
        f"{reader.description} has no header and {cell_count:,} columns, and the training file "
        f"has {len(names):,}, so they cannot be matched. Keep all columns in their order (unused "
        "ones may be empty), or add a header with the names column1, column2 and so on."
    )


def find_out_of_range(values: np.ndarray, schema: ColumnSchema) -> np.ndarray:
    """Return a mask of the `values` that lie far outside the range of `schema`."""
    if schema.minimum is None or schema.maximum is None:
        return np.zeros(len(values), bool)
    margin = MAX_EXTRAPOLATION * (schema.maximum - schema.minimum)
    is_outside = (values < schema.minimum - margin) | (values > schema.maximum + margin)
    if schema.minimum >= 0 and (values < 0).any():
        is_outside |= np.isin(values, NEGATIVE_CODES)  # -999 among incomes is within the margin
    return is_outside


def check_level_overlap(column: RawColumn, labels: CategoricalColumn) -> bool:
    """Return whether `labels` has a level of `column.training_schema`, or no level at all.

    Raises
    ------
    InvalidCellError
        If it has none, and the column evidently uses another coding than in training.
    """
    schema = column.training_schema
    assert schema is not None, "column must belong to a test or prediction file"
    if not schema.levels or not labels.levels or not set(labels.levels).isdisjoint(schema.levels):
        return True
    is_present = ~labels.find_missing_cells()
    has_other_type = column.inferred_type != "category" and not any(
        character.isdigit() for level in schema.levels for character in level
    )
    if has_other_type or (len(labels.levels) > 1 and is_present.sum() >= MIN_RECODED_CELLS):
        cell_index = int(is_present.argmax())
        raise column.create_error(
            cell_index,
            f"neither {column.format_cell(cell_index)} nor any other value of this column occurs "
            f"in the training file, in which it held {schema.describe_format()}. Use the same "
            "labels in both files, or leave the column out of the study.",
        )
    return False


@contextmanager
def open_prediction_input(
    path: str,
    study_options: DataOptions,
    model_columns: Sequence[Column],
    schema: TableSchema | None,
    overrides: Mapping[str, Any] | None = None,
    target: str | None = None,
) -> Iterator[tuple[TableReader, PredictionInput]]:
    """Open `path` with `open_new_table`, and yield its reader and `build_prediction_input`.

    `target` is the name of the study's target, which a file without a header may lack.
    """
    names = [each.source_name for each in _list_column_schemas(model_columns, schema)]
    file_format = schema.file_format if schema else None
    with open_new_table(
        path, study_options, file_format, names, overrides, optional_name=target
    ) as reader:
        prediction_input = build_prediction_input(reader, model_columns, schema)
        sheet = reader.options.sheet
        if _is_workbook(path) and sheet is not None and "sheet" not in (overrides or {}):
            note = f"The study's sheet '{sheet}' was read. --sheet chooses another."
            prediction_input.notes.append(note)
        yield reader, prediction_input


def build_prediction_input(
    reader: TableReader, model_columns: Sequence[Column], schema: TableSchema | None
) -> PredictionInput:
    """Convert every row of `reader` to the columns and levels of a fitted model.

    If `schema` is None, as for models of release 0.1.0, no format or range is checked.
    """
    column_schemas = _list_column_schemas(model_columns, schema)
    indices = [reader.find_column(each.source_name) for each in column_schemas]
    by_index = dict(zip(indices, column_schemas, strict=True))
    # A model that reads no column still predicts once per row.
    names = {i: each.source_name for i, each in by_index.items()} or _get_first_readable_column(
        reader
    )
    text_indices = {
        index
        for index, each in zip(indices, column_schemas, strict=True)
        if each.levels is not None
    }
    id_names = find_present_columns(reader, filter(None, [reader.options.id]))
    raw_columns = read_raw_columns(
        reader, id_names | names, text_indices | id_names.keys(), column_schemas
    )
    identifiers = next((raw_columns[index].decode_strings() for index in id_names), None)
    row_count = len(next(iter(raw_columns.values())).values)
    if not row_count:
        raise StudyError(f"{reader.description}: no row follows the header.")
    values = np.empty((row_count, len(model_columns)))
    notes, columns, parse_dates = [], [], functools.cache(DateColumn)
    row_warnings: dict[str, np.ndarray] = {}
    for column_index, column in enumerate(model_columns):
        raw_column, column_schema = raw_columns[indices[column_index]], column_schemas[column_index]
        if column_schema.source is not None:
            converted = _convert_calendar_feature(parse_dates(raw_column), column)
        elif column.levels is None:
            converted = _convert_numbers(raw_column, column_schema)
        else:
            converted = _convert_labels(raw_column, column.levels, is_checked=schema is not None)
        values[:, column_index] = converted.values
        notes += converted.notes
        row_warnings |= converted.row_warnings
        columns.append(
            Column(column.name, converted.levels, bool(np.isnan(converted.values).any()))
        )
    notes = [*reader.notes, *truncate_notes(notes)]
    return PredictionInput(Table(tuple(columns), values), notes, row_warnings, identifiers)


def _list_column_schemas(
    model_columns: Sequence[Column], schema: TableSchema | None
) -> list[ColumnSchema]:
    if schema is None:
        return [ColumnSchema(name=column.name, levels=column.levels) for column in model_columns]
    return [schema.columns_by_name[column.name] for column in model_columns]


class _ConvertedColumn(NamedTuple):
    values: np.ndarray
    notes: list[str]
    row_warnings: dict[str, np.ndarray]
    levels: tuple[str, ...] | None = None


def _convert_numbers(column: RawColumn, schema: ColumnSchema) -> _ConvertedColumn:
    values = convert_numeric_column(column).values
    notes, row_warnings = _describe_missing(column.name, np.isnan(values)), {}
    if (is_outside := find_out_of_range(values, schema)).any():
        message = f"'{column.name}' is far outside its training range ({schema.describe_range()})"
        row_warnings[message] = is_outside
        notes.append(f"{message} in {_format_row_count(is_outside)}.")
    return _ConvertedColumn(values, notes, row_warnings)


def _convert_calendar_feature(dates: DateColumn, model_column: Column) -> _ConvertedColumn:
    feature = parse_calendar_feature(model_column.name)
    assert feature is not None, "model_column must be a calendar feature"
    values = dates.compute_field(feature.field)
    notes = _describe_missing(feature.name, np.isnan(values))
    unseen_indices = np.flatnonzero(~np.isin(feature.levels, model_column.levels or ()))
    if (is_unseen := np.isin(values, unseen_indices)).any():
        example = feature.levels[int(values[is_unseen.argmax()])]
        notes.append(_describe_unseen(feature.name, f"'{example}'", is_unseen))
    return _ConvertedColumn(values, notes, {}, feature.levels)


def _convert_labels(column: RawColumn, levels: Sequence[str], is_checked: bool) -> _ConvertedColumn:
    labels = CategoricalColumn(column)
    values, is_missing = labels.encode_levels(levels), labels.find_missing_cells()
    notes, row_warnings = [], {}
    if labels.has_codes and labels.merged_labels:
        label, level = next(iter(labels.merged_labels.items()))
        if label.casefold() != level.casefold():
            notes.append(f"In '{column.name}', '{label}' was read as the level '{level}'.")
    if (is_unseen := np.isnan(values) & ~is_missing).any():
        if is_checked and not check_level_overlap(column, labels):
            row_warnings[f"'{column.name}' has no level that occurred in training"] = is_unseen
        example = column.format_cell(int(is_unseen.argmax()))
        notes.append(_describe_unseen(column.name, example, is_unseen))
        values[is_unseen], levels = len(levels), (*levels, UNSEEN_LEVEL)
    notes += _describe_missing(column.name, is_missing)
    return _ConvertedColumn(values, notes, row_warnings, tuple(levels))


def _describe_unseen(name: str, example: str, is_unseen: np.ndarray) -> str:
    return (
        f"'{name}' has a level unseen in training, such as {example}, in "
        f"{_format_row_count(is_unseen)}. The model has no estimate for it."
    )


def _describe_missing(name: str, is_missing: np.ndarray) -> list[str]:
    return [f"'{name}' is missing in {_format_row_count(is_missing)}."] if is_missing.any() else []


def _is_workbook(path: str) -> bool:
    return Path(path).suffix.lower() in WORKBOOK_SUFFIXES


def _has_sheet(path: str, sheet: str | None) -> bool:
    """Return whether `path`, which `open_table` has accepted, is a workbook with `sheet`."""
    if sheet is None or not _is_workbook(path):
        return False
    with CalamineWorkbook.from_path(path) as workbook:
        return sheet in workbook.sheet_names


def _format_row_count(mask: np.ndarray) -> str:
    return f"{mask.sum():,} of {len(mask):,} rows"


def _get_first_readable_column(reader: TableReader) -> dict[int, str]:
    indices = range(len(reader.column_names))
    index = next((index for index in indices if not reader.find_unreadable_reason(index)), 0)
    return {index: reader.column_names[index]}
