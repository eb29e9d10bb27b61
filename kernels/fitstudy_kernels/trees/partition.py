"""Dividing the rows of a leaf between the two sides of its split."""

from typing import Any, NamedTuple

import numpy as np

from fitstudy_kernels.runtime.jit import jit_inline, jit_internal, jit_no_allocation
from fitstudy_kernels.runtime.parallel import compute_exact_chunk_count, make_parallel_for
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import slice_from
from fitstudy_kernels.trees.structure import is_right

_MAX_CHUNKS = 8
_GROUP_ROWS = 4
_ROW_COST = 32  # moving one row, in arithmetic operations


class PartitionBuffers(NamedTuple):
    """The scratch arrays of `partition_rows`."""

    sides: np.ndarray
    right_rows: np.ndarray
    left_counts: np.ndarray  # of each chunk


@jit_internal
def create_partition_buffers(row_count: int) -> PartitionBuffers:
    """Allocate the buffers for up to `row_count` rows."""
    return PartitionBuffers(
        np.empty(row_count, np.uint16),
        np.empty(row_count, np.uint32),
        np.empty(_MAX_CHUNKS, np.int64),
    )


@jit_inline
def _load_group(array: np.ndarray, start: int) -> tuple[Any, ...]:
    group = slice_from(array, start)
    return group[0], group[1], group[2], group[3]


@jit_no_allocation
def _partition_chunk(
    chunk: int,
    chunk_count: int,
    rows: np.ndarray,
    column: np.ndarray,
    rule: tuple[Any, Any, np.ndarray],
    buffers: PartitionBuffers,
) -> None:
    """Move the left rows to the front of the chunk, and the right rows to `right_rows`."""
    start = chunk * len(rows) // chunk_count
    count, rows = (chunk + 1) * len(rows) // chunk_count - start, slice_from(rows, start)
    sides, right_rows = slice_from(buffers.sides, start), slice_from(buffers.right_rows, start)
    # A load may have to wait for the addresses of all earlier stores. So the random loads have a
    # loop of their own, and the others precede the stores of several rows.
    for index in make_unsigned_range(0, count):
        sides[index] = is_right(column[rows[index]], rule[0], rule[1], rule[2])
    right_count, grouped_count = np.uint64(0), count - count % _GROUP_ROWS
    for first in range(0, grouped_count, _GROUP_ROWS):
        group, group_sides = _load_group(rows, first), _load_group(sides, first)
        for offset in range(_GROUP_ROWS):
            rows[np.uint64(first + offset) - right_count] = right_rows[right_count] = group[offset]
            right_count += group_sides[offset]
    for index in make_unsigned_range(grouped_count, count):
        rows[index - right_count] = right_rows[right_count] = rows[index]
        right_count += sides[index]
    buffers.left_counts[chunk] = count - np.int64(right_count)


_partition_chunks = make_parallel_for(_partition_chunk)


@jit_inline
def _copy_rows(source: np.ndarray, count: int, destination: np.ndarray) -> None:
    for index in make_unsigned_range(0, count):
        destination[index] = source[index]


@jit_no_allocation
def partition_rows(
    rows: np.ndarray,
    column: np.ndarray,
    rule: tuple[Any, Any, np.ndarray],
    buffers: PartitionBuffers,
) -> int:
    """Stably move the rows that go left to the front of `rows`, and return their number.

    `rule` has the arguments of `is_right` after the bin, which is `column[row]`.
    """
    chunk_count = compute_exact_chunk_count(_ROW_COST * len(rows), _MAX_CHUNKS)
    _partition_chunks(chunk_count, (rows, column, rule, buffers))
    left_count = buffers.left_counts[0]
    for chunk in range(1, chunk_count):
        start, count = chunk * len(rows) // chunk_count, buffers.left_counts[chunk]
        _copy_rows(slice_from(rows, start), count, slice_from(rows, left_count))
        left_count += count
    end = left_count
    for chunk in range(chunk_count):
        start = chunk * len(rows) // chunk_count
        count = (chunk + 1) * len(rows) // chunk_count - start - buffers.left_counts[chunk]
        _copy_rows(slice_from(buffers.right_rows, start), count, slice_from(rows, end))
        end += count
    return left_count
