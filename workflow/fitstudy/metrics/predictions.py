"""The predictions of one model for some rows, with the sums that several metrics share."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitstudy.errors import FitError
from fitstudy.statistics.weighted_ranks import WeightedRanks
from fitstudy_kernels.metrics import score_classification, score_regression

_NO_RANKING = np.empty((0, 0))
_NO_WEIGHTS = np.empty(0)
_UNDEFINED_SCORES = np.full(6, np.nan)
_OVERFLOW_MESSAGE = "Some predictions overflow. Look for extreme values, or lower the degree."


class BinaryProblem(NamedTuple):
    """One class against the rest."""

    class_index: int
    is_positive: np.ndarray  # for each row
    scores: np.ndarray  # of the class, for each row
    positives: WeightedRanks
    negatives: WeightedRanks


class Predictions:
    """The input of every metric.

    Parameters
    ----------
    response : ndarray of shape (row_count, class_count or 1)
        Probabilities or scores of all classes, or the predictions of a regression.
    target : ndarray of shape (table_row_count,)
        Class indices or numbers, as float64.
    row_indices : ndarray of shape (row_count,)
        `response[i]` is the prediction of `target[row_indices[i]]`.
    is_probabilistic : bool
        Whether `response` holds probabilities.
    with_ranking : bool
        If False, the metrics that sort `response` are undefined.
    target_variance : float
        If nonzero, R² is relative to this instead of the variance of these rows.
    positive_index : int
        Of two classes, the one that ROC and precision-recall curves describe.
    sample_weights : ndarray of shape (table_row_count,), optional
        Positive weights.
    """

    def __init__(
        self,
        response: np.ndarray,
        target: np.ndarray,
        row_indices: np.ndarray,
        is_probabilistic: bool = False,
        with_ranking: bool = True,
        target_variance: float = 0.0,
        positive_index: int = 1,
        sample_weights: np.ndarray | None = None,
    ) -> None:
        if positive_index == 0 and not is_probabilistic:
            response = response - response[:, 1:]  # only the difference of two scores ranks rows
        self.positive_index = positive_index
        self.response, self.target, self.row_indices = response, target, row_indices
        self.is_probabilistic, self.target_variance = is_probabilistic, target_variance
        weights = _NO_WEIGHTS if sample_weights is None else sample_weights[row_indices]
        self._weights = weights
        scores = _UNDEFINED_SCORES.copy()
        if response.shape[1] == 1:
            is_finite = score_regression(response, target, row_indices, weights, scores)
        else:
            ranking = self._sort_response() if with_ranking else _NO_RANKING
            is_finite = score_classification(
                response,
                ranking,
                target,
                row_indices,
                weights,
                is_probabilistic,
                positive_index,
                scores,
            )
        if not is_finite:
            raise FitError(_OVERFLOW_MESSAGE)
        # One compiled pass gives the common metrics, in the order that the kernels document.
        self.kernel_scores: list[float] = scores.tolist()

    def discard_label_scores(self) -> None:
        """Make accuracy and balanced accuracy undefined, for a response that only ranks rows."""
        self.kernel_scores[:2] = [np.nan, np.nan]

    def _sort_response(self) -> np.ndarray:
        columns = self.response.T
        if len(columns) == 2:
            columns = columns[self.positive_index : self.positive_index + 1]
        ranking = columns.copy()
        ranking.sort()
        return ranking

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each row."""
        return self._weights if len(self._weights) else np.ones(len(self.row_indices))

    @cached_property
    def y_true(self) -> np.ndarray:
        """The target of each row: numbers, or int64 class indices."""
        values = self.target[self.row_indices]
        return values if self.response.shape[1] == 1 else values.astype(np.int64)

    @cached_property
    def y_predicted(self) -> np.ndarray:
        """The predicted number, or the index of the class with the largest response."""
        return self.response[:, 0] if self.response.shape[1] == 1 else self.response.argmax(axis=1)

    def iterate_binary_problems(self) -> Iterator[BinaryProblem]:
        """Yield each class that occurs against the rest; of two classes, the positive one."""
        present = np.flatnonzero(np.bincount(self.y_true)).tolist()
        if len(present) <= 2:
            present = [present[self.positive_index]] if len(present) == 2 else []
        for class_index in present:
            yield self.get_binary_problem(class_index)

    def get_binary_problem(self, class_index: int) -> BinaryProblem:
        """Rank the rows of `class_index`, and the other rows, by the response for that class."""
        scores, is_positive = self.response[:, class_index].copy(), self.y_true == class_index
        positives, negatives = (
            WeightedRanks(scores.compress(mask), self.weights.compress(mask))
            for mask in (is_positive, ~is_positive)
        )
        return BinaryProblem(class_index, is_positive, scores, positives, negatives)
