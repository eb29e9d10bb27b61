"""Metrics of regression models."""

import math

lazy import numpy as np

from fitstudy.metrics.base import LossMetric
from fitstudy.statistics.estimate import Interval
lazy from fitstudy.metrics.predictions import Predictions
lazy from fitstudy.statistics.hypothesis_tests import PairedTest, compare_losses
lazy from fitstudy.statistics.ratio_estimator import RatioEstimator, compute_effective_sample_size


class RootMeanSquaredError(LossMetric):
    """The RMSE. Its estimator is that of the mean squared error."""

    name, title, task = "rmse", "RMSE", "regression"
    has_target_units = True

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[0]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        return RatioEstimator.from_values(
            np.square(predictions.y_true - predictions.y_predicted), predictions.weights
        )

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        low, high = super().compute_interval(predictions, by_row, by_cluster)
        return math.sqrt(low), math.sqrt(high)

    def compare_estimators(self, first: RatioEstimator, second: RatioEstimator) -> PairedTest:
        return compare_losses(first, second, exponent=0.5)


class MeanAbsoluteError(LossMetric):
    """The MAE."""

    name, title, task = "mae", "MAE", "regression"
    has_target_units = True

    def compute_score(self, predictions: Predictions) -> float:
        return predictions.kernel_scores[1]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        return RatioEstimator.from_values(
            np.abs(predictions.y_true - predictions.y_predicted), predictions.weights
        )


class RSquared(LossMetric):
    """The coefficient of determination. Its estimator is that of the loss 1 - R²."""

    name, title, task = "r2", "R²", "regression"
    higher_is_better = True
    minimum, maximum = -math.inf, 1.0
    is_loss = False

    def compute_score(self, predictions: Predictions) -> float:
        if predictions.target_variance > 0:
            rmse = predictions.kernel_scores[0]
            return 1 - rmse * rmse / predictions.target_variance
        return predictions.kernel_scores[2]

    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        y_true, weights = predictions.y_true, predictions.weights
        squared_errors = np.square(y_true - predictions.y_predicted)
        deviations = np.square(y_true - np.average(y_true, weights=weights))
        return RatioEstimator(
            weights * squared_errors, weights * deviations, compute_effective_sample_size(weights)
        )

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        low, high = super().compute_interval(predictions, by_row, by_cluster)
        return 1 - high, 1 - low

    def compare_estimators(self, first: RatioEstimator, second: RatioEstimator) -> PairedTest:
        return compare_losses(second, first)
