"""The scores of many fits, by split, model and metric."""

import mmap
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Indexing selects splits.

    Attributes
    ----------
    scores : ndarray of shape (split_count, label_count, metric_count)
        NaN where the metric is undefined or was not computed.
    failures : object ndarray of shape (split_count, label_count)
        The error message of a failed fit, otherwise an empty string.
    out_of_fold : ndarray of shape (label_count, row_count, class_count or 1)
        The response for `ResamplingPlan.out_of_fold_indices` in each stored repeat, or NaN.
    """

    scores: np.ndarray
    failures: np.ndarray
    out_of_fold: np.ndarray

    @classmethod
    def allocate_empty(
        cls,
        split_count: int,
        label_count: int,
        metric_count: int,
        response_shape: tuple[int, ...] = (0, 0),
    ) -> Self:
        """Return a table without scores. `response_shape` is that of a label's `out_of_fold`."""
        shape = (split_count, label_count)
        return cls(
            np.full((*shape, metric_count), np.nan),
            np.full(shape, "", object),
            np.full((label_count, *response_shape), np.nan),
        )

    def copy_to_shared_memory(self) -> ScoreTable:
        """Return a copy whose `scores` and `out_of_fold` forked processes can write to."""
        return ScoreTable(_share_array(self.scores), self.failures, _share_array(self.out_of_fold))

    def merge_failures(self, split_indices: Any, failures: np.ndarray) -> None:
        """Add the messages in `failures` to the splits `split_indices`."""
        known = self.failures[split_indices]
        self.failures[split_indices] = np.where(failures != "", failures, known)

    def __getitem__(self, split_indices: Any) -> ScoreTable:
        return ScoreTable(
            self.scores[split_indices], self.failures[split_indices], self.out_of_fold
        )


def _share_array(array: np.ndarray) -> np.ndarray:
    shared = np.ndarray(array.shape, array.dtype, mmap.mmap(-1, max(array.nbytes, 1)))
    shared[...] = array
    return shared
