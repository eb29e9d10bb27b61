"""How well predicted probabilities agree with observed frequencies."""

from collections.abc import Sequence

import numpy as np

from fitstudy.evaluation.results import CalibrationCurve
from fitstudy.metrics.predictions import Predictions
from fitstudy.statistics.confidence_intervals import Z_CRITICAL, compute_t_critical_value
from fitstudy.statistics.estimate import Estimate
from fitstudy.statistics.numeric import compute_standard_deviation
from fitstudy.statistics.random_streams import subsample_indices
from fitstudy_kernels.elementary import log, sigmoid
from fitstudy_kernels.metrics import PROBABILITY_CLIP

MAX_NEWTON_STEPS = 100
MAX_SMOOTHED_ROWS = 20_000
MIN_SMOOTHED_ROWS = 20
SMOOTHING_SPAN = 0.75  # the fraction of the rows in each local regression
SMOOTH_POINT_COUNT = 40

type Clusterings = Sequence[np.ndarray | None]


def compute_calibration(
    predictions: Predictions, classes: tuple[str, ...], clusterings: Clusterings
) -> CalibrationCurve:
    """Assess the probability of the positive class or, of more classes, of the predicted one."""
    response, y_true, positive = (
        predictions.response,
        predictions.y_true,
        predictions.positive_index,
    )
    if len(classes) == 2:
        probabilities, outcomes = response[:, positive], y_true == positive
    else:
        probabilities, outcomes = response.max(axis=1), y_true == predictions.y_predicted
    bin_count = 10 if len(y_true) >= 200 else 5
    bins = np.minimum((probabilities * bin_count).astype(np.int64), bin_count - 1)
    row_counts = np.bincount(bins)
    is_used, weights = row_counts > 0, predictions.weights
    bin_weights = np.bincount(bins, weights)[is_used]
    clipped = probabilities.clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
    logits = log(clipped / (1 - clipped))
    smooth_predicted, smooth_observed = smooth_outcomes(probabilities, outcomes, weights)
    return CalibrationCurve(
        class_name=classes[positive] if len(classes) == 2 else None,
        predicted=(np.bincount(bins, weights * probabilities)[is_used] / bin_weights).tolist(),
        observed=(np.bincount(bins, weights * outcomes)[is_used] / bin_weights).tolist(),
        row_counts=row_counts[is_used].tolist(),
        smooth_predicted=smooth_predicted,
        smooth_observed=smooth_observed,
        intercept=fit_recalibration(logits, outcomes, weights, clusterings, fit_slope=False),
        slope=fit_recalibration(logits, outcomes, weights, clusterings, fit_slope=True),
    )


def fit_recalibration(
    logits: np.ndarray,
    outcomes: np.ndarray,
    sample_weights: np.ndarray,
    clusterings: Clusterings,
    fit_slope: bool,
) -> Estimate | None:
    """Fit the logistic regression `logit P(outcome) = intercept + slope * logits`.

    Returns
    -------
    estimate : Estimate or None
        The slope if `fit_slope`; otherwise the intercept with the slope fixed at 1, which is
        calibration-in-the-large. None if no finite estimate exists.
    """
    positives, negatives = logits[outcomes], logits[~outcomes]
    if not (len(positives) and len(negatives)):
        return None
    if fit_slope and (positives.min() >= negatives.max() or negatives.min() >= positives.max()):
        return None
    if np.ptp(sample_weights) > 0:  # weighted rows need the sandwich too
        clusterings = [np.arange(len(logits)) if each is None else each for each in clusterings]
    sample_weights = sample_weights / sample_weights.mean()
    intercept, slope = 0.0, 0.0 if fit_slope else 1.0
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = sigmoid(intercept + slope * logits)
        weights = sample_weights * probabilities * (1 - probabilities)
        residuals = sample_weights * (outcomes - probabilities)
        # Centering the logits on their weighted mean makes the Hessian diagonal.
        center = (weights * logits).sum() / weights.sum()
        regressor = logits - center if fit_slope else np.ones(len(logits))
        information = (weights * regressor * regressor).sum()
        if not information > 0:
            return None
        slope_step = (residuals * regressor).sum() / information if fit_slope else 0.0
        intercept_step = residuals.sum() / weights.sum() - center * slope_step
        # Long steps are shortened, because Newton's method overshoots on saturated probabilities.
        step_size = np.sqrt(np.square(intercept_step + slope_step * logits).mean())
        intercept += intercept_step / max(1.0, step_size)
        slope += slope_step / max(1.0, step_size)
        if step_size < 1e-10:
            influences = residuals * regressor / information
            half_widths = [_compute_half_width(influences, information, c) for c in clusterings]
            value, half_width = slope if fit_slope else intercept, max(half_widths, default=np.inf)
            return Estimate.from_interval(value, (value - half_width, value + half_width))
    return None


def _compute_half_width(
    influences: np.ndarray, information: float, cluster_indices: np.ndarray | None
) -> float:
    """Use the Wald standard error for independent rows, and the sandwich for clusters."""
    if cluster_indices is None:
        return Z_CRITICAL / np.sqrt(information)
    sums = np.bincount(cluster_indices, influences)
    standard_error = compute_standard_deviation(sums) * np.sqrt(len(sums))
    return compute_t_critical_value(len(sums) - 1) * standard_error


def smooth_outcomes(
    probabilities: np.ndarray, outcomes: np.ndarray, sample_weights: np.ndarray
) -> tuple[list[float], list[float]]:
    """Return a grid of probabilities and the lowess estimate of the outcome's frequency there."""
    indices = subsample_indices(len(probabilities), MAX_SMOOTHED_ROWS)
    x, y = probabilities[indices], outcomes[indices]
    sample_weights = sample_weights[indices] / sample_weights.mean()
    low, high = np.quantile(x, [0.01, 0.99])
    if len(x) < MIN_SMOOTHED_ROWS or high - low < 1e-6:
        return [], []
    grid, smoothed = [], []
    neighbor_index = int(SMOOTHING_SPAN * len(x)) - 1
    for point in np.linspace(low, high, SMOOTH_POINT_COUNT):
        distances = np.abs(x - point)
        radius = np.partition(distances, neighbor_index)[neighbor_index]
        scaled = np.minimum(distances / radius, 1) if radius > 0 else (distances > 0) * 1.0
        complement = 1 - scaled * scaled * scaled
        weights = sample_weights * complement * complement * complement
        if not weights.any():
            continue
        x_mean, y_mean = (np.average(values, weights=weights) for values in (x, y))
        variation = (weights * np.square(x - x_mean)).sum()
        slope = (weights * (x - x_mean) * y).sum() / variation if variation > 1e-12 else 0.0
        grid.append(float(point))
        smoothed.append(float(np.clip(y_mean + slope * (point - x_mean), 0, 1)))
    return grid, smoothed
