"""Locating the table in the first rows of a file: its titles, its header and its width."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions, format_data_option
from fitstudy.tables.readers.extra_headers import count_extra_headers, merge_header_rows
from fitstudy.tables.readers.rows import (
    Row,
    count_filled,
    format_skipped_note,
    get_column,
    is_numeric_column,
)
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.value_parsing import is_number, is_text

SAMPLE_ROW_COUNT = 200
MIN_SAMPLE_ROW_COUNT = 20
# The sample of a wide table has fewer rows. It ends at the first (rows, cells) that it reaches.
SAMPLE_LIMITS = ((SAMPLE_ROW_COUNT, 0), (MIN_SAMPLE_ROW_COUNT, 20_000), (10, 100_000))
MAX_COLUMN_COUNT = 200_000
COMMENT = re.compile("#(?! of )")  # `# of rooms` is a name
NUMPY_FLOAT = re.compile(r"-?\d\.\d{18}e[-+]\d+")  # the default format of numpy.savetxt


class Layout(NamedTuple):
    """The position of a table in its file."""

    header: list[str]  # one name per column; empty where the file has none
    cell_count: int  # the usual length of a row, which includes any margin right of the table
    skipped_rows: list[Row]  # the titles and the extra header rows
    last_header_line: int  # the data starts after this line
    sample: list[Row]  # the first data rows, normalized
    notes: list[str]


def detect_layout(
    rows: Iterable[Row], options: DataOptions, description: str, inherits_first_row: bool
) -> Layout:
    """Locate the table in `rows`.

    Parameters
    ----------
    rows
        The rows from the top of the file. Only the first few hundred are consumed.
    options
        `header` and `first_row` override the detection, and `missing` lists markers.
    description
        The file, for error messages.
    inherits_first_row
        Whether `options.first_row` was stated for the training file and this is another file,
        which may lack the extra header rows. It then skips only rows that resemble headers.
    """
    first_row = None if inherits_first_row else options.first_row
    sample = _sample_rows(rows, options.header or 0, first_row or 0)
    _check_sample(sample, options.header, first_row, description)
    cell_count = _find_usual_length(sample, description)
    width = _drop_sparse_columns(sample, cell_count, max_filled_count=0)
    dense_width = _drop_sparse_columns(sample, width, max_filled_count=len(sample) // 4)

    title_count = 0 if options.header is not None else _count_titles(sample, width, dense_width)
    if first_row is not None:
        leading_count = sum(row.line < first_row for row in sample)
        title_count = leading_count if options.header == 0 else min(title_count, leading_count)
    titles, (top, *body) = sample[:title_count], sample[title_count:]
    notes = [format_skipped_note("above the table", titles[0].line, len(titles))] if titles else []

    if options.header is not None:
        has_header = options.header > 0
    elif first_row is not None:
        has_header = top.line < first_row
    else:
        has_header = _is_header(top, body, description)
    if not has_header:
        width = _drop_detached_columns(sample, width, dense_width)
        notes.append(f"There is no header, so the columns are named column1 to column{width}.")
        return Layout([""] * width, cell_count, titles, top.line - 1, [top, *body], notes)

    if first_row is not None:
        extra_count = sum(row.line < first_row for row in body)
    else:
        extra_count = count_extra_headers(body, options, description)
    extra_headers, body = body[:extra_count], body[extra_count:]
    names = _remove_comment_mark(top, titles, body, cell_count)
    names = _align_names(Row(top.line, names), body, width, dense_width, description)
    if extra_headers:
        names = merge_header_rows(names, extra_headers[0].cells)
        notes.append(format_skipped_note("as header rows", extra_headers[0].line, extra_count))
    if len(names) < width:
        cell_count = len(names)  # The cells without a name are an error, not a margin.
    while len(names) > dense_width and not count_filled(names[-1:]):
        names.pop()
    last_header_line = [top, *extra_headers][-1].line
    return Layout(names, cell_count, titles + extra_headers, last_header_line, body, notes)


def _sample_rows(rows: Iterable[Row], header_line: int, first_row: int) -> list[Row]:
    """Return the first nonempty rows from `header_line` on, and the first from `first_row` on."""
    leading: list[Row] = []
    sample: list[Row] = []
    for line, cells in rows:
        if line < header_line or not any(map(str.strip, cells)):
            continue
        row = Row(line, [normalize_text(cell) for cell in cells])
        if line < first_row:
            # The last leading row is always kept, because the data starts after it.
            leading[SAMPLE_ROW_COUNT:] = [row]
            continue
        sample.append(row)
        if any(
            len(sample) >= row_count and len(sample) * len(cells) >= cell_count
            for row_count, cell_count in SAMPLE_LIMITS
        ):
            break
    return leading + sample


def _check_sample(
    sample: list[Row], header_line: int | None, first_row: int | None, description: str
) -> None:
    if header_line and first_row and first_row <= header_line:
        raise StudyError(
            f"{description}: {format_data_option('first_row')} is {first_row}, and must be "
            f"greater than {format_data_option('header')}, which is {header_line}."
        )
    last_line = sample[-1].line if sample else 0
    for key, line in (("header", header_line), ("first_row", first_row)):
        if line and last_line < line:
            raise StudyError(
                f"{description} has no rows from line {line} on. Check {format_data_option(key)}."
            )
    if not sample:
        raise StudyError(f"{description} has no rows.")


def _find_usual_length(sample: list[Row], description: str) -> int:
    """Return the most frequent number of cells in a row, preferring any number above 1."""
    frequencies = Counter(len(row.cells) for row in sample)
    length = max(frequencies, key=lambda length: (length > 1, frequencies[length], length))
    if length > MAX_COLUMN_COUNT:
        raise StudyError(
            f"{description} has {length:,} columns. The limit is {MAX_COLUMN_COUNT:,}."
        )
    return length


def _drop_sparse_columns(sample: list[Row], width: int, max_filled_count: int) -> int:
    """Return `width` without the last columns that have at most `max_filled_count` values."""
    while width > 1 and count_filled(get_column(sample, width - 1)) <= max_filled_count:
        width -= 1
    return width


def _drop_detached_columns(sample: list[Row], width: int, dense_width: int) -> int:
    """Return `width` without the sparse columns that follow an empty one."""
    sparse_indices = range(dense_width, width)
    return next((i for i in sparse_indices if not count_filled(get_column(sample, i))), width)


def _count_titles(sample: list[Row], width: int, dense_width: int) -> int:
    """Return the number of rows above the header, or above the data if there is no header."""
    max_filled_count = max(count_filled(row.cells[:dense_width]) for row in sample)
    for index, (row, next_row) in enumerate(itertools.pairwise(sample)):
        has_comment_mark = row.cells[0] == "#" and count_filled(row.cells[width:])
        cells = row.cells[1:] if has_comment_mark else row.cells
        filled_count = count_filled(cells)
        is_sparse = filled_count * 2 < max_filled_count or (
            filled_count == 1 < max_filled_count and cells != ["", cells[-1]]
        )
        has_other_width = len(cells) < dense_width - 1 or count_filled(cells[width:]) > 0
        precedes_header = (
            filled_count < count_filled(next_row.cells)
            or next_row.line > row.line + 1
            or COMMENT.match(row.cells[0]) is not None
        ) and _has_names_above_numbers(next_row, sample[index + 2 :])
        is_title = is_sparse or has_other_width or precedes_header
        if not is_title or not any(map(is_text, row.cells)) or _is_group_header(row, next_row):
            return index
    return len(sample) - 1 if width > 1 and count_filled(sample[-1].cells) > 1 else 0


def _is_group_header(row: Row, next_row: Row) -> bool:
    """Return whether `row` names groups of columns that `next_row` alone does not identify."""
    if len(row.cells) != len(next_row.cells) or next_row.line > row.line + 1:
        return False
    indices = [index for index, cell in enumerate(row.cells) if cell]
    subnames = [next_row.cells[index] for index in indices]
    if len(indices) < 2 or any(map(is_number, [*row.cells, *subnames])):
        return False
    repeats_name = len(set(filter(None, subnames))) < count_filled(subnames)
    has_gap = indices[-1] - indices[0] >= len(indices)
    return repeats_name or (has_gap and "" in subnames and any(subnames))


def _find_numeric_indices(row: Row, body: list[Row]) -> list[int]:
    head = body[:MIN_SAMPLE_ROW_COUNT]
    return [i for i in range(len(row.cells)) if is_numeric_column(get_column(head, i))]


def _has_names_above_numbers(row: Row, body: list[Row]) -> bool:
    cells = [row.cells[index] for index in _find_numeric_indices(row, body)]
    return any(cells) and all(is_text(cell) for cell in cells if cell)


def _is_header(row: Row, body: list[Row], description: str) -> bool:
    """Return whether `row` holds names rather than data. Raise StudyError if it could be both."""
    numeric_indices = set(_find_numeric_indices(row, body))
    above_numbers = [cell for index, cell in enumerate(row.cells) if index in numeric_indices]
    numbers = list(filter(is_number, above_numbers))
    name_count = sum(map(is_text, above_numbers))
    is_numbered = len(numbers) > 1 and _are_indices_or_years(numbers)
    if name_count > len(numbers) or (name_count and is_numbered):
        return True
    # In a column of repeated labels, a name is the one text that does not recur.
    recurrences = [
        cell in column
        for index, cell in enumerate(row.cells)
        if index not in numeric_indices
        and is_text(cell)
        and len(set(column := get_column(body, index))) * 2 <= len(column)
    ]
    if recurrences:
        return sum(recurrences) * 2 <= len(recurrences)
    if is_numbered:
        raise StudyError(
            f"{description}, line {row.line}: {', '.join(numbers[:3])} could be names or data. "
            f"Set {format_data_option('header')} to {row.line} if they are names, "
            "and to none if not."
        )
    return not numbers


def _are_indices_or_years(cells: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    values = [int(cell) for cell in cells]
    if 1800 < values[0] < values[-1] < 2200:
        return values == sorted(set(values))
    return values == list(range(len(values))) or values == list(range(1, max(3, len(values)) + 1))


def _remove_comment_mark(
    header: Row, titles: list[Row], body: list[Row], cell_count: int
) -> list[str]:
    """Return the cells of `header` without a leading `#` that is not part of a name."""
    first, *others = header.cells
    if first == "#" and count_filled(header.cells[cell_count:]):
        return others
    follows_comment = any(row.cells[0].startswith("#") for row in titles[-1:])
    if follows_comment or any(map(NUMPY_FLOAT.fullmatch, get_column(body[:1], 0))):
        return [first.removeprefix("# ") if COMMENT.match(first) else first, *others]
    return header.cells


def _align_names(
    header: Row, body: list[Row], width: int, dense_width: int, description: str
) -> list[str]:
    """Return the name of each column, where `header` may have fewer cells than the data rows.

    A header is shorter if R wrote no name above its row names, or if the data rows end in a
    separator that some follow with a note. The first case shifts the names and the second not.
    """
    names = header.cells
    if len(names) >= width:
        return names[:width]
    first_column, last_column = get_column(body, 0), get_column(body, width - 1)
    has_row_names = (
        len(names) == width - 1
        and len(set(first_column)) == len(first_column)
        and all(cell.isdigit() or not is_number(cell) for cell in first_column)
    )
    is_numbered = first_column == [str(number + 1) for number in range(len(first_column))]
    if len(names) >= dense_width and not (has_row_names and is_numbered):
        return names + [""] * (width - len(names))
    if not has_row_names:
        return names
    is_last_dense = dense_width == width and (is_numbered or is_numeric_column(last_column))
    if all(last_column) or is_last_dense:
        return ["", *names]
    line = next(row.line for row in body if count_filled(row.cells[width - 1 :]))
    raise StudyError(
        f"{description}, line {line}: {width} cells, but the header on line {header.line} has "
        f"{len(names)} names. Add a name for the first or the last column to the header."
    )
