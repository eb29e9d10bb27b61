import numpy as np
import pytest
from numba import TypingError

from fitstudy_kernels.runtime.jit import jit_entry_point, jit_no_allocation
from fitstudy_kernels.simd.load_store import (
    gather_vectors,
    load_row,
    load_square,
    load_vector,
    prefetch_element,
    slice_from,
    store_rows,
    store_vectors,
)
from fitstudy_kernels.simd.vectors import reduce_sum

SOURCE = np.arange(11 * 67.0).reshape(11, 67)  # An odd width leaves most rows unaligned.


@jit_entry_point
def copy_regions(source, starts, vector, row, square, gathered):
    prefetch_element(source, 2**40)
    store_vectors(vector, 1, 3, load_vector(source, 2, 5))
    store_vectors(row, 4, 1, load_row(source, 9))
    store_rows(square, 2, 7, load_square(source, 3, 1), 8)
    store_vectors(gathered, 0, 0, gather_vectors(source, starts, 2))


def test_loads_and_stores_access_only_their_region():
    starts = np.array([70, 0, 3, 3, 600, 11, 1, 200])
    actual, expected = np.zeros((2, 4, 10, 69))
    copy_regions(SOURCE, starts, *actual)
    expected[0, 1, 3:11] = SOURCE[2, 5:13]
    expected[1, 4, 1:65] = SOURCE[9, :64]
    expected[2, 2:10, 7:15] = SOURCE[3:11, 1:9]
    expected[3, 0, :64] = SOURCE.ravel()[starts[:, None] + 2 + np.arange(8)].ravel()
    np.testing.assert_array_equal(actual, expected)


@jit_no_allocation
def read_slices(matrix, vector):
    rows, elements = slice_from(matrix, 4), slice_from(vector, 60)
    return rows.shape, rows[1, 2], len(elements), elements[0]


@jit_entry_point
def call_read_slices(matrix, vector):
    return read_slices(matrix, vector)


def test_slice_from_matches_slicing():
    assert call_read_slices(SOURCE, SOURCE[1]) == ((7, 67), SOURCE[5, 2], 7, SOURCE[1, 60])


@jit_entry_point
def sum_first_vector(array):
    return reduce_sum(load_vector(array, 0, 0))


def test_noncontiguous_array_raises_typing_error():
    with pytest.raises(TypingError):
        sum_first_vector(SOURCE[:, ::2])
