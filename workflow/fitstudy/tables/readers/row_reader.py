"""The base of the readers for text files and sheets, whose rows hold more than the table."""

import itertools
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.errors import StudyError
from fitstudy.study.data_options import format_data_option
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.readers.layout import Layout, detect_layout
from fitstudy.tables.readers.rows import Row, count_filled, format_skipped_note, get_column
from fitstudy.tables.readers.summary_rows import (
    SUMMARY_LABEL,
    SummaryRowFinder,
    is_total_label,
    select_probe_columns,
)
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.value_parsing import MISSING_LABELS, PLAIN_NUMBER, is_text

BATCH_CELL_COUNT = 500_000
MIN_BATCH_ROW_COUNT = 64  # each batch costs one Arrow array per column
NULL_STRINGS = frozenset(["", *MISSING_LABELS])
NULL_STRING_ARRAY = pa.array(sorted(NULL_STRINGS), pa.large_string())
NULL_SCALAR = pa.scalar(None, pa.large_string())


class SkippedRows:
    """The number of skipped rows and the line of the first, for each reason."""

    def __init__(self) -> None:
        self._first_lines: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    def add_row(self, reason: str, row: Row) -> None:
        self._first_lines.setdefault(reason, row.line)
        self._counts[reason] += 1

    def format_notes(self) -> list[str]:
        return [
            format_skipped_note(reason, line, self._counts[reason])
            for reason, line in self._first_lines.items()
        ]


