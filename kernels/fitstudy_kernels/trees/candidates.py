"""Listing the candidate splits of one feature in one node.

The input is a sequence of *items*, each with a uint16 key and packed statistics: rows with their
bins, the cells of a histogram, or the levels of a category with their ranks. Candidate i sends the
keys up to `thresholds[i]` to the left, and `left_sums[:, i]` has their statistics. The last
candidate sends every item to the left.
"""

from typing import Any, NamedTuple

import numpy as np

from fitstudy_kernels.runtime.jit import jit_inline, jit_internal
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import load_vector, slice_from, store_vectors
from fitstudy_kernels.simd.vectors import LANES, broadcast_vector, where
from fitstudy_kernels.trees.binning import MISSING_BIN
from fitstudy_kernels.trees.fixed_point import get_hessian, get_residual

MAX_SORTED_ITEMS = 32  # Sorting takes quadratic time, so more items are summed in a histogram.
_LEVEL_KEY_COUNT = 256


class Items(NamedTuple):
    """Item i has the key `keys[i]` < `key_count`, and the statistics `packed[:, start + i]`."""

    keys: np.ndarray
    packed: np.ndarray
    start: int
    item_count: int
    key_count: int
    is_histogram: bool  # if so, item i has the key i instead, and may be empty


class CandidateList(NamedTuple):
    """The candidates, and the scratch arrays that produce them."""

    thresholds: np.ndarray
    left_sums: np.ndarray
    cells: np.ndarray
    sort_keys: np.ndarray
    ranks: np.ndarray
    order: np.ndarray
    levels: np.ndarray  # the bin of each item of `order_levels`
    level_keys: np.ndarray
    level_sums: np.ndarray
    level_effects: np.ndarray


@jit_internal
def create_candidate_list(max_bin_count: int, output_count: int) -> CandidateList:
    """Allocate the arrays of one thread."""
    size = max(max_bin_count, _LEVEL_KEY_COUNT) + LANES
    return CandidateList(
        np.empty(size, np.uint16),
        np.zeros((output_count, size), np.int64),
        np.empty((output_count, size), np.int64),
        np.empty(MAX_SORTED_ITEMS),
        np.empty(LANES),
        np.empty(MAX_SORTED_ITEMS, np.uint16),
        np.empty(size, np.uint16),
        np.empty(size, np.uint16),
        np.empty((output_count, size), np.int64),
        np.empty(size),
    )


@jit_inline
def _list_by_sorting(items: Items, candidates: CandidateList) -> int:
    """Sort by counting each key's predecessors, which needs no unpredictable branch."""
    keys, item_count = items.keys, items.item_count
    sort_keys, order = candidates.sort_keys, candidates.order
    for item in make_unsigned_range(0, item_count):
        sort_keys[item] = keys[item] * MAX_SORTED_ITEMS + np.int64(item)
    for first in range(0, item_count, LANES):
        lane_keys, ranks = load_vector(sort_keys, 0, first), broadcast_vector(0.0)
        for item in make_unsigned_range(0, item_count):
            ranks = where(lane_keys > sort_keys[item], ranks + 1.0, ranks)
        store_vectors(candidates.ranks, 0, 0, ranks)
        for lane in range(min(LANES, item_count - first)):
            order[np.uint32(candidates.ranks[lane])] = first + lane
    last = -1
    for output in range(len(items.packed)):
        packed, left_sums = slice_from(items.packed[output], items.start), candidates.left_sums
        last, previous_key, total = -1, np.int64(-1), 0
        for rank in make_unsigned_range(0, item_count):
            key = np.int64(keys[order[rank]])
            last += key != previous_key
            previous_key, total = key, total + packed[order[rank]]
            candidates.thresholds[np.uint64(last)], left_sums[output, np.uint64(last)] = key, total
    return last + 1


