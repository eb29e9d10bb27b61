"""Timing fitstudy against the fastest peer that computes an equivalent result.

The peer process imports this module too, so it must run on Python 3.14.
"""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

MEMORY_LIMIT_RATIO = 1.2  # Up to this multiple of a plain read, a task is bound by memory.
_ROUND_COUNT = 5
_ROUND_SECONDS = 0.1  # A side repeats its call for at least this long in each round.
_MAX_TOTAL_SECONDS = 6.0  # No further round starts after this.
_IDLE_SECONDS = 0.12  # Idle worker threads spin for a while, and would slow the next measurement.
_FINALIST_RATIO = 1.3  # Peers within this multiple of the fastest take part in all rounds.


class BenchmarkResult(NamedTuple):
    """One measurement of fitstudy and of a reference, in `unit`."""

    task: str
    shape: str
    value: float
    reference_name: str
    reference_value: float
    target_ratio: float
    unit: str = "s"
    read_seconds: float = 0.0  # of a plain read of the task's input, if that was timed

    @property
    def ratio(self) -> float:
        """The reference's value divided by fitstudy's."""
        return self.reference_value / self.value

    @property
    def is_memory_bound(self) -> bool:
        return self.value <= MEMORY_LIMIT_RATIO * self.read_seconds


class RemoteCall(NamedTuple):
    """A call in another process. `apply_timer(timer)` evaluates `timer(call)` in that process."""

    apply_timer: Callable[[Callable[..., Any]], Any]


type Implementation = Callable[[], Any] | RemoteCall


def time_call(implementation: Implementation) -> tuple[float, Any]:
    """Return the seconds that one call takes, and its result."""
    if isinstance(implementation, RemoteCall):
        return implementation.apply_timer(time_call)
    start = time.perf_counter()
    result = implementation()
    return time.perf_counter() - start, result


def time_round(implementation: Implementation) -> float:
    """Return the median time of the calls in one round."""
    if isinstance(implementation, RemoteCall):
        return implementation.apply_timer(time_round)
    time.sleep(_IDLE_SECONDS)
    times: list[float] = []
    while sum(times) < _ROUND_SECONDS:
        times.append(time_call(implementation)[0])
    return statistics.median(times)


def measure_alternately(
    measurements: Sequence[Callable[[], float]],
    round_count: int = _ROUND_COUNT,
    timeout: float = float("inf"),
) -> list[float]:
    """Return the median of each of `measurements` over rounds that take one of each.

    Every second round reverses their order, so that a drift in the machine's speed cancels. No
    round starts after `timeout` seconds.
    """
    deadline = time.perf_counter() + timeout
    values: list[list[float]] = [[] for _ in measurements]
    for round_index in range(round_count):
        for index in sorted(range(len(values)), reverse=round_index % 2 == 1):
            values[index].append(measurements[index]())
        if time.perf_counter() > deadline:
            break
    return [statistics.median(own_values) for own_values in values]


def run_benchmark(
    task: str,
    shape: str,
    implementation: Callable[[], Any],
    peers: Mapping[str, Sequence[Implementation]],
    is_equivalent: Callable[[Any, Any], bool],
    target_ratio: float = 2,
    read_input: Callable[[], Any] | None = None,
) -> BenchmarkResult:
    """Time fitstudy's `implementation`, the fastest of `peers` and `read_input` alternately.

    Each peer lists its configurations from the loosest tolerance to the tightest. The first for
    which `is_equivalent(fitstudy's result, the peer's result)` is true is timed.
    """
    finalists = _select_finalists(peers, partial(is_equivalent, implementation()), task, shape)
    sides = [implementation, *finalists.values(), *filter(None, [read_input])]
    seconds, *other_seconds = measure_alternately(
        [partial(time_round, side) for side in sides], timeout=_MAX_TOTAL_SECONDS
    )
    read_seconds = other_seconds.pop() if read_input else 0.0
    peer_seconds, name = min(zip(other_seconds, finalists, strict=True))
    return BenchmarkResult(
        task, shape, seconds, name, peer_seconds, target_ratio, "s", read_seconds
    )


def _select_finalists(
    peers: Mapping[str, Sequence[Implementation]],
    is_equivalent: Callable[[Any], bool],
    task: str,
    shape: str,
) -> dict[str, Implementation]:
    """A peer is dropped if one call takes over a second and over twice the fastest so far."""
    selected, times = {}, {}
    for name, configurations in peers.items():
        for peer in configurations:
            seconds, reference = time_call(peer)
            if seconds > max(1.0, 2 * min(times.values(), default=float("inf"))):
                break
            if is_equivalent(reference):
                # A first call may load or compile code, so a short one is repeated.
                selected[name], times[name] = peer, seconds if seconds > 5 else time_round(peer)
                break
        else:
            print(f"  ({task}, {shape}: no configuration of {name} gives an equivalent result)")
    if not times:
        raise RuntimeError(f"{task}, {shape}: none of {list(peers)} gives an equivalent result.")
    limit = _FINALIST_RATIO * min(times.values())
    return {name: peer for name, peer in selected.items() if times[name] <= limit}
