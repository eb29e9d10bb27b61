"""Ending a run and its jobs promptly on SIGINT or SIGTERM.

On its own, Snakemake waits for running local jobs unless they get the signal too.
"""

import signal
import threading
from contextlib import AbstractContextManager, suppress
from types import FrameType
from typing import Self

lazy import psutil

POLL_SECONDS = 0.05


class SignalHandler(AbstractContextManager):
    """While active, kills the jobs and raises KeyboardInterrupt on SIGINT and SIGTERM.

    Snakemake then cancels any cluster jobs. The command line of every job has one of `job_markers`.
    """

    def __init__(self, *job_markers: str) -> None:
        self._job_markers = job_markers
        self._is_closed = threading.Event()
        self.signal_number: int | None = None

    def __enter__(self) -> Self:
        self._previous_handlers = {
            number: signal.signal(number, self._handle_signal)
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed.set()
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        if self.signal_number is None:
            self.signal_number = number
            threading.Thread(target=self._kill_jobs, daemon=True).start()
        raise KeyboardInterrupt

    def _kill_jobs(self) -> None:
        """Poll, because a worker thread of Snakemake may be about to start another job."""
        while True:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    command = " ".join(process.cmdline())
                    if any(marker in command for marker in self._job_markers):
                        process.kill()
            if self._is_closed.wait(POLL_SECONDS):
                return
