"""Classification and regression metrics, and bootstrap sums."""

import numpy as np

from fitstudy_kernels.elementary import compute_log
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_no_allocation

# Probabilities are clipped this far from 0 and 1, as in scikit-learn, so that log loss is finite.
PROBABILITY_CLIP = 2.0**-52

_SEARCH_COST = 256  # a binary search with cache misses, in arithmetic operations


@jit_inline
def _count_below(sorted_values: np.ndarray, value: float, is_inclusive: bool) -> int:
    start, length = 0, len(sorted_values)
    while length > 0:  # a branchless binary search
        probe = sorted_values[start + (length - 1) // 2]
        start += (length + 1) // 2 * ((probe < value) | (is_inclusive & (probe == value)))
        length //= 2
    return start


@jit_inline
def _compute_midrank(sorted_values: np.ndarray, value: float) -> float:
    count = _count_below(sorted_values, value, False)
    if count + 1 < len(sorted_values) and sorted_values[count + 1] == value:
        return (count + _count_below(sorted_values, value, True)) / 2
    return count + 0.5 * (count < len(sorted_values) and sorted_values[count] == value)


@jit_entry_point
def compute_midranks(sorted_values: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each of `values`, count the `sorted_values` below it, plus half of those equal to it."""
    ranks = np.empty(len(values))
    for index in range(len(values)):
        if is_interrupted(index, _SEARCH_COST):
            break
        ranks[index] = _compute_midrank(sorted_values, values[index])
    return ranks


@jit_inline
def _get_weight(weights: np.ndarray, row: int) -> float:
    return weights[row] if len(weights) else 1.0


@jit_no_allocation
def _score_ranking(
    outputs: np.ndarray,
    sorted_outputs: np.ndarray,
    y_true: np.ndarray,
    weights: np.ndarray,
    positive_class: int,
    tie_weights: np.ndarray,
) -> tuple[float, float]:
    """Return the one-vs-rest AUC and average precision.

    The AUC is the Mann-Whitney statistic (Σ midranks - n₁²/2) / (n₁·n₀). `tie_weights`, of shape
    (2, row_count), is scratch space for the weight of the positive rows and of all rows in each
    run of equal outputs.
    """
    row_count, is_weighted, searched_count = len(y_true), len(weights) > 0, 0
    for index in range(row_count):
        tie_weights[0, index] = tie_weights[1, index] = 0.0
    for row in range(row_count):
        is_positive = y_true[row] == positive_class
        if is_positive or is_weighted:
            if is_interrupted(searched_count, _SEARCH_COST):
                break
            index = _count_below(sorted_outputs, outputs[row, positive_class], False)
            tie_weights[0, index] += is_positive * _get_weight(weights, row)
            tie_weights[1, index] += _get_weight(weights, row)
            searched_count += 1
    rank_sum = precision_sum = positive_weight = total_weight = 0.0
    tie_end = row_count
    for index in range(row_count - 1, -1, -1):  # ranks count from the largest output
        if index == 0 or sorted_outputs[index - 1] != sorted_outputs[index]:
            tie_weight = tie_weights[1, index] if is_weighted else float(tie_end - index)
            positive_weight += tie_weights[0, index]
            total_weight += tie_weight
            rank_sum += tie_weights[0, index] * (total_weight - tie_weight / 2)
            precision_sum += tie_weights[0, index] * positive_weight / total_weight
            tie_end = index
    pair_weight = positive_weight * (total_weight - positive_weight)
    discordant_weight = rank_sum - positive_weight * positive_weight / 2
    return (pair_weight - discordant_weight) / pair_weight, precision_sum / positive_weight


@jit_entry_point
def score_classification(
    outputs: np.ndarray,
    sorted_outputs: np.ndarray,
    target: np.ndarray,
    row_indices: np.ndarray,
    weights: np.ndarray,
    is_probabilistic: bool,
    positive_class: int,
    scores: np.ndarray,
) -> bool:
    """Write accuracy, balanced accuracy, log loss, AUC, Brier score and average precision.

    Parameters
    ----------
    outputs : ndarray of shape (row_count, class_count)
        Probabilities or decision scores. Row i belongs to target[row_indices[i]].
    sorted_outputs : ndarray of shape (column_count, row_count)
        Columns of `outputs`, each sorted: all, only `positive_class` of two, or none to skip the
        AUC and the average precision. For more than two classes, these are macro-averaged.
    target : ndarray of shape (table_row_count,)
        Class codes.
    row_indices : ndarray of shape (row_count,)
    weights : ndarray of shape (row_count,)
        Positive. Empty for equal weights.
    is_probabilistic : bool
        Whether to compute the log loss and the Brier score.
    positive_class : int
        If only two classes occur, 0 ranks the first and 1 the second.
    scores : ndarray of shape (6,)
        Receives the metrics in this order. The element of an undefined metric is left unchanged.

    Returns
    -------
    bool
        False if an output is NaN.
    """
    class_count, row_count = outputs.shape[1], len(row_indices)
    y_true = np.empty(row_count, np.int32)
    class_sizes, correct_counts = np.zeros(class_count), np.zeros(class_count)
    log_loss = squared_error = total_weight = 0.0
    for row in range(row_count):
        actual = y_true[row] = int(target[row_indices[row]])
        predicted, weight = 0, _get_weight(weights, row)
        for k in range(class_count):
            if np.isnan(outputs[row, k]):
                return False
            predicted = k if outputs[row, k] > outputs[row, predicted] else predicted
            error = outputs[row, k] - (k == actual)
            squared_error += weight * error * error
        total_weight += weight
        class_sizes[actual] += weight
        correct_counts[actual] += weight * (predicted == actual)
        probability = min(max(outputs[row, actual], PROBABILITY_CLIP), 1 - PROBABILITY_CLIP)
        log_loss -= weight * compute_log(probability)

    present_count = correct_count = recall_sum = 0.0
    ranked_class = 0  # if only two classes occur
    for k in range(class_count):
        if class_sizes[k] > 0:
            present_count += 1
            correct_count += correct_counts[k]
            recall_sum += correct_counts[k] / class_sizes[k]
            ranked_class = k if present_count == positive_class + 1 else ranked_class
    scores[0] = correct_count / total_weight
    scores[1] = recall_sum / present_count
    if is_probabilistic:
        scores[2] = log_loss / total_weight
        scores[4] = squared_error / total_weight / (2 if class_count == 2 else 1)
    if present_count > 1 and len(sorted_outputs) > 0:
        auc_sum = precision_sum = curve_count = 0.0
        scratch = np.empty((2, row_count))
        for k in range(class_count):
            if class_sizes[k] > 0 and (present_count > 2 or k == ranked_class):
                sorted_column = sorted_outputs[min(k, len(sorted_outputs) - 1)]
                auc, precision = _score_ranking(outputs, sorted_column, y_true, weights, k, scratch)
                auc_sum += auc
                precision_sum += precision
                curve_count += 1
        scores[3] = auc_sum / curve_count
        scores[5] = precision_sum / curve_count
    return True


@jit_entry_point
def score_regression(
    outputs: np.ndarray,
    target: np.ndarray,
    row_indices: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> bool:
    """Write RMSE, MAE and R² of outputs[i, 0] against target[row_indices[i]] to scores[:3].

    `weights` has one item for each row, or none. R² is left unchanged for a constant target.
    Returns False if the squared error is not finite.
    """
    row_count = len(row_indices)
    origin = target[row_indices[0]]  # subtracted first, so that a constant has zero variance
    squared_error = absolute_error = shifted_sum = total_sum_of_squares = total_weight = 0.0
    for row in range(row_count):
        error, weight = target[row_indices[row]] - outputs[row, 0], _get_weight(weights, row)
        squared_error += weight * error * error
        absolute_error += weight * abs(error)
        shifted_sum += weight * (target[row_indices[row]] - origin)
        total_weight += weight
    if not squared_error < np.inf:
        return False
    for row in range(row_count):
        deviation = target[row_indices[row]] - origin - shifted_sum / total_weight
        total_sum_of_squares += _get_weight(weights, row) * deviation * deviation
    scores[0] = np.sqrt(squared_error / total_weight)
    scores[1] = absolute_error / total_weight
    if total_sum_of_squares > 0:
        scores[2] = 1 - squared_error / total_sum_of_squares
    return True


@jit_entry_point
def compute_bootstrap_sums(counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return values·counts, summed in unit order.

    `values` has shape (statistic_count, unit_count), and `counts` (unit_count, draw_count).
    """
    unit_count, draw_count = counts.shape
    sums = np.zeros((len(values), draw_count))
    for unit in range(unit_count):
        if is_interrupted(unit, sums.size):
            break
        for k in range(len(values)):
            value = values[k, unit]
            for draw in range(draw_count):
                sums[k, draw] += value * counts[unit, draw]
    return sums
