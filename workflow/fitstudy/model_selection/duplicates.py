"""Find rows that are copies of each other, as opposed to rows that are equal by chance.

In a table of a few discrete columns, equal rows are normal. They are taken for copies only if
there are far more pairs of them than two estimates of chance predict: one that treats the columns
as independent, and one from the pairs of rows that differ in exactly one column.
"""

from collections.abc import Sequence

import numpy as np

from fitstudy.dataset import Table
lazy from fitstudy_kernels.randomness import hash_keys

MIN_EXCESS_RATIO = 5  # of the observed pairs of equal rows to those expected by chance
MIN_DISTINCT_ROWS = 30
MAX_COMPARED_COLUMNS = 32


def hash_rows(table: Table, column_names: Sequence[str], row_indices: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row. It is a sum over `column_names`."""
    hashes = np.zeros(len(row_indices), np.int64)
    for name in column_names:
        hashes += _hash_column(table, name, row_indices)
    return hashes


def find_copies(table: Table, feature_names: Sequence[str], target: str) -> np.ndarray | None:
    """Return a group code for each row, equal for copies; None if no rows are copies."""
    names = [target, *feature_names]
    if not _has_equal_rows(table, names):
        return None
    row_indices = np.arange(len(table))
    hashes = hash_rows(table, names, row_indices)
    _, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    if len(counts) < MIN_DISTINCT_ROWS:
        return None
    equal_count, pair_count = _count_equal_pairs(hashes), len(table) * (len(table) - 1) / 2
    match_rates = {
        name: _count_equal_pairs(_hash_column(table, name, row_indices)) / pair_count
        for name in names
    }
    # The features may determine the class, so only a numeric target lowers the expected count.
    independent = names if table.get_column(target).levels is None else feature_names
    expected_count = pair_count * np.prod([match_rates[name] for name in independent])
    if equal_count <= MIN_EXCESS_RATIO * expected_count:
        return None
    for name in names[:MAX_COMPARED_COLUMNS]:
        near_count = _count_equal_pairs(hashes - _hash_column(table, name, row_indices))
        near_count -= equal_count
        rate = match_rates[name]
        if near_count and equal_count * (1 - rate) <= MIN_EXCESS_RATIO * near_count * rate:
            return None
    return codes


def _has_equal_rows(table: Table, column_names: Sequence[str]) -> bool:
    """Eliminate unique rows column by column. One continuous column usually removes them all."""
    row_indices, hashes = np.arange(len(table)), np.zeros(len(table), np.int64)
    for column_count, name in enumerate(column_names, start=1):
        hashes += _hash_column(table, name, row_indices)
        if column_count.bit_count() == 1 or column_count == len(column_names):
            _, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
            is_repeated = counts[codes] > 1
            row_indices, hashes = row_indices[is_repeated], hashes[is_repeated]
            if not len(row_indices):
                return False
    return True


def _hash_column(table: Table, name: str, row_indices: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(table[name][row_indices], nan=np.inf) + 0.0  # -0.0 becomes 0.0
    return hash_keys(values.view(np.int64), 0, table.column_indices[name])


def _count_equal_pairs(hashes: np.ndarray) -> int:
    counts = np.unique(hashes, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
