"""The columns that the options --target, --features and --exclude name."""

from collections.abc import Collection, Sequence

from fitstudy.errors import StudyError
from fitstudy.tables.calendar_features import CalendarFeature, find_calendar_feature
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.readers.text import normalize_text


def find_column_index(reader: TableReader, text: str) -> int:
    """Return the column whose name, or else whose number from 1, is `text`."""
    names = reader.column_names
    if text not in names and text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(names):
        return int(text) - 1
    return reader.find_column(text)


def find_columns(reader: TableReader, items: Sequence[str]) -> list[int | str]:
    """Return the indices of the columns, and the names of the calendar features, in `items`.

    A repeated header gives all of its columns.
    """
    columns: list[int | str] = []
    for item in items:
        for text in map(normalize_text, [item] if reader.match_columns(item) else item.split(",")):
            if feature := find_calendar_feature(reader, text):
                source = reader.column_names[reader.find_column(feature.source)]
                columns.append(CalendarFeature(feature.field, source).name)
            elif text:
                columns += reader.match_columns(text) or [find_column_index(reader, text)]
    return list(dict.fromkeys(columns))


def list_feature_names(
    reader: TableReader, features: Sequence[str], excluded: Collection[int | str], target_index: int
) -> tuple[str, ...] | None:
    """Return the names of `features` that are not in `excluded`, or None to detect them."""
    columns = find_columns(reader, features)
    if target_index in (*columns, *excluded):
        raise StudyError(
            f"'{reader.column_names[target_index]}' is the target. Remove it from "
            f"{'--features' if target_index in columns else '--exclude'}."
        )
    names = tuple(
        column if isinstance(column, str) else reader.column_names[column]
        for column in columns
        if column not in excluded
    )
    if features and not names:
        raise StudyError("--features and --exclude leave no column. Name at least one feature.")
    return names or None
