"""File locks, which the operating system releases however their process ends."""

import fcntl
import shutil
from pathlib import Path
from typing import IO

from fitstudy.errors import StudyError
from fitstudy.paths import STATE

LOCK_DIRECTORY = STATE / "locks"
WORK_DIRECTORY_LOCK_NAME = "folder"  # as in 0.1.0, so that the two versions exclude each other
SNAKEMAKE_LOCK_DIRECTORY = Path(".snakemake", "locks")


class WorkDirectoryLockedError(StudyError):
    """Another process holds the lock of the work directory."""

    def __init__(self) -> None:
        super().__init__("Another run is using this directory. Wait for it to end.")


def lock_work_directory() -> IO[str]:
    """Lock the work directory until the result is closed, or raise WorkDirectoryLockedError."""
    try:
        return _acquire_lock(WORK_DIRECTORY_LOCK_NAME, blocking=False)
    except BlockingIOError:
        raise WorkDirectoryLockedError from None


def lock_job(job_name: str, *, blocking: bool = True) -> IO[str]:
    """Lock a job until the result is closed. Without `blocking`, may raise BlockingIOError.

    A job outlives a Snakemake process that got SIGKILL, and the next run must wait for it.
    """
    return _acquire_lock(job_name, blocking=blocking)


def clear_abandoned_lock() -> None:
    """Remove Snakemake's own lock, which names no process, unless a run is in progress."""
    if any(SNAKEMAKE_LOCK_DIRECTORY.glob("*")):
        with lock_work_directory():
            shutil.rmtree(SNAKEMAKE_LOCK_DIRECTORY, ignore_errors=True)


def _acquire_lock(name: str, *, blocking: bool) -> IO[str]:
    path = LOCK_DIRECTORY / f"{name}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    stream = path.open("w")
    try:
        fcntl.flock(stream, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        stream.close()
        raise
    return stream
