"""Per-row losses and their first and second derivatives, for one tile of scores."""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH, pack_row_values
from fitstudy_kernels.elementary import compute_exp, compute_log
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline
from fitstudy_kernels.simd.load_store import load_like, load_vector, load_vectors, store_vectors
from fitstudy_kernels.simd.vectors import (
    LANES,
    Vector,
    broadcast_like,
    broadcast_vector,
    reduce_sum,
    select_first_half,
    select_second_half,
    where,
)

# For a score z, a target y, and the margin m = z for the positive class and -z for the others:
#   SQUARED          ½(z - y)²
#   LOGISTIC         ln(1 + exp(-m))
#   SIGMOID_SQUARED  ½·sigmoid(-m)²
#   HINGE            max(0, 1 - m), Huber-smoothed
#   SOFTMAX          ln Σₖ exp(z[k]) - z[y], with one score per class
#   POISSON          exp(z) - y·z
#   GAMMA            y·exp(-z) + z
# The last two are half the deviance, less a term that does not depend on z.
SQUARED, LOGISTIC, SIGMOID_SQUARED, HINGE, SOFTMAX, POISSON, GAMMA = range(7)
# Each step of exp waits for the one before it, so the processor needs two vectors to stay busy.
EXP_VECTORS = 2


class Loss(NamedTuple):
    """A loss function and its parameters."""

    kind: int
    positive_class: float = 1.0  # the class code that a single score predicts
    smoothing: float = 0.0  # the width of the hinge's quadratic segment


@jit_inline
def _exponentiate_scores(
    scores: np.ndarray, lane: int, first: Vector, out: np.ndarray
) -> tuple[Vector, Vector]:
    """Set out[k] = exp(scores[k] - maximum), and return (maximum, Σ out[k]). See `softmax`."""
    maximum = first
    for k in range(1, len(scores)):
        score = load_like(scores, k, lane, first)
        maximum = where(score > maximum, score, maximum)
    normalizer = broadcast_like(first, 0.0)
    for k in range(len(scores)):
        exponential = compute_exp(load_like(scores, k, lane, first) - maximum)
        store_vectors(out, k, lane, exponential)
        normalizer += exponential
    return maximum, normalizer


@jit_inline
def softmax(scores: np.ndarray, lane: int, first: Vector, out: np.ndarray) -> None:
    """Set out[k] = exp(scores[k]) / Σ exp(scores) in some lanes, starting at `lane`.

    `first` is those lanes of scores[0]. `scores` and `out` have shape (class_count, row_count).
    """
    reciprocal = 1.0 / _exponentiate_scores(scores, lane, first, out)[1]
    for k in range(len(scores)):
        store_vectors(out, k, lane, load_like(out, k, lane, first) * reciprocal)


