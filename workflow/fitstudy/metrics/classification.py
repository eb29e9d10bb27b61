"""Metrics of classifiers."""

lazy import numpy as np

from fitstudy.metrics.base import LossMetric, MetricSpec
from fitstudy.statistics.estimate import Interval
lazy from fitstudy.metrics.predictions import Predictions
lazy from fitstudy.statistics.confidence_intervals import (
    compute_inverse_design_effect,
    compute_logit_interval,
    compute_price_bonett_interval,
    compute_proportion_interval,
)
lazy from fitstudy.statistics.hypothesis_tests import PairedTest, compare_proportions
lazy from fitstudy.statistics.numeric import RELATIVE_TOLERANCE
lazy from fitstudy.statistics.ratio_estimator import RatioEstimator, compute_effective_sample_size
lazy from fitstudy_kernels.elementary import log
lazy from fitstudy_kernels.metrics import PROBABILITY_CLIP


def _mark_correct(predictions: Predictions) -> np.ndarray:
    return (predictions.y_predicted == predictions.y_true).astype(np.float64)


def _compute_recalls(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Return the recall and the weight of each class; NaN and 0 for a class without rows."""
    y_true, weights = predictions.y_true, predictions.weights
    class_weights = np.bincount(y_true, weights)
    with np.errstate(invalid="ignore"):
        return np.bincount(
            y_true, weights * _mark_correct(predictions)
        ) / class_weights, class_weights


def _average_over_classes(
    predictions: Predictions, areas: list[float], influences: np.ndarray, sample_sizes: list[float]
) -> RatioEstimator:
    """Return the estimator of the mean of `areas`. `influences` are their summed derivatives."""
    weights = predictions.weights
    numerators = weights * (np.mean(areas) + influences * (weights.sum() / len(areas)))
    return RatioEstimator(
        numerators, weights, float(len(areas) / np.mean(np.reciprocal(sample_sizes)))
    )


class Accuracy(MetricSpec):
    """The fraction of rows whose most probable class is the true one."""

    name, title, task = "accuracy", "accuracy", "classification"
    is_percentage = True
    interval_method = "Wilson score"

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[0]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        return RatioEstimator.from_values(_mark_correct(predictions), predictions.weights)

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        return compute_proportion_interval(self.compute_score(predictions), by_row, by_cluster)

    def compare_estimators(self, first: RatioEstimator, second: RatioEstimator) -> PairedTest:
        return compare_proportions(first, second)


class BalancedAccuracy(MetricSpec):
    """The mean recall of the classes that occur."""

    name, title, task = "balanced_accuracy", "balanced accuracy", "classification"
    is_percentage = True
    interval_method = "Price–Bonett"

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[1]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        recalls, class_weights = (
            each[predictions.y_true] for each in _compute_recalls(predictions)
        )
        weights, is_correct = predictions.weights / class_weights, _mark_correct(predictions)
        value = (weights * is_correct).sum() / weights.sum()
        # A row affects only the recall of its own class, so it is centered on that recall.
        numerators = weights * (is_correct - recalls + value)
        return RatioEstimator(numerators, weights, compute_effective_sample_size(weights))

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        recalls, class_weights = _compute_recalls(predictions)
        squares = np.bincount(predictions.y_true, np.square(predictions.weights))
        is_present = class_weights > 0
        counts = np.square(class_weights[is_present]) / squares[is_present]
        counts *= compute_inverse_design_effect(by_row, by_cluster)
        return compute_price_bonett_interval(recalls[is_present] * counts, counts)


class LogLoss(LossMetric):
    """The mean of -ln(probability of the true class)."""

    name, title, task = "log_loss", "log loss", "classification"
    needs_probabilities = True

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[2]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        y_true = predictions.y_true
        probabilities = predictions.response[np.arange(len(y_true)), y_true]
        clipped = probabilities.clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
        return RatioEstimator.from_values(-log(clipped), predictions.weights)


class Auc(MetricSpec):
    """The area under the ROC curve, averaged over each class against the rest."""

    name, title, task = "auc", "AUC", "classification"
    needs_ranking = True
    interval_method = "DeLong on the logit scale"

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[3]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        """Use DeLong's placement values: the fraction of the other class ranked correctly."""
        influences, areas, sample_sizes = np.zeros(len(predictions.y_true)), [], []
        for _, is_positive, scores, positives, negatives in predictions.iterate_binary_problems():
            positive_placements = negatives.compute_placements(scores[is_positive])
            negative_placements = 1 - positives.compute_placements(scores[~is_positive])
            area = np.average(positive_placements, weights=predictions.weights[is_positive])
            influences[is_positive] += (positive_placements - area) / positives.total
            influences[~is_positive] += (negative_placements - area) / negatives.total
            areas.append(area)
            sides = (positives.weights, negatives.weights)
            sample_sizes.append(min(map(compute_effective_sample_size, sides)))
        return _average_over_classes(predictions, areas, influences, sample_sizes)

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        area = self.compute_score(predictions)
        if by_cluster.standard_error <= RELATIVE_TOLERANCE and area == 0.5:
            return area, area  # a constant prediction has this AUC on any rows
        return compute_logit_interval(area, by_cluster)


class BrierScore(LossMetric):
    """The mean squared error of the probabilities; for two classes, of the positive one alone."""

    name, title, task = "brier", "Brier score", "classification"
    maximum = 2.0
    needs_probabilities = True

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[4]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        errors = predictions.response.copy()
        errors[np.arange(len(errors)), predictions.y_true] -= 1
        scale = 0.5 if errors.shape[1] == 2 else 1.0
        return RatioEstimator.from_values(
            scale * np.square(errors).sum(axis=1), predictions.weights
        )


class AveragePrecision(MetricSpec):
    """The area under the precision-recall steps of the positive class, or the mean over classes."""

    name, title, task = "average_precision", "average precision", "classification"
    needs_ranking = True
    interval_method = "delta method on the logit scale"

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[5]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        """Differentiate the mean precision at the positive rows by the weight of each row."""
        influences, areas, sample_sizes = np.zeros(len(predictions.y_true)), [], []
        for _, is_positive, scores, positives, negatives in predictions.iterate_binary_problems():
            thresholds = positives.scores
            true_positives = positives.sum_at_least(thresholds)
            flagged = true_positives + negatives.sum_at_least(thresholds)
            precisions = true_positives / flagged
            # Each row is flagged at the thresholds up to its score, and moves their precisions.
            ranks = thresholds.searchsorted(scores, side="right")
            gains, losses = (
                np.concatenate([[0.0], np.cumsum(positives.weights * values / flagged)])[ranks]
                for values in (1.0, precisions)
            )
            area = np.average(precisions, weights=positives.weights)
            own_terms = precisions[ranks - 1] - area + gains
            influences += (is_positive * own_terms - losses) / positives.total
            areas.append(area)
            sample_sizes.append(compute_effective_sample_size(positives.weights))
        return _average_over_classes(predictions, areas, influences, sample_sizes)

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        return compute_logit_interval(self.compute_score(predictions), by_cluster)
