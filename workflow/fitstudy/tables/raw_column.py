"""Columns as a reader returns them, and the inference of their types."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.errors import StudyError
from fitstudy.study.data_options import ALL_COLUMNS
from fitstudy.tables.datetime_parsing import DATE_PATTERN, TIME_PATTERN
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.schema import ColumnSchema, NumericType
from fitstudy.tables.value_parsing import ANY_NUMBER_PATTERN, match_missing_numbers, match_pattern

# "mixed": a numeric type with some other cells, which are more probably typos than levels.
type InferredType = NumericType | Literal["empty", "category", "mixed"]

TYPE_PATTERNS: dict[NumericType, str] = {
    "number": ANY_NUMBER_PATTERN,
    "date": DATE_PATTERN,
    "time": TIME_PATTERN,
}
MAX_QUOTED_LENGTH = 60


class InvalidCellError(StudyError):
    """A cell of the column `column_name` cannot be read."""

    column_name: str


class CellCounts(NamedTuple):
    total: int
    distinct: int


@dataclass(frozen=True, eq=False)
class RawColumn:
    """Some rows of one column of a file, as numbers or as dictionary-encoded text.

    Attributes
    ----------
    reader, index
        The file, and the index of the column in it.
    name
        The name as the study spells it.
    row_indices
        The index of each cell among the data rows of the file.
    values
        Per cell, an index into `unique_strings`, or a float64 if that is None.
    unique_strings
        The distinct strings of these cells, without surrounding whitespace.
    missing_markers
        The markers that `data.missing` declares for this column, or None.
    is_declared_categorical
        Whether `data.categorical` lists this column, or the file declares it a category.
    is_verbatim
        Whether `data.verbatim` lists this column.
    training_schema
        The schema to read by, or None if this is a column of the training file.
    """

    reader: TableReader
    index: int
    name: str
    row_indices: np.ndarray
    values: np.ndarray
    unique_strings: pa.Array | None
    missing_markers: tuple[str, ...] | None
    is_declared_categorical: bool
    is_verbatim: bool
    training_schema: ColumnSchema | None

    def select_rows(self, selection: np.ndarray | slice, row_indices: np.ndarray) -> RawColumn:
        """Return the cells at `selection`. The caller shares their `row_indices` among columns."""
        values, strings = self.values[selection], self.unique_strings
        if strings is not None:
            # Strings of dropped rows must not affect the type, the levels or any message.
            is_used = np.bincount(values, minlength=len(strings)) > 0
            values = (np.cumsum(is_used, dtype=np.int32) - 1)[values]
            strings = strings.filter(is_used)
        return replace(self, row_indices=row_indices, values=values, unique_strings=strings)

    def decode_strings(self) -> pa.Array:
        """Return the text of each cell."""
        assert self.unique_strings is not None, "column must be read as text"
        return self.unique_strings.take(self.values)

    def create_error(self, cell_index: int, message: str) -> InvalidCellError:
        """Return an error with `message` and the location of the cell."""
        location = self.reader.describe_row(int(self.row_indices[cell_index]))
        error = InvalidCellError(f"{location}, column '{self.name}': {message}")
        error.column_name = self.name
        return error

    def format_cell(self, cell_index: int) -> str:
        """Return the content of the cell in quotes, for messages."""
        if self.unique_strings is None:
            number = str(self.values[cell_index]).removesuffix(".0")
            return f"'{number.replace('.', self.reader.number_format.decimal)}'"
        return f"'{self.unique_strings[self.values[cell_index]].as_py()[:MAX_QUOTED_LENGTH]}'"

    @cached_property
    def string_counts(self) -> np.ndarray:
        """The number of cells with each of `unique_strings`."""
        return np.bincount(self.values, minlength=len(self.unique_strings or ()))

    @cached_property
    def is_missing_number(self) -> np.ndarray:
        """Mask of the `unique_strings` that are missing values if the column is numeric."""
        if self.is_verbatim:
            markers = pa.array(["", *(self.missing_markers or ())], pa.large_string())
            return pc.is_in(self.unique_strings, markers).to_numpy(zero_copy_only=False)
        return match_missing_numbers(self.unique_strings, self.missing_markers or ())

    @cached_property
    def type_masks(self) -> dict[str, np.ndarray]:
        """Disjoint masks of the non-missing `unique_strings`, by numeric type and for "text"."""
        masks: dict[str, np.ndarray] = {}
        is_text = ~self.is_missing_number
        for numeric_type, pattern in TYPE_PATTERNS.items():
            masks[numeric_type] = is_match = np.zeros_like(is_text)
            if self.unique_strings is not None and is_text.any():
                is_match[is_text] = match_pattern(self.unique_strings.filter(is_text), pattern)
                is_text &= ~is_match
        if self.is_verbatim and not (masks["date"] | self.is_missing_number).all():
            masks, is_text = dict.fromkeys(masks, np.zeros_like(is_text)), ~self.is_missing_number
        return {**masks, "text": is_text}

    def count_cells(self, cell_type: str) -> CellCounts:
        """Count the cells of `cell_type`, which is a key of `type_masks`."""
        counts = self.string_counts[self.type_masks[cell_type]]
        return CellCounts(int(counts.sum()), len(counts))

    @cached_property
    def numeric_type(self) -> NumericType:
        """The most frequent numeric type among the cells."""
        return "number" if self.unique_strings is None else max(TYPE_PATTERNS, key=self.count_cells)

    @cached_property
    def inferred_type(self) -> InferredType:
        if self.unique_strings is None:
            return "empty" if np.isnan(self.values).all() else "number"
        present_types = [name for name, mask in self.type_masks.items() if mask.any()]
        if not present_types:
            return "empty"
        if present_types == [self.numeric_type]:
            return self.numeric_type
        numeric, text = self.count_cells(self.numeric_type), self.count_cells("text")
        is_mixed = numeric.total >= text.total or numeric.distinct > text.distinct
        return "mixed" if is_mixed else "category"


def read_raw_columns(
    reader: TableReader,
    names: Mapping[int, str],
    text_indices: Collection[int] = (),
    training_schemas: Iterable[ColumnSchema] = (),
) -> dict[int, RawColumn]:
    """Read all rows of some columns.

    Parameters
    ----------
    reader
        The open file.
    names
        The columns to read: by index, the name to use in messages.
    text_indices
        The columns that must keep their text even if they hold numbers.
    training_schemas
        For a test or prediction file, the schemas of those columns that have one.

    Returns
    -------
    The columns by index.
    """
    missing = reader.options.missing or {}
    common_markers = missing.get(ALL_COLUMNS)
    verbatim_indices = find_present_columns(reader, reader.options.verbatim)
    markers = dict.fromkeys(verbatim_indices, common_markers or ()) | {
        index: (*(common_markers or ()), *missing[name])
        for index, name in find_present_columns(reader, missing).items()
    }
    declared_indices = find_present_columns(reader, reader.options.categorical)
    schemas = {reader.find_column(schema.source_name): schema for schema in training_schemas}
    reader.expected_levels |= {index: schema.levels for index, schema in schemas.items()}
    columns, row_indices = {}, None
    arrays = reader.read_columns(list(names), {*text_indices, *verbatim_indices})
    for (index, name), array in zip(names.items(), arrays, strict=True):
        row_indices = np.arange(len(array)) if row_indices is None else row_indices
        columns[index] = RawColumn(
            reader,
            index,
            name,
            row_indices,
            *_encode_array(array),
            missing_markers=markers.get(index, common_markers),
            is_declared_categorical=index in declared_indices
            or index in reader.categorical_indices,
            is_verbatim=index in verbatim_indices,
            training_schema=schemas.get(index),
        )
    return columns


def find_present_columns(reader: TableReader, names: Iterable[str]) -> dict[int, str]:
    """Return `names` by column index, without those that the file lacks, as a new file may."""
    return {matches[0]: name for name in names if len(matches := reader.match_columns(name)) == 1}


def _encode_array(array: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array | None]:
    """Return `RawColumn.values` and `RawColumn.unique_strings` for `array`."""
    if array.type != pa.large_string():
        numbers = array if array.type == pa.float64() else array.cast(pa.float64(), safe=False)
        return numbers.to_numpy(), None
    strings = array.fill_null("") if array.null_count else array
    encoded = pc.utf8_trim_whitespace(strings.combine_chunks()).dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary
