"""What was learned about the training file, by which test and prediction files are read."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from fitstudy.study.data_options import DateOrder
from fitstudy.tables.datetime_parsing import TimeZone
from fitstudy.tables.file_format import FileFormat

type NumericType = Literal["number", "date", "time"]

DATE_EXAMPLES = {None: "2024-12-31", "dmy": "31/12/2024", "mdy": "12/31/2024", "ymd": "24/12/31"}
MAX_EXAMPLE_LEVELS = 3


class ColumnSchema(BaseModel):
    """The format and the values of one column in the rows that a study uses.

    The field names are stored in table.json and models.json, and must not change.

    Attributes
    ----------
    type
        None for a numeric column whose format is unknown, because it was empty or the model was
        saved without a schema. Dates are days since 1970-01-01, and times are hours.
    unit
        The percent or currency sign of a column of numbers.
    date_order
        The order of day, month and year, if the dates had the form 01/02/2024.
    time_zone
        Whether the dates had UTC offsets.
    minimum, maximum
        The range of a numeric column.
    levels
        The sorted levels of a category.
    source
        For a calendar feature, the column of dates, which the other attributes then describe.
    has_codes
        Whether numerals among the levels are compared as text, so that 3.1 is not 3.10.
    """

    model_config = ConfigDict(frozen=True)

    name: str
    type: NumericType | Literal["category"] | None = None
    unit: str | None = None
    date_order: DateOrder | None = None
    time_zone: TimeZone | None = None
    minimum: float | None = None
    maximum: float | None = None
    levels: tuple[str, ...] | None = None
    source: str | None = None
    has_codes: bool = False

    @property
    def source_name(self) -> str:
        """The name of the column that is read from a file."""
        return self.name if self.source is None else self.source

    def describe_format(self) -> str:
        """Return a noun phrase for messages, such as `percentages such as 12%`."""
        if self.levels is not None:
            return f"labels such as {', '.join(map(repr, self.levels[:MAX_EXAMPLE_LEVELS]))}"
        if self.type == "date" and self.time_zone == "offset":
            return "dates with a UTC offset, such as 2024-12-31 08:30+01:00"
        if self.type == "date":
            return f"dates such as {DATE_EXAMPLES[self.date_order]}"
        if self.type == "time":
            return "times such as 08:30"
        if self.unit == "%":
            return "percentages such as 12%"
        return f"amounts in {self.unit}" if self.unit else "plain numbers"

    def describe_range(self) -> str:
        """Return `minimum` and `maximum` for messages, in the unit of the column."""
        return " to ".join(self._format_value(value or 0) for value in (self.minimum, self.maximum))

    def _format_value(self, value: float) -> str:
        if self.type == "date":
            return str(np.datetime64(int(value // 1), "D"))
        if self.unit == "%":
            return f"{value * 100:g}%"
        return f"{value:g} h" if self.type == "time" else f"{value:g}"


class TableSchema(BaseModel):
    """The format of the training file, and the schema of each column that is read from it."""

    model_config = ConfigDict(frozen=True)

    file_format: FileFormat
    columns: tuple[ColumnSchema, ...]

    @cached_property
    def columns_by_name(self) -> dict[str, ColumnSchema]:
        return {column.name: column for column in self.columns}
