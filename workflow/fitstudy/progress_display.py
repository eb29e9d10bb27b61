"""Showing the progress of jobs on standard error: bars on a terminal, and otherwise a few lines."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from tqdm import tqdm

BAR_DELAY_SECONDS = 1.0  # a shorter job shows nothing
FIRST_LINE_SECONDS = 10.0  # the interval between a job's lines starts here, and then doubles
MAX_LINE_INTERVAL_SECONDS = 600.0


class _ProgressBar(tqdm):
    """A bar that starts no monitor thread and creates no multiprocessing lock."""

    monitor_interval = 0
    _lock = threading.RLock()


@dataclass
class _JobState:
    start_time: float
    next_line_seconds: float = FIRST_LINE_SECONDS
    bar: _ProgressBar | None = None


class ProgressDisplay(AbstractContextManager):
    """The progress of any number of jobs. Leaving the `with` block removes their bars.

    `use_bars` defaults to whether standard error is a terminal. `clock` returns the time in
    seconds. The methods must not be called concurrently.
    """

    def __init__(
        self, *, use_bars: bool | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._clock, self._stream = clock, sys.stderr
        self._use_bars = self._stream.isatty() if use_bars is None else use_bars
        self._jobs: dict[str, _JobState] = {}

    def __exit__(self, *exception: object) -> None:
        for name in list(self._jobs):
            self.finish_job(name)

    def update_job(self, name: str, done_count: int, total_count: int, unit: str = "fits") -> None:
        """Show that the job `name` has done `done_count` of `total_count`, if it is slow enough."""
        job = self._jobs.setdefault(name, _JobState(self._clock()))
        seconds = self._clock() - job.start_time
        if seconds < (BAR_DELAY_SECONDS if self._use_bars else job.next_line_seconds):
            return
        text = f"{done_count:,} of {total_count:,} {unit}"
        if 0 < done_count < total_count:
            remaining_seconds = seconds * (total_count - done_count) / done_count
            text += f", about {format_duration_estimate(remaining_seconds)} left"
        if not self._use_bars:
            job.next_line_seconds = seconds + min(seconds, MAX_LINE_INTERVAL_SECONDS)
            self.print_line(f"{name}: {text}")
            return
        if job.bar is None:
            job.bar = _ProgressBar(
                file=self._stream,
                total=1,
                bar_format="|{bar:16}| {desc}",
                leave=False,
                dynamic_ncols=True,
                miniters=0,
            )
        job.bar.total = max(total_count, 1)
        job.bar.set_description_str(f"{name}: {text}", refresh=False)
        job.bar.update(done_count - job.bar.n)

    def finish_job(self, name: str) -> None:
        """Remove the bar of the job `name`, if it has one."""
        job = self._jobs.pop(name, None)
        if job and job.bar is not None:
            job.bar.close()

    def print_line(self, line: str) -> None:
        """Print `line` above the bars."""
        _ProgressBar.write(line, file=self._stream)
        self._stream.flush()


def format_duration_estimate(seconds: float) -> str:
    """Return "40 s", "12 min" or "2.5 h"."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
