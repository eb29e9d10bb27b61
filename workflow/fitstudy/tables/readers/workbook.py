"""The reader for sheets of Excel and OpenDocument workbooks."""

import bisect
import itertools
import zipfile
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fitstudy.errors import StudyError, format_suggestion
from fitstudy.study.data_options import DataOptions, format_data_option
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers.decompression import check_expanded_size
from fitstudy.tables.readers.dialect import detect_number_format
from fitstudy.tables.readers.layout import SAMPLE_ROW_COUNT
from fitstudy.tables.readers.row_reader import RowReader
from fitstudy.tables.readers.rows import Row
from fitstudy.tables.readers.text import format_duration
from fitstudy.tables.readers.xlsx import UNCACHED_PREFIX, prepare_sheet
from fitstudy.tables.value_parsing import is_number, is_text


class LoadedSheet(NamedTuple):
    """A sheet, and the 0-based index in the file of each of its rows and columns."""

    cells: CalamineSheet
    row_indices: Sequence[int]
    column_indices: Sequence[int]
    is_rewritten: bool  # by `prepare_sheet`


class WorkbookReader(RowReader):
    """Reads one sheet, and formats each cell as a text file would hold it."""

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        super().__init__(path, options, training_format)
        self._suffix = Path(path).suffix.lower()
        self._supports_merges = self._suffix != ".ods"  # a limitation of calamine
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                expanded_size = sum(member.file_size for member in archive.infolist())
            check_expanded_size(path, Path(path).stat().st_size, expanded_size)
        try:
            with CalamineWorkbook.from_path(path) as workbook:
                self._sheet = self._select_sheet(workbook)
        except (CalamineError, ElementTree.ParseError, KeyError) as error:
            raise StudyError(
                f"{path} is not a readable workbook ({error}). Save it again."
            ) from None
        if options.decimal is None and self._sheet.cells.start is not None:
            # Only numbers that are stored as text have a decimal mark.
            rows = itertools.islice(self._sheet.cells.iter_rows(), SAMPLE_ROW_COUNT)
            texts = {cell.strip() for cells in rows for cell in cells if isinstance(cell, str)}
            self.number_format = detect_number_format(texts, None, training_format)
        self._detect_table()

    def iter_rows(self) -> Iterator[Row]:
        if self._sheet.cells.start is None:
            return
        merged_cells = self._find_merged_cells()
        texts: list[str] = []
        rows: Iterator[Sequence[object]] = self._sheet.cells.iter_rows(preserve_errors=True)
        for index, cells in enumerate(rows):
            previous_texts = texts
            texts = [cell if type(cell) is str else self._format_cell(cell) for cell in cells]
            for column_index in merged_cells.get(index, ()):
                texts[column_index] = previous_texts[column_index]
            yield Row(self._sheet.row_indices[index] + 1, texts)

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        columns = super().read_columns(column_indices, text_indices)
        for index, column in zip(column_indices, columns, strict=True):
            name = self.column_names[index]
            marked = []
            if column.type == pa.large_string():
                marked = column.filter(pc.starts_with(column, UNCACHED_PREFIX))[:1].to_pylist()
            self._reject_uncached_formulas([name, *marked], f" in column '{name}'")
            yield column

    def find_unreadable_reason(self, column_index: int) -> str | None:
        if cell := self._uncached_label_cells.get(column_index):
            return f"its cell {cell} is a formula without a cached value"
        return None

    @cached_property
    def _uncached_label_cells(self) -> dict[int, str]:
        """The first uncached formula of each column that otherwise holds only text.

        There, it is often a label such as `=1+1` that the writing program took for a formula.
        Among numbers it is an error instead, so that no measurement is dropped unnoticed.
        """
        if not self._sheet.is_rewritten:
            return {}
        first_cells: dict[int, str] = {}
        has_labels, has_numbers = set(), set()
        for row in self.iter_rows():
            if row.line > self.layout.last_header_line:
                for index, text in enumerate(row.cells):
                    if text.startswith(UNCACHED_PREFIX):
                        first_cells.setdefault(index, text.removeprefix(UNCACHED_PREFIX))
                    elif is_text(text):
                        has_labels.add(index)
                    elif is_number(text):
                        has_numbers.add(index)
        return {
            index: first_cells[index] for index in first_cells.keys() & has_labels - has_numbers
        }

    def find_column(self, name: str) -> int:
        try:
            return super().find_column(name)
        except StudyError:
            self._reject_uncached_formulas(self.header, " in the header")
            raise

    def _reject_uncached_formulas(self, texts: list[str], location: str) -> None:
        for text in texts:
            if text.startswith(UNCACHED_PREFIX):
                raise StudyError(
                    f"{self.description}, cell {text.removeprefix(UNCACHED_PREFIX)}{location}: "
                    "the formula has no cached value, because the program that wrote the file "
                    "did not calculate it. Recalculate and save the file in Excel or LibreOffice."
                )

    def _find_merged_cells(self) -> dict[int, list[int]]:
        """Return, for each row, the columns whose cell is merged with the cell above it."""
        sheet, row_indices, column_indices, _ = self._sheet
        (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (0, 0)
        merged_cells: dict[int, list[int]] = {}
        for (top, column), (last, _) in sheet.merged_cell_ranges if self._supports_merges else ():
            if column in column_indices[left : right + 1]:
                end = min(bisect.bisect_right(row_indices, last), bottom + 1)
                for index in range(max(bisect.bisect_right(row_indices, top), 1), end):
                    merged_cells.setdefault(index, []).append(column_indices.index(column) - left)
        return merged_cells

    def _select_sheet(self, workbook: CalamineWorkbook) -> LoadedSheet:
        """Load the sheet that `data.sheet` names, or the first visible one that holds a table."""
        requested, names = self.options.sheet, workbook.sheet_names
        if requested is not None:
            if requested not in names:
                hint = format_suggestion(requested, names)
                raise StudyError(f"{self.path} has no sheet '{requested}'. {hint}")
            return self._load_sheet(workbook, requested)
        visible = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = (self._load_sheet(workbook, name) for name in visible)
        tables = (sheet for sheet in sheets if min(sheet.cells.height, sheet.cells.width) > 1)
        sheet = next(tables, None) or self._load_sheet(workbook, (visible or names)[0])
        if len(visible) > 1:
            name, hint = sheet.cells.name, f"{format_data_option('sheet')} chooses another"
            self.notes.append(f"Of the sheets {', '.join(visible)}, '{name}' was read. {hint}.")
            self.description += f" (sheet '{name}'; {hint})"
        return sheet

    def _load_sheet(self, workbook: CalamineWorkbook, name: str) -> LoadedSheet:
        row_indices = column_indices = rewritten = None
        if self._suffix in (".xlsx", ".xlsm") and (rewritten := prepare_sheet(self.path, name)):
            file, row_indices, column_indices = rewritten
            workbook = CalamineWorkbook.from_filelike(file)
        cells = workbook.get_sheet_by_name(name, load_merged_cells=self._supports_merges)
        bottom, right = cells.end or (0, 0)
        return LoadedSheet(
            cells,
            row_indices or range(bottom + 1),
            column_indices or range(right + 1),
            bool(rewritten),
        )

    def _format_cell(self, cell: object) -> str:
        """Return floats with all their digits, and dates, times and durations in ISO form."""
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", self.number_format.decimal)
        if isinstance(cell, bool):
            return str(cell).lower()
        if isinstance(cell, timedelta):
            return format_duration(cell // timedelta(microseconds=1))
        return cell.value if isinstance(cell, CellError) else str(cell)
