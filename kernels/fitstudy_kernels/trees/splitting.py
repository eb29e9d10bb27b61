"""Finding the best split of one leaf.

For the summed residuals G and Hessians H, the gain of a split is the sum over the outputs of
G_left² / (H_left + l2) + G_right² / (H_right + l2) - G² / (H + l2).
"""

from typing import Any, NamedTuple

import numpy as np

from fitstudy_kernels.randomness import draw_bits
from fitstudy_kernels.runtime.jit import jit_inline, jit_no_allocation
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import load_vector, store_vectors
from fitstudy_kernels.simd.packed_integers import load_high_halves, load_low_halves
from fitstudy_kernels.simd.vectors import LANES, broadcast_vector, fma, reduce_sum, where
from fitstudy_kernels.trees.binning import MISSING_BIN, BinnedFeatures
from fitstudy_kernels.trees.candidates import (
    MAX_SORTED_ITEMS,
    CandidateList,
    Items,
    complete_thresholds,
    list_all_candidates,
    list_random_candidate,
    order_levels,
    sum_by_key,
)
from fitstudy_kernels.trees.fixed_point import RowStatistics, get_hessian, get_residual
from fitstudy_kernels.trees.histograms import HistogramStore
from fitstudy_kernels.trees.structure import (
    INLINE_SET,
    MISSING_LEFT,
    MISSING_RIGHT,
    POOLED_SET,
    WORD_BITS,
)

NO_HISTOGRAM = -1
NOISE_OFFSET_COUNT = 4096
LEAF_DTYPE = np.dtype(
    [
        ("start", np.int64),  # the leaf's range in the array of rows
        ("stop", np.int64),
        ("slot", np.int64),  # in the histogram store, or NO_HISTOGRAM
        ("score", np.float64),  # of its best split, whose other fields follow; 0 if it has none
        ("feature", np.int64),
        ("kind", np.int64),
        ("rule", np.int64),
    ],
    align=True,
)
_RELATIVE_ROUNDING_ERROR = 1e-14
_UNPENALIZED_LEVELS = 4  # These overfit about as much as the thresholds of a numeric feature.
_MIN_PENALIZED_SHARE = (
    2.0**-7
)  # of a gain; a penalty lowers a split's priority but never forbids it
_LANE_INDICES = np.arange(float(LANES))


class SplitCriterion(NamedTuple):
    """The options of the search. Hessians are in the fixed-point scale of one tree."""

    row_hessian: float  # the mean Hessian of a row of weight 1, summed over the outputs
    min_hessian: float
    l2: float
    feature_count: int  # the number of features that a leaf draws
    has_random_thresholds: bool
    noise: float
    category_smoothing: float
    category_penalty: float
    needs_variance: bool
    has_indicators: bool
    seed: int


class Leaves(NamedTuple):
    """The leaves of the growing tree."""

    records: np.ndarray  # of LEAF_DTYPE
    sums: np.ndarray  # packed, shape (max_leaves, output_count)
    left_sums: np.ndarray  # the same for the left side of the best split
    level_sets: np.ndarray  # uint32, shape (max_leaves, max_word_count), for the best split


class SplitWorkspace(NamedTuple):
    """The scratch arrays of the search."""

    feature_order: np.ndarray  # a permutation of the indices into the tree's features
    outputs: np.ndarray  # those that vary in the leaf
    active_sums: np.ndarray  # the leaf's sums of `outputs`
    row_keys: np.ndarray
    row_values: np.ndarray  # packed, shape (output_count, row_count)
    scores: np.ndarray
    normal_values: np.ndarray  # at least NOISE_OFFSET_COUNT + len(scores) standard normal values


@jit_inline
def count_words(bin_count: int) -> int:
    """Return the number of words in a set of `bin_count` levels."""
    return (bin_count + WORD_BITS - 1) // WORD_BITS


@jit_inline
def _sum_hessians(sums: np.ndarray) -> float:
    total = 0.0
    for packed in sums:
        total += get_hessian(packed)
    return total


@jit_inline
def _select_outputs(sums: np.ndarray, has_indicators: bool, workspace: SplitWorkspace) -> int:
    """List the outputs to search, and return their number. Absent classes add nothing to a gain."""
    count = 0
    for output in range(len(sums)):
        workspace.outputs[count], workspace.active_sums[count] = output, sums[output]
        count += not has_indicators or get_residual(sums[output]) != 0.0
    return max(count, 1)


