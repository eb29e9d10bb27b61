"""Non-negative weights that sum to 1, for averaging the predictions of several models."""

import numpy as np

from fitstudy_kernels.elementary import log
from fitstudy_kernels.metrics import PROBABILITY_CLIP

STEP_COUNT = 20  # weights are multiples of its inverse


def fit_mixture_weights(
    responses: np.ndarray, y_true: np.ndarray, sample_weights: np.ndarray
) -> np.ndarray:
    """Minimize the squared error or the log loss of a weighted average, by ensemble selection.

    Starting from no member, each step adds one copy of the member that lowers the loss most
    (Caruana et al., 2004). The coarse grid keeps the weights sparse and limits overfitting.

    Parameters
    ----------
    responses : ndarray of shape (member_count, row_count, class_count or 1)
    y_true, sample_weights : ndarray of shape (row_count,)

    Returns
    -------
    weights : ndarray of shape (member_count,)
    """
    is_regression = responses.shape[2] == 1
    if is_regression:
        values = responses[:, :, 0] - y_true
        values = values / (np.abs(values).max(axis=1).min() or 1.0)
    else:
        values = responses[:, np.arange(len(y_true)), y_true.astype(np.int64)]
    counts, total = np.zeros(len(values)), np.zeros(len(y_true))
    for step in range(1, STEP_COUNT + 1):
        averages = (total + values) / step
        with np.errstate(over="ignore"):
            losses = np.square(averages) if is_regression else -log(averages + PROBABILITY_CLIP)
        index = (losses * sample_weights).sum(axis=1).argmin()
        counts[index] += 1
        total += values[index]
    return counts / STEP_COUNT
