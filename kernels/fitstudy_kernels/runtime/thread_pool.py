"""The worker threads that run parallel loops.

numba's own threading layers terminate the process after `fork` (GNU OpenMP) or on concurrent use
(workqueue), so the kernels do not use them. Workers are started on demand and never hold the GIL.
Each has two locks that serve as signals: the pool's owner releases the start lock, and the worker
releases the finish lock. While one thread owns the pool, other threads run their loops serially.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fitstudy_kernels.runtime.c_api import (
    acquire_lock,
    allocate_lock,
    call_address,
    emit_callback,
    get_thread_id,
    release_lock,
    start_thread,
    yield_processor,
)
from fitstudy_kernels.runtime.interrupts import poll_signals
from fitstudy_kernels.runtime.jit import jit_inline, jit_no_allocation
from fitstudy_kernels.runtime.state import MAX_THREADS, get_state

_SPIN_COUNT = 1_000  # about a millisecond, which spans the gap between a solver's loops
_NO_TIMEOUT = -1
_POLL_TIMEOUT = 50_000  # microseconds


@jit_inline
def _try_acquire(lock: int) -> bool:
    return acquire_lock(lock, 0, 0) == 1


@jit_no_allocation
def _wait_for_lock(lock: int, timeout: int) -> None:
    """Acquire `lock`. Spin first, then block and poll signals every `timeout` microseconds."""
    for _ in range(_SPIN_COUNT):
        if _try_acquire(lock):
            return
        yield_processor()
    while acquire_lock(lock, timeout, 0) != 1:
        poll_signals()


@jit_no_allocation
def _run_partition(partition: int) -> None:
    """Run one contiguous range of the current loop's chunks."""
    state = get_state()
    chunk_count, partition_count = state.chunk_count, state.partition_count
    start = partition * chunk_count // partition_count
    for chunk in range(start, (partition + 1) * chunk_count // partition_count):
        if call_address(state.chunk_function, (chunk, chunk_count, state.arguments)):
            state.has_failed = 1


@jit_no_allocation
def _run_worker(worker: int) -> None:
    state = get_state()
    while True:
        _wait_for_lock(state.start_locks[worker], _NO_TIMEOUT)
        _run_partition(worker)
        release_lock(state.finish_locks[worker])


def _define_get_worker_address(typing_context: Any) -> Any:
    dispatcher = vars(_run_worker)["dispatcher"]
    compiled = dispatcher.get_compile_result(types.none(types.int64))
    return types.int64(), lambda context, builder, *_: emit_callback(context, builder, compiled, 1)


_get_worker_address: Any = intrinsic(_define_get_worker_address)


@jit_no_allocation
def _start_workers(worker_count: int) -> None:
    """Grow the pool to `worker_count` workers, or to as many as the operating system allows."""
    state = get_state()
    for worker in range(state.worker_count + 1, worker_count + 1):
        start_lock, finish_lock = allocate_lock(), allocate_lock()
        if not (start_lock and finish_lock):
            return
        _try_acquire(start_lock)
        _try_acquire(finish_lock)
        state.start_locks[worker], state.finish_locks[worker] = start_lock, finish_lock
        thread = start_thread(_get_worker_address(), worker)
        if thread == -1:
            return
        state.worker_threads[worker], state.worker_count = thread, worker


@jit_no_allocation
def get_pool_size() -> int:
    """Return `numba.get_num_threads()`, without initializing numba's threading layer."""
    state = get_state()
    if state.thread_count_function:
        return min(call_address(state.thread_count_function, ()), MAX_THREADS)
    return min(state.default_thread_count, MAX_THREADS)


@jit_no_allocation
def _run_on_pool(chunk_function: int, chunk_count: int, arguments: int, thread_count: int) -> bool:
    """Run all chunks and return whether one failed. The caller holds `pool_lock`."""
    state = get_state()
    _start_workers(thread_count - 1)
    state.chunk_function, state.chunk_count = chunk_function, chunk_count
    state.arguments, state.has_failed, state.pool_owner = arguments, 0, get_thread_id()
    state.partition_count = min(thread_count, state.worker_count + 1)
    for worker in range(1, state.partition_count):
        release_lock(state.start_locks[worker])
    _run_partition(0)
    for worker in range(1, state.partition_count):
        if _try_acquire(state.start_locks[worker]):  # The worker has not been scheduled yet.
            _run_partition(worker)
        else:
            _wait_for_lock(state.finish_locks[worker], _POLL_TIMEOUT)
    return state.has_failed != 0


@jit_no_allocation
def run_chunks(chunk_function: int, chunk_count: int, arguments: int) -> None:
    """Call the C function `chunk_function(chunk, chunk_count, arguments)` for every chunk.

    Raises MemoryError if a call returns nonzero, as a failed allocation is a kernel's only error.
    """
    thread_count = min(chunk_count, get_pool_size()) if chunk_count > 1 else 1
    pool_lock, has_failed = get_state().pool_lock, False
    if thread_count > 1 and _try_acquire(pool_lock):
        has_failed = _run_on_pool(chunk_function, chunk_count, arguments, thread_count)
        release_lock(pool_lock)
    else:
        for chunk in range(chunk_count):
            has_failed |= call_address(chunk_function, (chunk, chunk_count, arguments)) != 0
    if has_failed:
        raise MemoryError
