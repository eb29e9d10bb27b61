"""The interface of all table readers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fitstudy.errors import StudyError, format_suggestion
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.value_parsing import NumberFormat

MAX_DECLARED_LEVELS = 100  # a file may also declare its identifiers as a category
NUMERIC_LABEL = re.compile(r"\D*\d")  # any label that type inference may not take for text


def format_column_name(column_index: int) -> str:
    """Return the name of the column at the 0-based `column_index`, if the file gives it none."""
    return f"column{column_index + 1}"


def fill_column_names(header: list[str]) -> list[str]:
    """Return `header` with `format_column_name` in place of each empty name."""
    return [name or format_column_name(index) for index, name in enumerate(header)]


class RowOrigin(NamedTuple):
    """How the rows of an extract relate to its original file."""

    row_numbers: np.ndarray  # 1-based, among the data rows of the original
    filtered_out: int
    without_target: int
    zero_weight: int


class TableReader(ABC):
    """The named columns of one table. `open_table` creates it and documents the parameters.

    Attributes
    ----------
    description
        The path for messages, with the sheet if the reader chose among several.
    header
        The name of each column in the file, or an empty string where it has none.
    number_format
        The format of the numbers in text columns.
    notes
        Sentences for the report about what was detected or skipped. Reading columns adds more.
    expected_levels
        By column index, the levels that the caller expects, or None if it expects numbers. It
        decides whether a column with value labels is read as its labels or as its codes.
    categorical_indices
        The columns read so far that the file declares as categories, although their labels look
        like numbers, dates or times.
    """

    def __init__(self, path: str, options: DataOptions, training_format: FileFormat | None) -> None:
        self.path = self.description = path
        self.options = options
        self.training_format = training_format
        self.header: list[str] = []
        self.number_format = NumberFormat(options.decimal or ".", options.decimal is not None)
        self.notes: list[str] = []
        self.expected_levels: dict[int, tuple[str, ...] | None] = {}
        self.categorical_indices: set[int] = set()

    @abstractmethod
    def read_columns(
        self, column_indices: list[int], text_indices: Collection[int]
    ) -> Iterator[pa.ChunkedArray]:
        """Yield the data rows of each column in `column_indices`, in that order.

        Columns in `text_indices` have the type `large_string`. Each of the others has either
        that type or, if all its cells are plain numbers or missing, a numeric one.
        """

    @property
    def file_format(self) -> FileFormat:
        """The conventions of this file, to pass to `open_table` as `training_format`."""
        return FileFormat()

    def read_row_origin(self) -> RowOrigin | None:
        """Return the original row numbers and dropped row counts, if this file is an extract."""
        return None

    @cached_property
    def column_names(self) -> list[str]:
        """`header`, with `column1`, `column2` and so on for the columns without a name."""
        return fill_column_names(self.header)

    def set_column_names(self, column_names: list[str]) -> None:
        """Replace `column_names`, which must keep its length."""
        self.column_names = column_names
        vars(self).pop("_indices_by_folded_name", None)

    def mark_categorical(self, column_index: int, labels: list[str]) -> None:
        """Record that the file declares a column as a category with `labels`."""
        expects_numbers = self.expected_levels.get(column_index, ()) is None
        if expects_numbers or len(labels) > MAX_DECLARED_LEVELS:
            self.categorical_indices.discard(column_index)
        elif any(map(NUMERIC_LABEL.match, labels)):
            self.categorical_indices.add(column_index)

    def find_unreadable_reason(self, column_index: int) -> str | None:
        """Return a clause that says why the column holds neither text nor numbers, or None."""
        return None

    def require_readable_column(self, column_index: int) -> None:
        """Raise StudyError if `find_unreadable_reason` gives a reason for the column."""
        if reason := self.find_unreadable_reason(column_index):
            raise StudyError(
                f"{self.path}: the column '{self.column_names[column_index]}' cannot be read, "
                f"because {reason}. Remove it from the study."
            )

    def describe_row(self, row_index: int) -> str:
        """Return the location of the data row with the 0-based `row_index`, for messages."""
        return f"{self.description}, row {row_index + 1}"

    def find_column(self, name: str) -> int:
        """Return the index of the column `name`, or raise StudyError if it is not unique."""
        matches = self.match_columns(name)
        if not matches:
            hints = [format_suggestion(name, self.column_names), *self._list_column_hints(name)]
            raise StudyError(f"{self.description} has no column '{name}'. {' '.join(hints)}")
        if len(matches) > 1:
            raise StudyError(
                f"{self.description}: columns {matches[0] + 1} and {matches[1] + 1} are both "
                f"named '{name}'. Rename one."
            )
        return matches[0]

    def match_columns(self, name: str) -> list[int]:
        """Return the indices of all columns called `name`.

        Letter case matters only where it distinguishes two columns. `x` also matches `# x`,
        since a header may be written as a comment.
        """
        normalized = normalize_text(name)
        lookup, key = self._indices_by_folded_name, normalized.casefold()
        candidates = lookup.get(key) or lookup.get(f"# {key}", [])
        return [i for i in candidates if self.column_names[i] == normalized] or candidates

    def _list_column_hints(self, name: str) -> list[str]:
        """Return sentences about the options that may explain why `name` is not a column."""
        return []

    @cached_property
    def _indices_by_folded_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.column_names):
            indices.setdefault(name.casefold(), []).append(index)
        return indices
