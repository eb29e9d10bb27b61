"""Growing one tree on the residuals and Hessians of a sample of the rows."""

from typing import Any, NamedTuple

import numpy as np

from fitstudy_kernels.randomness import draw_bits, draw_integer_below
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_inline, jit_internal, jit_no_allocation
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.trees.binning import BinnedFeatures
from fitstudy_kernels.trees.candidates import (
    MAX_SORTED_ITEMS,
    CandidateList,
    create_candidate_list,
)
from fitstudy_kernels.trees.fixed_point import RowStatistics, get_hessian, get_residual
from fitstudy_kernels.trees.histograms import (
    HistogramStore,
    add_histogram,
    build_histogram,
    create_histogram_store,
    encode_rows,
)
from fitstudy_kernels.trees.partition import (
    PartitionBuffers,
    create_partition_buffers,
    partition_rows,
)
from fitstudy_kernels.trees.splitting import (
    LEAF_DTYPE,
    NO_HISTOGRAM,
    Leaves,
    SplitCriterion,
    SplitWorkspace,
    count_words,
    find_split,
)
from fitstudy_kernels.trees.structure import POOLED_SET, Tree, link_splits

# Each tree has its own range of random streams: two for its samples, and one for each node.
_STREAMS_PER_TREE = 2**32
_ROW_STREAM, _FEATURE_STREAM, _FIRST_NODE_STREAM = range(3)


class GrowerOptions(NamedTuple):
    """The options of every tree of a model. docs/trees.md describes the public ones."""

    max_leaves: int
    is_best_first: bool  # Depth-first order is faster, if `max_leaves` cannot be reached.
    min_leaf_rows: float
    l2: float
    path_smoothing: float
    max_leaf_value: float  # the limit of its magnitude, before `learning_rate` scales it
    learning_rate: float
    row_fraction: float
    tree_feature_count: int
    split_feature_count: int
    has_random_thresholds: bool
    noise: float
    category_smoothing: float
    category_penalty: float
    needs_variance: bool  # for `category_penalty`, and to detect pure leaves
    has_indicators: bool  # Residuals are 0 or 1 and Hessians 1. It requires histogram_count = 0.
    histogram_count: int  # the number of leaves that may keep a histogram
    seed: int
    normal_values: np.ndarray  # see `SplitWorkspace`


class RowSampler(NamedTuple):
    """The rows that trees sample from."""

    weights: np.ndarray  # A row of weight 0 is never sampled.
    keys: np.ndarray  # int64; rows with equal keys are sampled together


class TreeBuffers(NamedTuple):
    """Receives trees. The first axis of each array is the tree, and the second has spare room."""

    splits: np.ndarray
    level_words: np.ndarray
    leaf_values: np.ndarray
    split_counts: np.ndarray
    word_counts: np.ndarray


class Grower(NamedTuple):
    """The scratch arrays of one thread."""

    rows: np.ndarray  # uint32; each leaf has a contiguous range
    partition_buffers: PartitionBuffers
    store: HistogramStore
    leaves: Leaves
    leaf_values: np.ndarray  # in the fixed-point scales
    open_leaves: np.ndarray  # the leaves that have a split
    candidates: CandidateList
    workspace: SplitWorkspace


@jit_internal
def create_grower(data: BinnedFeatures, options: GrowerOptions, output_count: int) -> Grower:
    """Allocate the scratch arrays for growing trees on `data`."""
    row_count, feature_count = data.bins.shape[1], options.tree_feature_count
    max_bin_count = data.max_bin_count
    candidates = create_candidate_list(max_bin_count, output_count)
    leaf_shape = (options.max_leaves, output_count)
    return Grower(
        np.empty(row_count, np.uint32),
        create_partition_buffers(row_count),
        create_histogram_store(data, feature_count, options.histogram_count, output_count),
        Leaves(
            np.empty(options.max_leaves, LEAF_DTYPE),
            np.empty(leaf_shape, np.int64),
            np.empty(leaf_shape, np.int64),
            np.empty((options.max_leaves, count_words(max_bin_count)), np.uint32),
        ),
        np.empty(leaf_shape),
        np.empty(options.max_leaves, np.int32),
        candidates,
        SplitWorkspace(
            np.empty(feature_count, np.uint32),
            np.empty(output_count, np.int64),
            np.empty(output_count, np.int64),
            np.empty(row_count, np.uint16),
            np.empty((output_count, row_count), np.int64),
            np.empty(len(candidates.thresholds)),
            options.normal_values,
        ),
    )


