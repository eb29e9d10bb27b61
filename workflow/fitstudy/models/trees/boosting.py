"""Fitting boosted trees, and choosing their number by early stopping."""

import math
from collections.abc import Iterator

import numpy as np

from fitstudy.features.binning import Binning
from fitstudy.models.gradient_boosting import GradientBoostingHyperparameters
from fitstudy.models.model import FitResult
from fitstudy.models.training_set import TrainingSet
from fitstudy.models.trees.growing import (
    allocate_tree_buffers,
    build_grower_options,
    compact_trees,
    count_sampled_features,
)
from fitstudy.models.trees.predictor import TreePredictor
from fitstudy.models.trees.training_rows import TrainingRows, get_training_rows
from fitstudy_kernels.elementary import log
from fitstudy_kernels.randomness import hash_keys
from fitstudy_kernels.simd.vectors import LANES
from fitstudy_kernels.trees.boosting import BoostingState, add_boosted_trees
from fitstudy_kernels.trees.grower import GrowerOptions, RowSampler, TreeBuffers

_DEFAULT_LEARNING_RATE = 0.1
_MAX_LOGIT_STEP = 5.0  # Newton's step is unbounded where the predicted probability is near 0 or 1.
_MAX_HISTOGRAM_CELLS = 2**24
_NARROW_FEATURE_COUNT, _MAX_TREE_FEATURE_COUNT = 64, 512
_LEAF_COUNT_FACTOR, _MIN_LEAF_COUNT, _MAX_LEAF_COUNT = 0.4, 10, 64

_PART_COUNT = 5
_VALIDATION_ROW_COUNT = 1_500  # Parts are held out in turn until about this many rows have been.
_LARGE_ROW_COUNT = 10_000
_WIDE_FEATURE_COUNT, _WIDE_FOLD_COUNT = 1_000, 3
_BATCH_TREE_COUNT = 16
_MIN_WINDOW_TREES = 20
_MAX_SEARCHED_TREES = 4_096
# The search ends when its last trees improve the loss by less than these shares of the lowest loss
# and of the initial loss. The second kind matters where the loss approaches 0.
_RELATIVE_TOLERANCE = 5e-4
_LOG_LOSS_TOLERANCE, _SQUARED_ERROR_TOLERANCE = 3e-3, 1e-5  # for each _MIN_WINDOW_TREES
_UNVALIDATED_TREE_COUNT = 100
_REFIT_FACTOR = 1.15  # All rows support more trees than the four parts of a fold.
_MAX_SEARCH_RATE = 0.4
_MAX_RATE_DIVISOR = 4.0
_FINAL_TREE_COUNT = 800


def fit_boosted_trees(
    training_set: TrainingSet, binning: Binning, hyperparameters: GradientBoostingHyperparameters
) -> FitResult:
    """Fit the trees to all training rows. `step_count` is their number."""
    rows = get_training_rows(training_set, binning)
    options = _build_options(rows, hyperparameters)
    needs_folds = hyperparameters.trees == "auto" or hyperparameters.has_log_target
    masks = list(list_validation_masks(rows, options.seed)) if needs_folds else []
    folds = [_create_state(rows, options, mask) for mask in masks]
    if hyperparameters.trees == "auto":
        is_rate_fixed = hyperparameters.learning_rate != "auto"
        tree_count, learning_rate = _choose_schedule(rows, options, folds, is_rate_fixed)
        options = options._replace(learning_rate=learning_rate)
    else:
        tree_count = hyperparameters.trees
        for fold in folds:
            _add_trees(rows, options, fold, 0, tree_count)
    held_out_scores = None
    if hyperparameters.has_log_target and folds:
        indices = [np.flatnonzero(mask) for mask in masks]
        scores = [fold.scores[0, index] for fold, index in zip(folds, indices, strict=True)]
        table_rows = rows.table_rows[np.concatenate(indices)]
        held_out_scores = (table_rows, rows.target_scale * np.concatenate(scores))

    state = _create_state(rows, options, None)
    intercepts = state.scores[:, 0].copy()
    buffers, _ = _add_trees(rows, options, state, 0, tree_count)
    trees, score_count = compact_trees(buffers), rows.class_count or 1
    predictor = TreePredictor(trees, intercepts, score_count, rows.target_scale)
    selected_options = hyperparameters.select_auto_options(
        trees=tree_count,
        leaves=options.max_leaves,
        learning_rate=options.learning_rate,
        feature_fraction=options.tree_feature_count / max(rows.feature_count, 1),
    )
    return FitResult(
        predictor,
        step_count=tree_count,
        selected_options=selected_options,
        held_out_scores=held_out_scores,
    )


