"""Categories that are derived from a column of dates, such as `month(date)`."""

import re
from typing import NamedTuple

import numpy as np

from fitstudy.tables.numeric import convert_numeric_column
from fitstudy.tables.raw_column import RawColumn
from fitstudy.tables.readers.base import TableReader

MILLISECONDS_PER_HOUR = 3_600_000
EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
MIN_ROWS_PER_LEVEL = 10


class CalendarField(NamedTuple):
    """The `levels` of a field, and the dates for which it is a default feature."""

    levels: tuple[str, ...]
    min_span: float  # in days, from the first date to the last
    max_step: float  # in days, the median distance between consecutive distinct dates


CALENDAR_FIELDS = {
    "month": CalendarField(
        ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
        min_span=360,
        max_step=np.inf,
    ),
    # The first days of the months fall on all weekdays, which mean nothing in monthly data.
    "weekday": CalendarField(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), 13, max_step=6),
    "hour": CalendarField(tuple(f"{hour:02}" for hour in range(24)), 1, max_step=np.inf),
}
FEATURE_NAME = re.compile(rf"({'|'.join(CALENDAR_FIELDS)})\((.+)\)", re.DOTALL)


class CalendarFeature(NamedTuple):
    """The `field`, a key of `CALENDAR_FIELDS`, of the dates in the column `source`."""

    field: str
    source: str

    @property
    def name(self) -> str:
        return f"{self.field}({self.source})"

    @property
    def levels(self) -> tuple[str, ...]:
        """All levels, in the order of the calendar."""
        return CALENDAR_FIELDS[self.field].levels


def parse_calendar_feature(name: str) -> CalendarFeature | None:
    """Return the feature that `name` describes, or None if it has another form."""
    return CalendarFeature(*match.groups()) if (match := FEATURE_NAME.fullmatch(name)) else None


def find_calendar_feature(reader: TableReader, name: str) -> CalendarFeature | None:
    """Return the feature that `name` describes, unless the file has a column of that name."""
    feature = parse_calendar_feature(name)
    return feature if feature and not reader.match_columns(name) else None


class DateColumn:
    """The parsed dates of `column`. The constructor raises InvalidCellError for other values.

    Attributes
    ----------
    converted
        The result of `convert_numeric_column`, in which timestamps with an offset are in UTC.
        Calendar fields use the local time that a cell shows.
    """

    def __init__(self, column: RawColumn) -> None:
        self.converted = convert_numeric_column(column)
        days, schema = self.converted
        self._is_missing = np.isnan(days)
        if schema.type not in ("date", None):
            cell_index = int(self._is_missing.argmin())
            raise column.create_error(
                cell_index,
                f"{column.format_cell(cell_index)} is not a date, so the column has no calendar "
                "features. Write it as 2024-12-31 or 2024-12-31 08:30.",
            )
        if schema.time_zone == "offset":
            days = convert_numeric_column(column, use_local_time=True).values
        # Rounded, since a full hour is no exact fraction of a day in binary.
        milliseconds = np.rint(np.nan_to_num(days) * (24 * MILLISECONDS_PER_HOUR))
        self._hours = milliseconds.astype(np.int64) // MILLISECONDS_PER_HOUR

    def compute_field(self, field: str) -> np.ndarray:
        """Return each cell's index in the levels of `field` as float64; NaN if it is missing."""
        if field == "hour":
            counts = self._hours
        elif field == "weekday":
            counts = self._hours // 24 + EPOCH_WEEKDAY
        else:
            counts = self._hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
        return np.where(self._is_missing, np.nan, counts % len(CALENDAR_FIELDS[field].levels))

    def list_supported_fields(self) -> list[str]:
        """Return the fields that vary, and for which the dates have enough span and resolution."""
        days = np.unique(self._hours[~self._is_missing]) / 24
        if len(days) < 2:
            return []
        span, step, fields = days[-1] - days[0], np.median(np.diff(days)), []
        for name, field in CALENDAR_FIELDS.items():
            indices = self.compute_field(name)[~self._is_missing].astype(np.int64)
            level_count = np.count_nonzero(np.bincount(indices))
            has_enough_rows = len(indices) >= MIN_ROWS_PER_LEVEL * level_count
            if (
                level_count > 1
                and has_enough_rows
                and span >= field.min_span
                and step <= field.max_step
            ):
                fields.append(name)
        return fields
