from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from fitstudy.model_selection.task_schedule import ResamplingTask, schedule_tasks

GROUPS = [[SimpleNamespace(label=label) for label in group] for group in ("ab", "c", "d", "e")]
CANDIDATES = [candidate for group in GROUPS for candidate in group]
FIT_SECONDS = {"a": 0.5, "b": 0.5, "c": 1.0, "d": 1.0, "e": 1.0}


def make_tasks(fractions):
    fit_counts = dict.fromkeys(FIT_SECONDS, 1)
    return [ResamplingTask(None, CANDIDATES, [i], fit_counts, x) for i, x in enumerate(fractions)]


def count_fits(tasks):
    return Counter((*task.split_indices, each.label) for task in tasks for each in task.candidates)


@pytest.mark.parametrize("seed", range(10))
def test_every_fit_is_scheduled_once_and_sweeps_stay_whole(seed):
    generator = np.random.default_rng(seed)
    tasks = make_tasks(generator.random(generator.integers(1, 20)))
    scheduled = schedule_tasks(tasks, FIT_SECONDS, GROUPS, int(generator.integers(1, 9)))
    assert count_fits(scheduled) == count_fits(tasks)
    for task in scheduled:
        assert (CANDIDATES[0] in task.candidates) == (CANDIDATES[1] in task.candidates)


@pytest.mark.parametrize("worker_count", [2, 4])
def test_five_folds_occupy_all_workers_to_the_end(worker_count):
    scheduled = schedule_tasks(make_tasks([1.0] * 5), FIT_SECONDS, GROUPS, worker_count)
    finish_times = np.zeros(worker_count)
    for task in scheduled:
        finish_times[finish_times.argmin()] += task.estimate_seconds(FIT_SECONDS)
    assert finish_times.max() == 20 / worker_count
    assert scheduled[0].candidates == CANDIDATES
