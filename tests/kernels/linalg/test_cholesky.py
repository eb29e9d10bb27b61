import numpy as np
import pytest

from fitstudy_kernels.linalg.cholesky import (
    factorize_cholesky,
    remove_variable,
    solve_cholesky,
)
from fitstudy_kernels.runtime.jit import jit_entry_point


@jit_entry_point
def solve_without(factor, removed_indices, x):
    for index in removed_indices:
        remove_variable(factor, index)
    solve_cholesky(factor, x)


@pytest.mark.parametrize("size", [3, 8, 37])
@pytest.mark.parametrize("removed", [[], [2, 0]])
def test_solution_matches_numpy_after_removing_variables(size, removed):
    rng = np.random.default_rng(0)
    x, ridge, b = rng.normal(size=(60, size + 2)), rng.uniform(size=size + 2), rng.normal(size=size)
    indices, solution = np.arange(1, size + 1), b.copy()
    factor = factorize_cholesky(x.T @ x, indices, ridge)
    solve_without(factor, np.array(removed, np.int64), solution)
    retained = np.delete(indices, removed)
    matrix = (x.T @ x + np.diag(ridge))[np.ix_(retained, retained)]
    expected = np.linalg.solve(matrix, np.delete(b, removed))
    np.testing.assert_allclose(np.delete(solution, removed), expected, atol=1e-11)
    assert not solution[removed].any()


def test_factor_reproduces_a_singular_matrix():
    x = np.random.default_rng(0).normal(size=(5, 20)) * (np.arange(20) != 3)
    factor = np.triu(factorize_cholesky(x.T @ x, np.arange(20), np.zeros(20)))[:20, :20]
    np.testing.assert_allclose(factor.T @ factor, x.T @ x, atol=1e-10)
