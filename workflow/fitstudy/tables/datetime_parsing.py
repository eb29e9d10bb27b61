"""Parsing of dates and times of day in cell text, independent of the locale."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.study.data_options import DateOrder
from fitstudy.tables.value_parsing import match_pattern

# "none": no timestamp has a UTC offset. "utc": every offset is zero.
type TimeZone = Literal["none", "utc", "offset"]

MICROSECONDS_PER_MINUTE = 60_000_000
MICROSECONDS_PER_HOUR = 60 * MICROSECONDS_PER_MINUTE
MICROSECONDS_PER_DAY = 24 * MICROSECONDS_PER_HOUR
# Spreadsheets read the years 30 to 68 as 19xx and POSIX as 20xx. They agree on the others.
AMBIGUOUS_YEARS = range(30, 69)

# English, German, French and Spanish.
MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene",
    "february feb februar février févr febrero",
    "march mar märz mär mrz mars marzo",
    "april apr avril avr abril abr",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet juil julio",
    "august aug août agosto ago",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre déc diciembre dic",
)
MONTH_NUMBERS = {
    name: number for number, names in enumerate(MONTH_NAMES, start=1) for name in names.split()
}

_SECONDS = r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
_MERIDIEM = r"(?:\s?(?P<meridiem>[ap])\.?m\.?)?"
_ZONE = (
    r"(?:\s?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<offset_sign>[-+])(?P<offset_hour>[01]?\d):?(?P<offset_minute>[0-5]\d)?)?)"
)
_CLOCK = (
    rf"(?:(?:t|,?\s+(?:at\s)?|:)(?P<hour>\d\d?):(?P<minute>[0-5]\d){_SECONDS}{_MERIDIEM}{_ZONE})?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?"
_MONTH_NAME = rf"(?P<month_name>{'|'.join(MONTH_NUMBERS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SEPARATOR = r"(?:,?\s+(?:of\s|de\s)?|[-/])"

# Patterns for lowercase text whose field order is evident.
_ORDERED_DATE_PATTERNS = [
    rf"{pattern}{_CLOCK}"
    for pattern in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"{_WEEKDAY}{_DAY}{_SEPARATOR}?{_MONTH_NAME}{_SEPARATOR}?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH_NAME}{_SEPARATOR}{_DAY}{_SEPARATOR}{_YEAR}",
        rf"(?P<year>\d{{4}}){_SEPARATOR}{_MONTH_NAME}{_SEPARATOR}{_DAY}",
        rf"{_MONTH_NAME}{_SEPARATOR}(?P<year>\d{{4}})",
    )
]
# `01/02/2024`. The groups are named for the order dmy, and `_compute_days` permutes them.
_NUMERIC_DATE_PATTERN = rf"(?P<day>\d\d?)(?P<separator>[-/.])(?P<month>\d\d?)[-/.]{_YEAR}{_CLOCK}"
_TIME_PATTERNS = [
    r"(?P<sign>-)?(?:(?P<days>\d{1,5}) days?,? )?"
    rf"(?P<hour>\d{{1,6}}):(?P<minute>[0-5]\d){_SECONDS}{_MERIDIEM}",
    r"(?P<hour>\d\d?)\s?(?P<meridiem>[ap])\.?m\.?",
]
# Includes dates followed by a time that cannot be parsed, so that they are reported as errors.
DATE_PATTERN = "(?i:(?:{})(?:[t ,]+\\d\\d?:\\d\\d.*)?)".format(
    "|".join([*_ORDERED_DATE_PATTERNS, _NUMERIC_DATE_PATTERN])
)
TIME_PATTERN = f"(?i:{'|'.join(_TIME_PATTERNS)})"


class AmbiguousDateError(ValueError):
    """The strings are valid in several day-month orders, which disagree at `string_index`."""

    def __init__(self, string_index: int) -> None:
        super().__init__(string_index)
        self.string_index = string_index


class ParsedDates(NamedTuple):
    """The result of `parse_dates`. The arrays have one item per string, NaN if it is invalid."""

    days: np.ndarray  # since 1970-01-01, in UTC where the string has an offset
    local_days: np.ndarray  # the same without the offsets
    order: DateOrder | None  # None if no string has the form 01/02/2024
    time_zone: TimeZone


class _Fields:
    """The named groups of one pattern, for the strings at `indices` that match it."""

    def __init__(self, strings: pa.Array, indices: np.ndarray, pattern: str) -> None:
        self.indices = indices
        groups = pc.extract_regex(strings.take(indices), f"^(?:{pattern})$")
        self.groups = dict(zip(groups.type.names, groups.flatten(), strict=True))

    def get_text(self, name: str) -> pa.Array:
        return self.groups[name] if name in self.groups else pa.repeat("", len(self.indices))

    def has_text(self, name: str, pattern: str = ".+") -> np.ndarray:
        return match_pattern(self.get_text(name), pattern)

    def get_integers(self, name: str) -> np.ndarray:
        """Return the group as int64, with 0 where it did not take part in the match."""
        return pc.utf8_lpad(self.get_text(name), 1, "0").cast(pa.int64()).to_numpy()


def parse_dates(strings: pa.Array, order: DateOrder | None = None) -> ParsedDates:
    """Parse dates and timestamps.

    Parameters
    ----------
    strings
        The distinct strings of one column.
    order
        The order of day, month and year in strings such as `01/02/2024`. If None, the order in
        which the largest number of them are valid.

    Raises
    ------
    AmbiguousDateError
        If `order` is None and the strings do not determine it.
    """
    microseconds = np.zeros(len(strings), np.int64)
    offsets = np.zeros(len(strings), np.int64)
    is_valid, has_zone, is_numeric = np.zeros((3, len(strings)), bool)
    for pattern, fields in _iter_matches(strings, [*_ORDERED_DATE_PATTERNS, _NUMERIC_DATE_PATTERN]):
        if pattern == _NUMERIC_DATE_PATTERN:
            order = order or _infer_order(fields)
            days = _compute_days(fields, order)
            is_numeric[fields.indices] = True
        else:
            days = _compute_days(fields)
        clock, is_valid_clock = _compute_clock(fields)
        is_valid[fields.indices] = (
            ~np.isnan(days) & is_valid_clock & (clock <= MICROSECONDS_PER_DAY)
        )
        integer_days = np.nan_to_num(days).astype(np.int64)
        microseconds[fields.indices] = integer_days * MICROSECONDS_PER_DAY + clock
        minutes = fields.get_integers("offset_hour") * 60 + fields.get_integers("offset_minute")
        sign = np.where(fields.has_text("offset_sign", "-"), -1, 1)
        offsets[fields.indices] = sign * minutes * MICROSECONDS_PER_MINUTE
        has_zone[fields.indices] = fields.has_text("utc") | fields.has_text("offset_sign")
    # A spreadsheet in another locale converts some such dates, with day and month swapped, and
    # leaves the rest as text. A column with both forms therefore cannot be trusted.
    if (is_valid & ~is_numeric).any():
        is_valid &= ~is_numeric
    time_zone: TimeZone = "offset" if offsets.any() else "utc" if has_zone.any() else "none"
    if time_zone == "offset":
        is_valid &= has_zone
    return ParsedDates(
        np.where(is_valid, (microseconds - offsets) / MICROSECONDS_PER_DAY, np.nan),
        np.where(is_valid, microseconds / MICROSECONDS_PER_DAY, np.nan),
        order if is_numeric.any() else None,
        time_zone,
    )


def parse_times(strings: pa.Array) -> np.ndarray:
    """Return times of day and durations in hours, with NaN for an invalid string."""
    hours = np.full(len(strings), np.nan)
    has_seconds = np.zeros(len(strings), bool)
    for _, fields in _iter_matches(strings, _TIME_PATTERNS):
        clock, is_valid = _compute_clock(fields)
        days = fields.get_integers("days") * MICROSECONDS_PER_DAY
        # As in Python and pandas, the sign of `-1 day, 23:00:00` applies to the days alone.
        negated = np.where(fields.has_text("days"), clock - days, -clock)
        total = np.where(fields.has_text("sign"), negated, clock + days)
        hours[fields.indices] = np.where(is_valid, total / MICROSECONDS_PER_HOUR, np.nan)
        has_seconds[fields.indices] = fields.has_text("second")
    # Beside `1:02:10`, the string `59:30` probably means minutes and seconds.
    if has_seconds.any():
        hours[~has_seconds & (hours > 24)] = np.nan
    return hours


def _iter_matches(strings: pa.Array, patterns: list[str]) -> Iterator[tuple[str, _Fields]]:
    """Yield each pattern with the fields of the strings that no earlier pattern matched."""
    strings = pc.replace_substring_regex(pc.utf8_lower(strings), "[\u00a0\u202f]", " ")
    is_pending = np.ones(len(strings), bool)
    for pattern in patterns:
        if is_pending.any() and (is_match := is_pending & match_pattern(strings, pattern)).any():
            is_pending &= ~is_match
            yield pattern, _Fields(strings, np.flatnonzero(is_match), pattern)


def _infer_order(fields: _Fields) -> DateOrder:
    orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
    days = {order: _compute_days(fields, order) for order in orders}
    invalid_counts = {order: np.isnan(days[order]).sum() for order in orders}
    best, *ties = (
        order for order in orders if invalid_counts[order] == min(invalid_counts.values())
    )
    if best == "dmy" and fields.has_text("separator", r"\.").all():
        return best  # dates with dots are day-first by convention
    for order in ties:
        if (differs := np.nan_to_num(days[order] - days[best]) != 0).any():
            raise AmbiguousDateError(int(fields.indices[differs.argmax()]))
    return best


def _compute_days(fields: _Fields, order: DateOrder = "dmy") -> np.ndarray:
    """Return days since 1970-01-01, with NaN for an invalid date such as February 30."""
    groups = dict(zip(order, ("day", "month", "year"), strict=True))
    year, month, day = (fields.get_integers(groups[letter]) for letter in "ymd")
    if "month_name" in fields.groups:
        names = fields.get_text("month_name")
        name_indices = pc.index_in(names, pa.array(MONTH_NUMBERS, names.type)).to_numpy()
        month = np.array(list(MONTH_NUMBERS.values()))[name_indices]
    day = np.where(fields.has_text(groups["d"]), day, 1)
    is_short_year = ~fields.has_text(groups["y"], r"\d{4}")
    is_valid = (month >= 1) & (month <= 12) & ~(is_short_year & np.isin(year, AMBIGUOUS_YEARS))
    year = year + is_short_year * np.where(year < AMBIGUOUS_YEARS.start, 2000, 1900)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_valid &= dates.astype("datetime64[M]") == months
    return np.where(is_valid, dates.astype(np.int64), np.nan)


def _compute_clock(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    """Return the microseconds since midnight, and whether the hour is valid for its AM or PM."""
    hour, has_meridiem = fields.get_integers("hour"), fields.has_text("meridiem")
    is_valid = ~has_meridiem | (hour <= 12)
    hour = np.where(has_meridiem, hour % 12 + 12 * fields.has_text("meridiem", "p"), hour)
    seconds = (hour * 60 + fields.get_integers("minute")) * 60 + fields.get_integers("second")
    fraction = pc.utf8_rpad(fields.get_text("fraction"), 6, "0").cast(pa.int64()).to_numpy()
    return seconds * 1_000_000 + fraction, is_valid