@jit_internal
def get_buffered_tree(buffers: TreeBuffers, index: int) -> Tree:
    """Return views of tree `index`."""
    splits = buffers.splits[index][: buffers.split_counts[index]]
    return Tree(splits, buffers.level_words[index], buffers.leaf_values[index])


@jit_inline
def is_row_sampled(key: int, options: GrowerOptions, tree_number: int) -> np.bool_ | bool:
    """Return whether the sample of tree `tree_number` has the rows with `key`."""
    if options.row_fraction == 1.0:
        return True
    bits = draw_bits(options.seed, tree_number * _STREAMS_PER_TREE + _ROW_STREAM, key)
    return np.int64(bits >> np.uint64(32)) < np.int64(options.row_fraction * 2.0**32)


@jit_inline
def _sample_rows(
    sampler: RowSampler, options: GrowerOptions, tree_number: int, rows: np.ndarray
) -> tuple[int, float]:
    """Write the sampled rows to `rows`, and return their number and their total weight."""
    count, total_weight = 0, 0.0
    for row in make_unsigned_range(0, len(rows)):
        rows[np.uint64(count)] = row
        is_sampled = is_row_sampled(sampler.keys[row], options, tree_number)
        weight = sampler.weights[row] * is_sampled
        count, total_weight = count + (weight > 0.0), total_weight + weight
    return count, total_weight


@jit_inline
def _sample_features(data: BinnedFeatures, seed: int, stream: int, grower: Grower) -> None:
    """Fill `grower.store.features` by selection sampling (Knuth's algorithm S)."""
    features, count, feature_count = grower.store.features, 0, len(data.bins)
    for feature in range(feature_count):
        draw = draw_integer_below(feature_count - feature, seed, stream, feature)
        if draw < len(features) - count:
            features[count], grower.workspace.feature_order[count] = feature, count
            count += 1


@jit_inline
def _pop_open_leaf(grower: Grower, open_count: int, is_best_first: bool) -> Any:
    """Remove and return the open leaf with the highest score, or the last one."""
    open_leaves, records, best = grower.open_leaves, grower.leaves.records, open_count - 1
    for index in range(open_count - 1 if is_best_first else 0):
        if records[open_leaves[index]].score > records[open_leaves[best]].score:
            best = index
    leaf_index, open_leaves[best] = open_leaves[best], open_leaves[open_count - 1]
    return np.int64(leaf_index)


@jit_inline
def _compute_leaf_value(packed: int, parent_value: float, l2: float, smoothing: float) -> float:
    """Return the Newton step, shrunk toward 0 by `l2` and toward the parent by `smoothing`."""
    numerator = get_residual(packed) + smoothing * parent_value
    return numerator / max(get_hessian(packed) + l2 + smoothing, 1.0)


