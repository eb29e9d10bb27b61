"""The size of a table file, estimated without reading all of it.

Planning a run imports this module, so it imports pyarrow only for a Parquet file.
"""

import statistics
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

lazy import pyarrow.parquet as pq

from fitstudy.tables.extract_metadata import read_extract_metadata
from fitstudy.tables.table_files import PARQUET_SUFFIXES, list_table_files

_TEXT_SUFFIXES = (".arff", ".csv", ".dat", ".data", ".tsv", ".txt")
_SAMPLE_LINE_COUNT = 100
_MAX_SAMPLE_BYTES = 2**20
_PACKED_CELLS_PER_BYTE = 0.75  # in workbooks and compressed files
_DEFAULT_COLUMN_COUNT = 20


class FileSize(NamedTuple):
    """The size of all columns of a table, used or not."""

    megabytes: float  # as a float64 matrix
    column_count: int

    @property
    def row_count(self) -> int:
        return round(self.megabytes / 8e-6 / self.column_count)


def estimate_file_size(path: Path) -> FileSize:
    """Return the size of the table at `path`, which has no rows if it is absent."""
    if extract := read_extract_metadata(path):  # that of the original, so the shards stay the same
        return FileSize(extract.table_megabytes, extract.column_count or _DEFAULT_COLUMN_COUNT)
    shapes = [_estimate_shape(file) for file in list_table_files(path)]
    cell_count = sum(row_count * column_count for row_count, column_count in shapes)
    return FileSize(8e-6 * cell_count, max((count for _, count in shapes), default=1))


def _estimate_shape(path: Path) -> tuple[float, int]:
    """Return the rows and columns of one file. Its errors are reported when it is read."""
    byte_count, suffix = path.stat().st_size, path.suffix.lower()
    with suppress(OSError, ValueError):
        if suffix in PARQUET_SUFFIXES:
            metadata = pq.read_metadata(path)
            return metadata.num_rows, max(metadata.num_columns, 1)
        if suffix in _TEXT_SUFFIXES:
            with path.open("rb") as stream:
                lines = stream.read(_MAX_SAMPLE_BYTES).splitlines(keepends=True)
            sample = lines[:: max(1, len(lines) // _SAMPLE_LINE_COUNT)]
            row_count = len(lines) * max(1, byte_count / _MAX_SAMPLE_BYTES)
            return row_count, statistics.median_high(map(_count_fields, sample))
    return _PACKED_CELLS_PER_BYTE * byte_count / _DEFAULT_COLUMN_COUNT, _DEFAULT_COLUMN_COUNT


def _count_fields(line: bytes) -> int:
    return 1 + (max(map(line.count, b",;\t|")) or max(len(line.split()) - 1, 0))
