"""The `data` section of a study file."""

import codecs
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from fitstudy.study.section import NonEmptyStrings, Section, Strings

type DateOrder = Literal["dmy", "mdy", "ymd"]

ALL_COLUMNS = "*"  # the key of `missing` whose markers apply to every column
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def format_data_option(key: str) -> str:
    """Return `key` as messages name it: the study key, then the command-line option."""
    return f"data.{key} (--{key.replace('_', '-')})"


class DataOptions(Section):
    """The file of a study, its row filters and how to read it. None means detect or default."""

    path: str
    where: dict[str, NonEmptyStrings] = {}
    exclude: dict[str, NonEmptyStrings] = {}
    url: str | None = None
    sha256: str | None = None
    credit: str | None = None
    id: str | None = None  # the column that identifies a row
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None  # a space stands for any run of blanks
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None  # of dates such as 01/02/2024
    header: int | None = Field(None, ge=0)  # the line of the column names; 0 if there is none
    first_row: int | None = Field(None, ge=1)  # the line of the first data row
    missing: dict[str, Strings] | None = None  # markers by column name or ALL_COLUMNS
    categorical: Strings = ()
    verbatim: Strings = ()  # text columns without default markers, numerals or case folding
    match_case: bool = False

    @field_validator("header", mode="before")
    @classmethod
    def _parse_header(cls, value: Any) -> Any:
        return {"none": 0, "false": 0, "true": 1}.get(str(value).lower(), value)

    @field_validator("missing", mode="before")
    @classmethod
    def _wrap_marker_list(cls, value: Any) -> Any:
        if value is None or isinstance(value, dict):
            return value
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            raise ValueError(
                "expected a list or a mapping. For both, write {'*': [VALUES], COLUMN: [VALUES]}."
            )
        return {ALL_COLUMNS: value}

    @field_validator("separator")
    @classmethod
    def _validate_separator(cls, value: str | None) -> str | None:
        separator = value and SEPARATOR_NAMES.get(value, value)
        if separator is not None and (
            len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'
        ):
            raise ValueError("give one character such as ';', or the word tab or space.")
        return separator

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, value: str | None) -> str | None:
        try:
            "".encode(value or "utf-8")
        except LookupError:
            raise ValueError(f"'{value}' is unknown. Try utf-8, utf-16, cp1252 or gbk.") from None
        return value and codecs.lookup(value).name

    @model_validator(mode="after")
    def _validate_download(self) -> DataOptions:
        if (self.url is None) != (self.sha256 is None):
            raise ValueError("url and sha256 go together. Give both or neither.")
        if self.url is not None and not self.url.startswith(("https://", "http://")):
            raise ValueError("url must start with https:// or http://.")
        if self.sha256 is not None and (
            len(self.sha256) != 64 or self.sha256.strip("0123456789abcdef")
        ):
            raise ValueError("sha256 must be the 64 digits and letters that sha256sum prints.")
        return self