@jit_inline
def _score_candidates(
    candidates: CandidateList,
    count: int,
    sums: np.ndarray,
    criterion: SplitCriterion,
    min_hessian: float,
    baseline: float,
    noise_offset: Any,
    workspace: SplitWorkspace,
) -> tuple[float, bool]:
    """Set `workspace.scores` to the gains of the first `count` candidates, with noise.

    Returns the largest score or 0, and whether any candidate leaves enough rows on both sides.
    """
    max_scores, valid_counts = broadcast_vector(0.0), broadcast_vector(0.0)
    max_hessian = _sum_hessians(sums) - min_hessian
    for first in range(0, count, LANES):
        gain, hessian_sum = broadcast_vector(-baseline), broadcast_vector(0.0)
        for output in range(len(sums)):
            left = load_high_halves(candidates.left_sums[output], first)
            hessian = load_low_halves(candidates.left_sums[output], first)
            right = get_residual(sums[output]) - left
            left_hessian = hessian + criterion.l2
            right_hessian = (get_hessian(sums[output]) + criterion.l2) - hessian
            numerator = fma(left * left, right_hessian, right * right * left_hessian)
            gain += numerator / (left_hessian * right_hessian)
            hessian_sum += hessian
        is_valid = where(
            hessian_sum > min_hessian,
            where(hessian_sum < max_hessian, load_vector(_LANE_INDICES, 0, 0), np.inf),
            np.inf,
        ) < float(count - first)
        if criterion.noise:
            normal = load_vector(workspace.normal_values, 0, noise_offset + first)
            gain = where(gain > 0.0, fma(gain * criterion.noise, normal, gain), 0.0)
        scores = where(is_valid, gain, 0.0)
        store_vectors(workspace.scores, 0, first, scores)
        max_scores = where(scores > max_scores, scores, max_scores)
        valid_counts += is_valid
    store_vectors(candidates.ranks, 0, 0, max_scores)
    max_score = 0.0
    for lane in range(LANES):
        max_score = max(max_score, candidates.ranks[lane])
    return max_score, reduce_sum(valid_counts) > 0.0


