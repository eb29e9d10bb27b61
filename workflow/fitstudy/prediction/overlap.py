"""Detecting the rows of a prediction table that the model was fitted to."""

from collections.abc import Iterable, Sequence

import numpy as np

from fitstudy.dataset import Table
from fitstudy.models.model import Model
from fitstudy.prediction.outcomes import Outcomes
from fitstudy_kernels.randomness import hash_keys

# Matches count as fitted rows if they exceed chance by this many standard deviations.
MIN_EXCESS_DEVIATIONS = 4


def count_fitted_rows(
    model: Model,
    new_table: Table,
    outcomes: Outcomes,
    training_table: Table,
    target_name: str,
    fitted_indices: np.ndarray,
) -> int:
    """Return how many scored rows of `new_table` are among the fitted rows of `training_table`.

    Rows are compared in the model's columns and the target. Rows of a few discrete columns are
    often equal by chance, so the result is 0 unless the matches exceed that rate, which the
    repeats among the fitted rows estimate, or both tables have exactly the same rows.
    """
    new_values = [*(new_table[column.name] for column in model.columns), outcomes.target]
    new_hashes = _hash_rows(new_values, len(new_table))[outcomes.row_indices]
    columns = [*((c.name, c.levels) for c in model.columns), (target_name, model.classes)]
    training_hashes = _hash_rows(
        (_recode_column(training_table, name, levels) for name, levels in columns),
        len(training_table),
    )
    if np.array_equal(np.sort(new_hashes), np.sort(training_hashes)):
        return len(fitted_indices)
    fitted_hashes, counts = np.unique(training_hashes[fitted_indices], return_counts=True)
    match_count = int(np.isin(new_hashes, fitted_hashes).sum())
    chance_count = len(new_hashes) * counts[counts > 1].sum() / len(fitted_indices)
    is_excess = match_count > chance_count + MIN_EXCESS_DEVIATIONS * np.sqrt(chance_count)
    return match_count if is_excess else 0


def _recode_column(table: Table, name: str, levels: Sequence[str] | None) -> np.ndarray:
    """Return a column with indices into `levels`. Other levels become `len(levels)`."""
    values, table_levels = table[name], table.get_column(name).levels
    if table_levels is None or levels is None:
        return values
    indices = {level: index for index, level in enumerate(levels)}
    codes = np.array([*(indices.get(level, len(levels)) for level in table_levels), np.nan])
    return codes[np.nan_to_num(values, nan=-1).astype(np.int64)]


def _hash_rows(columns: Iterable[np.ndarray], row_count: int) -> np.ndarray:
    hashes = np.zeros(row_count, np.int64)
    for column_index, column in enumerate(columns):
        values = np.nan_to_num(column, nan=np.inf) + 0.0  # -0.0 becomes 0.0
        hashes += hash_keys(values.view(np.int64), 0, column_index)
    return hashes
