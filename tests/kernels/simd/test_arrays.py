import numpy as np
import pytest

from fitstudy_kernels.runtime.jit import jit_entry_point
from fitstudy_kernels.simd.arrays import align_matrix, allocate_aligned_zeros, pad_length
from fitstudy_kernels.simd.vectors import LANES


@jit_entry_point
def align_buffer(buffer):
    return align_matrix(buffer, 3, 5), allocate_aligned_zeros(2, pad_length(len(buffer)))


@pytest.mark.parametrize("offset", range(8))
def test_matrices_start_on_cache_line_within_buffer(offset):
    buffer = np.empty(40)[offset : offset + 3 * 5 + LANES]
    view, zeros = align_buffer(buffer)
    assert view.ctypes.data % 64 == zeros.ctypes.data % 64 == 0
    assert view.shape == (3, 5)
    assert 0 <= view.ctypes.data - buffer.ctypes.data <= buffer.nbytes - view.nbytes
    np.testing.assert_array_equal(zeros, np.zeros((2, 24)), strict=True)


def test_pad_length_rounds_up_to_multiple_of_eight():
    assert list(map(pad_length, [0, 1, 8, 9])) == [0, 8, 8, 16]
