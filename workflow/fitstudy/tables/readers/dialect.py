"""Detecting the encoding, the separator and the decimal mark of a text table."""

import re
from collections import Counter
from collections.abc import Collection

import chardet
from chardet.registry import lookup_encoding

from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.value_parsing import NUMBER, NumberFormat, infer_number_format, is_number

ENCODING_SAMPLE_BYTES = 4_000_000
UNICODE_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32"),
)
# A table has too little text to distinguish one single-byte encoding from another.
LEGACY_ENCODINGS = ("cp1252", "gb18030", "big5hkscs", "cp932", "cp949")
# Of two separators with equal scores the earlier is chosen: `1,5;2,5` has decimal commas.
SEPARATORS = ("\t", ";", "|", ",", " ")
NON_ASCII_WORD = re.compile(r"[A-Za-z]*[^\x00-\x7f][@-{}~\x80-\U0010ffff]*")
# As cp1252, a double-byte character is two non-ASCII characters, or a symbol and an ASCII one.
# The symbols of units and prices, as in `°C`, are exempt.
GARBLED_WORD = re.compile(r"(?!([^\w])\1+$)[^\x00-\x7f]{2,}|(?![°£€])[^\w\x00-\x7f][@-~]")


def detect_encoding(head: bytes, training_encoding: str | None) -> str | None:
    """Return the encoding of a file that starts with `head`, or None if it is not text.

    The candidates are the Unicode encodings and either `training_encoding` or, without one,
    `LEGACY_ENCODINGS`.
    """
    if training_encoding is not None and lookup_encoding(training_encoding) is None:
        return training_encoding  # a stated codec for which chardet has no model
    others = LEGACY_ENCODINGS if training_encoding is None else (training_encoding,)
    encoding = chardet.detect(
        head,
        max_bytes=ENCODING_SAMPLE_BYTES,
        include_encodings=(*UNICODE_ENCODINGS, *others),
        no_match_encoding=others[0],
        compat_names=False,
    )["encoding"]
    if encoding in ("ascii", "utf-8-sig"):
        return "utf-8"
    if encoding is None or encoding in UNICODE_ENCODINGS:
        return encoding
    return training_encoding or encoding  # chardet may name a superset of the training encoding


def find_garbled_word(text: str) -> str | None:
    """Return a word such as `Ìîñêâà` or `¨k` if most non-ASCII words of `text` are like it.

    Western text has no such words, so they show that cp1252 is the wrong encoding. Which one is
    right cannot be detected from isolated characters: they are valid in several encodings.
    """
    words = NON_ASCII_WORD.findall(text)
    garbled = list(filter(GARBLED_WORD.fullmatch, words))
    return garbled[0] if 2 * len(garbled) > len(words) else None


def detect_separator(lines: list[str], training_separator: str | None) -> str:
    """Return the separator that splits the nonblank `lines` most evenly.

    `training_separator` is chosen among equals, and for a file that may have a single column.
    """
    unquoted = re.sub(r'"[^"]*"', "q", "".join(lines)).splitlines()
    candidates = [training_separator, *SEPARATORS] if training_separator else SEPARATORS
    scores = {separator: _score_separator(unquoted, separator) for separator in candidates}
    best = max(scores, key=scores.__getitem__)
    if scores[best] == 0:
        return training_separator or ","
    if training_separator and scores[training_separator] == 0:
        # The spaces of `New York` and the comma of `1,5` do not separate columns.
        is_one_column = (best == "," and "," not in unquoted[0]) and all(
            is_number(line.strip()) for line in unquoted[1:] if "," in line
        )
        is_table = scores[best] == 1 and any(map(is_number, unquoted[-1].split()))
        if is_one_column or (best == " " and not is_table):
            return training_separator
    # With equal scores, `1,5;2,5` is split at the semicolon even after training with commas.
    if best == "," and (tied := [other for other in "\t;|" if scores[other] == scores[best]]):
        return tied[0]
    return best


def _score_separator(lines: list[str], separator: str) -> float:
    """Return the share of `lines` with the most frequent cell count above 1; 0 up to a third."""
    if separator == " ":
        # Spaces beside another separator are padding.
        counts = [len(line.split()) for line in lines if not re.search(r"[,;|]\s|\s[,;|]", line)]
    else:
        counts = [line.count(separator) + 1 for line in lines]
    frequency = max(Counter(count for count in counts if count > 1).values(), default=0)
    return frequency / len(lines) if frequency * 3 > len(lines) else 0


def detect_number_format(
    cells: Collection[str], separator: str | None, training_format: FileFormat | None
) -> NumberFormat:
    """Return the decimal mark that `cells` show, or else that of `training_format`.

    The training file's mark is certain only for a file with the same `separator`, since another
    separator suggests another locale. Without either, the mark is the one customary for it.
    A workbook has no `separator`.
    """
    if training_format is None or training_format.decimal is None:
        return infer_number_format(cells, customary="," if separator == ";" else ".")
    inferred = infer_number_format(cells, customary=training_format.decimal)
    is_certain = inferred.is_certain or separator == training_format.separator
    return NumberFormat(inferred.decimal, is_certain)


def is_ambiguous_number(cell: str) -> bool:
    """Return whether the value of `cell` depends on the decimal mark, as that of `1.234` does."""
    has_mark = "." in cell or "," in cell
    return has_mark and all(pattern.fullmatch(cell) for pattern in NUMBER.values())
