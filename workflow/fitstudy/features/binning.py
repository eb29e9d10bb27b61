"""The fitted transformation from a table to the bins that trees split on."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyError
from fitstudy.features.packed_arrays import compute_starts, pack_array, unpack_array
from fitstudy_kernels.runtime.state import get_thread_count
from fitstudy_kernels.trees.binning import (
    MISSING_BIN,
    BinnedFeatures,
    BinningSpec,
    assign_bins,
    find_bin_edges,
    gather_columns,
)
from fitstudy_kernels.trees.histograms import MAX_BIN_COUNT

_TAIL_EDGE_COUNT = 64  # room for the narrower bins at both ends of a feature
_MIN_PARALLEL_SIZE = 2**17  # values; fewer are sorted before a thread has started
_BLOCK_SIZE = 2**23  # the number of values that are sorted at a time


@dataclass(eq=False)
class Binning:
    """The bins of each feature. Threads may share an instance.

    Bin 0 holds missing values and unseen levels. A categorical feature has one bin for each level.

    Parameters
    ----------
    columns : tuple of Column
        The features, with the levels that occur in the training rows.
    edges : float64 array
        The ascending upper edges of the bins of all numeric features, concatenated.
    edge_counts : int64 array of shape (feature_count,)
    """

    columns: tuple[Column, ...]
    edges: np.ndarray
    edge_counts: np.ndarray
    # The columns of the last transformed table, and their result of `_match_columns`.
    _last_match: tuple[Any, Any] = field(default=(None, None), init=False, repr=False)

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def is_categorical(self) -> np.ndarray:
        return np.array([column.levels is not None for column in self.columns], bool)

    @cached_property
    def bin_counts(self) -> np.ndarray:
        """The number of bins of each feature, including bin 0."""
        level_counts = np.array([len(column.levels or ()) for column in self.columns], np.int64)
        return 1 + np.where(self.is_categorical, level_counts, self.edge_counts + 1)

    def transform(self, table: Table) -> BinningSpec:
        """Return the input of `assign_bins` for `table`, matching columns and levels by name."""
        columns, match = self._last_match
        if columns is not table.columns:
            match = self._match_columns(table)
            self._last_match = (table.columns, match)
        values, _, row_stride, column_stride = table.strided_values
        return BinningSpec(values, row_stride, column_stride, *match)

    def bin_rows(self, table: Table, row_indices: np.ndarray) -> BinnedFeatures:
        """Return the bins of `row_indices`, in the form that the tree grower takes."""
        bins, counts = np.empty((len(self.columns), len(row_indices)), np.uint16), self.bin_counts
        assign_bins(self.transform(table), row_indices, np.arange(len(bins)), bins)
        max_count, total_count = int(counts.max(initial=0)), int(counts.sum())
        return BinnedFeatures(bins, counts, max_count, total_count, self.is_categorical)

    def _match_columns(self, table: Table) -> tuple[np.ndarray, ...]:
        """Return the fields of the BinningSpec of `table`, from `column_indices` on."""
        column_indices = [table.column_indices[name] for name in self.term_names]
        level_bins: list[int] = []
        level_starts = []
        for column, column_index in zip(self.columns, column_indices, strict=True):
            levels = table.columns[column_index].levels
            if (levels is None) != (column.levels is None):
                expected = "numeric" if column.levels is None else "categorical"
                raise StudyError(f"column '{column.name}' must be {expected}, as in training.")
            level_starts.append(-1 if levels is None else len(level_bins))
            if levels:
                bins = {level: index for index, level in enumerate(column.levels or (), 1)}
                level_bins += [bins.get(level, MISSING_BIN) for level in levels]
        return (
            np.array(column_indices, np.int64),
            self.edges,
            compute_starts(self.edge_counts),
            np.array(level_bins, np.uint16),
            np.array(level_starts, np.int64),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of format 1 of models.json."""
        return {
            "columns": {column.name: column.levels for column in self.columns},
            "edges": pack_array(self.edges),
            "edge_counts": pack_array(self.edge_counts),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Invert `to_json`. Raise LookupError, TypeError or ValueError if `stored` is invalid."""
        columns = tuple(
            Column(name, None if levels is None else tuple(levels))
            for name, levels in stored["columns"].items()
        )
        edge_counts = unpack_array(stored["edge_counts"], np.uint16, len(columns)).astype(np.int64)
        edges = unpack_array(stored["edges"], np.float64, int(edge_counts.sum()))
        return cls(columns, edges, edge_counts)


def fit_binning(
    table: Table,
    feature_names: Sequence[str],
    row_indices: np.ndarray,
    weights: np.ndarray | None,
    bin_count: int,
) -> Binning:
    """Fit the bins of `feature_names` on `row_indices` only.

    Parameters
    ----------
    table : Table
    feature_names : sequence of str
    row_indices : int64 array of shape (row_count,)
    weights : array of shape (row_count,) or None
        Positive weights of these rows.
    bin_count : int
        The approximate number of bins of a numeric feature; see `find_bin_edges`.
    """
    columns = tuple(_fit_column(table, name, row_indices) for name in feature_names)
    numeric_features = [index for index, column in enumerate(columns) if column.levels is None]
    max_edge_count = min(2 * bin_count + _TAIL_EDGE_COUNT, len(row_indices))
    edges = np.full((len(numeric_features), max_edge_count), np.nan)
    flat_values, _, row_stride, column_stride = table.strided_values
    is_large = len(numeric_features) * len(row_indices) >= _MIN_PARALLEL_SIZE
    thread_count = get_thread_count() if is_large else 1
    block_width = min(_BLOCK_SIZE // len(row_indices), -(-len(numeric_features) // thread_count))
    block_width = max(1, block_width)

    def fill_edges(start: int) -> None:
        block = numeric_features[start : start + block_width]
        column_indices = [table.column_indices[feature_names[index]] for index in block]
        values = gather_columns(
            flat_values, row_stride, column_stride, np.array(column_indices), row_indices
        )
        if weights is None:
            values.sort()
            sorted_weights = np.ones((1, len(row_indices)))
        else:
            order = values.argsort(kind="stable")
            values, sorted_weights = np.take_along_axis(values, order, 1), weights[order]
        find_bin_edges(values, sorted_weights, bin_count, edges[start : start + block_width])

    starts = range(0, len(numeric_features), block_width)
    if thread_count > 1:
        with ThreadPoolExecutor(thread_count) as executor:  # Sorting releases the GIL.
            list(executor.map(fill_edges, starts))
    else:
        for start in starts:
            fill_edges(start)
    is_edge, edge_counts = ~np.isnan(edges), np.zeros(len(columns), np.int64)
    edge_counts[numeric_features] = is_edge.sum(axis=1)
    return Binning(columns, edges[is_edge], edge_counts)


def _fit_column(table: Table, name: str, row_indices: np.ndarray) -> Column:
    if (levels := table.get_column(name).levels) is None:
        return Column(name)
    codes = table[name][row_indices]
    present_codes = np.flatnonzero(np.bincount(codes[~np.isnan(codes)].astype(np.int64)))
    if len(present_codes) >= MAX_BIN_COUNT:
        raise StudyError(f"column '{name}' has {len(present_codes):,} levels. Leave it out.")
    return Column(name, tuple(levels[code] for code in present_codes.tolist()))
