"""Running Python's signal handlers from long loops.

A loop that can run for more than a fraction of a second starts each iteration with

    if is_interrupted(iteration, cost):
        break

The kernel then returns normally, which frees its arrays, and `jit_entry_point` raises the handler's
exception. Code after the `break` may compute invalid values, but must not index out of bounds.
"""

from fitstudy_kernels.runtime.c_api import (
    acquire_gil,
    check_signals,
    get_monotonic_time,
    get_thread_id,
    release_gil,
)
from fitstudy_kernels.runtime.jit import jit_inline, jit_no_allocation
from fitstudy_kernels.runtime.state import get_state

_POLL_COST_BITS = 22  # The clock is read once in 2²² operations, about every millisecond.
_SIGNAL_CHECK_INTERVAL = 100_000_000  # nanoseconds; a check may have to wait for the GIL


@jit_no_allocation
def poll_signals() -> bool:
    """Run pending signal handlers if a check is due, and return whether the caller must stop.

    As in Python, only the main thread is interrupted, together with the workers that run its loop.
    """
    state, thread = get_state(), get_thread_id()
    if thread == state.main_thread:
        if not state.is_interrupted and get_monotonic_time() >= state.next_signal_check:
            gil_state = acquire_gil()
            state.is_interrupted = check_signals() != 0  # The exception stays set on this thread.
            release_gil(gil_state)
            state.next_signal_check = get_monotonic_time() + _SIGNAL_CHECK_INTERVAL
        return state.is_interrupted != 0
    if state.is_interrupted and state.pool_owner == state.main_thread:
        for worker in range(1, state.worker_count + 1):
            if state.worker_threads[worker] == thread:
                return True
    return False


@jit_inline
def is_interrupted(iteration: int, cost: int) -> bool:
    """Return whether a signal handler raised an exception during this kernel call.

    `iteration` is the loop counter, and `cost` a rough count of the arithmetic operations in one
    iteration. They only determine how often signals are polled; a short loop never polls.
    """
    is_due = ((iteration + 1) * cost) >> _POLL_COST_BITS != (iteration * cost) >> _POLL_COST_BITS
    return (is_due or get_state().is_interrupted != 0) and poll_signals()
