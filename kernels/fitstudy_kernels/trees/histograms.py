"""Summing the packed statistics of a node's rows by feature and bin.

The tree's features form groups of four. For each row and group, one uint64 *code* has the four
indices of the row's cells, relative to the group's first cell.
"""

from typing import Any, NamedTuple

import numpy as np

from fitstudy_kernels.runtime.jit import jit_inline, jit_internal, jit_no_allocation
from fitstudy_kernels.runtime.parallel import (
    compute_exact_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import prefetch_element, slice_from
from fitstudy_kernels.trees.binning import BinnedFeatures

_GROUP_FEATURES = 4
MAX_BIN_COUNT = 2**16 // _GROUP_FEATURES  # of one feature, so that an index fits in 16 bits
_MAX_CHUNKS = 8
_BLOCK_ROWS = 256  # Their codes stay in the L1 cache while the groups are processed in turn.
_UPDATE_COST = 16  # one histogram update, in arithmetic operations
_CACHE_LINE_CODES = 8
_MAX_PREFETCHED_CODES = 64  # of one row
_MIN_PREFETCHED_SIZE = 2**19  # Fewer codes stay in the cache.


class HistogramStore(NamedTuple):
    """The histograms of the leaves of one tree, over that tree's features."""

    features: np.ndarray  # uint32, ascending
    offsets: np.ndarray  # the first cell of each feature, in whole groups, and then the cell count
    codes: np.ndarray  # shape (row_count, group_count)
    cells: np.ndarray  # int64, shape (slot_count, output_count, max_cell_count)
    chunk_cells: np.ndarray  # the same for each chunk of rows except the first
    block_codes: np.ndarray  # for each chunk, one group's codes of a block of rows
    block_values: np.ndarray


@jit_internal
def create_histogram_store(
    data: BinnedFeatures, feature_count: int, slot_count: int, output_count: int
) -> HistogramStore:
    """Allocate `slot_count` histograms of `feature_count` features. Call `encode_rows` next."""
    group_count = (feature_count + _GROUP_FEATURES - 1) // _GROUP_FEATURES if slot_count else 0
    padded_count, bin_count = _GROUP_FEATURES * group_count, data.max_bin_count
    cell_count = min(padded_count * bin_count, data.total_bin_count + _GROUP_FEATURES * bin_count)
    # Rows are read in random order, so each should touch as few cache lines as possible.
    row_count = data.bins.shape[1]
    buffer = np.empty(row_count * group_count + _CACHE_LINE_CODES, np.uint64)
    start = -np.int64(buffer.ctypes.data) // 8 % _CACHE_LINE_CODES
    return HistogramStore(
        np.empty(feature_count, np.uint32),
        np.empty(padded_count + 1, np.int64),
        buffer[start : start + row_count * group_count].reshape((row_count, group_count)),
        np.empty((slot_count, output_count, cell_count), np.int64),
        np.empty((_MAX_CHUNKS - 1, output_count, cell_count), np.int64),
        np.empty((_MAX_CHUNKS, _BLOCK_ROWS), np.uint64),
        np.empty((_MAX_CHUNKS, _BLOCK_ROWS), np.int64),
    )


@jit_inline
def _get_feature(store: HistogramStore, index: np.int64 | int) -> int:
    """The last feature is repeated to fill its group."""
    return store.features[min(index, len(store.features) - 1)]


@jit_no_allocation
def _encode_chunk(chunk: int, chunk_count: int, bins: np.ndarray, store: HistogramStore) -> None:
    (row_count, group_count), codes = store.codes.shape, store.block_codes[chunk]
    for block in get_chunk_range(chunk, chunk_count, -(-row_count // _BLOCK_ROWS)):
        start = block * _BLOCK_ROWS
        count, out = min(_BLOCK_ROWS, row_count - start), slice_from(store.codes, start)
        for group in make_unsigned_range(0, group_count):
            first = _GROUP_FEATURES * np.int64(group)
            for row in make_unsigned_range(0, count):
                codes[row] = 0
            for index in range(_GROUP_FEATURES):
                column = slice_from(bins[_get_feature(store, first + index)], start)
                offset = store.offsets[first + index] - store.offsets[first]
                for row in make_unsigned_range(0, count):
                    codes[row] |= np.uint64(column[row] + offset) << np.uint64(16 * index)
            for row in make_unsigned_range(0, count):
                out[row, group] = codes[row]


_encode_chunks = make_parallel_for(_encode_chunk)


@jit_inline
def encode_rows(data: BinnedFeatures, store: HistogramStore) -> None:
    """Set `store.offsets` and `store.codes` for `store.features`."""
    store.offsets[0] = 0
    for index in range(len(store.offsets) - 1):
        store.offsets[index + 1] = (
            store.offsets[index] + data.bin_counts[_get_feature(store, index)]
        )
    chunk_count = compute_exact_chunk_count(_UPDATE_COST * store.codes.size, _MAX_CHUNKS)
    _encode_chunks(chunk_count, (data.bins, store))


@jit_inline
def _prefetch_rows(codes: np.ndarray, packed: np.ndarray, rows: np.ndarray) -> None:
    width = codes.shape[1]
    for unsigned_row in rows:
        row: Any = np.int64(unsigned_row)
        prefetch_element(packed, row)
        for group in range(0, min(width, _MAX_PREFETCHED_CODES), _CACHE_LINE_CODES):
            prefetch_element(codes, row * width + group)


@jit_no_allocation
def _accumulate_chunk(
    chunk: int,
    chunk_count: int,
    packed: np.ndarray,
    rows: np.ndarray,
    store: HistogramStore,
    slot: int,
) -> None:
    codes, values = store.block_codes[chunk], store.block_values[chunk]
    group_count = store.codes.shape[1]
    histogram = store.chunk_cells[chunk - 1] if chunk else store.cells[slot]
    for output in range(len(packed)):
        cells = histogram[output]
        for cell in make_unsigned_range(0, store.offsets[-1]):
            cells[cell] = 0
    # Each pass over a block prefetches a share of the next block, so loading overlaps with adding.
    prefetch_count = _BLOCK_ROWS // group_count + 1
    rows = rows[chunk * len(rows) // chunk_count : (chunk + 1) * len(rows) // chunk_count]
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        for output in range(len(packed)):
            for index in make_unsigned_range(0, len(block)):
                values[index] = packed[output, block[index]]
            for group in range(group_count):
                for index in make_unsigned_range(0, len(block)):
                    codes[index] = store.codes[block[index], np.uint64(group)]
                if store.codes.size >= _MIN_PREFETCHED_SIZE:
                    first = start + _BLOCK_ROWS + group * prefetch_count
                    _prefetch_rows(
                        store.codes, packed[output], rows[first : first + prefetch_count]
                    )
                cells = slice_from(histogram[output], store.offsets[_GROUP_FEATURES * group])
                for index in make_unsigned_range(0, len(block)):
                    code, value = codes[index], values[index]
                    for shift in range(0, 64, 16):
                        cells[np.uint16(code >> np.uint64(shift))] += value


_accumulate_chunks = make_parallel_for(_accumulate_chunk)


@jit_inline
def add_histogram(store: HistogramStore, slot: int, addend: np.ndarray, sign: int) -> None:
    """Add `sign` · `addend`, shape (output_count, max_cell_count), to the histogram in `slot`."""
    for output in range(len(addend)):
        cells, addend_cells = store.cells[slot][output], addend[output]
        for cell in make_unsigned_range(0, store.offsets[-1]):
            cells[cell] += sign * addend_cells[cell]


@jit_no_allocation
def build_histogram(packed: np.ndarray, rows: np.ndarray, store: HistogramStore, slot: int) -> None:
    """Fill `slot` with the sums of `packed` over `rows`."""
    # Every chunk clears and adds a whole histogram, which must cost much less than its updates.
    update_count = len(rows) * len(store.features)
    max_chunk_count = min(_MAX_CHUNKS, update_count // (3 * store.offsets[-1]))
    chunk_count = compute_exact_chunk_count(
        _UPDATE_COST * update_count * len(packed), max_chunk_count
    )
    _accumulate_chunks(chunk_count, (packed, rows, store, slot))
    for chunk in range(1, chunk_count):
        add_histogram(store, slot, store.chunk_cells[chunk - 1], 1)
