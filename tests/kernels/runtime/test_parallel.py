from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from fitstudy_kernels.runtime.c_api import get_thread_id
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
    sum_chunks,
)

requires_two_threads = pytest.mark.skipif(
    numba.config.NUMBA_NUM_THREADS < 2, reason="NUMBA_NUM_THREADS is 1"
)


@pytest.mark.parametrize(
    ("cost", "item_count", "result_size", "expected"),
    [
        (0, 0, 0, 1),
        (2**20 - 1, 1000, 1, 1),
        (2**20, 1000, 1, 2),
        (2**40, 1000, 1, 64),
        (2**40, 7, 1, 4),
        (2**40, 1000, 2**16, 8),
        (2**40, 1000, 2**30, 4),
    ],
)
def test_chunk_count_depends_on_shape(cost, item_count, result_size, expected):
    assert compute_chunk_count(cost, item_count, result_size) == expected


@pytest.mark.parametrize(("chunk_count", "item_count"), [(1, 0), (4, 4), (8, 13), (64, 1001)])
def test_chunk_ranges_partition_items_evenly(chunk_count, item_count):
    ranges = [get_chunk_range(chunk, chunk_count, item_count) for chunk in range(chunk_count)]
    assert [*(*indices for indices in ranges)] == list(range(item_count))
    assert max(map(len, ranges)) - min(map(len, ranges)) <= 1


@jit_internal
def sum_chunk(chunk, chunk_count, values, sums, threads, allocation_sizes):
    threads[chunk] = get_thread_id()
    scratch = np.empty(allocation_sizes[chunk])
    scratch[0] = 0.0
    for index in get_chunk_range(chunk, chunk_count, len(values)):
        scratch[0] += values[index]
    sums[chunk, 0] += scratch[0]


sum_each_chunk = make_parallel_for(sum_chunk)


@jit_entry_point
def sum_in_parallel(values, allocation_sizes):
    """Return the sum of `values` and the thread of each chunk."""
    chunk_count = len(allocation_sizes)
    sums, threads = np.zeros((chunk_count, 1)), np.zeros(chunk_count, np.int64)
    sum_each_chunk(chunk_count, (values, sums, threads, allocation_sizes))
    sum_chunks(sums, chunk_count, 1, 1)
    return sums[0, 0], threads


VALUES = np.random.default_rng(0).normal(size=2**18)


def run_loop(chunk_count=8):
    """Check the sum against NumPy's sequential sums, and return the set of threads used."""
    actual, threads = sum_in_parallel(VALUES, np.ones(chunk_count, np.int64))
    assert actual == VALUES.reshape(chunk_count, -1).cumsum(axis=1)[:, -1].cumsum()[-1]
    return set(threads)


def is_pool_used():
    """Run loops until one uses a worker, as the caller runs the chunks of an unscheduled one."""
    return any(len(run_loop()) > 1 for _ in range(10_000))


@pytest.mark.parametrize("chunk_count", [1, 2, 8, 64])
def test_each_chunk_runs_once_and_sums_are_added_in_order(chunk_count):
    assert 0 not in run_loop(chunk_count)


@requires_two_threads
def test_loops_follow_numba_thread_count():
    thread_count = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        assert all(len(run_loop()) == 1 for _ in range(100))
    finally:
        numba.set_num_threads(thread_count)
    assert is_pool_used()


@pytest.mark.parametrize("failing_chunk", [0, 7])
def test_failed_allocation_raises_memory_error_and_pool_recovers(failing_chunk):
    allocation_sizes = np.ones(8, np.int64)
    allocation_sizes[failing_chunk] = 2**57
    with pytest.raises(MemoryError):
        sum_in_parallel(VALUES, allocation_sizes)
    run_loop()


@requires_two_threads
def test_forked_child_starts_own_workers_while_parent_threads_run_loops(run_forked):
    def run_child():
        assert is_pool_used()

    assert is_pool_used()
    with ThreadPoolExecutor(4) as executor:
        futures = [executor.submit(run_loop) for _ in range(400)]
        assert [run_forked(run_child) for _ in range(3)] == [0, 0, 0]
        assert all(future.result() for future in futures)
