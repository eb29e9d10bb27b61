"""The options and the output buffers of the tree grower."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fitstudy.features.packed_arrays import compute_starts
from fitstudy.models.trees.hyperparameters import TreeHyperparameters
from fitstudy.models.trees.training_rows import TrainingRows
from fitstudy_kernels.randomness import draw_normal
from fitstudy_kernels.trees.grower import GrowerOptions, TreeBuffers
from fitstudy_kernels.trees.histograms import MAX_BIN_COUNT
from fitstudy_kernels.trees.splitting import NOISE_OFFSET_COUNT
from fitstudy_kernels.trees.structure import SPLIT_DTYPE, WORD_BITS, TreeSequence

# These apply at `category_penalty: 1`. On pure noise, the best subset of levels gains about 0.64
# variances per level on the training rows, and loses as much on new rows.
_PENALTY_PER_LEVEL = 1.5
_CATEGORY_SMOOTHING_ROWS = 20.0


@cache
def _draw_normal_values() -> np.ndarray:
    return draw_normal(2 * NOISE_OFFSET_COUNT + MAX_BIN_COUNT, 0, 0)


def build_grower_options(
    rows: TrainingRows, hyperparameters: TreeHyperparameters, max_leaves: int | None = None
) -> GrowerOptions:
    """Return the options of one unpenalized tree on all rows and features, for `_replace`.

    Without `max_leaves`, a tree grows until no leaf can be split.
    """
    row_count = len(rows.target)
    return GrowerOptions(
        max_leaves=min(max_leaves or row_count, row_count),
        is_best_first=max_leaves is not None,
        min_leaf_rows=1.0,
        l2=0.0,
        path_smoothing=0.0,
        max_leaf_value=np.inf,
        learning_rate=1.0,
        row_fraction=1.0,
        tree_feature_count=rows.feature_count,
        split_feature_count=rows.feature_count,
        has_random_thresholds=hyperparameters.random_thresholds,
        noise=hyperparameters.split_noise,
        category_smoothing=_CATEGORY_SMOOTHING_ROWS * hyperparameters.category_penalty,
        category_penalty=_PENALTY_PER_LEVEL * hyperparameters.category_penalty,
        needs_variance=bool(rows.features.is_categorical.any()),
        has_indicators=False,
        histogram_count=0,
        seed=hyperparameters.seed,
        normal_values=_draw_normal_values(),
    )


def count_sampled_features(fraction: float, feature_count: int) -> int:
    """Return `fraction` of `feature_count`, rounded, and at least one if there is any."""
    return min(max(round(fraction * feature_count), 1), feature_count)


def count_level_words(rows: TrainingRows) -> int:
    """Return the largest number of level words that one split adds to its tree."""
    max_bin_count = int(rows.features.bin_counts[rows.features.is_categorical].max(initial=0))
    return -(-max_bin_count // WORD_BITS) if max_bin_count > WORD_BITS else 0


def allocate_tree_buffers(rows: TrainingRows, max_leaves: int, tree_count: int) -> TreeBuffers:
    """Allocate room for `tree_count` trees."""
    return TreeBuffers(
        np.empty((tree_count, max_leaves), SPLIT_DTYPE),
        np.empty((tree_count, max_leaves * count_level_words(rows)), np.uint32),
        np.empty((tree_count, max_leaves, rows.output_count), np.float32),
        np.zeros(tree_count, np.int64),
        np.zeros(tree_count, np.int64),
    )


def compact_trees(buffers: TreeBuffers) -> TreeSequence:
    """Return the trees of `buffers` without the spare room."""

    def take_prefixes(array: np.ndarray, counts: np.ndarray) -> np.ndarray:
        array = array[:, : counts.max(initial=0)]
        return array[np.arange(array.shape[1]) < counts[:, None]]

    # NumPy copies raw bytes much faster than records.
    raw_splits = buffers.splits.view(f"V{SPLIT_DTYPE.itemsize}")
    return TreeSequence(
        take_prefixes(raw_splits, buffers.split_counts).view(SPLIT_DTYPE),
        take_prefixes(buffers.level_words, buffers.word_counts),
        take_prefixes(buffers.leaf_values, buffers.split_counts + 1),
        compute_starts(buffers.split_counts),
        compute_starts(buffers.word_counts),
    )


def concatenate_trees(parts: Sequence[TreeSequence]) -> TreeSequence:
    """Return the trees of all `parts`, of which there is at least one."""
    splits, level_words, leaf_values, split_starts, word_starts = zip(*parts, strict=True)
    return TreeSequence(
        np.concatenate([part.view(np.uint8) for part in splits]).view(SPLIT_DTYPE),
        np.concatenate(level_words),
        np.concatenate(leaf_values),
        compute_starts(np.concatenate([np.diff(starts) for starts in split_starts])),
        compute_starts(np.concatenate([np.diff(starts) for starts in word_starts])),
    )
