"""The progress bar of `run_study`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from fitstudy.progress import track_progress
lazy from fitstudy.progress_display import ProgressDisplay


@contextmanager
def show_progress(title: str, unit: str, is_enabled: bool) -> Iterator[None]:
    """Show a bar for the steps in the block, if `is_enabled` and somebody is watching."""
    if not (is_enabled and _is_interactive()):
        yield
        return
    with (
        ProgressDisplay(use_bars=True) as display,
        track_progress(partial(display.update_job, title, unit=unit)),
    ):
        yield


def print_status(line: str, is_enabled: bool) -> None:
    """Print `line` where `show_progress` would show a bar."""
    if is_enabled and _is_interactive():
        print(line, file=sys.stderr, flush=True)


def _is_interactive() -> bool:
    """Return whether standard error is a terminal or the output of a notebook's cell."""
    stream = sys.stderr
    return stream is not None and (
        stream.isatty() or type(stream).__module__ == "ipykernel.iostream"
    )
