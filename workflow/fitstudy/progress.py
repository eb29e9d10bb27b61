"""Counting the steps of a long computation, such as the fits of cross-validation.

The core announces and counts its steps here. Outside `track_progress` that does nothing, and no
result ever depends on it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

type ProgressCallback = Callable[[int, int], object]  # takes done_count and total_count


@dataclass
class _StepCounter:
    callback: ProgressCallback
    done_count: int = 0
    total_count: int = 0


_counter: ContextVar[_StepCounter | None] = ContextVar("step_counter", default=None)


@contextmanager
def track_progress(callback: ProgressCallback) -> Iterator[None]:
    """Call `callback(done_count, total_count)` whenever either changes inside the block.

    `total_count` grows when a computation announces its steps. The callback may be called once
    per fit, so it must be fast.
    """
    with _counter.set(_StepCounter(callback)):
        yield


@contextmanager
def pause_progress() -> Iterator[None]:
    """Ignore the steps of the block. In a worker process, its parent counts them."""
    with _counter.set(None):
        yield


def announce_steps(step_counts: Iterable[int]) -> None:
    """Add the sum of `step_counts` to the total. It is iterated only if progress is tracked."""
    if counter := _counter.get():
        counter.total_count += sum(step_counts)
        counter.callback(counter.done_count, counter.total_count)


def record_steps(step_count: int) -> None:
    """Count `step_count` of the announced steps as done."""
    if counter := _counter.get():
        counter.done_count = min(counter.done_count + step_count, counter.total_count)
        counter.callback(counter.done_count, counter.total_count)


def count_steps[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Yield `items`, and count each as an announced step when the caller has processed it."""
    for item in items:
        yield item
        record_steps(1)


def track_steps[Item](items: Sequence[Item]) -> Iterator[Item]:
    """Announce one step for each of `items`, and return `count_steps(items)`."""
    announce_steps([len(items)])
    return count_steps(items)
