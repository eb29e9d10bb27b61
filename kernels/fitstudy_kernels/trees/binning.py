"""Mapping feature values to bins. Bin 0 holds missing values and unseen levels."""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.arrays import make_unsigned_range

MISSING_BIN = 0
_MIN_TAIL_WEIGHT = 3.0
_TILE_ROWS = 256
_SEARCH_COST = 32  # one binary search, in arithmetic operations
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class BinningSpec(NamedTuple):
    """A table, and the mapping from its columns to bins."""

    values: np.ndarray  # flat and read-only
    row_stride: int
    column_stride: int
    column_indices: np.ndarray  # the table column of each feature
    edges: np.ndarray  # ascending for each feature; a value x is in bin 1 + count(edges < x)
    edge_starts: np.ndarray  # shape (feature_count + 1,)
    level_bins: np.ndarray  # the bin of each of the table's level codes
    level_starts: np.ndarray  # for each feature, its start in `level_bins`, or -1 if numeric


class BinnedFeatures(NamedTuple):
    """The training rows as bins."""

    bins: np.ndarray  # uint16, shape (feature_count, row_count)
    bin_counts: np.ndarray  # of each feature, including MISSING_BIN
    max_bin_count: int
    total_bin_count: int
    is_categorical: np.ndarray


@jit_entry_point
def gather_columns(
    values: np.ndarray,
    row_stride: int,
    column_stride: int,
    column_indices: np.ndarray,
    row_indices: np.ndarray,
) -> np.ndarray:
    """Return the transpose of table[row_indices][:, column_indices], one tile at a time."""
    out = np.empty((len(column_indices), len(row_indices)))
    for start in range(0, len(row_indices), _TILE_ROWS):
        for index, column in enumerate(column_indices):
            for row in range(start, min(start + _TILE_ROWS, len(row_indices))):
                out[index, row] = values[row_indices[row] * row_stride + column * column_stride]
    return out


@jit_entry_point
def find_bin_edges(
    sorted_values: np.ndarray, sorted_weights: np.ndarray, bin_count: int, edges: np.ndarray
) -> None:
    """Find the edges of about `bin_count` bins of equal weight for each feature.

    A feature with at most `bin_count` distinct values gets one bin for each. Otherwise, the bins
    halve in weight toward both ends, since the extremes of a feature often have large effects.

    Parameters
    ----------
    sorted_values : ndarray of shape (feature_count, row_count)
        Ascending, with NaN last.
    sorted_weights : ndarray of shape (feature_count, row_count), or (1, row_count) if all equal
    bin_count : int
    edges : ndarray of shape (feature_count, max_edge_count)
        Receives midpoints between adjacent values. The remaining elements are unchanged.
    """
    row_count = sorted_values.shape[1]
    distinct_values, distinct_weights = np.empty(row_count), np.empty(row_count)
    for feature in range(len(sorted_values)):
        if is_interrupted(feature, 8 * row_count):
            break
        values, weights = sorted_values[feature], sorted_weights[feature % len(sorted_weights)]
        distinct_count, total_weight = 0, 0.0
        for row in range(row_count):
            if np.isnan(values[row]):
                break
            if row == 0 or values[row] != values[row - 1]:
                distinct_values[distinct_count] = values[row] + 0.0  # -0.0 sorts anywhere among 0.0
                distinct_weights[distinct_count] = 0.0
                distinct_count += 1
            distinct_weights[distinct_count - 1] += weights[row]
            total_weight += weights[row]

        # A value that fills a bin by itself does not widen the bins of the others.
        shared_weight, shared_bin_count = total_weight, bin_count
        for index in range(distinct_count):
            if distinct_weights[index] * bin_count > total_weight:
                shared_weight -= distinct_weights[index]
                shared_bin_count -= 1
        max_weight = shared_weight / shared_bin_count if distinct_count > bin_count else 0.0

        edge_count, weight_below, bin_weight = 0, 0.0, 0.0
        for index in range(distinct_count - 1):
            bin_weight += distinct_weights[index]
            tail_weight = min(weight_below, total_weight - weight_below - bin_weight)
            limit = min(max_weight, max(tail_weight, _MIN_TAIL_WEIGHT))
            is_full = bin_weight + 0.5 * distinct_weights[index + 1] > limit
            if is_full and edge_count < edges.shape[1]:
                low, high = distinct_values[index], distinct_values[index + 1]
                midpoint = 0.5 * low + 0.5 * high
                edges[feature, edge_count] = midpoint if low <= midpoint < high else low
                edge_count += 1
                weight_below, bin_weight = weight_below + bin_weight, 0.0


@jit_inline
def _search_edges(edges: np.ndarray, values: np.ndarray, bins: np.ndarray) -> None:
    """Set `bins` to count(edges < values), one bit at a time for all rows, without branches."""
    bit_count, last_edge = 0, len(edges) - 1
    while len(edges) >> bit_count:
        bit_count += 1
    for row in make_unsigned_range(0, len(bins)):
        bins[row] = 0
    for bit in range(bit_count - 1, -1, -1):
        for row in make_unsigned_range(0, len(bins)):
            probe = min(((2 * bins[row] + 1) << bit) - 1, last_edge)
            bins[row] = 2 * bins[row] + (edges[np.uint64(probe)] < values[row])
    for row in make_unsigned_range(0, len(bins)):
        bins[row] = min(bins[row], len(edges))


@jit_internal
def _assign_chunk(
    chunk: int,
    chunk_count: int,
    spec: BinningSpec,
    row_indices: np.ndarray,
    features: np.ndarray,
    out: np.ndarray,
) -> None:
    values = np.empty(_TILE_ROWS)
    for tile in get_chunk_range(chunk, chunk_count, -(-len(row_indices) // _TILE_ROWS)):
        if is_interrupted(tile, _TILE_ROWS * _SEARCH_COST * len(features)):
            break
        start = tile * _TILE_ROWS
        for feature in features:
            bins = out[feature][start : start + _TILE_ROWS]
            column_start = spec.column_indices[feature] * spec.column_stride
            for row in range(len(bins)):
                values[row] = spec.values[column_start + row_indices[start + row] * spec.row_stride]
            level_start, edge_start = spec.level_starts[feature], spec.edge_starts[feature]
            _search_edges(spec.edges[edge_start : spec.edge_starts[feature + 1]], values, bins)
            for row in range(len(bins)):
                if np.isnan(values[row]):
                    bins[row] = MISSING_BIN
                elif level_start < 0:
                    bins[row] += 1
                else:
                    bins[row] = spec.level_bins[level_start + int(values[row])]


_assign_chunks = make_parallel_for(_assign_chunk)


@jit_entry_point
def assign_bins(
    spec: BinningSpec, row_indices: np.ndarray, features: np.ndarray, out: np.ndarray
) -> None:
    """Fill the rows `features` of `out`, shape (feature_count, len(row_indices)), with bins."""
    cost = _SEARCH_COST * len(row_indices) * len(features)
    chunk_count = compute_chunk_count(cost, len(row_indices) // _TILE_ROWS, 0)
    _assign_chunks(chunk_count, (spec, row_indices, features, out))


@jit_entry_point
def hash_rows(bins: np.ndarray) -> np.ndarray:
    """Return a 64-bit FNV-1a hash of each row of `bins`, shape (feature_count, row_count)."""
    hashes = np.full(bins.shape[1], _FNV_OFFSET)
    for feature in range(len(bins)):
        for row in make_unsigned_range(0, len(hashes)):
            hashes[row] = (hashes[row] ^ bins[feature, row]) * _FNV_PRIME
    return hashes
