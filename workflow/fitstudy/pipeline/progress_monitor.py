"""The thread of `fitstudy run` that displays the progress of the running jobs."""

import os
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from fitstudy.pipeline.progress_files import DIRECTORY_VARIABLE, get_progress_path, read_progress
from fitstudy.progress_display import ProgressDisplay

POLL_SECONDS = 0.2


class ProgressMonitor(AbstractContextManager):
    """While active, jobs that this process starts publish their progress, and it is displayed."""

    def __init__(self) -> None:
        self._display = ProgressDisplay()
        self._lock = threading.Lock()  # of `_display`
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._poll_jobs, daemon=True)

    def __enter__(self) -> Self:
        self._directory = TemporaryDirectory(prefix="fitstudy-", ignore_cleanup_errors=True)
        os.environ[DIRECTORY_VARIABLE] = self._directory.name
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed.set()
        self._thread.join()
        del os.environ[DIRECTORY_VARIABLE]
        self._directory.cleanup()

    def print_line(self, line: str) -> None:
        """Print `line` on standard error, above any bars."""
        with self._lock:
            self._display.print_line(line)

    def discard_job(self, name: str) -> None:
        """Stop showing a job that was killed, and so could not remove its file."""
        get_progress_path(Path(self._directory.name), name).unlink(missing_ok=True)

    def _poll_jobs(self) -> None:
        previous_names: set[str] = set()
        with self._display as display:
            while not self._is_closed.wait(POLL_SECONDS):
                counts = read_progress(Path(self._directory.name))
                with self._lock:
                    for name in previous_names - counts.keys():
                        display.finish_job(name)
                    for name, (done_count, total_count) in counts.items():
                        unit = "steps" if name.endswith("/evaluate") else "fits"
                        display.update_job(name, done_count, total_count, unit)
                previous_names = set(counts)
