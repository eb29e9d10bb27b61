"""Conversion of a raw column of numbers, dates or times to float64."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fitstudy.study.data_options import format_data_option
from fitstudy.tables.datetime_parsing import AmbiguousDateError, parse_dates, parse_times
from fitstudy.tables.raw_column import RawColumn
from fitstudy.tables.schema import ColumnSchema
from fitstudy.tables.value_parsing import (
    UNIT,
    NumberFormat,
    extract_units,
    is_number,
    match_pattern,
    parse_numbers,
)

MAX_MULTI_SELECT_OPTION = 20
MULTI_SELECT_SAMPLE_SIZE = 10_000
MISSING_OPTION, CATEGORICAL_OPTION = map(format_data_option, ("missing", "categorical"))
DECIMAL_OPTION, DATE_ORDER_OPTION = map(format_data_option, ("decimal", "date_order"))


class NumericColumn(NamedTuple):
    values: np.ndarray  # finite, or NaN where missing
    schema: ColumnSchema  # without a range


def convert_numeric_column(column: RawColumn, *, use_local_time: bool = False) -> NumericColumn:
    """Convert `column` to numbers: dates to days since 1970-01-01, and times to hours.

    Timestamps with an offset are converted to UTC unless `use_local_time` is true.

    Raises
    ------
    InvalidCellError
        If a cell is invalid or ambiguous, or contradicts `column.training_schema`.
    """
    if column.unique_strings is None:
        values, schema = column.values, ColumnSchema(name=column.name, type="number")
    else:
        parsed, schema = _parse_strings(column, column.unique_strings, use_local_time)
        parsed[column.is_missing_number] = np.nan
        values = parsed[column.values]
        is_invalid = np.isnan(parsed) & ~column.is_missing_number
        if is_invalid.any():
            cell_index = int(is_invalid[column.values].argmax())
            raise column.create_error(cell_index, _describe_invalid_cell(column, cell_index))
    if column.missing_markers:
        values = np.where(np.isin(values, _parse_markers(column)), np.nan, values)
    if (is_infinite := np.isinf(values)).any():
        message = f"the number is infinite. Correct it, or list it under {MISSING_OPTION}."
        raise column.create_error(int(is_infinite.argmax()), message)
    if (is_missing := np.isnan(values)).all():
        return NumericColumn(values, ColumnSchema(name=column.name))
    if column.training_schema is None:
        _reject_multi_select(column, values, schema)
    elif not _is_compatible(schema, column.training_schema):
        cell_index = int(is_missing.argmin())
        raise column.create_error(cell_index, _describe_invalid_cell(column, cell_index))
    return NumericColumn(values, schema)


def _parse_strings(column: RawColumn, strings: pa.Array, use_local_time: bool) -> NumericColumn:
    """Return the value of each of `strings`, NaN if it is invalid, and their format."""
    expected = column.training_schema
    numeric_type = (expected and expected.type) or column.numeric_type
    if numeric_type == "time":
        return NumericColumn(parse_times(strings), ColumnSchema(name=column.name, type="time"))
    if numeric_type == "date":
        return _parse_date_strings(column, strings, use_local_time)
    values, unit = parse_numbers(strings, column.reader.number_format), None
    if (match_pattern(strings, f".*{UNIT}.*") & column.type_masks["number"]).any():
        units = extract_units(strings).dictionary_encode()
        unit_indices = units.indices.to_numpy()
        cell_counts = np.bincount(unit_indices, column.string_counts * column.type_masks["number"])
        values[unit_indices != cell_counts.argmax()] = np.nan
        unit = units.dictionary[cell_counts.argmax()].as_py() or None
    return NumericColumn(values, ColumnSchema(name=column.name, type="number", unit=unit))


def _parse_date_strings(
    column: RawColumn, strings: pa.Array, use_local_time: bool
) -> NumericColumn:
    expected = column.training_schema
    order = column.reader.options.date_order or (expected.date_order if expected else None)
    # A declared marker such as 9999-12-31 is no evidence of the order or the time zone.
    is_present = ~column.is_missing_number
    try:
        dates = parse_dates(strings.filter(is_present), order)
    except AmbiguousDateError as error:
        string_index = np.flatnonzero(is_present)[error.string_index]
        cell_index = int((column.values == string_index).argmax())
        raise column.create_error(
            cell_index,
            f"{column.format_cell(cell_index)} is not a date with an evident order of day and "
            f"month. Set {DATE_ORDER_OPTION} to dmy, mdy or ymd, or write it as 2024-12-31.",
        ) from None
    values = np.full(len(strings), np.nan)
    values[is_present] = dates.local_days if use_local_time else dates.days
    schema = ColumnSchema(
        name=column.name, type="date", date_order=dates.order, time_zone=dates.time_zone
    )
    return NumericColumn(values, schema)


def _parse_markers(column: RawColumn) -> np.ndarray:
    """Return the declared markers as numbers. They may have the file's decimal mark or a point."""
    markers = pa.array(column.missing_markers, pa.large_string())
    values = parse_numbers(markers, column.reader.number_format)
    point_values = parse_numbers(markers, NumberFormat(".", is_certain=False))
    return np.where(np.isnan(values), point_values, values)


