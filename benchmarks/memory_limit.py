"""A plain read of an array on all cores: the least time of any task that must read it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitstudy_kernels.runtime.jit import jit_entry_point, jit_no_allocation
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.load_store import load_row
from fitstudy_kernels.simd.vectors import reduce_sum

_MIN_BYTES = 2**22


def make_plain_read(array: np.ndarray) -> Callable[[], np.ndarray] | None:
    """Return a call that sums the contiguous float64 `array`, or None if the cache holds it."""
    if array.nbytes < _MIN_BYTES:
        return None
    read = partial(_sum_blocks, array.reshape(-1)[: array.size // 64 * 64].reshape(-1, 64))
    read()  # compiles it
    return read


@jit_no_allocation
def _sum_chunk(chunk: int, chunk_count: int, blocks: np.ndarray, sums: np.ndarray) -> None:
    total = 0.0
    for index in get_chunk_range(chunk, chunk_count, len(blocks)):
        total += reduce_sum(load_row(blocks, index))
    sums[chunk] = total


_sum_chunks = make_parallel_for(_sum_chunk)


@jit_entry_point
def _sum_blocks(blocks: np.ndarray) -> np.ndarray:
    sums = np.zeros(compute_chunk_count(16 * blocks.size, len(blocks), 1))
    _sum_chunks(len(sums), (blocks, sums))
    return sums
