"""Conversion of typed Arrow columns to the text or numbers that a `TableReader` returns."""

import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.tables.readers.text import format_duration


def normalize_type(data_type: pa.DataType) -> pa.DataType:
    """Return `data_type` without dictionary encoding, and with one layout for text and bytes."""
    if pa.types.is_dictionary(data_type):
        data_type = data_type.value_type
    if data_type in (pa.string(), pa.string_view()):
        return pa.large_string()
    return pa.large_binary() if data_type in (pa.binary(), pa.binary_view()) else data_type


def convert_arrow_column(column: pa.ChunkedArray, decimal: str, as_text: bool) -> pa.ChunkedArray:
    """Return `column` as text with the mark `decimal`. Numbers are unchanged unless `as_text`."""
    data_type = column.type
    if not as_text and (pa.types.is_floating(data_type) or pa.types.is_integer(data_type)):
        return column
    if pa.types.is_duration(data_type):
        microseconds = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        distinct = microseconds.unique().drop_null()
        texts = pa.array(map(format_duration, distinct.to_pylist()), pa.large_string())
        return pa.chunked_array([texts]).take(pc.index_in(microseconds, distinct))
    text = column.cast(pa.large_string())
    if pa.types.is_timestamp(data_type) and data_type.tz is not None:
        return pc.replace_substring_regex(text, r"([-+]\d\d)(\d\d)$", r"\1:\2")
    if pa.types.is_floating(data_type) or pa.types.is_decimal(data_type):
        return pc.replace_substring(text, ".", decimal)
    return text
