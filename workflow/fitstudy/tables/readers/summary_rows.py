"""Finding the rows that summarize other rows: totals, subtotals, means and other statistics.

A label alone is rarely proof, since `Average` may be a rating and `Max` a name. Most rows are
therefore verified by arithmetic, and accepted only if a data row is unlikely to match by chance.
"""

import math
import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.tables.readers.layout import MIN_SAMPLE_ROW_COUNT, SAMPLE_ROW_COUNT, Layout
from fitstudy.tables.readers.rows import get_column, has_repeated_labels, is_numeric_column
from fitstudy.tables.value_parsing import NumberFormat, is_text, parse_numbers

MAX_BLOCK_ROW_COUNT = 12  # of the summary block at the end of a table
LABEL_COLUMN_COUNT = 3
NUMERIC_COLUMN_COUNT = 16
MIN_SUMMARIZED_ROW_COUNT = 4
# The largest accepted probability that a data row matches the statistics by chance.
MAX_CHANCE_WITH_KEYWORD = 1e-2
MAX_CHANCE_WITHOUT_KEYWORD = 1e-4

# These patterns are valid for both Python and Arrow.
TOTAL_WORDS = "(?:grand |sub-?)?total[es]?|sum|summe|gesamt|insgesamt|合计|总计|小计|合計|總計|小計"
MEAN_WORDS = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|平均值?"
OTHER_WORDS = (
    "median|min|minimum|max|maximum|count|n|sd|std|stdev|std dev|standard deviation|variance"
    "|all|overall"
)
SUBTOTAL_KEYWORD = rf"(?i)(?:^|[ (])(?:{TOTAL_WORDS}|{MEAN_WORDS})(?:$|[ .:()])"
KEYWORD = re.compile(rf"(?i)\b(?:{TOTAL_WORDS}|{MEAN_WORDS}|{OTHER_WORDS})\b")
SUMMARY_LABEL = re.compile(
    rf"(?i)(?:overall )?(?:{TOTAL_WORDS}|{MEAN_WORDS})\.?(?: ?\(.*\)| (?:of |for )?all\b.*)? ?:?"
)


def is_total_label(text: str) -> bool:
    """Return whether `text` is a label such as `Total`, `Sum:` or `Total (all shops)`."""
    return bool(SUMMARY_LABEL.fullmatch(text) and re.search(TOTAL_WORDS, text.lower()))


