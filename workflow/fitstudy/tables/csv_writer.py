"""Writing CSV in which spreadsheets evaluate no text as a formula and numbers round-trip."""

import re
from collections.abc import Mapping, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BATCH_ROW_COUNT = 65_536
FORMULA_PREFIX = re.compile(r"[\t\r]|\s*[=+\-@]")
SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Spreadsheets in many locales also split at semicolons.
NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


class CodedColumn(NamedTuple):
    """A dictionary-encoded text column."""

    levels: Sequence[str]
    codes: np.ndarray  # indices into `levels`; negative or NaN for an empty cell


type CsvColumn = np.ndarray | CodedColumn | Sequence[str | float | None]


def write_csv(stream: BinaryIO, columns: Mapping[str, CsvColumn], header: bool = True) -> None:
    """Write `columns` to `stream` as UTF-8 CSV.

    Parameters
    ----------
    stream
        The binary output.
    columns
        Columns of equal length, by name. NaN and None become empty cells. Numeric arrays and
        `CodedColumn` are formatted by Arrow, other sequences cell by cell.
    header
        Whether to write the names. Pass False to append rows to the output of an earlier call.
    """
    if header:
        stream.write((",".join(map(_format_cell, columns)) + "\n").encode())
    table = pa.table({name: _to_arrow(column) for name, column in columns.items()})
    comma, newline, empty = pa.array([",", "\n", ""], pa.large_string())
    for batch in table.to_batches(BATCH_ROW_COUNT):
        cells = [column.cast(pa.large_string()) for column in batch.columns]
        lines = pc.binary_join_element_wise(*cells, comma, null_handling="replace")
        # The data buffer of a string array is the concatenation of its values.
        _, offsets, text = pc.binary_join_element_wise(lines, empty, newline).buffers()
        stream.write(memoryview(text)[: np.frombuffer(offsets, np.int64)[len(batch)]])


def _to_arrow(column: CsvColumn) -> pa.Array:
    if isinstance(column, CodedColumn):
        codes = np.where(column.codes >= 0, column.codes, len(column.levels)).astype(np.int32)
        levels = pa.array([*map(_format_cell, column.levels), ""], pa.large_string())
        return pa.DictionaryArray.from_arrays(codes, levels)
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiu":
        return pa.array(column, from_pandas=True)  # NaN becomes null
    return pa.array([_format_cell(value) for value in column], pa.large_string())


def _format_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value).removesuffix(".0")
    if FORMULA_PREFIX.match(value) and not SIGNED_NUMBER.fullmatch(value):
        value = f"'{value}"
    return '"' + value.replace('"', '""') + '"' if NEEDS_QUOTES.search(value) else value
