"""Rows of cells, as text files and sheets hold them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fitstudy.tables.value_parsing import is_number, is_text

# A file that was saved with one separator and then with another has cells such as `,,`.
PADDING = re.compile(r"[\s,;]*")


class Row(NamedTuple):
    line: int  # 1-based, as in an editor or a spreadsheet; the last line of a multiline row
    cells: list[str]


def get_column(rows: Iterable[Row], column_index: int) -> list[str]:
    """Return the cells at `column_index` of those `rows` that are long enough to have one."""
    return [row.cells[column_index] for row in rows if column_index < len(row.cells)]


def count_filled(cells: Iterable[str]) -> int:
    """Return the number of `cells` that hold more than whitespace and stray separators."""
    return sum(1 for cell in cells if cell and not PADDING.fullmatch(cell))


def is_numeric_column(cells: list[str]) -> bool:
    """Return whether `cells` has more numbers than texts."""
    number_count = sum(map(is_number, cells))
    return 2 * number_count > len(cells) or number_count > sum(map(is_text, cells))


def has_repeated_labels(cells: Iterable[str]) -> bool:
    """Return whether any text occurs twice in `cells`, as the levels of a category do."""
    labels = list(filter(is_text, cells))
    return len(set(labels)) < len(labels)


def format_skipped_note(reason: str, first_line: int, row_count: int) -> str:
    """Return the note on `row_count` skipped rows. It quotes no cell, since notes are published."""
    remainder = f" and {row_count - 1:,} more" if row_count > 1 else ""
    return f"Skipped {reason}: line {first_line}{remainder}."