class RowReader(TableReader):
    """A reader that locates the table among the rows that `iter_rows` yields.

    A subclass calls `_detect_table` at the end of its constructor.
    """

    layout: Layout
    _summary_indices: list[int] | None = None  # among the rows of `_iter_body_rows`

    @abstractmethod
    def iter_rows(self) -> Iterator[Row]:
        """Yield every row from the top of the file."""

    @property
    def file_format(self) -> FileFormat:
        decimal = self.number_format.decimal if self.number_format.is_certain else None
        cell_count = None if any(self.header) else self.layout.cell_count
        return FileFormat(decimal=decimal, first_row=self.options.first_row, cell_count=cell_count)

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        label_indices, numeric_indices = self._probe_indices
        indices = sorted({*column_indices, *label_indices, *numeric_indices})
        columns = dict(zip(indices, self._read_body(indices, text_indices), strict=True))
        if self._summary_indices is None:
            self._summary_indices = self._find_summary_rows(columns)
        is_data = np.ones(len(columns[0]), bool)
        is_data[self._summary_indices] = False
        # Each column is released once the caller has converted it, which bounds the memory.
        columns = {index: columns[index] for index in column_indices}
        for index in column_indices:
            column = columns.pop(index)
            column = column.filter(is_data) if self._summary_indices else column
            may_be_numeric = index in self._plain_number_indices and index not in text_indices
            yield self._try_parse_numbers(column) if may_be_numeric else column

    def describe_row(self, row_index: int) -> str:
        body_index = row_index
        for summary_index in self._summary_indices or ():
            body_index += summary_index <= body_index
        return f"{super().describe_row(row_index)} (line {self._find_body_line(body_index)})"

    @cached_property
    def _plain_number_indices(self) -> set[int]:
        """The columns whose sampled cells are plain numbers, or missing but for at least one."""
        is_plain, indices = PLAIN_NUMBER[self.number_format.decimal].fullmatch, set()
        for index in range(len(self.header)):
            cells = set(get_column(self.layout.sample, index)) - NULL_STRINGS
            if cells and all(map(is_plain, cells)):
                indices.add(index)
        return indices

    def _try_parse_numbers(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return `column` as float64 if all its cells are plain numbers or missing.

        The general parser of text takes milliseconds per column, too long for a wide table.
        """
        if column.type != pa.large_string():
            return column
        strings = pc.if_else(pc.is_in(column, NULL_STRING_ARRAY), NULL_SCALAR, column)
        if self.number_format.decimal == ",":
            if pc.any(pc.match_substring(strings, ".")).as_py():
                return column
            strings = pc.replace_substring(strings, ",", ".")
        try:
            return strings.cast(pa.float64())
        except pa.ArrowInvalid:
            return column

    def _detect_table(self) -> None:
        training_format = self.training_format
        inherits = training_format is not None and (
            training_format.first_row == self.options.first_row
        )
        self.layout = detect_layout(self.iter_rows(), self.options, self.description, inherits)
        self.header = self.layout.header
        self.notes += self.layout.notes

    def _list_column_hints(self, name: str) -> list[str]:
        for row in self.layout.skipped_rows:
            if normalize_text(name).casefold() in map(str.casefold, row.cells):
                return [
                    f"If line {row.line} is the header, set {format_data_option('header')} to "
                    f"{row.line} and {format_data_option('first_row')} to the first line of data."
                ]
        if not any(self.header):
            return [f"If the file has a header, set {format_data_option('header')} to its line."]
        return []

    @cached_property
    def _probe_indices(self) -> tuple[list[int], list[int]]:
        return select_probe_columns(self.layout)

    @cached_property
    def _named_numeric_index(self) -> int | None:
        """A numeric column with a text as its name, which proves that a row repeats the header."""
        _, numeric_indices = self._probe_indices
        return next((index for index in numeric_indices if is_text(self.header[index])), None)

    def _find_summary_rows(self, columns: dict[int, pa.ChunkedArray]) -> list[int]:
        label_indices, numeric_indices = self._probe_indices
        filters = [*self.options.where.values(), *self.options.exclude.values()]
        indices = SummaryRowFinder(
            {index: columns[index] for index in label_indices},
            {index: columns[index] for index in numeric_indices},
            self.number_format,
            protected_labels={label.casefold() for labels in filters for label in labels},
        ).find_rows()
        if indices:
            line = self._find_body_line(indices[0])
            self.notes.append(format_skipped_note("as summary rows", line, len(indices)))
        return indices

    def _read_body(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> list[pa.ChunkedArray]:
        """Return the columns at `column_indices` of the rows of `_iter_body_rows`."""
        skipped = SkippedRows()
        rows = (row.cells for row in self._iter_body_rows(skipped))
        chunks: list[list[pa.Array]] = [[] for _ in column_indices]
        batch_size = max(BATCH_CELL_COUNT // len(self.header), MIN_BATCH_ROW_COUNT)
        while batch := list(itertools.islice(rows, batch_size)):
            columns = list(zip(*batch, strict=True))
            for index, column_chunks in zip(column_indices, chunks, strict=True):
                column_chunks.append(pa.array(columns[index], pa.large_string()))
        self.notes += [note for note in skipped.format_notes() if note not in self.notes]
        return [pa.chunked_array(column_chunks, pa.large_string()) for column_chunks in chunks]

    def _find_body_line(self, body_index: int) -> int:
        return next(itertools.islice(self._iter_body_rows(SkippedRows()), body_index, None)).line

    def _iter_body_rows(self, skipped: SkippedRows) -> Iterator[Row]:
        """Yield the data and summary rows at the width of the header, and record the others."""
        width = len(self.header)
        footer: list[Row] = []  # These rows are data if more data follows.
        previous_line = self.layout.last_header_line
        for row in self.iter_rows():
            if row.line <= self.layout.last_header_line:
                continue
            if len(row.cells) > width:
                row = self._remove_margin(row, skipped)
            cells = row.cells
            if not any(map(str.strip, cells)):
                # A blank line is not worth a note, unless it could be a row of one empty cell.
                if len(cells) > 1 or width == 1:
                    skipped.add_row("as empty", row)
                continue
            is_detached, previous_line = row.line > previous_line + 1 or bool(footer), row.line
            if cells[0].startswith("#") and _is_comment(cells, width):
                skipped.add_row("as comments", row)
            elif cells == self.header and self._named_numeric_index is not None:
                skipped.add_row("as repeated headers", row)
            elif (is_detached or len(cells) < width) and _is_footer(cells, width):
                footer.append(row)
            else:
                for body_row in (*footer, row):
                    yield self._check_width(body_row)
                footer.clear()
        for row in footer:
            skipped.add_row("below the table", row)

    def _remove_margin(self, row: Row, skipped: SkippedRows) -> Row:
        """Return `row` without the cells right of the table, unless it has more than usual."""
        width = len(self.header)
        margin = row.cells[width:]
        if count_filled(margin):
            if len(row.cells) > self.layout.cell_count:
                return row
            skipped.add_row("right of the table", row)
        return Row(row.line, row.cells[:width])

    def _check_width(self, row: Row) -> Row:
        if len(row.cells) != len(self.header):
            raise StudyError(
                f"{self.description}, line {row.line}: {len(row.cells)} cells, but the table has "
                f"{len(self.header)} columns. Complete the row, quote text that contains the "
                f"separator, or set {format_data_option('separator')}."
            )
        return row


def _is_comment(cells: list[str], width: int) -> bool:
    """Return whether a row that starts with `#` is a comment, and not data such as `#N/A,2`."""
    is_padded = width > 1 and cells[0].startswith("# ") and not count_filled(cells[1:])
    return len(cells) != width or is_padded


def _is_footer(cells: list[str], width: int) -> bool:
    """Return whether a short row, or one after a blank line, is a note or a labeled summary."""
    label = cells[0].strip()
    is_note = is_text(label) and not count_filled(cells[1:])
    # In a complete row, `Average` may be a rating, so `SummaryRowFinder` decides.
    is_summary = is_total_label(label) if len(cells) == width else SUMMARY_LABEL.fullmatch(label)
    return width > 1 and bool(is_note or is_summary)
