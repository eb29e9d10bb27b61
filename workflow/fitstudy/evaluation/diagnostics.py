"""Plot data on the errors of one model. Its size does not grow with the row count."""

from collections.abc import Sequence

import numpy as np

from fitstudy.evaluation.results import PredictionInterval, RocCurve, ScatterPoints
from fitstudy.metrics.predictions import Predictions
from fitstudy.models.model import Model
from fitstudy.statistics.confidence_intervals import estimate_proportion
from fitstudy.statistics.random_streams import subsample_indices
from fitstudy.statistics.weighted_ranks import WeightedRanks

MAX_SCATTER_POINTS = 500
PREDICTION_LEVEL = 0.9
ROC_STEP_COUNT = 64  # on each axis


def compute_confusion_matrix(predictions: Predictions) -> list[list[int]]:
    """Return the row counts, indexed [true class][predicted class]."""
    class_count = predictions.response.shape[1]
    cell_indices = predictions.y_true * class_count + predictions.y_predicted
    counts = np.bincount(cell_indices, minlength=class_count * class_count)
    return counts.reshape(class_count, class_count).tolist()


def compute_roc_curves(predictions: Predictions, classes: tuple[str, ...]) -> list[RocCurve]:
    """Return the curve of each class against the rest."""
    return [
        _compute_roc_curve(classes[class_index], positives, negatives)
        for class_index, _, _, positives, negatives in predictions.iterate_binary_problems()
    ]


def _compute_roc_curve(
    class_name: str, positives: WeightedRanks, negatives: WeightedRanks
) -> RocCurve:
    sides, steps = (negatives, positives), np.arange(ROC_STEP_COUNT + 1)
    quantiles = [side.scores[steps * (len(side.scores) - 1) // ROC_STEP_COUNT] for side in sides]
    thresholds = np.unique(np.concatenate(quantiles))[::-1]
    false_positive_rate, true_positive_rate = (
        [0.0, *(side.sum_at_least(thresholds) / side.total).tolist()] for side in sides
    )
    return RocCurve(
        class_name=class_name,
        false_positive_rate=false_positive_rate,
        true_positive_rate=true_positive_rate,
        auc=np.average(negatives.compute_placements(positives.scores), weights=positives.weights),
    )


def assess_prediction_interval(
    model: Model, test_predictions: Predictions | None, clusterings: Sequence[np.ndarray | None]
) -> PredictionInterval | None:
    """Return the width of the model's 90% prediction interval, and its coverage of test rows."""
    quantiles = model.error_quantiles
    if quantiles is None or (half_width := quantiles.get_half_width(PREDICTION_LEVEL)) is None:
        return None
    coverage = None
    if test_predictions is not None:
        is_covered = np.abs(test_predictions.y_true - test_predictions.y_predicted) <= half_width
        coverage = estimate_proportion(is_covered * 1.0, np.ones(len(is_covered)), clusterings)
    return PredictionInterval(level=PREDICTION_LEVEL, half_width=half_width, test_coverage=coverage)


def sample_residuals(predictions: Predictions, is_test: bool) -> ScatterPoints:
    """Return a sample of the residuals that includes the smallest and the largest."""
    residuals = predictions.y_true - predictions.y_predicted
    indices = np.union1d(
        subsample_indices(len(residuals), MAX_SCATTER_POINTS),
        [residuals.argmin(), residuals.argmax()],
    )
    return ScatterPoints(
        x=predictions.y_predicted[indices].tolist(),
        y=residuals[indices].tolist(),
        is_test=[is_test] * len(indices),
    )
