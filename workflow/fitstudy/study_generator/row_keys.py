"""Detection of the columns for `data.id` and `split.group`, from their names and values."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.tables.feature_detection import (
    ENTITY_ID_NAME,
    IDENTIFIER_NAME,
    ROW_NUMBER_NAME,
    find_exclusion_reason,
)
from fitstudy.tables.identifiers import find_missing_identifiers
from fitstudy.tables.raw_column import RawColumn, find_present_columns, read_raw_columns
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.value_parsing import match_pattern

MIN_GROUP_COUNT = 10  # leaves two groups for testing and one for each fold
MIN_CONTIGUOUS_GROUP_COUNT = 20
# A count such as the size of a household has a more frequent value than a group does.
MAX_GROUP_FRACTION = 0.2
SUBJECT_NAME = re.compile(
    r"(?i)(subject|subj|patient|person|participant|individual|respondent|proband|volunteer|student"
    r"|pupil|child|customer|client|user|employee|household|family|speaker|animal|rat|mouse|chick"
    r"|cow|pig|cluster)[ _.-]?(id|no\.?|nr\.?|num|number|code|name|#)?|患者|病人|被试|受试者"
)
COUNTER_NAME = re.compile(r"(?i)#|unnamed: 0|__index_level_\d+__|column1|.*序号")
# These names also occur for measurements, so the values must confirm them.
AMBIGUOUS_NAME = re.compile(
    rf"{ROW_NUMBER_NAME.pattern}|[a-z]{{3,}}id|code|key|sku|accession|sample|case|unit|firm",
    re.IGNORECASE,
)
FRACTION_PATTERN = r"[-+]?\d*[.,]\d*[1-9]\d*"


class RowKeys(NamedTuple):
    """The chosen columns, and the reasons for the user."""

    id_name: str | None = None
    group_name: str | None = None
    id_reason: str | None = None
    group_reason: str | None = None  # without `group_name`, why a repeated identifier is no group


def find_row_keys(
    reader: TableReader, reserved_indices: Collection[int], excluded: Collection[int | str]
) -> RowKeys:
    """Find a unique and a repeated identifier among the columns of `reader`.

    Columns in `reserved_indices` are neither. Those in `excluded` can only be the group,
    since `data.id` is copied to the outputs.
    """
    patterns = (IDENTIFIER_NAME, ENTITY_ID_NAME, SUBJECT_NAME, COUNTER_NAME, AMBIGUOUS_NAME)
    names = [
        name
        for index, name in enumerate(reader.column_names)
        if index not in reserved_indices
        and any(pattern.fullmatch(name) for pattern in patterns)
        and not reader.find_unreadable_reason(index)
    ]
    columns: list[RawColumn] = []
    if names_by_index := find_present_columns(reader, names):
        with suppress(StudyError):  # a column that the study need not read must not stop it
            columns += read_raw_columns(reader, names_by_index, names_by_index).values()
    columns = [column for column in columns if _has_labels(column)]
    keys = _select_group([column for column in columns if _is_repeated_identifier(column)])
    unique = [c for c in columns if c.index not in excluded and _is_unique_identifier(c)]
    if not unique:
        return keys
    name = max(unique, key=_is_named_identifier).name
    reason = (
        f"'{name}' identifies each row, so it is data.id: rows keep their side of the split when "
        "the table changes, and predictions and archives include it."
    )
    return keys._replace(id_name=name, id_reason=reason)


def _has_labels(column: RawColumn) -> bool:
    """Return whether `column` has values, and is not a measurement with decimal places."""
    is_fraction = match_pattern(column.unique_strings, FRACTION_PATTERN)
    return not is_fraction.any() and not find_missing_identifiers(column).all()


def _is_named_identifier(column: RawColumn) -> bool:
    patterns = (IDENTIFIER_NAME, ENTITY_ID_NAME, SUBJECT_NAME)
    is_match = any(pattern.fullmatch(column.name) for pattern in patterns)
    return is_match and not COUNTER_NAME.fullmatch(column.name)


def _is_unique_identifier(column: RawColumn) -> bool:
    if column.string_counts.max() > 1 or find_missing_identifiers(column).any():
        return False
    if _is_named_identifier(column):
        return True
    is_date = column.numeric_type == "date" and column.inferred_type != "category"
    return not (is_date or _is_counter(column)) and find_exclusion_reason(column) is not None


def _is_counter(column: RawColumn) -> bool:
    """Return whether `column` counts from 0 or 1, so that inserting a row would change it."""
    if not match_pattern(column.unique_strings, r"\d{1,18}").all():
        return False
    values = column.decode_strings().cast("int64").to_numpy()
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _is_repeated_identifier(column: RawColumn) -> bool:
    codes = column.values[~find_missing_identifiers(column)]
    group_count = int(np.count_nonzero(np.bincount(codes)))
    if group_count == len(codes):
        return False
    if _is_named_identifier(column):
        return group_count > 2
    # In panel data, the rows of each unit are adjacent.
    is_contiguous = np.count_nonzero(np.diff(codes)) + 1 == group_count
    is_unnamed = not column.reader.header[column.index]
    return bool(is_contiguous and group_count >= MIN_CONTIGUOUS_GROUP_COUNT and not is_unnamed)


def _select_group(columns: list[RawColumn]) -> RowKeys:
    """Prefer a usable column, then one that names a subject, then the one with most groups."""
    if not columns:
        return RowKeys()
    column = max(
        columns,
        key=lambda column: (
            _find_group_defect(column) is None,
            SUBJECT_NAME.fullmatch(column.name) is not None,
            len(column.string_counts),
        ),
    )
    name = column.name
    if defect := _find_group_defect(column):
        reason = (
            f"'{name}' may be a repeated identifier, but {defect}, so it is not split.group. If "
            "rows that share it are related, the scores will be too good for new groups."
        )
        return RowKeys(group_reason=reason)
    reason = (
        f"'{name}' is a repeated identifier ({len(column.string_counts):,} values in "
        f"{len(column.values):,} rows), so it is split.group: rows that share it stay on one side "
        "of every split. Remove that if new rows will come from the same groups."
    )
    return RowKeys(group_name=name, group_reason=reason)


def _find_group_defect(column: RawColumn) -> str | None:
    """Return a clause that says why `column` cannot be `split.group`, or None."""
    if missing_count := int(find_missing_identifiers(column).sum()):
        return f"it is missing in {missing_count:,} of {len(column.values):,} rows"
    if len(column.string_counts) < MIN_GROUP_COUNT:
        return f"it has only {len(column.string_counts)} values"
    if (fraction := column.string_counts.max() / len(column.values)) > MAX_GROUP_FRACTION:
        return f"one value has {fraction:.0%} of the rows"
    return None
