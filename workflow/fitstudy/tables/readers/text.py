"""The text of column names and cells."""

import re
import unicodedata

from fitstudy.tables.value_parsing import INVISIBLE


def normalize_text(text: str) -> str:
    """Return `text` in NFC, without invisible characters and with whitespace collapsed."""
    if not (text.isascii() and text.isprintable()):
        text = re.sub(INVISIBLE, "", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def format_duration(microseconds: int) -> str:
    """Return a duration as `[-]HH:MM:SS[.ffffff]`, in which the hours may exceed 24."""
    seconds, fraction = divmod(abs(microseconds), 1_000_000)
    sign = "-" if microseconds < 0 else ""
    text = f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{fraction:06}" if fraction else text
