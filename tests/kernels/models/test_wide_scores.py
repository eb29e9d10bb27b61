import numpy as np
import pytest

from fitstudy_kernels.models.wide_scores import score_wide_rows


@pytest.mark.parametrize("columns", [np.arange(2, 3000), np.arange(2999, 0, -2), np.array([7])])
def test_scores_match_numpy_with_missing_values(columns):
    generator = np.random.default_rng(0)
    table, rows = generator.normal(size=(60, 3000)), generator.integers(60, size=90)
    table[generator.random(table.shape) < 0.1] = np.nan
    imputation_values, center = statistics = generator.normal(size=(2, len(columns)))
    coefficients = generator.normal(size=(3, len(columns)))
    values = table[rows][:, columns]
    expected = (np.where(np.isnan(values), imputation_values, values) - center) @ coefficients.T
    actual = score_wide_rows(table.ravel(), 3000 * rows, columns, statistics, coefficients)
    np.testing.assert_allclose(actual, expected, atol=1e-10)