def _add_trees(
    rows: TrainingRows, options: GrowerOptions, state: BoostingState, start: int, count: int
) -> tuple[TreeBuffers, np.ndarray]:
    """Advance `state` by `count` trees. Return them, and the `losses` of `add_boosted_trees`."""
    buffers, losses = allocate_tree_buffers(rows, options.max_leaves, count), np.zeros(count + 1)
    if count:
        add_boosted_trees(rows.features, options, state, start, buffers, losses)
    return buffers, losses


def _build_options(
    rows: TrainingRows, hyperparameters: GradientBoostingHyperparameters
) -> GrowerOptions:
    leaf_count = hyperparameters.leaves
    if leaf_count == "auto":
        leaf_count = round(_LEAF_COUNT_FACTOR * math.sqrt(rows.distinct_count * rows.output_count))
        leaf_count = min(max(leaf_count, _MIN_LEAF_COUNT), _MAX_LEAF_COUNT)
    options = build_grower_options(rows, hyperparameters, leaf_count)
    fraction, rate = hyperparameters.feature_fraction, hyperparameters.learning_rate
    if fraction == "auto":
        feature_count = round(math.sqrt(_NARROW_FEATURE_COUNT * rows.feature_count))
        feature_count = min(feature_count, rows.feature_count, _MAX_TREE_FEATURE_COUNT)
    else:
        feature_count = count_sampled_features(fraction, rows.feature_count)
    split_fraction = hyperparameters.split_feature_fraction
    cell_count = rows.output_count * feature_count * rows.features.max_bin_count
    histogram_count = max(_MAX_HISTOGRAM_CELLS // cell_count, 1) if cell_count else 0
    return options._replace(
        min_leaf_rows=float(hyperparameters.min_leaf_rows),
        l2=hyperparameters.l2,
        path_smoothing=hyperparameters.path_smoothing,
        max_leaf_value=_MAX_LOGIT_STEP if rows.class_count else np.inf,
        learning_rate=_DEFAULT_LEARNING_RATE if rate == "auto" else rate,
        row_fraction=hyperparameters.row_fraction,
        tree_feature_count=feature_count,
        split_feature_count=count_sampled_features(split_fraction, feature_count),
        histogram_count=min(options.max_leaves, histogram_count),
    )


def _create_state(
    rows: TrainingRows, options: GrowerOptions, is_validation: np.ndarray | None
) -> BoostingState:
    """Start from the best constant for the rows that are not in `is_validation`."""

    def pad_rows(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros(-len(values) % LANES)])

    weights, validation_weights = rows.weights, np.empty(0)
    if is_validation is not None:
        weights, validation_weights = weights * ~is_validation, weights * is_validation
    intercepts = rows.compute_target_means(weights)
    if rows.class_count:
        intercepts = log(intercepts[1:] / intercepts[0] if rows.class_count == 2 else intercepts)
    target, keys = pad_rows(rows.target), rows.unit_keys if options.row_fraction < 1 else None
    return BoostingState(
        target,
        rows.class_count,
        RowSampler(pad_rows(weights), rows.table_rows if keys is None else keys),
        pad_rows(validation_weights),
        intercepts[:, None].repeat(len(target), axis=1),
    )


