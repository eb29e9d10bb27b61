"""Conversion of a raw column of labels to levels and their indices."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal

import numpy as np

from fitstudy.errors import StudyError, format_suggestion
from fitstudy.tables.raw_column import RawColumn
from fitstudy.tables.readers.text import normalize_text
from fitstudy.tables.value_parsing import MISSING_LABELS, PLAIN_NUMBER

MAX_LEVELS = 1_000
MAX_SUGGESTION_CANDIDATES = 5_000
# Chinese and Japanese keyboards type Ａ for A. NFKC would undo that, but also turn m² into m2.
FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
ZERO_FRACTION = re.compile(r"(?<=\d)\.0*$")
PADDED_FRACTION = re.compile(r".*[.,]\d*[1-9]0+")
HUGE_EXPONENT = re.compile(r"[eE][-+]?\d{4}")


class CategoricalColumn:
    """A raw column whose cells are assigned to levels.

    Labels that differ in case, character width or whitespace are one level, named by the most
    frequent label. Numerals are compared by value, unless the column has codes: then `3.1` and
    `3.10`, or `7` and `007`, are distinct. A column has codes if `data.categorical` lists it, or
    if it consists mainly of text.

    Parameters
    ----------
    column
        A column that was read as text. Its labels are matched to the levels of its
        `training_schema`, if it has one, and those without a match become new levels.

    Attributes
    ----------
    levels
        The sorted levels that occur in `column`.
    merged_labels
        The level of each label that differs from the name of its level.
    missing_markers
        The non-empty strings of `column` that were read as missing values.
    """

    def __init__(self, column: RawColumn) -> None:
        assert column.unique_strings is not None, "column must be read as text"
        self._column = column
        schema = column.training_schema
        self.has_codes = (
            schema.has_codes
            if schema
            else column.is_declared_categorical or column.inferred_type == "category"
        )
        declared = column.missing_markers
        markers = ("", *(MISSING_LABELS if declared is None else declared))
        self._marker_keys = {self._get_marker_key(self._normalize_label(text)) for text in markers}

        strings = column.unique_strings.to_pylist()
        labels = [self._parse_label(text) for text in strings]
        if not self.has_codes and column.inferred_type == "number":
            for index in np.flatnonzero(column.is_missing_number):
                labels[index] = None
        label_counts: Counter[str] = Counter()
        for label, count in zip(labels, column.string_counts.tolist(), strict=True):
            if label is not None:
                label_counts[label] += count
        by_frequency = sorted(label_counts, key=lambda label: (-label_counts[label], label))
        level_by_label = self._assign_levels(by_frequency, (schema and schema.levels) or ())
        self._string_levels = [None if label is None else level_by_label[label] for label in labels]
        self.levels = sort_levels(set(level_by_label.values()))
        self.merged_labels = {
            label: level
            for label, level in level_by_label.items()
            if label != level and _normalize_numeral(label) != _normalize_numeral(level)
        }
        self.missing_markers = sorted(
            text for text, label in zip(strings, labels, strict=True) if text and label is None
        )

    def encode_levels(self, levels: Sequence[str]) -> np.ndarray:
        """Return each cell's index in `levels` as float64; NaN if it is missing or not in them."""
        indices: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
        string_indices = [indices.get(level, np.nan) for level in self._string_levels]
        return np.array(string_indices, float)[self._column.values]

    def parse_level_values(self) -> np.ndarray:
        """Return the value of each cell's level as float64; NaN if it is no plain numeral."""
        numerals = [_parse_numeral(level or "") for level in self._string_levels]
        values = [float(value) if isinstance(value, Decimal) else np.nan for value in numerals]
        return np.array(values)[self._column.values]

    def find_missing_cells(self) -> np.ndarray:
        """Return a mask of the cells that are missing."""
        return self._match_cells({None})

    def match_labels(self, labels: Sequence[str], required_by: str | None = None) -> np.ndarray:
        """Return a mask of the cells that equal one of `labels`.

        A missing-value marker among `labels` matches the missing cells. If `required_by` names
        the study key that lists `labels`, a label that no cell has is a `StudyError`.
        """
        parsed = {text: self._parse_label(text) for text in labels}
        present = [label for label in parsed.values() if label is not None]
        level_by_label = self._assign_levels(present, self.levels)
        known_levels = set(self.levels)
        for text, label in parsed.items():
            if required_by and label is not None and level_by_label[label] not in known_levels:
                raise StudyError(
                    f"{self._column.reader.description}: {required_by} names '{text}', which the "
                    f"column '{self._column.name}' does not hold. "
                    f"{format_suggestion(text, self.levels[:MAX_SUGGESTION_CANDIDATES])}"
                )
        return self._match_cells(
            {None if label is None else level_by_label[label] for label in parsed.values()}
        )

    def _match_cells(self, levels: Collection[str | None]) -> np.ndarray:
        is_match = np.array([level in levels for level in self._string_levels], bool)
        return is_match[self._column.values]

    def _normalize_label(self, text: str) -> str:
        text = normalize_text(text)
        decimal = self._column.reader.number_format.decimal
        is_value = not self.has_codes and PLAIN_NUMBER[decimal].fullmatch(text)
        return _normalize_numeral(text) if is_value else text

    def _parse_label(self, text: str) -> str | None:
        """Return the normalized `text`, or None if it marks a missing value."""
        label = self._normalize_label(text)
        return None if self._get_marker_key(label) in self._marker_keys else label

    def _get_marker_key(self, label: str) -> Decimal | str:
        return _normalize_numeral(label) if self.has_codes else _parse_numeral(label)

    def _get_level_key(self, label: str) -> Decimal | str:
        """Return the value that all labels of one level share."""
        key = label if self.has_codes else _parse_numeral(label)
        column = self._column
        if isinstance(key, Decimal) or column.is_verbatim or column.reader.options.match_case:
            return key
        return key.translate(FULL_WIDTH_TO_ASCII).casefold()

    def _assign_levels(self, labels: list[str], known_levels: Sequence[str]) -> dict[str, str]:
        """Return the level of each label: one of `known_levels`, or the first equivalent label."""
        levels = {self._get_level_key(level): level for level in known_levels}
        code_levels = _match_codes(labels, known_levels) if self.has_codes else {}
        return {
            label: levels.setdefault(self._get_level_key(label), code_levels.get(label, label))
            for label in labels
        }


