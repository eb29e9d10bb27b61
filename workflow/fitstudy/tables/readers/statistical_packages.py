"""The reader for the data files of Stata, SPSS and SAS."""

import itertools
import math
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from fitstudy.errors import StudyError
from fitstudy.study.data_options import ALL_COLUMNS, DataOptions, format_data_option
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers import value_labels
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.readers.decompression import check_expanded_size, compute_size_limit
from fitstudy.tables.readers.stored_dates import find_time_scale, format_times
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.readers.value_labels import Code, format_code
from fitstudy.tables.table_files import find_format_catalog

FORMATS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".por": ("SPSS", pyreadstat.read_por),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS", pyreadstat.read_xport),
}
TRANSPORT_RECORD_BYTES = 80
CELL_BYTES = 8
# pyreadstat returns a Python object per cell, and parses the whole file for each batch of columns.
MIN_BATCH_CELLS = 4_000_000
MAX_BATCH_COUNT = 8
MAX_LISTED_COLUMNS = 5


class StatisticalPackageReader(TableReader):
    """Reads the codes that the file declares as missing as nulls, and applies its value labels."""

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        super().__init__(path, options, training_format)
        suffix, self._file_size = Path(path).suffix.lower(), Path(path).stat().st_size
        self._package, self._read_function = FORMATS[suffix]
        # The encoding that a study states for a text file says nothing about this file.
        training_format = training_format or FileFormat()
        is_inherited = training_format.separator and options.encoding == training_format.encoding
        self._encoding = None if is_inherited or suffix == ".por" else options.encoding
        _, self._metadata = self._read_file(self._read_function, path, metadataonly=True)
        if suffix == ".xpt" and self._file_size % TRANSPORT_RECORD_BYTES:
            raise self._create_error(path, "it ends within a record")
        if not self._metadata.column_names:
            raise self._create_error(path, "it has no variables")
        self.header = [normalize_text(name or "") for name in self._metadata.column_names]
        self._labels = self._read_labels()

    @property
    def file_format(self) -> FileFormat:
        return FileFormat(encoding=self._encoding)

    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        examples = []
        for index, column in zip(column_indices, self._iter_columns(column_indices), strict=True):
            name = self._metadata.column_names[index]
            display_format = self._metadata.original_variable_types.get(name) or ""
            scale = find_time_scale(self._package, display_format)
            if scale and column.type == pa.float64():
                yield format_times(column, scale)
                continue
            if labels := value_labels.clean_labels(self._labels.get(name, {})):
                column = value_labels.remove_codes(column, self._list_markers(index))
                codes = column.unique().drop_null().to_pylist()
                if self._uses_labels(index, [code for code in codes if code != ""], labels):
                    column = value_labels.apply_labels(column, labels)
                    self.mark_categorical(index, column.unique().drop_null().to_pylist())
                elif labeled := [code for code in codes if code in labels]:
                    code = max(labeled)
                    examples.append(f"'{name}' ({format_code(code)} is '{labels[code]}')")
            if index in text_indices:
                column = value_labels.convert_to_text(column, self.number_format.decimal)
            yield column
        self._add_code_note(examples)

    def _uses_labels(self, index: int, codes: list[Code], labels: dict[Code, str]) -> bool:
        """Return whether a column with the distinct `codes` is read as its `labels`."""
        if index in self.expected_levels:
            levels = {level.casefold() for level in self.expected_levels[index] or ()}
            return any(label.casefold() in levels for label in labels.values())
        is_declared = any(index in self.match_columns(name) for name in self.options.categorical)
        return is_declared or all(code in labels for code in codes)

    def _list_markers(self, index: int) -> list[str]:
        return [
            marker
            for name, markers in (self.options.missing or {}).items()
            if name == ALL_COLUMNS or index in self.match_columns(name)
            for marker in markers
        ]

    def _add_code_note(self, examples: list[str]) -> None:
        ending = ", …" if len(examples) > MAX_LISTED_COLUMNS else ""
        note = (
            "These columns are read as codes, without their value labels: "
            f"{', '.join(examples[:MAX_LISTED_COLUMNS])}{ending}. List a code that means a missing "
            "value under data.missing, and a column of categories under data.categorical."
        )
        if examples and note not in self.notes:
            self.notes.append(note)

    def _iter_columns(self, column_indices: list[int]) -> Iterator[pa.ChunkedArray]:
        """Yield each column as float64 or text."""
        if not column_indices:
            return
        row_size = CELL_BYTES * len(column_indices)
        # Some formats do not declare their row count, so the parser stops just past the limit.
        row_limit = min(compute_size_limit(self._file_size) // row_size + 1, 2**31 - 1)
        declared_count = self._metadata.number_rows
        check_expanded_size(self.path, self._file_size, (declared_count or 0) * row_size)
        estimated_count = declared_count or self._file_size // (CELL_BYTES * len(self.header))
        batch_size = max(
            MIN_BATCH_CELLS // max(estimated_count, 1),
            math.ceil(len(column_indices) / MAX_BATCH_COUNT),
        )
        for batch in itertools.batched(column_indices, batch_size, strict=False):
            names = [self._metadata.column_names[index] for index in batch]
            cells, _ = self._read_file(
                self._read_function,
                self.path,
                usecols=names,
                row_limit=0 if declared_count else row_limit,
                disable_datetime_conversion=True,
            )
            for name in names:
                if name not in cells:
                    raise self._create_error(self.path, "a variable's name is repeated or empty")
                check_expanded_size(self.path, self._file_size, len(cells[name]) * row_size)
                is_text = self._metadata.readstat_variable_types[name] == "string"
                data_type = pa.large_string() if is_text else pa.float64()
                yield pa.chunked_array([pa.array(cells.pop(name), data_type, from_pandas=True)])

    def _read_labels(self) -> dict[str, dict[Code, str]]:
        """Return the value labels by variable. SAS keeps them in a separate catalog."""
        if (catalog := find_format_catalog(Path(self.path))) is None:
            return self._metadata.variable_value_labels
        _, metadata = self._read_file(pyreadstat.read_sas7bcat, str(catalog))
        label_sets = {_normalize_format(key): item for key, item in metadata.value_labels.items()}
        return {
            name: label_sets.get(_normalize_format(display_format or ""), {})
            for name, display_format in self._metadata.original_variable_types.items()
        }

    def _read_file(self, function: Callable[..., Any], path: str, **arguments: Any) -> Any:
        if self._encoding is not None:
            arguments["encoding"] = self._encoding
        try:
            with Path(path).open("rb"), warnings.catch_warnings(action="ignore"):
                return function(path, output_format="dict", **arguments)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error):
                raise StudyError(
                    f"{path}: its text cannot be decoded. Set {format_data_option('encoding')} to "
                    "the file's encoding, such as cp1252, cp1251 or gbk."
                ) from None
            raise self._create_error(path, str(error)) from None
        except OverflowError, LookupError, TypeError:
            raise self._create_error(path, "its header is inconsistent") from None

    def _create_error(self, path: str, reason: str) -> StudyError:
        return StudyError(
            f"{path} is damaged or is not a {self._package} file ({reason}). Save or copy it again."
        )


def _normalize_format(display_format: str) -> str:
    """Return the name of a SAS format without its width: `SEXF` for `sexf8.`."""
    return display_format.upper().rstrip("0123456789.")