def _is_compatible(actual: ColumnSchema, expected: ColumnSchema) -> bool:
    """Return whether values in the format `actual` are on the scale of `expected`."""
    if expected.type is None:
        return True
    if actual.type != expected.type or {actual.time_zone, expected.time_zone} == {"none", "offset"}:
        return False
    # A currency sign does not change the value, and spreadsheets omit it. A percent sign does.
    units = {actual.unit, expected.unit}
    return len(units) == 1 or (None in units and "%" not in units)


def _describe_invalid_cell(column: RawColumn, cell_index: int) -> str:
    cell, expected = column.format_cell(cell_index), column.training_schema
    text = cell[1:-1]
    is_numeral = is_number(text) and column.numeric_type == "number"
    has_unclear_mark = (
        is_numeral
        and column.unique_strings is not None
        and np.isnan(parse_numbers(pa.array([text]), column.reader.number_format)[0])
    )
    if has_unclear_mark and (expected is None or expected.type in ("number", None)):
        hint = "" if expected else f" If it is a label, list the column under {CATEGORICAL_OPTION}."
        return (
            f"{cell} has an unclear decimal mark, or another mark than the rest of the file. "
            f"Correct it, or set {DECIMAL_OPTION} to '.' or ','.{hint}"
        )
    if expected is not None and expected.type is not None:
        return (
            f"{cell} does not match the training file, in which this column held "
            f"{expected.describe_format()}. Write it in that format, or leave the cell empty."
        )
    if is_numeral:
        return f"{cell} has another unit than the rest of the column. Use one unit throughout."
    description = {
        "number": "a number",
        "date": "a date in the format of the rest of the column, such as 2024-12-31",
        "time": "a time such as 08:30 or 1:02:10",
    }[column.numeric_type]
    return (
        f"{cell} is not {description}. Correct it, list it under {MISSING_OPTION}, or list the "
        f"column under {CATEGORICAL_OPTION}."
    )


def _reject_multi_select(column: RawColumn, values: np.ndarray, schema: ColumnSchema) -> None:
    """Raise if values with an inferred decimal comma may be lists of options, such as `1,2`."""
    reader = column.reader
    if reader.number_format.decimal != "," or reader.options.decimal is not None:
        return
    if schema.type != "number" or schema.unit is not None:
        return
    sample = values[:MULTI_SELECT_SAMPLE_SIZE]
    if _is_multi_select(sample[~np.isnan(sample)], reader.file_format.separator == ","):
        cell_index = int((sample % 1 > 0).argmax())
        raise column.create_error(
            cell_index,
            f"{column.format_cell(cell_index)} may be a list of options or a decimal number. For "
            f"options, list the column under {CATEGORICAL_OPTION}. For numbers, set "
            f"{DECIMAL_OPTION} to ','.",
        )


def _is_multi_select(values: np.ndarray, is_comma_separated: bool) -> bool:
    """Return whether the integer and fractional digits of `values` look like option numbers."""
    if not len(values) or values.min() < 1 or values.max() >= MAX_MULTI_SELECT_OPTION + 1:
        return False
    single_options, pairs = set(), []
    for value in np.unique(values).tolist():
        integer, fraction = str(value).split(".")
        if fraction == "0":
            single_options.add(int(integer))
        elif fraction.startswith("0") or int(fraction) > MAX_MULTI_SELECT_OPTION:
            return False
        else:
            # `1,10` was parsed as 1.1.
            is_ten = fraction == "1" and 10 in values
            pairs.append((int(integer), 10 if is_ten else int(fraction)))
    if all(second == 5 for _, second in pairs) or any(first == second for first, second in pairs):
        return False  # integers and halves, or a pair that no list would hold
    # Comma-separated files rarely have decimal commas, so less evidence suffices there.
    if is_comma_separated and len(pairs) > 1 and all(first < second for first, second in pairs):
        return True
    paired_options = {option for pair in pairs for option in pair}
    return len(paired_options & single_options) * 2 > len(paired_options)
