"""Random forests: independent least-squares trees, grown in parallel.

For classification, the outputs are class indicators, so the gain is the decrease in Gini impurity.
"""

import numpy as np

from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.trees.binning import BinnedFeatures
from fitstudy_kernels.trees.fixed_point import RowStatistics, quantize_statistics
from fitstudy_kernels.trees.grower import (
    GrowerOptions,
    RowSampler,
    TreeBuffers,
    create_grower,
    grow_tree,
    is_row_sampled,
)
from fitstudy_kernels.trees.structure import (
    TILE_ROWS,
    TREE_COST,
    TreeSequence,
    add_leaf_values,
    create_leaf_finder,
    get_tree,
)

_FEATURE_COST = 256  # one row and drawn feature over all levels of a tree, in arithmetic operations


@jit_internal
def _grow_chunk(
    chunk: int,
    chunk_count: int,
    data: BinnedFeatures,
    statistics: RowStatistics,
    sampler: RowSampler,
    options: GrowerOptions,
    first_tree_number: int,
    buffers: TreeBuffers,
) -> None:
    grower = create_grower(data, options, len(statistics.packed))
    for index in get_chunk_range(chunk, chunk_count, len(buffers.splits)):
        tree_number = first_tree_number + index
        if is_interrupted(tree_number, _FEATURE_COST * data.bins.shape[1]):
            break
        grow_tree(data, statistics, sampler, options, tree_number, grower, buffers, index)


_grow_chunks = make_parallel_for(_grow_chunk)


@jit_entry_point
def grow_forest(
    data: BinnedFeatures,
    options: GrowerOptions,
    residuals: np.ndarray,
    sampler: RowSampler,
    first_tree_number: int,
    buffers: TreeBuffers,
) -> None:
    """Fill `buffers` with trees that fit `residuals`, shape (output_count, row_count)."""
    (output_count, row_count), tree_count = residuals.shape, len(buffers.splits)
    hessians, residual_sum, hessian_sum = np.empty(residuals.shape), 0.0, 0.0
    for output in range(output_count):
        for row in range(row_count):
            hessians[output, row] = 1.0
            residual_sum += abs(residuals[output, row]) * sampler.weights[row]
            hessian_sum += sampler.weights[row]
    packed, totals = np.empty(residuals.shape, np.int64), (residual_sum, hessian_sum)
    statistics = quantize_statistics(
        residuals, hessians, sampler.weights, totals, packed, np.empty(row_count)
    )
    cost = _FEATURE_COST * row_count * options.split_feature_count * tree_count
    chunk_count = compute_chunk_count(cost, tree_count, 0)
    _grow_chunks(chunk_count, (data, statistics, sampler, options, first_tree_number, buffers))


@jit_entry_point
def add_out_of_bag_predictions(
    trees: TreeSequence,
    options: GrowerOptions,
    bins: np.ndarray,
    row_keys: np.ndarray,
    sums: np.ndarray,
    tree_counts: np.ndarray,
) -> None:
    """Add to `sums` the predictions of the trees that did not sample a row, and count these trees.

    `bins` has shape (feature_count, row_count), and `sums` (output_count, row_count).
    """
    finder, scores = create_leaf_finder(), np.empty(sums.shape)
    for index in range(len(trees.split_starts) - 1):
        if is_interrupted(index, TREE_COST * sums.size):
            break
        for output in range(len(sums)):
            for row in range(len(row_keys)):
                scores[output, row] = 0.0
        for start in range(0, len(row_keys), TILE_ROWS):
            add_leaf_values(get_tree(trees, index), bins, start, finder, scores)
        for row in range(len(row_keys)):
            is_out_of_bag = not is_row_sampled(row_keys[row], options, index)
            tree_counts[row] += is_out_of_bag
            for output in range(len(sums)):
                sums[output, row] += is_out_of_bag * scores[output, row]
