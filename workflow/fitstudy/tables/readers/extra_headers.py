"""Header rows below the column names: units, question texts and the answers of survey exports."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import Enum, auto

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions, format_data_option
from fitstudy.tables.readers.rows import Row, get_column
from fitstudy.tables.value_parsing import is_number, is_text

MAX_EXTRA_HEADER_COUNT = 4
MIN_LABEL_COUNT = 10  # In fewer rows, a label that occurs once is not unusual.
# What SurveyMonkey and Qualtrics write in their extra header rows.
SURVEY_MARKER = re.compile(r'(Open-Ended )?Response|\{"ImportId":.*')
# Dates, times, and censored measurements such as `<0.5`.
NUMBER_LIKE = re.compile(r"\d{1,4}[-/.:]\d\d?\b.*|[<>≤≥]=? ?[-.,\d]+")


class RowRole(Enum):
    DATA = auto()
    AMBIGUOUS = auto()
    HEADER = auto()


def count_extra_headers(body: list[Row], options: DataOptions, description: str) -> int:
    """Return how many of the first rows of `body`, the rows below the names, are header rows.

    A row that may be a header or data raises StudyError, unless `options.first_row` is set:
    then it is a header if it precedes that line.
    """
    declared = options.missing or ()
    marker_lists = declared.values() if isinstance(declared, Mapping) else [declared]
    missing_markers = {marker.casefold() for markers in marker_lists for marker in markers}
    roles: list[RowRole] = []
    for index, row in enumerate(body[:-1][:MAX_EXTRA_HEADER_COUNT]):
        role = _classify_row(row, body[index + 1 :], missing_markers)
        if role is RowRole.AMBIGUOUS and options.first_row is not None:
            role = RowRole.HEADER if row.line < options.first_row else RowRole.DATA
        if role is RowRole.DATA:
            break
        roles.append(role)
    if roles and roles[-1] is RowRole.AMBIGUOUS:
        row = body[len(roles) - 1]
        raise StudyError(
            f"{description}, line {row.line}: '{', '.join(filter(None, row.cells))[:60]}' could be "
            f"an extra header row or data. Set {format_data_option('first_row')} to "
            f"{row.line + 1} if it is a header row, and to {body[0].line} if not."
        )
    return len(roles)


def merge_header_rows(names: list[str], subnames: list[str]) -> list[str]:
    """Return `names`, with `name: subname` wherever one name spans several columns.

    A name spans the columns that repeat it, and the following ones that have only a subname.
    """
    subnames = (subnames + [""] * len(names))[: len(names)]
    groups: list[str] = []
    for name, subname in zip(names, subnames, strict=True):
        groups.append(groups[-1] if groups and subname and not name else name)
    group_sizes = Counter(groups)
    return [
        ": ".join(filter(None, (group, subname))) if group_sizes[group] > 1 or not group else group
        for group, subname in zip(groups, subnames, strict=True)
    ]


def _classify_row(row: Row, following: list[Row], missing_markers: set[str]) -> RowRole:
    """Compare each cell of `row` with its column in the `following` rows."""
    # The next rows may be headers too, so the type of a column is taken from later ones.
    later = following[min(MAX_EXTRA_HEADER_COUNT - 1, len(following) // 2) :]
    texts_above_values: list[str] = []
    value_count = unique_label_count = 0
    has_survey_marker = has_recurring_label = False
    for index, cell in enumerate(row.cells):
        if _is_value(cell):
            value_count += 1
        elif is_text(cell) and cell.casefold() not in missing_markers:
            column = get_column(later, index)
            column_value_count = sum(map(_is_value, column))
            labels = Counter(text for text in column if is_text(text) and not _is_value(text))
            if cell.casefold() in map(str.casefold, get_column(following, index)):
                # The column of a tick box holds only the text of its subheader.
                has_recurring_label |= len(labels) > 1 or column_value_count > 0
            elif SURVEY_MARKER.fullmatch(cell):
                has_survey_marker = True
            elif column_value_count > 10 * labels.total():
                texts_above_values.append(cell)
            elif labels.total() >= MIN_LABEL_COUNT and min(labels.values()) > 1:
                unique_label_count += 1
    if has_survey_marker and not value_count:
        return RowRole.HEADER
    if has_recurring_label:
        return RowRole.DATA
    # One text in several columns, such as `refused`, may be a marker of missing values.
    distinct_count = len(set(texts_above_values))
    if value_count:
        return RowRole.AMBIGUOUS if distinct_count > value_count else RowRole.DATA
    if distinct_count > 1:
        return RowRole.HEADER
    return RowRole.AMBIGUOUS if distinct_count or unique_label_count else RowRole.DATA


def _is_value(cell: str) -> bool:
    return is_number(cell) or NUMBER_LIKE.fullmatch(cell) is not None
