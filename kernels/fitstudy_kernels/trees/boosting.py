"""Gradient boosting: each tree is a Newton step on the loss of the earlier trees' scores.

The loss is ½(z - y)² for regression, the logistic loss of one score for two classes, and the
softmax loss of one score per class otherwise. A leaf has one value for each score.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.elementary import compute_log, compute_sigmoid
from fitstudy_kernels.optimize.losses import softmax
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.load_store import load_vector, store_vectors
from fitstudy_kernels.simd.vectors import LANES, Vector, broadcast_vector, fma, reduce_sum, where
from fitstudy_kernels.trees.binning import BinnedFeatures
from fitstudy_kernels.trees.fixed_point import quantize_statistics
from fitstudy_kernels.trees.grower import (
    GrowerOptions,
    RowSampler,
    TreeBuffers,
    create_grower,
    get_buffered_tree,
    grow_tree,
)
from fitstudy_kernels.trees.structure import (
    TILE_ROWS,
    Tree,
    add_leaf_values,
    count_row_tiles,
    create_leaf_finder,
)

_UPDATE_COST = 64  # updating one score and its derivatives, in arithmetic operations
_MIN_PROBABILITY = 1e-15


class BoostingState(NamedTuple):
    """The rows of one boosting run. Arrays are padded to a multiple of LANES rows of weight 0."""

    target: np.ndarray  # numbers or class indices
    class_count: int  # 0 for regression
    sampler: RowSampler
    validation_weights: np.ndarray  # empty without validation
    scores: np.ndarray  # shape (output_count, padded_row_count)


@jit_inline
def _compute_derivatives(
    state: BoostingState, row: int, residuals: np.ndarray, hessians: np.ndarray
) -> Vector:
    """Set the derivatives of 8 rows. Return their squared errors or class probabilities."""
    target = load_vector(state.target, 0, row)
    if state.class_count == 0:
        residual = target - load_vector(state.scores, 0, row)
        store_vectors(residuals, 0, row, residual)
        store_vectors(hessians, 0, row, broadcast_vector(1.0))
        return residual * residual
    if state.class_count == 2:
        sign = 2.0 * target - 1.0
        error = compute_sigmoid(-sign * load_vector(state.scores, 0, row))
        store_vectors(residuals, 0, row, sign * error)
        store_vectors(hessians, 0, row, error * (1.0 - error))
        return 1.0 - error
    softmax(state.scores, row, load_vector(state.scores, 0, row), residuals)
    target_probability = broadcast_vector(0.0)
    for output in range(len(residuals)):
        probability, is_target = load_vector(residuals, output, row), target == float(output)
        store_vectors(residuals, output, row, is_target - probability)
        store_vectors(hessians, output, row, probability * (1.0 - probability))
        target_probability = fma(is_target, probability, target_probability)
    return target_probability


@jit_internal
def _update_chunk(
    chunk: int,
    chunk_count: int,
    tree: Tree,
    has_tree: bool,
    bins: np.ndarray,
    state: BoostingState,
    residuals: np.ndarray,
    hessians: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add `tree` to the scores. Set sums[chunk] to Σ|residual|, ΣHessian, validation loss."""
    finder = create_leaf_finder()
    residual_sum = hessian_sum = loss_sum = broadcast_vector(0.0)
    for tile in get_chunk_range(chunk, chunk_count, count_row_tiles(bins.shape[1])):
        start = tile * TILE_ROWS
        if has_tree:
            add_leaf_values(tree, bins, start, finder, state.scores)
        for row in range(start, min(start + TILE_ROWS, bins.shape[1]), LANES):
            loss = _compute_derivatives(state, row, residuals, hessians)
            weights = load_vector(state.sampler.weights, 0, row)
            for output in range(len(residuals)):
                residual = load_vector(residuals, output, row)
                residual_sum = fma(
                    where(residual < 0.0, -residual, residual), weights, residual_sum
                )
                hessian_sum = fma(load_vector(hessians, output, row), weights, hessian_sum)
            if len(state.validation_weights):
                if state.class_count:
                    loss = -compute_log(loss + _MIN_PROBABILITY)
                loss_sum = fma(loss, load_vector(state.validation_weights, 0, row), loss_sum)
    sums[chunk, 0], sums[chunk, 1] = reduce_sum(residual_sum), reduce_sum(hessian_sum)
    sums[chunk, 2] = reduce_sum(loss_sum)


_update_chunks = make_parallel_for(_update_chunk)


@jit_entry_point
def add_boosted_trees(
    data: BinnedFeatures,
    options: GrowerOptions,
    state: BoostingState,
    first_tree_number: int,
    buffers: TreeBuffers,
    losses: np.ndarray,
) -> None:
    """Fill `buffers` with the next trees, and add their predictions to `state.scores`.

    `losses`, shape (tree_count + 1,), receives the weighted sum of the validation rows' squared
    errors or log losses, before each tree and after the last.
    """
    row_count, output_count, tree_count = data.bins.shape[1], len(state.scores), len(buffers.splits)
    grower = create_grower(data, options, output_count)
    residuals, hessians = np.empty(state.scores.shape), np.empty(state.scores.shape)
    packed, squared_residuals = np.empty((output_count, row_count), np.int64), np.empty(row_count)
    cost = _UPDATE_COST * output_count * row_count
    chunk_count = compute_chunk_count(cost, count_row_tiles(row_count), 0)
    sums = np.empty((chunk_count, 3))
    for index in range(tree_count + 1):
        tree = get_buffered_tree(buffers, max(index - 1, 0))
        _update_chunks(chunk_count, (tree, index > 0, data.bins, state, residuals, hessians, sums))
        residual_sum = hessian_sum = losses[index] = 0.0
        for chunk in range(chunk_count):
            residual_sum, hessian_sum = residual_sum + sums[chunk, 0], hessian_sum + sums[chunk, 1]
            losses[index] += sums[chunk, 2]
        if index == tree_count or is_interrupted(index, cost + row_count * len(data.bins)):
            break
        totals, weights = (residual_sum, hessian_sum), state.sampler.weights
        statistics = quantize_statistics(
            residuals, hessians, weights, totals, packed, squared_residuals
        )
        tree_number = first_tree_number + index
        grow_tree(data, statistics, state.sampler, options, tree_number, grower, buffers, index)
