"""The reader for pandas DataFrames. It returns what `ParquetReader` returns for the saved frame."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import Enum
from functools import cached_property
from numbers import Number
from typing import BinaryIO, TypeGuard
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers.arrow_columns import convert_arrow_column, normalize_type
from fitstudy.tables.readers.base import TableReader, fill_column_names
from fitstudy.tables.readers.text import normalize_text

# In a column of dtype object that has no Arrow type, cells of these types are read as their text.
SCALAR_TYPES = (str, Number, np.generic, date, time, timedelta, pd.Interval, pd.Period, Enum, UUID)
# Parquet stores these types as others. The text of a cell, which may be `data.id`, would change.
PARQUET_TYPES = {pa.date64(): pa.date32(), pa.time32("s"): pa.time32("ms")}


class FrameColumns:
    """The columns of a DataFrame as Arrow arrays, each converted on first use.

    Parameters
    ----------
    frame
        It must not be modified afterwards, because the arrays may share its memory.
    description
        What messages call the frame.

    Attributes
    ----------
    header
        The text of each column label.
    column_names
        The same, with a name such as `column1` for a blank label.
    """

    def __init__(self, frame: pd.DataFrame, description: str) -> None:
        if isinstance(frame.columns, pd.MultiIndex):
            raise StudyError(
                f"{description} has several levels of column names. Give each column one name, "
                "as `frame.columns = frame.columns.map('_'.join)` does."
            )
        self.frame, self.description = frame, description
        self.header = [normalize_text(str(label)) for label in frame.columns]
        self.column_names = fill_column_names(self.header)
        self._dtypes = frame.dtypes.tolist()
        self._arrays: dict[int, pa.ChunkedArray | None] = {}

    @cached_property
    def _series(self) -> list[pd.Series]:
        return [series for _, series in self.frame.items()]  # three times as fast as `iloc`

    def get_array(self, column_index: int) -> pa.ChunkedArray | None:
        """Return a column, or None if it holds neither text nor numbers."""
        if column_index not in self._arrays:
            self._arrays[column_index] = _convert_series(self._series[column_index])
        return self._arrays[column_index]

    def holds_text(self, column_index: int) -> bool:
        """Return whether the values of a column, or its categories, are strings."""
        if _is_numpy_number(self._dtypes[column_index]):
            return False
        array = self.get_array(column_index)
        return array is not None and array.type == pa.large_string()

    def is_categorical(self, column_index: int) -> bool:
        """Return whether a column has the dtype `category`, or an Arrow dictionary type."""
        dtype = self._dtypes[column_index]
        if isinstance(dtype, pd.ArrowDtype):
            return pa.types.is_dictionary(dtype.pyarrow_dtype)
        return isinstance(dtype, pd.CategoricalDtype)

    def write_parquet(self, stream: BinaryIO) -> None:
        """Write all columns to `stream`. An unreadable one is empty, so that none is renumbered."""
        arrays = map(self.get_array, range(len(self.header)))
        columns = [pa.nulls(len(self.frame)) if array is None else array for array in arrays]
        pq.write_table(pa.table(columns, names=self.header), stream)


class DataFrameReader(TableReader):
    """Reads `columns`. The `path` of `options` is not opened."""

    def __init__(
        self, columns: FrameColumns, options: DataOptions, training_format: FileFormat | None = None
    ) -> None:
        super().__init__(columns.description, options, training_format)
        self._columns, self.header = columns, columns.header

    def find_unreadable_reason(self, column_index: int) -> str | None:
        is_readable = self._columns.get_array(column_index) is not None
        return None if is_readable else "it holds values other than numbers, text and dates"

    def describe_row(self, row_index: int) -> str:
        [label] = self._columns.frame.index[row_index : row_index + 1].tolist()
        return f"{super().describe_row(row_index)} (index {label!r:.60})"

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        for index in column_indices:
            self.require_readable_column(index)
            array = self._columns.get_array(index)
            yield convert_arrow_column(array, self.number_format.decimal, index in text_indices)


def _is_numpy_number(dtype: object) -> TypeGuard[np.dtype]:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _convert_series(series: pd.Series) -> pa.ChunkedArray | None:
    """Return `series` in a type that Parquet stores unchanged, or None if it has no such type."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = _convert_series(pd.Series(dtype.categories))
        codes = series.cat.codes.to_numpy()
        return None if levels is None else levels.take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.SparseDtype):
        return _convert_series(pd.Series(series.to_numpy()))
    if isinstance(dtype, pd.PeriodDtype):
        return _convert_series(series.dt.start_time)
    if dtype.kind == "c":
        return None
    if _is_numpy_number(dtype):
        # Arrow has neither big-endian numbers nor long double.
        is_extended = dtype.itemsize > 8
        values = series.to_numpy(np.float64 if is_extended else dtype.newbyteorder("="))
        return _normalize_array(pa.array(values, from_pandas=True))
    # Arrow would truncate datetimes that follow a date, and take naive ones for UTC.
    if dtype != np.dtype(object) or not any(isinstance(cell, datetime) for cell in series.array):
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            if (array := _normalize_array(pa.array(series, from_pandas=True))) is not None:
                return array
    return _convert_scalars_to_text(series)


def _normalize_array(array: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray | None:
    data_type = normalize_type(array.type)
    if pa.types.is_nested(data_type) or isinstance(data_type, pa.BaseExtensionType):
        return None
    if data_type == pa.large_binary() or pa.types.is_fixed_size_binary(data_type):
        data_type = pa.large_string()
    elif pa.types.is_timestamp(data_type) and data_type.unit == "s":
        data_type = pa.timestamp("ms", data_type.tz)
    if (data_type := PARQUET_TYPES.get(data_type, data_type)) != array.type:
        array = array.cast(data_type)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _convert_scalars_to_text(series: pd.Series) -> pa.ChunkedArray | None:
    texts: list[str | None] = []
    for cell, is_missing in zip(series.array, series.isna().tolist(), strict=True):
        if not is_missing and (isinstance(cell, complex) or not isinstance(cell, SCALAR_TYPES)):
            return None
        texts.append(None if is_missing else str(cell))
    try:
        return pa.chunked_array([texts], pa.large_string())
    except UnicodeEncodeError:  # a lone surrogate
        return None