def _choose_schedule(
    rows: TrainingRows, options: GrowerOptions, folds: list[BoostingState], is_rate_fixed: bool
) -> tuple[int, float]:
    """Return the number of trees and the learning rate.

    The best product of the two depends little on the rate. So the search takes large steps, and
    unless `is_rate_fixed`, the final model covers the same distance in smaller ones.
    """
    rate = options.learning_rate
    if not folds:
        return _UNVALIDATED_TREE_COUNT, rate
    size = max(
        rows.distinct_count / _LARGE_ROW_COUNT, options.tree_feature_count / _NARROW_FEATURE_COUNT
    )
    speedup = math.sqrt(math.sqrt(max(size, 1.0)))  # Larger tables take fewer and larger steps.
    if not is_rate_fixed:
        rate = min(rate * speedup, _MAX_SEARCH_RATE)
    tree_count = _REFIT_FACTOR * _search_tree_count(
        rows, options._replace(learning_rate=rate), folds
    )
    divisor = 1.0
    if not is_rate_fixed and tree_count:
        divisor = min(max(_FINAL_TREE_COUNT / speedup / tree_count, 1.0), _MAX_RATE_DIVISOR)
    return round(tree_count * divisor), rate / divisor


def _search_tree_count(
    rows: TrainingRows, options: GrowerOptions, folds: list[BoostingState]
) -> int:
    """Advance all `folds` in step, and return the tree count with the lowest validation loss."""
    losses: list[float] = []  # by tree count
    tolerance = _LOG_LOSS_TOLERANCE if rows.class_count else _SQUARED_ERROR_TOLERANCE
    slowdown = _DEFAULT_LEARNING_RATE / min(
        max(options.learning_rate, 1e-6), _DEFAULT_LEARNING_RATE
    )
    min_window = round(_MIN_WINDOW_TREES * slowdown)
    for start in range(0, _MAX_SEARCHED_TREES, _BATCH_TREE_COUNT):
        fold_losses = [
            _add_trees(
                rows, options, fold, number * _MAX_SEARCHED_TREES + start, _BATCH_TREE_COUNT
            )[1]
            for number, fold in enumerate(folds, 1)
        ]
        losses[start:] = np.sum(fold_losses, axis=0).tolist()
        window = max(min_window, len(losses) // 6)
        if len(losses) > window:
            earlier_loss, latest_loss = min(losses[:-window]), min(losses[-window:])
            if (
                earlier_loss - latest_loss
                <= _RELATIVE_TOLERANCE * latest_loss + tolerance * losses[0] * window / min_window
            ):
                break
    return losses.index(min(losses))


def list_validation_masks(rows: TrainingRows, seed: int) -> Iterator[np.ndarray]:
    """Yield, for each fold of early stopping, whether each row is held out.

    Rows with a time order have one fold, which holds out the latest rows. Other folds keep groups
    whole and, without groups, the class proportions. A single row gives no fold.
    """
    if rows.times is not None:
        times = np.sort(rows.times)
        cutoff = times[-max(len(times) // _PART_COUNT, 1)]
        yield rows.times >= cutoff if cutoff > times[0] else rows.times > cutoff
        return
    keys, first_rows, units = np.unique(rows.unit_keys, return_index=True, return_inverse=True)
    if len(keys) < 2:
        return
    order = np.argsort(hash_keys(keys, seed, 0), kind="stable")
    if rows.class_count and rows.groups is None:
        order = order[np.argsort(rows.target[first_rows[order]], kind="stable")]
    unit_parts = np.empty(len(keys), np.int64)
    unit_parts[order] = np.arange(len(keys)) % _PART_COUNT
    fold_count = math.ceil(_VALIDATION_ROW_COUNT * _PART_COUNT / rows.distinct_count)
    max_fold_count = _WIDE_FOLD_COUNT if rows.feature_count > _WIDE_FEATURE_COUNT else _PART_COUNT
    for part in range(min(fold_count, max_fold_count, len(keys))):
        yield unit_parts[units] == part
