"""Divide the rows of a study's table into training rows and test rows."""

import hashlib
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from fitstudy.dataset import Table
from fitstudy.errors import StudyError
from fitstudy.model_selection.duplicates import find_copies, hash_rows
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.statistics.random_streams import RandomStream
from fitstudy.study.schema import SplitOptions, Study

# Copies below this fraction of the rows cannot move a score, and do not change the design.
MIN_COPY_FRACTION = 0.01
MIN_CONTAINED_ROWS = 20


class TrainTestSplit(NamedTuple):
    """The training rows, the test rows, and the rows that must stay together.

    Attributes
    ----------
    train_indices, test_indices : ndarray
        Sorted table rows. A test row that is a copy of a training row is in neither.
    groups : ndarray of shape (table_row_count,), or empty
        The group code of each row, from `split.group`, repeated identifiers and copied rows.
    copied_row_count : int
        The number of rows that are copies of an earlier row.
    """

    train_indices: np.ndarray
    test_indices: np.ndarray
    groups: np.ndarray
    copied_row_count: int


def split_train_test(
    study: Study, table: Table, feature_names: Sequence[str], is_test: np.ndarray
) -> TrainTestSplit:
    """Apply `study.split` to `table`.

    `is_test` marks the rows from `split.test_path`, or those that `split.column` selects.
    """
    options, column_names = study.split, study.list_model_columns(feature_names)
    copies = find_copies(table, column_names, study.target)
    if options.form == "file":
        _reject_shared_rows(study, table, column_names, copies, is_test)
    copied_row_count = 0 if copies is None else len(table) - int(copies.max()) - 1
    is_grouped = copied_row_count > MIN_COPY_FRACTION * len(table)
    groups = _build_groups(study, table, copies if is_grouped else None)
    if options.form == "none":
        is_test = np.zeros(len(table), bool)
    elif options.form == "last":
        test_count = compute_test_count(len(table), options.test_fraction)
        is_test = np.arange(len(table)) >= len(table) - test_count
    elif options.form == "random":
        sampler = build_sampler(study, table, groups)
        test_count = compute_test_count(sampler.unit_count, options.test_fraction)
        is_test = sampler.draw_holdouts(test_count, options.seed, RandomStream.SPLIT)[0]
    is_train = ~is_test
    if copies is not None and (is_grouped or options.form == "file"):
        is_test = is_test & ~np.isin(copies, copies[is_train])
    if not is_train.any() or not (is_test.any() or options.form == "none"):
        side = "test" if is_train.any() else "training"
        raise StudyError(f"studies/{study.name}.yaml: split: no {side} rows. {_get_hint(options)}")
    return TrainTestSplit(
        np.flatnonzero(is_train), np.flatnonzero(is_test), groups, copied_row_count * is_grouped
    )


def build_sampler(study: Study, table: Table, groups: np.ndarray) -> StratifiedGroupSampler:
    """Return the sampler for all rows of `table`, given `TrainTestSplit.groups`."""
    # Copied, because a column of the row-major table is slow to read repeatedly.
    classes = table[study.target].copy() if study.task == "classification" else None
    keys = (
        None if study.data.id is None else _hash_labels(table, study.split.group or study.data.id)
    )
    row_indices = np.arange(len(table))
    return StratifiedGroupSampler(row_indices, classes, groups if len(groups) else None, keys)


def compute_test_count(unit_count: int, test_fraction: float) -> int:
    """Round up the decimal fraction of `unit_count`: 0.07 of 100 is 7, although 0.07 * 100 > 7."""
    return math.ceil(Fraction(str(test_fraction)) * unit_count)


def _hash_labels(table: Table, name: str) -> np.ndarray:
    """Return a key for each row that depends only on its label in the column `name`."""
    levels = table.get_column(name).levels or ()
    digests = b"".join(hashlib.blake2b(level.encode(), digest_size=8).digest() for level in levels)
    return np.frombuffer(digests, "<i8")[table[name].astype(np.int64)]


def _build_groups(study: Study, table: Table, copies: np.ndarray | None) -> np.ndarray:
    """Return the finest grouping that divides no group, identifier or set of copies."""
    groupings = [] if copies is None else [copies]
    if study.split.group is not None:
        groupings.append(table[study.split.group].astype(np.int64))
    if study.data.id is not None:
        identifiers = table[study.data.id].astype(np.int64)
        if np.bincount(identifiers).max() > 1:
            groupings.append(identifiers)
    if len(groupings) < 2:
        return groupings[0] if groupings else np.empty(0, np.int64)
    # Link each row to the first row of each of its groups, and find the connected rows.
    sources = np.tile(np.arange(len(table)), len(groupings))
    targets = np.concatenate([_find_first_rows(codes) for codes in groupings])
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(len(table), len(table)))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def _find_first_rows(codes: np.ndarray) -> np.ndarray:
    _, first_indices, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first_indices[inverse]


def _reject_shared_rows(
    study: Study,
    table: Table,
    column_names: Sequence[str],
    copies: np.ndarray | None,
    is_test: np.ndarray,
) -> None:
    """Raise StudyError if the test file repeats rows of the training file."""
    train, test = (
        hash_rows(table, [study.target, *column_names], np.flatnonzero(is_side))
        for is_side in (~is_test, is_test)
    )
    is_shared = np.isin(test, train)
    shorter, longer = sorted((train, test), key=len)
    shared_count = int(is_shared.sum()) if copies is not None else 0
    if study.data.id is not None:  # equal rows with the same identifier are not equal by chance
        identifiers = table[study.data.id]
        is_shared &= np.isin(identifiers[is_test], identifiers[~is_test])
        shared_count = max(shared_count, int(is_shared.sum()))
    if len(np.unique(shorter)) > 1 and len(shorter) >= MIN_CONTAINED_ROWS:
        is_contained = shorter.tobytes() in longer.tobytes()
        shared_count = max(shared_count, len(shorter) * is_contained)
    if shared_count > MIN_COPY_FRACTION * len(test):
        raise StudyError(
            f"studies/{study.name}.yaml: split.test_path: {shared_count:,} of the {len(test):,} "
            f"rows of {study.split.test_path} are also in {study.data.path}, so they cannot test "
            "a model. Remove them from one of the files."
        )


def _get_hint(options: SplitOptions) -> str:
    if options.test_path is not None:
        return f"Both data.path and {options.test_path} need rows that have a target."
    if options.column is not None:
        key = "test" if options.test_from is None else "test_from"
        return f"Set '{key}' so that it divides the values of '{options.column}'."
    units = "rows" if options.group is None else "groups"
    return f"There are too few {units} to hold any out. Use split: none."
