"""The interface of a metric. Importing this module imports no numerical library."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

lazy import numpy as np

from fitstudy.statistics.estimate import Estimate, Interval
lazy from fitstudy.metrics.predictions import Predictions
lazy from fitstudy.statistics.confidence_intervals import compute_loss_interval
lazy from fitstudy.statistics.hypothesis_tests import PairedTest, compare_losses, compare_means
lazy from fitstudy.statistics.ratio_estimator import RatioEstimator


class MetricSpec(ABC):
    """A metric: its description, its value, its confidence interval and its paired test."""

    name: str  # in study files and CSV files
    title: str  # in prose
    task: str
    higher_is_better = True
    minimum, maximum = 0.0, 1.0
    is_loss = False
    is_percentage = False  # whether pages format it as one
    has_target_units = False
    needs_probabilities = False
    needs_ranking = False  # whether it sorts the predictions, which is the slowest step
    interval_method: str  # as a methods paragraph names it

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that makes larger values better."""
        return 1 if self.higher_is_better else -1

    @abstractmethod
    def compute_score(self, predictions: Predictions) -> float:
        """Return the metric of `predictions`, or NaN if it is undefined for them."""

    @abstractmethod
    def build_estimator(self, predictions: Predictions) -> RatioEstimator:
        """Return the contributions of the rows to a defined score."""

    @abstractmethod
    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        """Return the 95% interval, from the estimator before and after clustering its rows."""

    def compute_widest_interval(
        self,
        predictions: Predictions,
        by_row: RatioEstimator,
        clusterings: Iterable[np.ndarray | None],
    ) -> Interval:
        """Return the widest of the intervals for `clusterings`; see `statistics.clustering`."""
        intervals = (
            self.compute_interval(predictions, by_row, by_row.aggregate_clusters(clustering))
            for clustering in clusterings
        )
        return max(intervals, key=lambda limits: limits[1] - limits[0])

    def compare_estimators(self, first: RatioEstimator, second: RatioEstimator) -> PairedTest:
        """Test whether two models have the same score on the same rows."""
        return compare_means(first, second)

    def build_estimate(self, value: float, interval: Interval) -> Estimate:
        """Return `value` with `interval` clipped to the range of the metric."""
        return Estimate.from_interval(value, interval, (self.minimum, self.maximum))


class LossMetric(MetricSpec):
    """The mean of a non-negative loss of each row."""

    higher_is_better = False
    maximum = math.inf
    is_loss = True
    interval_method = "bootstrap-t (Student's t above 3,000 independent units)"

    def compute_interval(
        self, predictions: Predictions, by_row: RatioEstimator, by_cluster: RatioEstimator
    ) -> Interval:
        return compute_loss_interval(by_cluster)

    def compare_estimators(self, first: RatioEstimator, second: RatioEstimator) -> PairedTest:
        return compare_losses(first, second)
