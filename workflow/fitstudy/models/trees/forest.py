"""Fitting a random forest, and calibrating its probabilities on out-of-bag predictions."""

import math
from typing import NamedTuple

import numpy as np

from fitstudy.features.binning import Binning
from fitstudy.models.model import FitResult
from fitstudy.models.random_forest import RandomForestHyperparameters
from fitstudy.models.training_set import TrainingSet
from fitstudy.models.trees.growing import (
    allocate_tree_buffers,
    build_grower_options,
    compact_trees,
    concatenate_trees,
    count_level_words,
    count_sampled_features,
)
from fitstudy.models.trees.predictor import TreePredictor, compute_log_frequencies, compute_softmax
from fitstudy.models.trees.training_rows import TrainingRows, get_training_rows
from fitstudy.statistics.clustering import assign_time_blocks
from fitstudy_kernels.randomness import hash_keys
from fitstudy_kernels.trees.forest import add_out_of_bag_predictions, grow_forest
from fitstudy_kernels.trees.grower import GrowerOptions, RowSampler
from fitstudy_kernels.trees.structure import TreeSequence

_TREE_BYTES = 2**16  # the stored size of a tree that `min_leaf_rows: auto` aims to stay below
_BATCH_TREE_COUNT = 64
_BUFFER_BYTES = 2**28
_TIME_BLOCK_COUNT = 50
_PILOT_TREE_COUNT, _PILOT_LEAF_ROWS, _PILOT_LEAVES = 10, 2.0, 1_000
_MAX_PATH_SMOOTHING = 10.0
_PRIOR_SHARE = 0.005  # of the class frequencies in a prediction, so that none is 0
_MAX_OUT_OF_BAG_ROWS = 8_192
_MIN_OUT_OF_BAG_TREES = 8
_CALIBRATION_STEPS = 12
_CALIBRATION_PENALTY = 4.0  # the precision of the prior on the scale and on each bias


class ForestProblem(NamedTuple):
    """What every tree of a forest is fitted to."""

    rows: TrainingRows
    intercepts: np.ndarray  # shape (output_count,)
    residuals: np.ndarray  # the centered target, or of three or more classes, their indicators
    sampler: RowSampler


def fit_forest(
    training_set: TrainingSet, binning: Binning, hyperparameters: RandomForestHyperparameters
) -> FitResult:
    """Fit the trees to all training rows. `step_count` is their number."""
    rows, tree_count = get_training_rows(training_set, binning), hyperparameters.trees
    options, problem = _build_options(rows, hyperparameters), _build_problem(rows)
    smoothing = hyperparameters.path_smoothing
    if smoothing == "auto":
        smoothing = _choose_path_smoothing(problem, options)
    options = options._replace(path_smoothing=smoothing)
    trees = _grow_trees(problem, options, tree_count)

    held_out_scores, scale, biases = None, rows.target_scale, None
    if rows.class_count:
        biases = np.zeros(rows.class_count)
        if hyperparameters.calibrate:
            indices, outputs = _predict_out_of_bag(problem, trees, options, _MIN_OUT_OF_BAG_TREES)
            log_frequencies = compute_log_frequencies(outputs, rows.class_count)
            scale, biases = fit_calibration(
                log_frequencies, rows.target[indices], rows.weights[indices]
            )
    elif hyperparameters.has_log_target:
        indices, outputs = _predict_out_of_bag(problem, trees, options, 1)
        if len(indices):
            held_out_scores = (rows.table_rows[indices], scale * outputs[0])
    predictor = TreePredictor(trees, problem.intercepts, rows.class_count or 1, scale, biases)
    selected_options = hyperparameters.select_auto_options(
        min_leaf_rows=options.min_leaf_rows,
        feature_fraction=options.split_feature_count / max(rows.feature_count, 1),
        path_smoothing=smoothing,
    )
    return FitResult(
        predictor,
        step_count=tree_count,
        selected_options=selected_options,
        held_out_scores=held_out_scores,
    )


def _build_problem(rows: TrainingRows) -> ForestProblem:
    means = rows.compute_target_means(rows.weights)[-rows.output_count :]
    if rows.class_count > 2:
        indicators = rows.target == np.arange(rows.class_count)[:, None]
        intercepts, residuals = _PRIOR_SHARE * means, indicators.astype(np.float64)
    else:
        intercepts, residuals = means, rows.target - means[:, None]
    # Trees sample whole groups or blocks of time, so that out-of-bag rows are like new ones.
    keys = rows.unit_keys
    if rows.times is not None:
        keys = assign_time_blocks(rows.times, _TIME_BLOCK_COUNT).astype(np.int64)
    sampler = RowSampler(rows.weights, keys)
    return ForestProblem(rows, intercepts, residuals, sampler)


