"""Detect target leakage: features that predict the target almost perfectly.

When the rows are sorted by a single such feature, adjacent rows have the same class or almost
the same rank of the target. This detects thresholds, codes and nonlinear relations alike.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from fitstudy.model_selection.context import StudyContext
from fitstudy.statistics import exact_relations
from fitstudy.statistics.random_streams import RandomStream, subsample_indices
from fitstudy_kernels.metrics import compute_midranks
from fitstudy_kernels.randomness import draw_permutation

MAX_SAMPLED_ROWS = 5_000
BATCH_CELL_COUNT = 100_000
# If fewer adjacent rows would differ in a random order, a perfect order can occur by chance.
MIN_EXPECTED_DISAGREEMENTS = 10
# Relative to the disagreement in a random order: about 99% accuracy, or a rank R² of 0.99.
MAX_RELATIVE_DISAGREEMENT = {"classification": 0.05, "regression": 0.01}


def find_leaking_features(context: StudyContext) -> list[str]:
    """Return the columns, among those that models read, that each determine the target."""
    row_indices = _sample_independent_rows(context)
    target = context.target[row_indices]
    if not context.classes:
        target = compute_midranks(np.sort(target), target)
    names = context.study.list_model_columns(context.feature_names)
    batches = itertools.batched(names, BATCH_CELL_COUNT // len(row_indices), strict=False)
    return [
        name
        for batch in batches
        for name in itertools.compress(
            batch, _find_leaking_columns(context, batch, row_indices, target)
        )
    ]


def find_determining_features(context: StudyContext) -> list[str]:
    """Return numeric columns that together determine a numeric target, such as its summands."""
    names = context.study.list_model_columns(context.feature_names)
    names = [name for name in names if context.table.get_column(name).levels is None]
    if context.classes or not names:
        return []
    indices = context.train_indices
    indices = indices[subsample_indices(len(indices), exact_relations.MAX_ROWS)]
    features = context.table.values[
        np.ix_(indices, [context.table.column_indices[n] for n in names])
    ]
    return [
        names[index]
        for index in exact_relations.find_determining_columns(features, context.target[indices])
    ]


def _sample_independent_rows(context: StudyContext) -> np.ndarray:
    """Return training rows, one per group, shuffled because files are often sorted by target."""
    indices, groups = context.train_indices, context.dataset.groups
    indices = indices[subsample_indices(len(indices), MAX_SAMPLED_ROWS)]
    indices = indices[draw_permutation(len(indices), 0, int(RandomStream.SUBSAMPLE))]
    if groups is None:
        return indices
    return indices[np.sort(np.unique(groups[indices], return_index=True)[1])]


def _find_leaking_columns(
    context: StudyContext, names: Sequence[str], row_indices: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Return a mask of the columns `names` that determine `target` in `row_indices`."""

    def compute_disagreements(values: np.ndarray) -> np.ndarray:
        return np.diff(values) != 0 if context.classes else np.square(np.diff(values))

    table = context.table
    values = table.values.T[np.ix_([table.column_indices[name] for name in names], row_indices)]
    # Missing values are sorted last, since missingness can determine the target too.
    values = np.nan_to_num(values, nan=np.inf)
    order = np.argsort(values, kind="stable")
    values = np.take_along_axis(values, order, axis=1)
    is_numeric = np.array([table.get_column(name).levels is None for name in names])
    # The rows of a category are compared only within a level.
    is_compared = is_numeric[:, None] | (values[:, 1:] == values[:, :-1])
    observed = (compute_disagreements(target[order]) * is_compared).sum(axis=1)
    minimum = is_numeric * compute_disagreements(np.sort(target)).sum()
    pair_fraction, shuffled = is_compared.sum(axis=1) / len(target), compute_disagreements(target)
    expected = pair_fraction * shuffled.sum() - minimum
    return (
        (pair_fraction >= 0.5)
        & (pair_fraction * np.count_nonzero(shuffled) >= MIN_EXPECTED_DISAGREEMENTS)
        & (observed - minimum < MAX_RELATIVE_DISAGREEMENT[context.study.task] * expected)
    )