@jit_inline
def sum_by_key(items: Items, candidates: CandidateList) -> Items:
    """Return `items` as a histogram, unless they are few enough to be sorted faster."""
    if items.is_histogram or items.item_count <= min(MAX_SORTED_ITEMS, items.key_count // 4):
        return items
    for output in range(len(items.packed)):
        cells, packed = candidates.cells[output], slice_from(items.packed[output], items.start)
        for key in make_unsigned_range(0, items.key_count):
            cells[key] = 0
        for item in make_unsigned_range(0, items.item_count):
            cells[items.keys[item]] += packed[item]
    return Items(
        items.keys, candidates.cells[: len(items.packed)], 0, items.key_count, items.key_count, True
    )


@jit_inline
def list_all_candidates(items: Items, candidates: CandidateList) -> int:
    """List one candidate for each key in the result of `sum_by_key`, and return their number.

    Until `complete_thresholds`, `thresholds` only tells whether the first one is MISSING_BIN.
    """
    if not items.is_histogram:
        return _list_by_sorting(items, candidates)
    count = 0
    for output in range(len(items.packed)):
        cells = slice_from(items.packed[output], items.start)
        left_sums, count, total = candidates.left_sums[output], 0, 0
        for key in make_unsigned_range(0, items.key_count):
            cell = cells[key]
            total += cell
            left_sums[np.uint64(count)] = total
            count += cell != 0
        candidates.thresholds[0] = cells[MISSING_BIN] == 0
    return count


@jit_inline
def complete_thresholds(items: Items, candidates: CandidateList) -> None:
    """Set the `thresholds` of `list_all_candidates`, which few features need."""
    if items.is_histogram:
        cells, count = slice_from(items.packed[0], items.start), 0
        for key in make_unsigned_range(0, items.key_count):
            candidates.thresholds[np.uint64(count)] = key
            count += cells[key] != 0


@jit_inline
def _find_key_range(items: Items) -> tuple[Any, Any]:
    """Return the smallest and the largest key that occur, ignoring MISSING_BIN."""
    if items.is_histogram:
        cells, low, high = slice_from(items.packed[0], items.start), 1, items.key_count - 1
        while low < high and cells[np.uint64(low)] == 0:
            low += 1
        while low < high and cells[np.uint64(high)] == 0:
            high -= 1
        return low, high
    below_min_key, max_key = np.uint16(0xFFFF), np.uint16(0)
    for item in make_unsigned_range(0, items.item_count):
        below_min_key = min(below_min_key, np.uint16(items.keys[item] - 1))  # MISSING_BIN wraps
        max_key = max(max_key, items.keys[item])
    return np.int64(below_min_key) + 1, np.int64(max_key)


@jit_inline
def list_random_candidate(items: Items, random_bits: np.int64, candidates: CandidateList) -> int:
    """List the candidates as if all keys were MISSING_BIN, t or t + 1, and return their number.

    The threshold t is uniform in the range of the keys. `random_bits` is below 2³². The sums of
    the last candidate are not set.
    """
    low, high = _find_key_range(items)
    threshold = low + (random_bits * (high - low) >> 32) if low < high else items.key_count
    count = 0
    for output in range(len(items.packed)):
        packed, missing_sum, left_sum = slice_from(items.packed[output], items.start), 0, 0
        if items.is_histogram:
            missing_sum = packed[MISSING_BIN]
            for item in make_unsigned_range(0, min(threshold + 1, items.key_count)):
                left_sum += packed[item]
        else:
            for item in make_unsigned_range(0, items.item_count):
                key, value = items.keys[item], packed[item]
                missing_sum += value if key == MISSING_BIN else 0
                left_sum += value if key <= np.uint16(threshold) else 0
        count = int(missing_sum != 0)
        candidates.left_sums[output, 0], candidates.left_sums[output, count] = missing_sum, left_sum
    candidates.thresholds[0] = MISSING_BIN
    candidates.thresholds[count], candidates.thresholds[count + 1] = threshold, threshold + 1
    return count + 1 + (low < high)


@jit_inline
def order_levels(
    candidates: CandidateList, level_count: int, output_count: int, smoothing: float
) -> Items:
    """Turn the candidates of a categorical feature into items whose keys order the levels.

    For one output, the best subset of levels is a prefix in the order of their mean residuals
    (Fisher, 1958). Of several outputs, the one with the largest variance between levels decides.
    The means are shrunk toward the node's by the Hessian `smoothing`, and rounded to
    _LEVEL_KEY_COUNT keys, so the time is linear in `level_count`.
    """
    level_sums, effects = candidates.level_sums[:output_count], candidates.level_effects
    max_variance = -1.0
    for output in range(len(level_sums)):
        left_sums, previous_sum = candidates.left_sums[output], 0
        total = left_sums[level_count - 1]
        mean = get_residual(total) / get_hessian(total)
        variance, low, high = 0.0, np.inf, -np.inf
        for level in make_unsigned_range(0, level_count):
            packed, previous_sum = left_sums[level] - previous_sum, left_sums[level]
            deviation = get_residual(packed) - mean * get_hessian(packed)
            effect = deviation / (get_hessian(packed) + smoothing)
            level_sums[output, level], effects[level] = packed, effect
            variance, low, high = variance + effect * deviation, min(low, effect), max(high, effect)
        if variance > max_variance:
            max_variance = variance
            scale = (_LEVEL_KEY_COUNT - 2) / (high - low) if high > low else 0.0
            for level in make_unsigned_range(0, level_count):
                candidates.level_keys[level] = 1 + np.int32((effects[level] - low) * scale)
    for level in make_unsigned_range(0, level_count):
        candidates.levels[level] = candidates.thresholds[level]
    return Items(candidates.level_keys, level_sums, 0, level_count, _LEVEL_KEY_COUNT, False)
