"""Dividing a study's cores between fits that run side by side, and the threads within each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

lazy from threadpoolctl import threadpool_limits

from fitstudy.model_selection.context import StudyContext
from fitstudy.parallel import can_fork, run_tasks
from fitstudy.progress import record_steps
from fitstudy_kernels.runtime.state import get_thread_count, set_thread_count


class WorkerTask[Result](NamedTuple):
    """A call, with the steps of progress that it counts and its estimated time on one core."""

    run: Callable[[], Result]
    step_count: int
    seconds: float


def count_workers(context: StudyContext, seconds: float, is_new_process: bool = False) -> int:
    """Return the number of processes for `seconds` of fits.

    OpenMP, which outside estimators use, deadlocks in a fork once it has started threads. So they
    get workers only if `is_new_process` states that it has not.
    """
    if not can_fork() or (context.study.outside_models and not is_new_process):
        return 1
    return min(get_thread_count(), context.workload._replace(seconds=seconds).worker_count)


def run_in_workers[Result](
    context: StudyContext, tasks: Sequence[WorkerTask[Result]], is_new_process: bool = False
) -> Iterator[Result]:
    """Yield the results of `tasks` in order. See `count_workers` for `is_new_process`."""
    seconds = [task.seconds for task in tasks]
    worker_count = count_workers(context, sum(seconds), is_new_process)
    if worker_count > 1:  # The longest task bounds the speedup, unless it gets more threads.
        worker_count = min(worker_count, round(sum(seconds) / max(seconds)))
    if worker_count <= 1:
        yield from (task.run() for task in tasks)
        return
    initializer = partial(_limit_threads, context, get_thread_count() // worker_count)
    results = run_tasks([task.run for task in tasks], worker_count, initializer)
    for result, task in zip(results, tasks, strict=True):
        record_steps(task.step_count)
        yield result


def _limit_threads(context: StudyContext, thread_count: int) -> None:
    set_thread_count(thread_count)
    if context.study.outside_models:
        threadpool_limits(thread_count, user_api="openmp")
