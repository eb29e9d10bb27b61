"""Columns of codes with value labels, as statistical packages store categories."""

from collections import Counter
from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.tables.readers.arrow_columns import convert_arrow_column
from fitstudy.tables.readers.text import normalize_text

MAX_EXACT_INTEGER = 2**53

type Code = float | str


def format_code(code: Code) -> str:
    """Return `code` as text, with no decimals for an integer."""
    return code if isinstance(code, str) else str(code).removesuffix(".0")


def convert_to_text(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Return `column` as text. Integers stored as float64 get no exponent."""
    if column.type == pa.float64():
        is_integer = pc.and_(
            pc.equal(pc.floor(column), column),
            pc.less_equal(pc.abs(column), float(MAX_EXACT_INTEGER)),
        )
        if pc.all(is_integer).as_py():
            column = column.cast(pa.int64())
    return convert_arrow_column(column, decimal, as_text=True)


def clean_labels(labels: Mapping[Code, str]) -> dict[Code, str]:
    """Drop the labels that are empty or repeat their code, and make the others distinct.

    Codes that share a label become `LABEL (CODE)`, so that they remain separate levels.
    """
    normalized = {code: normalize_text(label) for code, label in labels.items()}
    kept = {code: text for code, text in normalized.items() if text not in ("", format_code(code))}
    counts = Counter(text.casefold() for text in kept.values())
    return {
        code: text if counts[text.casefold()] == 1 else f"{text} ({format_code(code)})"
        for code, text in kept.items()
    }


def apply_labels(column: pa.ChunkedArray, labels: Mapping[Code, str]) -> pa.ChunkedArray:
    """Return the label of each code of `column`, or the code as text if it has none."""
    codes = column.unique().drop_null()
    texts = [labels.get(code) or format_code(code) for code in codes.to_pylist()]
    return pa.chunked_array([pa.array(texts, pa.large_string())]).take(pc.index_in(column, codes))


def remove_codes(column: pa.ChunkedArray, markers: Collection[str]) -> pa.ChunkedArray:
    """Return `column` with nulls for the codes whose text is among `markers`."""
    distinct = column.unique().drop_null().to_pylist()
    codes = [code for code in distinct if format_code(code) in markers]
    return pc.if_else(pc.is_in(column, pa.array(codes, column.type)), None, column)
