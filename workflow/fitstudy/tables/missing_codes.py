"""Detection of values that may or may not be missing values: -999, or NA as a region."""

from collections.abc import Sequence

import numpy as np

NINES = (99, 999, 9_999, 99_999, 999_999, 9_999_999, 99.9, 99.99, 999.9, 999.99, 9_999.9)
SURVEY_CODES = (77, 88, 97, 98, 777, 888, 997, 998, 7_777, 8_888, 9_997, 9_998)
POSITIVE_CODES = (*NINES, *SURVEY_CODES, 32_767, 65_535)
NEGATIVE_CODES = (*(-code for code in (*NINES, *SURVEY_CODES)), -32_768)
# These are also ordinary values, and count only in a column that is otherwise non-negative.
SMALL_NEGATIVE_CODES = (-1, -7, -8, -9)
CODES = frozenset([*POSITIVE_CODES, *NEGATIVE_CODES, *SMALL_NEGATIVE_CODES])
# The distance of a code from the other values, as a multiple of their range.
MIN_REPEATED_CODE_DISTANCE = 2
MIN_SINGLE_CODE_DISTANCE = 5
MIN_DISTINCT_VALUES = 5  # beside -1, which is a level in a coding such as -1, 0, 1
# World regions, then countries near Namibia. Codes that are also US states are no evidence.
REGION_CODES = frozenset(["EU", "AF", "OC", "EMEA", "APAC", "LATAM", "ZA", "BW", "ZM", "ZW", "AO"])


def find_missing_codes(values: np.ndarray) -> tuple[str, ...]:
    """Return the conventional missing-value codes that lie apart from the other `values`.

    `values` is a float64 vector with NaN for missing values. The result is in ascending order,
    formatted for `data.missing`.
    """
    if not len(values) or CODES.isdisjoint([np.fmin.reduce(values), np.fmax.reduce(values)]):
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_candidate = np.isin(distinct, list(CODES))
    others = distinct[~is_candidate]
    if len(others) < 2:
        return ()
    return tuple(
        str(value).removesuffix(".0")
        for value, count in zip(distinct[is_candidate].tolist(), counts[is_candidate], strict=True)
        if _is_missing_code(value, count, others)
    )


def is_na_a_level(levels: Sequence[str], missing_markers: Sequence[str]) -> bool:
    """Return whether `NA` occurs among region codes, where it is North America or Namibia."""
    return "NA" in missing_markers and len(levels) > 1 and not REGION_CODES.isdisjoint(levels)


def _is_missing_code(value: float, count: int, others: np.ndarray) -> bool:
    """Decide for a `value` that occurs `count` times, given the sorted distinct `others`."""
    minimum, maximum = float(others[0]), float(others[-1])
    if value == -1:
        continues_integers = minimum == 0 and not (others % 1).any()
        has_evidence = count > 1 and len(others) >= MIN_DISTINCT_VALUES
        return minimum >= 0 and has_evidence and not continues_integers
    if value in SMALL_NEGATIVE_CODES:
        return minimum >= 0 and count > 1
    if value < 0 <= minimum:
        return True
    if value > 0 and np.mean(others % 10 == 9) > 0.5:
        return False  # prices such as 199, 299 and 999
    min_distance = MIN_REPEATED_CODE_DISTANCE if count > 1 else MIN_SINGLE_CODE_DISTANCE
    return max(minimum - value, value - maximum) > min_distance * (maximum - minimum)