def _grow_trees(problem: ForestProblem, options: GrowerOptions, tree_count: int) -> TreeSequence:
    """Return trees whose sum is their mean. They grow in batches, which bounds the buffers."""
    rows, parts = problem.rows, []
    max_leaves = min(options.max_leaves, int(rows.total_weight / (options.min_leaf_rows - 0.5)) + 1)
    tree_share = (1 - _PRIOR_SHARE if rows.class_count else 1) / tree_count
    options = options._replace(max_leaves=max_leaves, learning_rate=tree_share)
    buffer_bytes = 3 * _count_leaf_bytes(rows) * max_leaves
    batch_size = min(max(_BUFFER_BYTES // buffer_bytes, 2), _BATCH_TREE_COUNT)
    for start in range(0, tree_count, batch_size):
        buffers = allocate_tree_buffers(rows, max_leaves, min(batch_size, tree_count - start))
        grow_forest(rows.features, options, problem.residuals, problem.sampler, start, buffers)
        parts.append(compact_trees(buffers))
    return concatenate_trees(parts)


def _choose_path_smoothing(problem: ForestProblem, options: GrowerOptions) -> float:
    """Smooth by the share of the variance that a small forest leaves unexplained out of bag."""
    rows = problem.rows
    min_leaf_rows = max(options.min_leaf_rows, _PILOT_LEAF_ROWS, rows.total_weight / _PILOT_LEAVES)
    options = options._replace(min_leaf_rows=min_leaf_rows, row_fraction=0.5)
    trees = _grow_trees(problem, options, _PILOT_TREE_COUNT)
    indices, outputs = _predict_out_of_bag(problem, trees, options, 1)
    residuals, weights = problem.residuals[:, indices], rows.weights[indices]
    error = (np.square(residuals - (outputs - problem.intercepts[:, None])) * weights).sum()
    means = (problem.residuals * rows.weights).sum(axis=1, keepdims=True) / rows.total_weight
    variance = (np.square(residuals - means) * weights).sum()
    share = float(error / variance) if error < variance else 1.0
    return _MAX_PATH_SMOOTHING * share * share * share


def _count_leaf_bytes(rows: TrainingRows) -> int:
    return 8 + 4 * (rows.output_count + count_level_words(rows))


def _build_options(
    rows: TrainingRows, hyperparameters: RandomForestHyperparameters
) -> GrowerOptions:
    options = build_grower_options(rows, hyperparameters)
    fraction, min_leaf_rows = hyperparameters.feature_fraction, hyperparameters.min_leaf_rows
    if fraction == "auto":
        fraction = min(0.5, 3 / math.sqrt(max(rows.feature_count, 1)))
    if min_leaf_rows == "auto":
        sampled_weight = rows.total_weight * hyperparameters.row_fraction
        min_leaf_rows = max(round(sampled_weight * _count_leaf_bytes(rows) / _TREE_BYTES), 1)
    return options._replace(
        min_leaf_rows=float(min_leaf_rows),
        row_fraction=hyperparameters.row_fraction,
        split_feature_count=count_sampled_features(fraction, rows.feature_count),
        needs_variance=True,
        has_indicators=rows.class_count > 2,
    )


def _predict_out_of_bag(
    problem: ForestProblem, trees: TreeSequence, options: GrowerOptions, min_tree_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample of the rows that `min_tree_count` trees omit, and those trees' outputs."""
    rows, keys = problem.rows, problem.sampler.keys
    stride = math.ceil(len(keys) / _MAX_OUT_OF_BAG_ROWS)
    indices = np.flatnonzero(hash_keys(rows.table_rows, options.seed, 0) % stride == 0)
    sums, tree_counts = np.zeros((rows.output_count, len(indices))), np.zeros(len(indices))
    bins = rows.features.bins.take(indices, axis=1)
    add_out_of_bag_predictions(trees, options, bins, keys[indices], sums, tree_counts)
    is_kept, tree_count = tree_counts >= min_tree_count, len(trees.split_starts) - 1
    outputs = problem.intercepts[:, None] + sums[:, is_kept] * (tree_count / tree_counts[is_kept])
    return indices[is_kept], outputs


def fit_calibration(
    log_frequencies: np.ndarray, class_indices: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the scale and the biases for which softmax(scale · `log_frequencies` + biases) fits.

    This is bias-corrected temperature scaling. It minimizes the log loss plus a quadratic penalty
    on scale - 1 and on the biases, by Newton's method with a diagonal block for the biases.
    `log_frequencies` has shape (class_count, row_count).
    """
    class_count = len(log_frequencies)
    indicators = class_indices == np.arange(class_count)[:, None]
    # Each of two biases takes half of the step on their difference.
    damping = 2.0 if class_count == 2 else 1.5
    scale, biases = 1.0, np.zeros(class_count)
    for _ in range(_CALIBRATION_STEPS):
        probabilities = compute_softmax(scale * log_frequencies + biases[:, None])
        centered = log_frequencies - (probabilities * log_frequencies).sum(axis=0)
        errors, weighted = (probabilities - indicators) * weights, probabilities * weights
        bias_gradients = errors.sum(axis=1) + _CALIBRATION_PENALTY * biases
        bias_hessians = (
            damping * (weighted * (1 - probabilities)).sum(axis=1) + _CALIBRATION_PENALTY
        )
        cross_terms = (weighted * centered).sum(axis=1)
        gradient = (errors * centered).sum() + _CALIBRATION_PENALTY * (scale - 1)
        hessian = (weighted * centered * centered).sum() + _CALIBRATION_PENALTY
        # Eliminate the biases, and limit the step, since the loss is far from quadratic.
        gradient -= (cross_terms * bias_gradients / bias_hessians).sum()
        hessian -= (cross_terms * cross_terms / bias_hessians).sum()
        step = min(max(-gradient / max(hessian, _CALIBRATION_PENALTY), -0.5 * scale), 0.5 * scale)
        scale += float(step)
        biases -= np.clip((bias_gradients + cross_terms * step) / bias_hessians, -1, 1)
    return scale, biases
