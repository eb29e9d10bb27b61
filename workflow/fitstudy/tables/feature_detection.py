"""Detection of the columns that are no features, for a study that lists none."""

import re

import numpy as np

from fitstudy.tables.categorical import MAX_LEVELS, CategoricalColumn
from fitstudy.tables.numeric import convert_numeric_column
from fitstudy.tables.raw_column import RawColumn

# Above this many levels, each must have `MIN_MEAN_LEVEL_SIZE` rows on average.
MAX_RARE_LEVELS = 100
MIN_MEAN_LEVEL_SIZE = 5
# A mixed column holds codes, not numbers with typos, above both of these.
MAX_TYPO_VARIANTS = 20
MAX_TYPO_FRACTION = 0.1
# `id`, `customer_id` and `PassengerId`, but not `paid` or `PAID`.
IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*|#|unnamed: 0|__index_level_\d+__)|.*[a-z]I[dD]"
    r"|.*(编号|序号|編號)"
)
# The names below mark an identifier only in a column of distinct integers.
ENTITY_ID_NAME = re.compile(
    r"(?i).*(user|customer|cust|client|patient|subject|subj|person|student|employee|emp|member"
    r"|respondent|resp|case|record|row|order|item|product|sample|account|household|hh|obs)id"
)
ROW_NUMBER_NAME = re.compile(r"(?i)no\.?|nr\.?|number|index|obs|row[ _.]?(names?|number)?")
ID_SUFFIX_NAME = re.compile(r"(?i)\w+id")


def find_exclusion_reason(column: RawColumn) -> str | None:
    """Return a clause that says why `column` is no feature, or None if it is one."""
    if column.is_declared_categorical:
        return None
    if column.inferred_type == "empty":
        return "it is empty"
    if IDENTIFIER_NAME.fullmatch(column.name):
        return "its name marks it as an identifier"
    if column.inferred_type == "category":
        return _find_text_exclusion_reason(column)
    if column.numeric_type == "date":
        return None if column.inferred_type == "date" else "it holds both dates and other values"
    if column.inferred_type == "number":
        return "it numbers the rows" if _is_row_number(column) else None
    if column.inferred_type == "mixed" and column.numeric_type == "time":
        return "it holds both times and other values"
    if column.inferred_type == "mixed":
        # A few text cells among numbers are typos, which the conversion then reports.
        text = column.count_cells("text")
        if text.distinct > MAX_TYPO_VARIANTS and text.total > MAX_TYPO_FRACTION * len(
            column.values
        ):
            return "it holds codes or free text"
    return None


def _find_text_exclusion_reason(column: RawColumn) -> str | None:
    cell_count, level_count = column.count_cells("text")
    if level_count <= 10 * MAX_LEVELS:  # merging spellings may leave few enough
        level_count = len(CategoricalColumn(column).levels)
    if level_count > 4 and level_count * 2 > cell_count:
        return "most of its values differ, as identifiers and free text do"
    if level_count > min(MAX_LEVELS, max(MAX_RARE_LEVELS, cell_count / MIN_MEAN_LEVEL_SIZE)):
        return f"it has {level_count:,} different values in {cell_count:,} rows"
    return None


def _is_row_number(column: RawColumn) -> bool:
    name, header = column.name, column.reader.header
    is_first = column.index == 0
    if not (is_first or ROW_NUMBER_NAME.fullmatch(name) or ID_SUFFIX_NAME.fullmatch(name)):
        return False
    values = convert_numeric_column(column).values
    if not np.array_equal(values, np.floor(values)):
        return False
    if is_first and not header[0] and any(header):
        return True  # the unnamed index that pandas and R write
    # In a table of two columns, a first one that counts up is the x of a series.
    offsets = values - column.row_indices
    if is_first and len(header) > 2 and offsets[0] in (0, 1) and (offsets == offsets[0]).all():
        return True
    if not (ROW_NUMBER_NAME.fullmatch(name) or ID_SUFFIX_NAME.fullmatch(name)):
        return False
    if len(np.unique(values)) < len(values):
        return False
    # `paid` and `bid` also end in id, so the values must be nearly consecutive too.
    is_consecutive = np.ptp(values) <= 2 * np.ptp(column.row_indices)
    is_ascending = ROW_NUMBER_NAME.fullmatch(name) and (np.diff(values) > 0).all()
    return bool(ENTITY_ID_NAME.fullmatch(name) or is_consecutive or is_ascending)
