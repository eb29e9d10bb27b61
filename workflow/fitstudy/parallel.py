"""Running independent tasks side by side, in forked worker processes.

Threads would share the GIL, which small fits and all figures hold for most of their time. A forked
worker inherits the tasks with their data, so only the results are pickled.
"""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from fitstudy.errors import StudyError
from fitstudy.progress import pause_progress

THREAD_COUNT_VARIABLE = "NUMBA_NUM_THREADS"
JOB_VARIABLE = "FITSTUDY_JOB"  # the name of the job, in a process that runs nothing else
# The modules that workers imported. A job's results depend on them as on its own `sys.modules`.
worker_module_names: set[str] = set()

_worker_tasks: Sequence[Callable[[], object]] = ()
_reported_module_names: set[str] = set()


def get_job_thread_count() -> int:
    """Return the threads of this job. Outside a job, that is NUMBA_NUM_THREADS or all cores."""
    return int(os.environ.get(THREAD_COUNT_VARIABLE) or os.process_cpu_count() or 1)


def is_job_process() -> bool:
    """Return whether this process was started for one job of the workflow."""
    return JOB_VARIABLE in os.environ


def can_fork() -> bool:
    """Return whether this thread may start workers. System libraries of macOS break in a fork."""
    return (
        sys.platform == "linux"
        and os.access("/dev/shm", os.W_OK)  # which holds the semaphores
        and threading.current_thread() is threading.main_thread()
        and not multiprocessing.current_process().daemon
    )


def run_tasks[Result](
    tasks: Sequence[Callable[[], Result]],
    worker_count: int,
    initializer: Callable[[], object] = lambda: None,
) -> Iterator[Result]:
    """Yield the result of each of `tasks` in order, or raise the first exception in that order.

    Up to `worker_count` processes each call `initializer`, and then take the next task whenever
    they are idle. With one worker or one task, or unless `can_fork`, the tasks run in this process.
    """
    worker_count = min(worker_count, len(tasks))
    if worker_count <= 1 or not can_fork():
        yield from (task() for task in tasks)
        return
    context = multiprocessing.get_context("fork")
    executor = ProcessPoolExecutor(worker_count, context, _start_worker, (tasks, initializer))
    try:
        with warnings.catch_warnings():  # The kernels' threads are restarted after a fork.
            warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
            futures = [executor.submit(_run_task, index) for index in range(len(tasks))]
        while futures:
            result, module_names = futures.pop(0).result()
            worker_module_names.update(module_names)
            yield result
    except BrokenExecutor as error:
        raise StudyError(
            f"One of {worker_count} worker processes was stopped. Unless you stopped it, memory "
            f"ran out. Use fewer cores, with -c or, in Python, {THREAD_COUNT_VARIABLE}."
        ) from error
    except BaseException:
        executor.kill_workers()
        raise
    executor.shutdown()


def _start_worker(tasks: Sequence[Callable[[], object]], initializer: Callable[[], object]) -> None:
    global _worker_tasks
    _worker_tasks = tasks
    _reported_module_names.update(sys.modules)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides whether to stop.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    initializer()


def _exit_with_parent() -> None:
    """A worker that outlived a killed job would hold its lock forever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run_task(index: int) -> tuple[Any, set[str]]:
    with pause_progress():
        result = _worker_tasks[index]()
    module_names = sys.modules.keys() - _reported_module_names
    _reported_module_names.update(module_names)
    return result, module_names