def sort_levels(levels: Collection[str]) -> tuple[str, ...]:
    """Sort `levels` by value if all are numerals, and otherwise alphabetically."""
    if all(isinstance(_parse_code(level), Decimal) for level in levels):
        return tuple(sorted(levels, key=lambda level: (_parse_code(level), level)))
    return tuple(sorted(levels, key=lambda level: (level.casefold(), level)))


def _normalize_numeral(label: str) -> str:
    """Return `1` for `1.0` and `1.5` for `1,5`. Other labels, such as `007`, are unchanged."""
    if "." not in label and "," not in label:
        return label
    with_point = label.replace(",", ".")
    return ZERO_FRACTION.sub("", with_point) if PLAIN_NUMBER["."].fullmatch(with_point) else label


def _parse_numeral(label: str) -> Decimal | str:
    """Return the exact value of a numeral with a decimal point, and any other label unchanged."""
    is_numeral = PLAIN_NUMBER["."].fullmatch(label) and not HUGE_EXPONENT.search(label)
    return Decimal(label) if is_numeral else label


def _parse_code(label: str) -> Decimal | str:
    return _parse_numeral(_normalize_numeral(label))


def _match_codes(labels: Iterable[str], known_levels: Sequence[str]) -> dict[str, str]:
    """Return the level for each numeral among `labels`, for use where it has no exact match.

    Programs add `.0` and drop padding zeros. A numeral therefore matches a known level of the
    same value if that is unambiguous. Otherwise it names a new level.
    """
    numerals = {label for label in labels if isinstance(_parse_code(label), Decimal)}
    if not numerals:
        return {}
    known_by_text = _group_labels(known_levels, _normalize_numeral)
    known_by_value = _group_labels(known_levels, _parse_code)
    numerals_by_text = _group_labels(numerals, _normalize_numeral)
    numerals_by_value = _group_labels(numerals, _parse_code)
    levels = {}
    for label in numerals:
        text, value = _normalize_numeral(label), _parse_code(label)
        if len(known_by_text[text]) == 1:
            levels[label] = known_by_text[text][0]
        elif len(known_by_value[value]) == len(numerals_by_value[value]) == 1:
            # 3.1 may be 3.10 saved by a spreadsheet, but 3.10 is more probably a new code.
            levels[label] = label if PADDED_FRACTION.fullmatch(label) else known_by_value[value][0]
        elif not known_by_text[text] and len(numerals_by_text[text]) == 1:
            levels[label] = ZERO_FRACTION.sub("", label)
    return levels


def _group_labels[Key](
    labels: Iterable[str], get_key: Callable[[str], Key]
) -> defaultdict[Key, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[get_key(label)].append(label)
    return groups
