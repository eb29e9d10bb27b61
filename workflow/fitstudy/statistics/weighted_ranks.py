"""Cumulative weights of sorted scores, from which ranking metrics and their curves follow."""

import numpy as np


class WeightedRanks:
    """The `scores` of some rows in ascending order, with their `weights` and the `total` weight."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        is_uniform = not len(weights) or weights.min() == weights.max()
        self.scores = np.sort(scores)
        self.weights = weights if is_uniform else weights[np.argsort(scores, kind="stable")]
        self._cumulative = np.concatenate([[0.0], np.cumsum(self.weights)])
        self.total = float(self._cumulative[-1])

    def sum_below(self, thresholds: np.ndarray) -> np.ndarray:
        """Return the weight of the scores below each threshold."""
        return self._cumulative[self.scores.searchsorted(thresholds)]

    def sum_at_least(self, thresholds: np.ndarray) -> np.ndarray:
        """Return the weight of the scores at or above each threshold."""
        return self.total - self.sum_below(thresholds)

    def compute_placements(self, values: np.ndarray) -> np.ndarray:
        """Return the fraction of the weight below each of `values`. Equal scores count half."""
        up_to = self._cumulative[self.scores.searchsorted(values, side="right")]
        return (self.sum_below(values) + up_to) / 2 / self.total
