"""Passing the progress of local jobs to `fitstudy run`, through files in a temporary directory.

A running job has one file, which holds its two counts. It is memory-mapped, so an update after
each fit makes no system call.
"""

import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from fitstudy.progress import track_progress

DIRECTORY_VARIABLE = "FITSTUDY_PROGRESS_DIR"
COUNTS = struct.Struct("qq")  # done_count, total_count


def get_progress_path(directory: Path, job_name: str) -> Path:
    return directory / quote(job_name, safe="")


@contextmanager
def publish_progress(job_name: str) -> Iterator[None]:
    """Write the progress of the block to the job's file, if `fitstudy run` has asked for it."""
    with ExitStack() as stack:
        if directory := os.environ.get(DIRECTORY_VARIABLE):
            path = get_progress_path(Path(directory), job_name)
            with suppress(OSError):  # a full disk must not fail the job here
                path.write_bytes(COUNTS.pack(0, 0))
                stack.callback(path.unlink, missing_ok=True)
                with path.open("r+b") as file:
                    buffer = stack.enter_context(mmap.mmap(file.fileno(), COUNTS.size))
                stack.enter_context(track_progress(partial(COUNTS.pack_into, buffer, 0)))
        yield


def read_progress(directory: Path) -> dict[str, tuple[int, int]]:
    """Return the done and total counts of each running job that has announced steps, by name."""
    counts = {}
    for path in directory.glob("*"):
        with suppress(OSError, struct.error):  # the job is just starting or ending
            done_count, total_count = COUNTS.unpack(path.read_bytes())
            if total_count:
                counts[unquote(path.name)] = done_count, total_count
    return counts