@jit_inline
def _evaluate_single_score(
    loss: Loss, z: Vector, y: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """Return (a, b, ∂loss/∂z, ∂²loss/∂z²), where the loss is a + ln b."""
    one = broadcast_like(z, 1.0)
    if loss.kind == SQUARED:
        return 0.5 * (z - y) * (z - y), one, z - y, one
    if loss.kind == POISSON:
        mean = compute_exp(z)
        return mean - y * z, one, mean - y, mean
    if loss.kind == GAMMA:
        ratio = y * compute_exp(-z)
        return ratio + z, one, 1.0 - ratio, ratio
    sign = where(y == loss.positive_class, 1.0, -1.0)
    margin = sign * z
    if loss.kind == HINGE:
        slack, width = 1.0 - margin, loss.smoothing
        gradient = where(slack > width, 1.0, where(slack > 0.0, slack / width, 0.0))
        curvature = where((slack > 0.0) * (slack < width), 1.0 / width, 0.0)
        return gradient * (slack - 0.5 * width * gradient), one, -sign * gradient, curvature
    odds = compute_exp(where(margin > 0.0, -margin, margin))  # exp(-|margin|) cannot overflow
    max_probability = 1.0 / (1.0 + odds)
    error = where(margin > 0.0, odds * max_probability, max_probability)  # P(wrong class)
    variance = odds * max_probability * max_probability
    if loss.kind == SIGMOID_SQUARED:  # not convex, so use the Gauss-Newton curvature
        return 0.5 * error * error, one, -sign * error * variance, variance * variance
    return where(margin > 0.0, 0.0, -margin), 1.0 + odds, -sign * error, variance


@jit_inline
def _evaluate_tile(
    loss: Loss,
    weights: np.ndarray,
    is_weighted: bool,
    target: np.ndarray,
    scores: np.ndarray,
    score_gradients: np.ndarray,
) -> float:
    has_logarithm = loss.kind == LOGISTIC or loss.kind == SOFTMAX
    loss_sum, log_argument = broadcast_vector(0.0), broadcast_vector(1.0)
    for lane in range(0, TILE_WIDTH, EXP_VECTORS * LANES):
        z = load_vectors(scores, 0, lane, EXP_VECTORS)
        weight, y = load_like(weights, 0, lane, z), load_like(target, 0, lane, z)
        if loss.kind == SOFTMAX:
            maximum, normalizer = _exponentiate_scores(scores, lane, z, score_gradients)
            reciprocal, target_score = 1.0 / normalizer, broadcast_like(z, 0.0)
            for k in range(len(scores)):
                is_target = y == float(k)
                probability = load_like(score_gradients, k, lane, z) * reciprocal
                target_score = where(is_target, load_like(scores, k, lane, z), target_score)
                store_vectors(scores, k, lane, probability)
                store_vectors(score_gradients, k, lane, (probability - is_target) * weight)
            value = maximum - target_score
        else:
            value, normalizer, gradient, curvature = _evaluate_single_score(loss, z, y)
            store_vectors(score_gradients, 0, lane, gradient * weight)
            store_vectors(scores, 0, lane, curvature * weight)
        if has_logarithm and is_weighted:
            value += compute_log(normalizer)
        elif has_logarithm:
            factor = where(weight, normalizer, 1.0)
            log_argument = log_argument * select_first_half(factor) * select_second_half(factor)
        value *= weight
        loss_sum = loss_sum + select_first_half(value) + select_second_half(value)
    if has_logarithm and not is_weighted:  # Σ ln b = ln Π b, so one logarithm serves all vectors.
        loss_sum += compute_log(log_argument)
    return reduce_sum(loss_sum)


@jit_inline
def evaluate_loss(
    loss: Loss,
    weights: np.ndarray,
    is_weighted: bool,
    target: np.ndarray,
    scores: np.ndarray,
    score_gradients: np.ndarray,
) -> float:
    """Return the summed loss of one tile, and set `score_gradients` to ∂loss/∂score.

    Row 0 of `weights` and of `target` has 64 values. Unless `is_weighted`, the weights are 1 or 0.
    `scores` and `score_gradients` have shape (score_count, 64). `scores` is overwritten with
    ∂²loss/∂score² for a single score, and with the unweighted probabilities for SOFTMAX.
    """
    if loss.kind == SQUARED:  # As a constant, it removes the costly branches of the inlined loop.
        return _evaluate_tile(
            Loss(SQUARED, 1.0, 0.0), weights, is_weighted, target, scores, score_gradients
        )
    return _evaluate_tile(loss, weights, is_weighted, target, scores, score_gradients)


@jit_entry_point
def _differentiate_rows(
    loss: Loss, scores: np.ndarray, target: np.ndarray, gradients: np.ndarray
) -> None:
    """Fill `gradients`, and replace `scores` by the curvatures. All have the same packed shape."""
    for tile_index in range(len(scores)):
        for lane in range(0, TILE_WIDTH, LANES):
            z, y = load_vector(scores, tile_index, lane), load_vector(target, tile_index, lane)
            _, _, gradient, curvature = _evaluate_single_score(loss, z, y)
            store_vectors(gradients, tile_index, lane, gradient)
            store_vectors(scores, tile_index, lane, curvature)


def compute_row_derivatives(
    loss: Loss, scores: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's unweighted ∂loss/∂score and ∂²loss/∂score², for a loss of one score.

    `scores`, `target` and both results have shape (row_count,).
    """
    curvatures = pack_row_values(scores)
    gradients = np.empty_like(curvatures)
    _differentiate_rows(loss, curvatures, pack_row_values(target), gradients)
    return gradients.reshape(-1)[: len(scores)], curvatures.reshape(-1)[: len(scores)]
