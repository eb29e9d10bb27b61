"""Dividing the fits of resampling into tasks, so that workers or shards finish together."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fitstudy.study.schema import Candidate


class ResamplingTask(NamedTuple):
    """The fits of `candidates` to one set of training rows, or to a few small random splits.

    Attributes
    ----------
    score
        Fits the given candidates, and writes their scores to the splits `split_indices`.
    fit_counts
        How often each candidate is fitted, by label. A few fewer run if a split has no rows.
    row_fraction
        The training rows, as a fraction of the table's.
    """

    score: Callable[[Sequence[Candidate]], None]
    candidates: Sequence[Candidate]
    split_indices: Sequence[int]
    fit_counts: Mapping[str, int]
    row_fraction: float

    @property
    def fit_count(self) -> int:
        return sum(self.fit_counts[candidate.label] for candidate in self.candidates)

    def estimate_seconds(self, fit_seconds: Mapping[str, float]) -> float:
        """`fit_seconds` has the time of one fit to all rows, by label."""
        labels = (candidate.label for candidate in self.candidates)
        return self.row_fraction * sum(
            self.fit_counts[label] * fit_seconds[label] for label in labels
        )


def schedule_tasks(
    tasks: Sequence[ResamplingTask],
    fit_seconds: Mapping[str, float],
    groups: Sequence[Sequence[Candidate]],
    worker_count: int,
) -> list[ResamplingTask]:
    """Return the fits of `tasks` for `worker_count` workers, the longest first.

    Candidates in one task share statistics of its rows. So a task stays whole while the later
    ones can occupy the other workers. Otherwise it is divided into the `groups` of candidates.
    """

    def sort_tasks(tasks: Sequence[ResamplingTask]) -> list[ResamplingTask]:
        return sorted(tasks, key=lambda task: -task.estimate_seconds(fit_seconds))

    if worker_count == 1:
        return list(tasks)
    scheduled, remaining_seconds = [], 0.0
    for task in reversed(sort_tasks(tasks)):
        seconds = task.estimate_seconds(fit_seconds)
        if remaining_seconds >= (worker_count - 1) * seconds:
            scheduled.append(task)
        else:
            labels = {candidate.label for candidate in task.candidates}
            parts = ([each for each in group if each.label in labels] for group in groups)
            scheduled += [task._replace(candidates=part) for part in parts if part]
        remaining_seconds += seconds
    return sort_tasks(scheduled)