def select_probe_columns(layout: Layout) -> tuple[list[int], list[int]]:
    """Return the indices of the label columns and of the numeric columns to examine.

    The choice depends only on the file, so every study of that file reads the same rows.
    """
    head, indices = layout.sample[:MIN_SAMPLE_ROW_COUNT], range(len(layout.header))
    is_numeric = [is_numeric_column(get_column(head, index)) for index in indices]
    numeric_indices = [index for index in indices if is_numeric[index]]
    text_indices = [index for index in indices if not is_numeric[index]]
    del numeric_indices[NUMERIC_COLUMN_COUNT // 2 : -NUMERIC_COLUMN_COUNT // 2]
    label_indices = {*indices[:LABEL_COLUMN_COUNT], *text_indices[:LABEL_COLUMN_COUNT]}
    return sorted(label_indices), numeric_indices


class SummaryRowFinder:
    """Finds the summary rows of one table.

    Parameters
    ----------
    label_columns, numeric_columns
        All rows of the columns that `select_probe_columns` chose, by column index.
    number_format
        The format of numeric columns that were read as text.
    protected_labels
        Rows with one of these casefolded labels are data, because the study refers to them.
    """

    def __init__(
        self,
        label_columns: Mapping[int, pa.ChunkedArray],
        numeric_columns: Mapping[int, pa.ChunkedArray],
        number_format: NumberFormat,
        protected_labels: Collection[str],
    ) -> None:
        self._label_columns = list(label_columns.values())
        self._text_columns = [c for c in self._label_columns if c.type == pa.large_string()]
        self._numeric_columns = [_parse_column(c, number_format) for c in numeric_columns.values()]
        self._protected_labels = protected_labels
        self._row_count = len(self._label_columns[0])

    @np.errstate(all="ignore")  # A statistic that overflows matches no value.
    def find_rows(self) -> list[int]:
        """Return the sorted indices of the summary rows."""
        if self._row_count < 2:
            return []
        summary_indices = self._find_subtotals()
        if summary_indices:
            is_data = np.ones(self._row_count, bool)
            is_data[list(summary_indices)] = False
            columns = [pc.if_else(is_data, column, None) for column in self._numeric_columns]
        else:
            columns = self._numeric_columns
        statistics = [ColumnStatistics.from_column(column) for column in columns]
        end = self._row_count
        for start in range(max(1, end - MAX_BLOCK_ROW_COUNT), end):
            above = [column.slice_rows(0, start) for column in statistics]
            if self._is_summary_block(start, above, summary_indices):
                summary_indices.update(range(start, end))
                end = start
                break
        below = [column.slice_rows(1, end) for column in statistics]
        if end > MIN_SUMMARIZED_ROW_COUNT and self._has_statistics(0, below):
            summary_indices.add(0)
        return sorted(i for i in summary_indices if not self._is_protected(i))

    def _find_subtotals(self) -> set[int]:
        """Return the rows with a keyword that hold the sums or means since the last such row."""
        labels: dict[int, str] = {}
        for column in self._text_columns:
            is_match = pc.match_substring_regex(column, SUBTOTAL_KEYWORD)
            indices = np.flatnonzero(is_match.to_numpy())
            labels |= zip(indices.tolist(), column.filter(is_match).to_pylist(), strict=True)
        if not labels or not self._numeric_columns:
            return set()
        ends = np.array(sorted(labels))
        starts = np.append(0, ends[:-1] + 1)
        filled_counts, sum_counts, mean_counts = np.zeros((3, len(ends)), int)
        for column in self._numeric_columns:
            values = column.to_numpy()
            is_present = np.isfinite(values)
            running_sums = np.append(0, np.cumsum(np.where(is_present, values, 0)))
            running_counts = np.append(0, np.cumsum(is_present))
            sums = running_sums[ends] - running_sums[starts]
            counts = running_counts[ends] - running_counts[starts]
            is_filled = is_present[ends] & (values[ends] != 0)
            filled_counts += is_filled
            sum_counts += is_filled & np.isclose(values[ends], sums, rtol=1e-3, atol=0)
            is_mean = np.isclose(values[ends] * counts, sums, rtol=1e-3, atol=0)
            # A data row of a discrete column often equals an integer mean.
            mean_counts += is_filled & is_mean & (values[ends] != np.round(values[ends]))
        is_verified = 2 * np.maximum(sum_counts, mean_counts) > filled_counts
        is_verified |= (sum_counts > 0) & (2 * sum_counts == filled_counts) & (ends - starts > 2)
        # A label that fails in one row is a level of a category in all its rows.
        # A grand total is exempt: it directly follows the last of several subtotals.
        has_several = np.count_nonzero(is_verified) > 1
        is_level = ~is_verified & ((ends > starts) | (not has_several))
        levels = {labels[index] for index in ends[is_level].tolist()}
        is_conclusive = is_verified & ((ends - starts > 1) | has_several)
        return {index for index in ends[is_conclusive].tolist() if labels[index] not in levels}

    def _is_summary_block(
        self, start: int, above: list[ColumnStatistics], subtotal_indices: set[int]
    ) -> bool:
        """Return whether all rows from `start` on summarize the rows `above`."""

        def is_summary(index: int) -> bool:
            return (
                index in subtotal_indices
                or self._has_summary_label(index, above)
                or self._has_statistics(index, above, is_in_block=index > start)
            )

        return is_summary(start) and all(
            self._has_keyword(index)
            or all(value is None for value in self._get_values(index))
            or is_summary(index)
            for index in range(start + 1, self._row_count)
        )

    def _has_summary_label(self, index: int, above: list[ColumnStatistics]) -> bool:
        """Return whether the first cell of the row is a summary label and not a category level."""
        column = next((c for c in self._label_columns if _get_text(c, index)), None)
        label = "" if column is None else _get_text(column, index)
        if column is None or len(self._label_columns) == 1 or not SUMMARY_LABEL.fullmatch(label):
            return False
        if _is_recurring(column, index):
            return False
        cells = [cell.strip() for cell in column[: min(index, SAMPLE_ROW_COUNT)].to_pylist()]
        if not has_repeated_labels(cells):
            return index >= MIN_SUMMARIZED_ROW_COUNT or not any(map(is_text, cells))
        return is_total_label(label) and any(
            value is not None and statistics.is_beyond_range(value / 2)
            for value, statistics in zip(self._get_values(index), above, strict=True)
        )

    def _has_statistics(
        self, index: int, summarized: list[ColumnStatistics], is_in_block: bool = False
    ) -> bool:
        """Return whether the numbers of the row are statistics of the `summarized` rows."""
        label = self._get_label(index)
        has_keyword = is_in_block or self._has_keyword(index)
        cells = list(zip(self._get_values(index), summarized, strict=True))
        chances, has_sum = [], False
        for value, column in cells:
            if value is None or column.count < (2 if has_keyword else MIN_SUMMARIZED_ROW_COUNT):
                continue
            chance = column.match_sum(value)
            has_sum |= chance is not None and column.is_beyond_range(value)
            # A row with a label of its own may be a record whose gaps were filled with means.
            if chance is None and (has_keyword or (not label and index > 0)):
                chance = column.match_mean(value)
            if chance is None and has_keyword:
                chance = column.match_other_statistic(value)
            chances.append(chance)
        matches = [chance for chance in chances if chance is not None]
        # Beside sums, a total row may hold rates and other values that are no column statistic.
        if not matches or len(matches) < len(chances) / (2 if has_sum else 1):
            return False
        if has_keyword:
            return math.prod(matches) < MAX_CHANCE_WITH_KEYWORD
        has_gap = any(value is None and column.is_complete for value, column in cells) or any(
            not _get_text(column, index) and all(column[1:index][:SAMPLE_ROW_COUNT].to_pylist())
            for column in self._text_columns
        )
        return math.prod(matches) * (0.01 if has_gap else 1) < MAX_CHANCE_WITHOUT_KEYWORD

    def _has_keyword(self, index: int) -> bool:
        """Return whether the row has a text that names a statistic and occurs in no other row."""
        return any(
            KEYWORD.search(_get_text(column, index)) and not _is_recurring(column, index)
            for column in self._text_columns
        )

    def _get_label(self, index: int) -> str:
        texts = (_get_text(column, index) for column in self._text_columns)
        return next(filter(is_text, texts), "")

    def _get_values(self, index: int) -> list[float | None]:
        return [column[index].as_py() for column in self._numeric_columns]

    def _is_protected(self, index: int) -> bool:
        texts = (_get_text(column, index).casefold() for column in self._text_columns)
        return any(text in self._protected_labels for text in texts)


class ColumnStatistics:
    """The statistics of a float64 column.

    Each `match_*` method returns None if `value` is not that statistic up to rounding, and
    otherwise a rough probability that a data row would match it as closely.
    """

    def __init__(self, column: pa.ChunkedArray, total: float) -> None:
        self._column = column
        self._total = total
        self.count = len(column) - column.null_count
        self.is_complete = column.null_count == 0

    @classmethod
    def from_column(cls, column: pa.ChunkedArray) -> ColumnStatistics:
        return cls(column, pc.sum(column, min_count=0).as_py())

    def slice_rows(self, start: int, end: int) -> ColumnStatistics:
        """Return the statistics of rows `start` to `end`, in time linear in the other rows."""
        outside = (self._column[:start], self._column[end:])
        outside_total = sum(pc.sum(part, min_count=0).as_py() for part in outside)
        return ColumnStatistics(self._column[start:end], self._total - outside_total)

    def is_beyond_range(self, value: float) -> bool:
        """Return whether `value` is larger in magnitude than all values of the sample."""
        return abs(value) > max(map(abs, self._sample), default=math.inf)

    def match_sum(self, value: float) -> float | None:
        # A spreadsheet adds the unrounded values, and saves the rounded ones.
        rounding_error = self._step * math.sqrt(self.count) if self._step < 1 else 0
        tolerance = _get_step(value) / 2 + rounding_error
        if not self._is_close(value, self._total, tolerance):
            return None
        if self.is_beyond_range(value):
            return 2 * tolerance / abs(value) / min(self.count, SAMPLE_ROW_COUNT) ** 2
        return self._estimate_chance(2 * tolerance)

    def match_mean(self, value: float) -> float | None:
        mean = self._total / self.count
        # `2.5` in a column with two decimals stands for 2.50.
        step = min(_get_step(value), self._step)
        if not self._is_close(value, mean, step / 2):
            return None
        # The center point of a symmetric design is a data row that equals the mean.
        if math.isclose(2 * value, min(self._sample) + max(self._sample), abs_tol=step):
            return 1.0
        return self._estimate_chance(step) / (self.count if step < self._step else 1)

    def match_other_statistic(self, value: float) -> float | None:
        values = self._column.drop_null().to_numpy()
        statistics = [np.min(values), np.max(values), np.median(values), self.count]
        statistics += [np.std(values), np.std(values, ddof=1), np.var(values, ddof=1)]
        step = min(_get_step(value), self._step)
        if not any(self._is_close(value, float(other), step / 2) for other in statistics):
            return None
        return max(self._estimate_chance(step), np.count_nonzero(values == value) / self.count)

    @cached_property
    def _sample(self) -> list[float]:
        head = self._column[:SAMPLE_ROW_COUNT]
        return (head.drop_null() or self._column.drop_null()[:SAMPLE_ROW_COUNT]).to_pylist()

    @cached_property
    def _step(self) -> float:
        """The unit of the last decimal digit that the column uses."""
        return min(map(_get_step, self._sample[:MIN_SAMPLE_ROW_COUNT]), default=1.0)

    def _estimate_chance(self, interval_width: float) -> float:
        """Return about the share of the values in a central interval of `interval_width`."""
        spread = (max(self._sample) - min(self._sample)) / 2
        return interval_width / spread if spread > interval_width else 1.0

    @staticmethod
    def _is_close(value: float, statistic: float, tolerance: float) -> bool:
        return math.isclose(value, statistic, rel_tol=1e-9, abs_tol=tolerance * (1 + 1e-9))


def _get_step(value: float) -> float:
    """Return the unit of the last decimal digit of `value`, which is at most 1."""
    return 10.0 ** min(0, int(Decimal(repr(value)).normalize().as_tuple().exponent))


def _get_text(column: pa.ChunkedArray, index: int) -> str:
    value = column[index].as_py()
    return "" if value is None else str(value).strip()


def _is_recurring(column: pa.ChunkedArray, index: int) -> bool:
    return pc.sum(pc.equal(column, column[index])).as_py() > 1


def _parse_column(column: pa.ChunkedArray, number_format: NumberFormat) -> pa.ChunkedArray:
    """Return `column` as float64, with null for every cell that is not a finite number."""
    if column.type == pa.large_string():
        encoded = column.combine_chunks().dictionary_encode()
        values = parse_numbers(pc.utf8_trim_whitespace(encoded.dictionary), number_format)
        column = pa.chunked_array([pa.array(values).take(encoded.indices)])
    is_finite = pc.is_finite(column)
    return column if pc.all(is_finite).as_py() else pc.if_else(is_finite, column, None)
