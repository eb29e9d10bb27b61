"""Reading and writing extracts, the CSV files in which an archive stores the cells a study uses.

Line 1 holds the `ExtractMetadata` and line 2 the column names. The first column is the number of
each row in the original file. One leading apostrophe of a cell is an escape character, which keeps
spreadsheets from evaluating it. The layout is fixed, so `data.header`, `data.encoding` and the
other layout options do not apply: they remain in the study for `predict`.
"""

import csv
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fitstudy.atomic_io import open_atomic
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.csv_writer import CodedColumn, CsvColumn, write_csv
from fitstudy.tables.extract_metadata import ExtractMetadata, read_extract_metadata
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers.base import RowOrigin, TableReader
from fitstudy.tables.value_parsing import NumberFormat

ESCAPE = "'"
BLOCK_BYTES = 2**24  # Arrow cannot parse a row that is longer than a block


class ExtractReader(TableReader):
    """Returns the cells of an extract as the reader of the original file returned them."""

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        super().__init__(path, options, training_format)
        metadata = read_extract_metadata(Path(path))
        assert metadata is not None, "path must be an extract"
        self._metadata = metadata
        self.number_format = NumberFormat(metadata.decimal, metadata.is_decimal_certain)
        self.categorical_indices.update(metadata.categorical_columns)
        self.notes.append("The table is an extract of the rows and columns that the study uses.")
        with Path(path).open("rb") as stream:
            stream.readline()
            names = next(csv.reader([stream.readline().decode(errors="replace")]))
            self._body_offset = stream.tell()
        self.header = [name.removeprefix(ESCAPE) for name in names[1:]]

    @property
    def file_format(self) -> FileFormat:
        return self._metadata.file_format

    def read_row_origin(self) -> RowOrigin:
        row_numbers = self._table.column(0).cast(pa.int64()).to_numpy()
        metadata = self._metadata
        return RowOrigin(
            row_numbers, metadata.filtered_out, metadata.without_target, metadata.zero_weight
        )

    @cached_property
    def _table(self) -> pa.Table:
        """All cells as text."""
        keys = [str(index) for index in range(len(self.header) + 1)]
        with pa.OSFile(self.path) as stream:
            stream.seek(self._body_offset)
            return pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=keys, block_size=BLOCK_BYTES),
                pyarrow.csv.ParseOptions(newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
            )

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        numeric_indices = set(self._metadata.numeric_columns)
        for index in column_indices:
            cells = self._table.column(index + 1)
            if index not in numeric_indices:
                yield pc.replace_substring_regex(cells, f"^{ESCAPE}", "", max_replacements=1)
            elif index in text_indices:
                yield pc.replace_substring(cells, ".", self.number_format.decimal)
            else:
                yield pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64())


def write_extract(
    path: Path,
    metadata: ExtractMetadata,
    row_numbers: np.ndarray,
    columns: Mapping[str, pa.ChunkedArray],
) -> None:
    """Write an extract to `path`.

    Parameters
    ----------
    path
        The output file.
    metadata
        The content of the first line.
    row_numbers
        The one-based number of each row among the data rows of the original file.
    columns
        By name, text or numbers as `TableReader.read_columns` returns them, of the same length.
    """
    row_column_name = "original_row"
    while row_column_name in columns:
        row_column_name += "_"
    csv_columns = {_escape_text(name): _encode_column(cells) for name, cells in columns.items()}
    with open_atomic(path) as stream:
        stream.write(metadata.format_line())
        write_csv(stream, {row_column_name: row_numbers, **csv_columns})


def _encode_column(cells: pa.ChunkedArray) -> CsvColumn:
    if cells.type != pa.large_string():
        return cells.cast(pa.float64(), safe=False).to_numpy()
    encoded = cells.fill_null("").combine_chunks().dictionary_encode()
    strings = [_escape_text(text) for text in encoded.dictionary.to_pylist()]
    return CodedColumn(strings, encoded.indices.to_numpy())


def _escape_text(text: str) -> str:
    """Escape a leading escape character. `write_csv` escapes the cells that look like formulas."""
    return ESCAPE + text if text.startswith(ESCAPE) else text
