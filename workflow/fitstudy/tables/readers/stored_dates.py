"""Dates and times of Stata, SPSS and SAS, which are numbers with a display format."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.tables.readers.arrow_columns import convert_arrow_column

SECOND, DAY = 10**6, 86_400 * 10**6  # in microseconds
EPOCH_1960, EPOCH_1582 = np.datetime64("1960-01-01", "us"), np.datetime64("1582-10-14", "us")
MIN_DATE, MAX_DATE = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31T23:59:59", "us")
MAX_YEARS = 10_000
WEEKS_PER_STATA_YEAR = 52


class TimeScale(NamedTuple):
    """The meaning of a stored number: `step` times `unit`, from `epoch`."""

    step: int
    epoch: np.datetime64 | None  # None for a duration or a time of day
    unit: Literal["microsecond", "week", "month"] = "microsecond"


# By package, patterns for the start of a display format. The first match applies.
TIME_SCALES = {
    "Stata": {
        r"%-?t[cC]\+?[Hh][Hh][^CcYyJjNnDd]*$": TimeScale(SECOND // 1000, None),
        r"%-?t[cC]": TimeScale(SECOND // 1000, EPOCH_1960),
        r"%-?t?d": TimeScale(DAY, EPOCH_1960),
        r"%-?tw": TimeScale(1, EPOCH_1960, "week"),
        r"%-?tm": TimeScale(1, EPOCH_1960, "month"),
        r"%-?tq": TimeScale(3, EPOCH_1960, "month"),
        r"%-?th": TimeScale(6, EPOCH_1960, "month"),
    },
    "SPSS": {
        r"[DM]?TIME": TimeScale(SECOND, None),
        r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR": TimeScale(SECOND, EPOCH_1582),
    },
    "SAS": {
        r"(TIME(AMPM)?|TOD|HHMM|HOUR|MMSS|NLTIME|(IS|[BE])8601TM)[\d.]*$": TimeScale(SECOND, None),
        r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*"
        r"|(IS|[BE])8601D[NTZ])[\d.]*$": TimeScale(SECOND, EPOCH_1960),
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|YEAR"
        r"|(WEEK|WORD)DAT[EX]|NLDATE[A-Z]*|(IS|[BE])8601DA)[\d.]*$": TimeScale(DAY, EPOCH_1960),
    },
}


def find_time_scale(package: str, display_format: str) -> TimeScale | None:
    """Return the scale of a number with `display_format`, or None if it is no date or time."""
    text = display_format if package == "Stata" else display_format.upper()
    scales = TIME_SCALES[package].items()
    return next((scale for pattern, scale in scales if re.match(pattern, text)), None)


def format_times(column: pa.ChunkedArray, scale: TimeScale) -> pa.ChunkedArray:
    """Return the float64 `column` as text such as `2024-01-31 08:30:00`, or `36:15:00`.

    A number outside the years 1 to 9999 is written as a number, and is reported as an invalid
    cell only if a study uses the column.
    """
    numbers = column.to_numpy()
    step_days = {"microsecond": 1 / DAY, "week": 7, "month": 30}[scale.unit] * scale.step
    is_valid = np.abs(numbers) < MAX_YEARS * 366 / step_days
    numbers = np.where(is_valid, numbers, 0)
    if scale.unit == "microsecond":
        # The fraction is scaled separately, because the product exceeds the precision of float64.
        fractions, integers = np.modf(numbers)
        offsets = integers.astype(np.int64) * scale.step
        values = (offsets + np.rint(fractions * scale.step).astype(np.int64)).astype("m8[us]")
        values = values if scale.epoch is None else scale.epoch + values
    else:
        values = _convert_periods(np.floor(numbers).astype(np.int64) * scale.step, scale.unit)
    if scale.epoch is not None:
        is_valid &= (values >= MIN_DATE) & (values <= MAX_DATE)
        units = ("M8[D]", "M8[s]", "M8[us]")
        values = values.astype(next(u for u in units if (values.astype(u) == values).all()))
    times = pa.chunked_array([pa.array(values, mask=~is_valid)])
    texts = (convert_arrow_column(each, ".", as_text=True) for each in (times, column))
    return pc.coalesce(*texts)


def _convert_periods(counts: np.ndarray, unit: str) -> np.ndarray:
    """Return the first instant of each month or Stata week, counted from 1960."""
    if unit == "month":
        return (EPOCH_1960.astype("M8[M]") + counts.astype("m8[M]")).astype("M8[us]")
    years, weeks = np.divmod(counts, WEEKS_PER_STATA_YEAR)
    first_days = (EPOCH_1960.astype("M8[Y]") + years.astype("m8[Y]")).astype("M8[us]")
    return first_days + weeks.astype("m8[W]")