@jit_inline
def _write_level_set(
    candidates: CandidateList,
    level_count: int,
    threshold: np.int64,
    is_right_larger: bool,
    words: np.ndarray,
) -> None:
    """Set the bits of the levels that go right. Absent levels join the larger side."""
    for word in range(len(words)):
        words[word] = 0xFFFFFFFF if is_right_larger else 0
    for item in range(level_count):
        level = candidates.levels[item]
        is_flipped = (candidates.level_keys[item] > threshold) != is_right_larger
        words[level // WORD_BITS] ^= is_flipped << (level % WORD_BITS)


@jit_no_allocation
def find_split(
    data: BinnedFeatures,
    statistics: RowStatistics,
    criterion: SplitCriterion,
    rows: np.ndarray,
    store: HistogramStore,
    leaves: Leaves,
    leaf_index: int,
    stream: int,
    candidates: CandidateList,
    workspace: SplitWorkspace,
) -> None:
    """Store the best split of leaf `leaf_index`, whose rows are `rows`, in `leaves`.

    If the leaf has no histogram, each drawn feature is summed over `rows`, with the same result.
    Features are drawn beyond `criterion.feature_count` until one can be split.
    """
    leaf, sums = leaves.records[leaf_index], leaves.sums[leaf_index]
    leaf.score, hessian = 0.0, _sum_hessians(sums)
    if hessian <= 2.0 * criterion.min_hessian:
        return
    baseline = explained = variance = rounding_variance = 0.0
    for packed in sums:
        baseline += get_residual(packed) ** 2 / (get_hessian(packed) + criterion.l2)
        explained += get_residual(packed) ** 2 / get_hessian(packed)
        rounding_variance += 1.0 + (get_residual(packed) / get_hessian(packed)) ** 2
    # A gain must exceed what the rounding of the gain itself and of the rows can produce.
    baseline += (
        baseline * _RELATIVE_ROUNDING_ERROR + rounding_variance * len(sums) / criterion.row_hessian
    )
    if criterion.needs_variance:
        squared_sum = 0.0
        for index in make_unsigned_range(0, len(rows)):
            squared_sum += statistics.squared_residuals[rows[index]]
        mean_square = squared_sum / hessian
        variance = mean_square - explained * criterion.row_hessian / (len(sums) * hessian)
        if abs(variance) <= _RELATIVE_ROUNDING_ERROR * len(rows) * mean_square:
            return
        variance = max(variance, 0.0)

    has_histogram = leaf.slot != NO_HISTOGRAM and len(rows) > MAX_SORTED_ITEMS
    output_count = _select_outputs(sums, criterion.has_indicators, workspace)
    outputs, active_sums = workspace.outputs[:output_count], workspace.active_sums[:output_count]
    min_hessian = criterion.min_hessian * output_count / len(sums)
    row_values = workspace.row_values[:output_count]
    for position in range(0 if has_histogram else output_count):
        packed_row = statistics.packed[outputs[position]]
        for index in make_unsigned_range(0, len(rows)):
            row_values[position, index] = packed_row[rows[index]]

    order, tree_feature_count, can_split = workspace.feature_order, len(store.features), False
    for draw in range(tree_feature_count):
        if draw >= criterion.feature_count and can_split:
            break
        bits = draw_bits(criterion.seed, stream, draw)
        high_bits, low_bits = np.int64(bits >> np.uint64(32)), np.int64(np.uint32(bits))
        if criterion.feature_count < tree_feature_count:
            other = draw + (high_bits * (tree_feature_count - draw) >> 32)
            order[draw], order[other] = order[other], order[draw]
        feature = store.features[order[draw]]
        bin_count, is_categorical = data.bin_counts[feature], data.is_categorical[feature]
        if has_histogram:
            cells, offset = store.cells[leaf.slot], store.offsets[order[draw]]
            items = Items(workspace.row_keys, cells, offset, bin_count, bin_count, True)
        else:
            column = data.bins[feature]
            for index in make_unsigned_range(0, len(rows)):
                workspace.row_keys[index] = column[rows[index]]
            items = Items(workspace.row_keys, row_values, 0, len(rows), bin_count, False)

        level_count = count = 0
        for stage in range(0 if is_categorical else 1, 2):  # Stage 0 sums and orders the levels.
            if stage and criterion.has_random_thresholds:
                count = list_random_candidate(items, low_bits, candidates)
            else:
                items = sum_by_key(items, candidates)
                count = list_all_candidates(items, candidates)
            if stage == 0:
                complete_thresholds(items, candidates)
                smoothing = criterion.category_smoothing * criterion.row_hessian / len(sums)
                level_count, items = count, order_levels(candidates, count, output_count, smoothing)
        if count < 2:
            continue
        # Ordering the levels by their residuals gains about `variance` per level on pure noise.
        penalty = criterion.category_penalty * variance * max(level_count - _UNPENALIZED_LEVELS, 0)

        has_missing = candidates.thresholds[0] == MISSING_BIN
        for kind in range(MISSING_LEFT, MISSING_RIGHT + has_missing):
            if kind == MISSING_RIGHT:
                for output in range(output_count):
                    left_sums = candidates.left_sums[output]
                    missing_sum = left_sums[0]
                    for index in make_unsigned_range(0, count):
                        left_sums[index] -= missing_sum
            noise_offset = low_bits % NOISE_OFFSET_COUNT
            max_score, is_valid = _score_candidates(
                candidates,
                count - 1,
                active_sums,
                criterion,
                min_hessian,
                baseline,
                noise_offset,
                workspace,
            )
            can_split |= is_valid
            score = max(max_score - penalty, _MIN_PENALIZED_SHARE * max_score)
            if not score > leaf.score:
                continue
            if not criterion.has_random_thresholds:
                complete_thresholds(items, candidates)
            best = 0
            while workspace.scores[best] != max_score:
                best += 1
            for output in range(len(sums)):  # An absent class has only the common Hessian.
                leaves.left_sums[leaf_index, output] = np.uint32(candidates.left_sums[0, best])
            for position in range(output_count):
                leaves.left_sums[leaf_index, outputs[position]] = candidates.left_sums[
                    position, best
                ]
            is_right_larger = 2.0 * _sum_hessians(leaves.left_sums[leaf_index]) < hessian
            threshold = np.int64(candidates.thresholds[best])
            if threshold != MISSING_BIN:  # Divide the empty bins between the two sides.
                threshold = (threshold + candidates.thresholds[best + 1] - 1) // 2
            leaf.score, leaf.feature = score, feature
            if is_categorical:
                words = leaves.level_sets[leaf_index][: count_words(bin_count)]
                _write_level_set(candidates, level_count, threshold, is_right_larger, words)
                leaf.kind, leaf.rule = INLINE_SET if len(words) == 1 else POOLED_SET, words[0]
            else:
                leaf.kind = kind if has_missing else int(is_right_larger)
                leaf.rule = threshold - leaf.kind