@jit_no_allocation
def grow_tree(
    data: BinnedFeatures,
    statistics: RowStatistics,
    sampler: RowSampler,
    options: GrowerOptions,
    tree_number: int,
    grower: Grower,
    buffers: TreeBuffers,
    buffer_index: int,
) -> None:
    """Grow one tree into `buffers` at `buffer_index`. `tree_number` selects its random streams.

    With histograms, `buffer_index` must be 0 in the first call on `grower`.
    """
    rows, store, leaves, values = grower.rows, grower.store, grower.leaves, grower.leaf_values
    splits, level_words = buffers.splits[buffer_index], buffers.level_words[buffer_index]
    records, packed, stream = leaves.records, statistics.packed, tree_number * _STREAMS_PER_TREE
    l2 = options.l2 * statistics.hessian_scale
    smoothing = options.path_smoothing * statistics.hessian_scale

    _sample_features(data, options.seed, stream + _FEATURE_STREAM, grower)
    if len(store.cells) and (buffer_index == 0 or len(store.features) < len(data.bins)):
        encode_rows(data, store)
    row_count, total_weight = _sample_rows(sampler, options, tree_number, rows)
    total_hessian = 0.0
    for output in range(len(packed)):
        total = 0
        for index in make_unsigned_range(0, row_count):
            total += packed[output, rows[index]]
        leaves.sums[0, output], total_hessian = total, total_hessian + get_hessian(total)
        values[0, output] = _compute_leaf_value(total, 0.0, l2, 0.0)
    row_hessian = total_hessian / total_weight if row_count else 1.0
    criterion = SplitCriterion(
        row_hessian,
        row_hessian * (options.min_leaf_rows - 0.5),  # Fractional row counts are rounded.
        l2,
        options.split_feature_count,
        options.has_random_thresholds,
        options.noise,
        options.category_smoothing,
        options.category_penalty,
        options.needs_variance,
        options.has_indicators,
        options.seed,
    )

    # Each iteration searches the two newest leaves (at first, the root), and applies one split.
    records[0].start, records[0].stop, records[0].slot = 0, row_count, NO_HISTOGRAM
    split_count = word_count = open_count = slot_count = smaller = larger = 0
    while split_count + 1 < options.max_leaves:
        small_leaf, large_leaf = records[smaller], records[larger]
        large_row_count = large_leaf.stop - large_leaf.start
        if is_interrupted(split_count, large_row_count * len(store.features)):
            break
        # The larger leaf inherits the parent's histogram, less that of the smaller leaf.
        parent_slot, large_leaf.slot, small_leaf.slot = large_leaf.slot, NO_HISTOGRAM, NO_HISTOGRAM
        has_parent_histogram = split_count == 0 or parent_slot != NO_HISTOGRAM
        needs_histogram = has_parent_histogram and large_row_count > MAX_SORTED_ITEMS
        if needs_histogram and slot_count < len(store.cells):
            build_histogram(packed, rows[small_leaf.start : small_leaf.stop], store, slot_count)
            if split_count:
                add_histogram(store, parent_slot, store.cells[slot_count], -1)
            large_leaf.slot, small_leaf.slot = parent_slot, slot_count
            slot_count += 1
        for side in range(2 if split_count else 1):
            leaf_index = min(smaller, larger) if side else split_count
            find_split(
                data,
                statistics,
                criterion,
                rows[records[leaf_index].start : records[leaf_index].stop],
                store,
                leaves,
                leaf_index,
                stream + _FIRST_NODE_STREAM + 2 * split_count + side,
                grower.candidates,
                grower.workspace,
            )
            if records[leaf_index].score > 0.0:
                grower.open_leaves[open_count] = leaf_index
                open_count += 1
        if open_count == 0:
            break

        left_index = _pop_open_leaf(grower, open_count, options.is_best_first)
        split, open_count, split_count = splits[split_count], open_count - 1, split_count + 1
        left, right = records[left_index], records[split_count]
        split.leaf, split.feature = left_index, left.feature
        split.kind, split.rule = left.kind, word_count if left.kind == POOLED_SET else left.rule
        if left.kind == POOLED_SET:
            for word in range(count_words(data.bin_counts[left.feature])):
                level_words[word_count] = leaves.level_sets[left_index, word]
                word_count += 1
        column, leaf_rows = data.bins[left.feature], rows[left.start : left.stop]
        rule = (split.kind, split.rule, level_words)
        left_count = partition_rows(leaf_rows, column, rule, grower.partition_buffers)
        right.start, right.stop, right.slot = left.start + left_count, left.stop, left.slot
        left.stop = right.start
        for output in range(len(packed)):
            left_sum = leaves.left_sums[left_index, output]
            parent_value = values[left_index, output]
            right_sum = leaves.sums[left_index, output] - left_sum
            leaves.sums[left_index, output], leaves.sums[split_count, output] = left_sum, right_sum
            values[left_index, output] = _compute_leaf_value(left_sum, parent_value, l2, smoothing)
            values[split_count, output] = _compute_leaf_value(
                right_sum, parent_value, l2, smoothing
            )
        is_left_smaller = 2 * left_count < len(leaf_rows)
        smaller, larger = (
            (left_index, split_count) if is_left_smaller else (split_count, left_index)
        )

    unit, limit = statistics.hessian_scale / statistics.residual_scale, options.max_leaf_value
    for leaf_index in range(split_count + 1):
        for output in range(len(packed)):
            value = min(max(values[leaf_index, output] * unit, -limit), limit)
            buffers.leaf_values[buffer_index, leaf_index, output] = options.learning_rate * value
    link_splits(splits[:split_count], grower.open_leaves)
    buffers.split_counts[buffer_index], buffers.word_counts[buffer_index] = split_count, word_count
