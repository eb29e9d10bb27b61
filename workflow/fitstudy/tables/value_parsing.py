"""Parsing of numbers and missing-value markers in cell text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_LABELS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?")
# Lowercase markers for numeric columns. In a categorical column, `None` or `-` may be a level.
MISSING_NUMBERS = frozenset(
    [marker.lower() for marker in MISSING_LABELS]
    + ["", "none", "missing", "n.a.", "nat", "-", "--", "---", "–", "—", ".", "..", "...", "…"]
    + ["*" * count for count in range(1, 7)]
)
THOUSANDS_MARKS = {".": ",", ",": "."}  # by decimal mark
# The patterns below are valid in both Python's `re` and Arrow's RE2.
UNIT_SYMBOLS = "$€£¥₹%"
UNIT = f"[{UNIT_SYMBOLS}]"
GROUP_SEPARATOR = "[ '’\u00a0\u2009\u202f]"
INVISIBLE = "[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]"
INFINITY = "(?i:inf|infinity)"


def build_plain_number_pattern(decimal: str) -> str:
    """Return a pattern for numbers such as `-1.5e3`, with `decimal` as the decimal mark."""
    return rf"[-+]?(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def build_number_pattern(decimal: str) -> str:
    """Return a pattern for plain numbers and for `1,234.5`, `(12)`, `12-`, `$ 3` and `4%`."""
    space = GROUP_SEPARATOR
    group = f"(?:[{THOUSANDS_MARKS[decimal]}]|{space})"
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    digits = rf"(?:(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?|{INFINITY})"
    signed = rf"(?:[-+−]?(?:{UNIT}{space}?)?|{UNIT}{space}?[-−]){digits}(?:{space}?{UNIT})?"
    return rf"(?:{signed}|{UNIT}?{digits}-|\({UNIT}?{digits}\))"


NUMBER = {mark: re.compile(build_number_pattern(mark), re.ASCII) for mark in THOUSANDS_MARKS}
PLAIN_NUMBER = {
    mark: re.compile(build_plain_number_pattern(mark), re.ASCII) for mark in THOUSANDS_MARKS
}
ANY_NUMBER_PATTERN = "|".join(pattern.pattern for pattern in NUMBER.values())
# The first alternative is redundant, and matches most numbers several times faster.
ANY_NUMBER = re.compile(rf"-?\d+\.?\d*|{ANY_NUMBER_PATTERN}", re.ASCII)


class NumberFormat(NamedTuple):
    """The decimal mark of a file. Unless `is_certain`, `1,234` is ambiguous and is not parsed."""

    decimal: str
    is_certain: bool


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return ANY_NUMBER.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a missing-value marker."""
    return cell.lower() not in MISSING_NUMBERS and not is_number(cell)


def infer_number_format(cells: Iterable[str], customary: str) -> NumberFormat:
    """Return the decimal mark that `cells` show, or the mark `customary` if they show none."""
    alternative = THOUSANDS_MARKS[customary]
    votes = {customary: 0, alternative: 0}
    ambiguous_count = 0
    for cell in cells:
        if "." not in cell and "," not in cell:
            continue
        valid_marks = [mark for mark in votes if NUMBER[mark].fullmatch(cell)]
        if len(valid_marks) == 1:
            votes[valid_marks[0]] += 1
        ambiguous_count += len(valid_marks) == 2 and customary in cell
    # Ambiguous cells count for `customary`, so that one typo cannot turn every 1.234 into 1234.
    if votes[alternative] > votes[customary] + ambiguous_count:
        return NumberFormat(alternative, is_certain=True)
    return NumberFormat(customary, is_certain=votes[customary] > 0)


def match_pattern(strings: pa.Array, pattern: str) -> np.ndarray:
    """Return a boolean mask of the `strings` that match `pattern` in full."""
    return pc.match_substring_regex(strings, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def match_missing_numbers(strings: pa.Array, declared_markers: Iterable[str]) -> np.ndarray:
    """Return a boolean mask of the `strings` that mark a missing value in a numeric column."""
    markers = [*MISSING_NUMBERS, *(marker.lower() for marker in declared_markers)]
    is_marker = pc.is_in(pc.utf8_lower(strings), pa.array(markers, strings.type))
    return is_marker.to_numpy(zero_copy_only=False)


def extract_units(strings: pa.Array) -> pa.Array:
    """Return the currency or percent sign of each string, or the empty string."""
    return pc.replace_substring_regex(strings, f"[^{UNIT_SYMBOLS}]+", "")


def parse_numbers(strings: pa.Array, number_format: NumberFormat) -> np.ndarray:
    """Return the correctly rounded float64 of each string; NaN if it is invalid or ambiguous."""
    decimal, thousands = number_format.decimal, THOUSANDS_MARKS[number_format.decimal]
    is_valid = match_pattern(strings, PLAIN_NUMBER[decimal].pattern)
    if not is_valid.all():
        is_valid = match_pattern(strings, NUMBER[decimal].pattern)
        is_valid &= ~match_pattern(strings, ".*%.+|.*[a-zA-Z].*%")  # `%5` and `1e3%`
        if not number_format.is_certain:
            has_thousands_mark = match_pattern(strings, f".*[{thousands}].*")
            is_valid &= ~(has_thousands_mark & match_pattern(strings, NUMBER[thousands].pattern))
        replacements = {
            r"^([^eE]*)%$": r"\1e-2",  # an exponent avoids the second rounding of a division
            "^(.*)-$": r"-\1",
            "[−(]": "-",
            f"[{thousands})]|{UNIT}|{GROUP_SEPARATOR}": "",
        }
        for pattern, replacement in replacements.items():
            strings = pc.replace_substring_regex(strings, pattern, replacement)
    values = np.full(len(strings), np.nan)
    values[is_valid] = pc.replace_substring(strings.filter(is_valid), ",", ".").cast(pa.float64())
    return values
