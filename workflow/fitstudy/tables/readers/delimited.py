"""The reader for text tables: CSV, TSV and whitespace-separated, plain or compressed."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions, format_data_option
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers import dialect
from fitstudy.tables.readers.decompression import ByteSource
from fitstudy.tables.readers.layout import SAMPLE_ROW_COUNT
from fitstudy.tables.readers.row_reader import NULL_STRINGS, RowReader
from fitstudy.tables.readers.rows import Row
from fitstudy.tables.readers.summary_rows import is_total_label
from fitstudy.tables.value_parsing import is_text

MAX_LINE_LENGTH = 10_000_000  # characters
SEPARATOR_SAMPLE_LENGTH = 1_000_000  # characters; shortens the sample of a wide table
MIN_SEPARATOR_SAMPLE_LINES = 6
# Each block that Arrow parses costs one array per column, so long lines need large blocks.
BLOCK_ROW_COUNT = 256
MIN_BLOCK_BYTES, MAX_BLOCK_BYTES = 2**20, 2**28
GARBLED_SAMPLE_BYTES = 50_000
WORD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
ENCODING_HINT = (
    f"Set {format_data_option('encoding')} to the file's encoding, "
    "such as utf-8, cp1252, cp1251, gbk or shift_jis."
)


class DelimitedReader(RowReader):
    """Reads a regular file with Arrow's parallel parser, and any other row by row."""

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        super().__init__(path, options, training_format)
        training_format = training_format or FileFormat()
        self._source = ByteSource(path)
        # The encoding that a study states for its training file is only a candidate for others.
        if options.encoding is None or options.encoding == training_format.encoding:
            self.encoding = self._detect_encoding(training_format.encoding)
        else:
            self.encoding = options.encoding
        self.separator = options.separator or dialect.detect_separator(
            self._sample_lines(), training_format.separator
        )
        self._detect_table()
        if options.decimal is None:
            cells = {cell for row in self.layout.sample for cell in row.cells}
            self.number_format = dialect.detect_number_format(
                cells, self.separator, training_format
            )

    @property
    def file_format(self) -> FileFormat:
        return replace(super().file_format, encoding=self.encoding, separator=self.separator)

    def iter_rows(self) -> Iterator[Row]:
        lines = self._iter_lines()
        if self.separator == " ":
            yield from itertools.starmap(Row, enumerate(map(_split_words, lines), start=1))
            return
        csv.field_size_limit(MAX_LINE_LENGTH)
        # Strict mode detects unclosed quotes, but also rejects spaces after a closing quote.
        padding = re.compile(f'" +(?={re.escape(self.separator)}|\r?$)')
        trimmed = (padding.sub('"', line) if '" ' in line else line for line in lines)
        parser = csv.reader(trimmed, delimiter=self.separator, skipinitialspace=True, strict=True)
        last_line = 0
        try:
            for cells in parser:
                last_line = parser.line_num
                yield Row(last_line, cells)
        except csv.Error:
            raise StudyError(
                f'{self.path}, line {last_line + 1}: a quote (") is not closed where its cell '
                "ends. Close it, and double any quote inside the cell."
            ) from None

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        training_decimal = self.training_format and self.training_format.decimal
        if training_decimal and not self.number_format.is_certain:
            self._reject_ambiguous_numbers(column_indices)
        return super().read_columns(column_indices, text_indices)

    def _reject_ambiguous_numbers(self, column_indices: list[int]) -> None:
        for row, index in itertools.product(self.layout.sample, column_indices):
            if index < len(row.cells) and dialect.is_ambiguous_number(row.cells[index]):
                raise StudyError(
                    f"{self.path}, line {row.line}, column '{self.column_names[index]}': the mark "
                    f"in '{row.cells[index]}' could be a decimal mark or a thousands separator, "
                    "and the file has another separator than the training file. "
                    f"Set {format_data_option('decimal')} to '.' or ','."
                )

    def _list_column_hints(self, name: str) -> list[str]:
        hints = super()._list_column_hints(name)
        if self.encoding not in dialect.UNICODE_ENCODINGS and not name.isascii():
            hints.append(f"The text was decoded as {self.encoding}. {ENCODING_HINT}")
        return hints

    def _read_body(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> list[pa.ChunkedArray]:
        columns = self._try_read_with_arrow(column_indices, text_indices)
        return super()._read_body(column_indices, text_indices) if columns is None else columns

    def _try_read_with_arrow(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> list[pa.ChunkedArray] | None:
        """Return the columns, or None if Arrow's result could differ from reading row by row."""
        width, cell_count = len(self.header), self.layout.cell_count
        if self.separator == " " or width == 1:
            return None
        numeric_indices = self._plain_number_indices.difference(text_indices)
        # Unused text columns are read too, since an unclosed quote in one would hide rows.
        indices = sorted({*column_indices, *(set(range(cell_count)) - numeric_indices)})
        types = {
            str(index): pa.float64() if index in numeric_indices else pa.large_string()
            for index in indices
        }
        line_length = sum(len(",".join(row.cells)) for row in self.layout.sample[-1:])
        read_options = pyarrow.csv.ReadOptions(
            block_size=min(max(BLOCK_ROW_COUNT * line_length, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES),
            skip_rows=self.layout.last_header_line,
            column_names=[str(index) for index in range(cell_count)],
            encoding=self.encoding,
        )
        parse_options = pyarrow.csv.ParseOptions(delimiter=self.separator)
        convert_options = pyarrow.csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=sorted(NULL_STRINGS),
            decimal_point=self.number_format.decimal,
        )
        try:
            with self._source.open_stream() as stream:
                table = pyarrow.csv.read_csv(stream, read_options, parse_options, convert_options)
        except pa.ArrowInvalid, UnicodeError:
            return None
        margin_names = [str(index) for index in range(width, cell_count)]
        has_margin = any(_contains_pattern(table[name], r"\S") for name in margin_names)
        if (
            has_margin
            or self._has_repeated_header(table)
            or not _is_regular(table.drop_columns(margin_names))
        ):
            return None
        return [table[str(index)] for index in column_indices]

    def _has_repeated_header(self, table: pa.Table) -> bool:
        index = self._named_numeric_index
        if index is None or table[str(index)].type != pa.large_string():
            return False
        return bool(pc.any(pc.equal(table[str(index)], self.header[index])).as_py())

    def _iter_lines(self) -> Iterator[str]:
        with self._source.open_stream() as stream:
            text = io.TextIOWrapper(stream, self.encoding, newline="")
            try:
                while line := text.readline(MAX_LINE_LENGTH):
                    if len(line) == MAX_LINE_LENGTH:
                        raise StudyError(
                            f"{self.path} has a line of over {MAX_LINE_LENGTH:,} characters, "
                            "which is the limit. Check that it is a table."
                        )
                    yield line.removeprefix("\ufeff")
            except UnicodeError:
                raise StudyError(
                    f"{self.path} is not valid {self.encoding} text. {ENCODING_HINT}"
                ) from None

    def _sample_lines(self) -> list[str]:
        start = max((self.options.header or 0) - 1, 0)
        lines = filter(str.strip, itertools.islice(self._iter_lines(), start, None))
        sample, length = [], 0
        for line in itertools.islice(lines, SAMPLE_ROW_COUNT):
            sample.append(line)
            length += len(line)
            if length > max(SEPARATOR_SAMPLE_LENGTH, MIN_SEPARATOR_SAMPLE_LINES * len(line)):
                break
        return sample

    def _detect_encoding(self, training_encoding: str | None) -> str:
        with self._source.open_stream() as stream:
            # The extra byte tells chardet that the sample may end inside a character.
            head = stream.read(dialect.ENCODING_SAMPLE_BYTES + 1)
        encoding = dialect.detect_encoding(head, training_encoding)
        if encoding is None:
            raise StudyError(
                f"{self.path} is not text. Give a workbook the suffix .xlsx and a Parquet file "
                f".parquet, or set {format_data_option('encoding')}."
            )
        if encoding in dialect.UNICODE_ENCODINGS or training_encoding is not None:
            return encoding
        text = head[:GARBLED_SAMPLE_BYTES].decode(encoding, errors="replace")
        if encoding == "cp1252" and (word := dialect.find_garbled_word(text)):
            raise StudyError(
                f"{self.path} has an unknown encoding: as cp1252 it contains '{word[:20]}'. "
                f"{ENCODING_HINT}"
            )
        self.notes.append(
            f"The text was read as {encoding}. "
            f"If names look wrong, set {format_data_option('encoding')}."
        )
        return encoding


def _split_words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in WORD.findall(line)]


def _contains_pattern(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _is_regular(table: pa.Table) -> bool:
    """Return whether `table` has no empty row, comment, footer or stray quote."""
    if not table.num_rows:
        return False
    is_filled = np.zeros(table.num_rows, bool)
    for column in table.columns:
        is_numeric = column.type == pa.float64()
        if not is_numeric and _contains_pattern(column, r'[\r\n]|^ +"'):
            return False
        if not is_filled.all():
            has_value = column.is_valid() if is_numeric else pc.match_substring_regex(column, r"\S")
            is_filled |= has_value.to_numpy()
    if table.column(0).type == pa.large_string() and _contains_pattern(table.column(0), "^# "):
        return False
    label, *others = (column[-1].as_py() for column in table.columns)
    label = str(label or "").strip()
    is_note = is_text(label) and all(cell is None or not str(cell).strip() for cell in others)
    return bool(is_filled.all()) and not (is_note or is_total_label(label))
