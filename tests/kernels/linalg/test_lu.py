import numpy as np
import pytest

from fitstudy_kernels.linalg.lu import invert_matrices


@pytest.mark.parametrize("size", [1, 2, 7])
def test_inverse_and_determinant_agree_with_lapack(size):
    matrices = np.random.default_rng(size).normal(size=(50, size, size))
    original = matrices.copy()
    inverses, log_determinants = invert_matrices(matrices)
    np.testing.assert_allclose(inverses, np.linalg.inv(original), rtol=1e-8)
    np.testing.assert_allclose(log_determinants, np.linalg.slogdet(original)[1], atol=1e-11)
    np.testing.assert_array_equal(matrices, original)


def test_pivoting_handles_zero_on_diagonal():
    [inverse], _ = invert_matrices(np.array([[[0.0, 2], [4, 0]]]))
    assert inverse.tolist() == [[0, 0.25], [0.5, 0]]


def test_singular_matrix_gives_nonfinite_results():
    inverses, log_determinants = invert_matrices(np.array([[[1.0, 2], [2, 4]]]))
    assert not np.isfinite(inverses).any()
    assert not np.isfinite(log_determinants).any()
