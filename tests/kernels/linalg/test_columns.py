import numpy as np
import pytest

from fitstudy_kernels.linalg.columns import (
    TermColumns,
    add_scores,
    compute_weighted_gram,
    sum_products,
)


@pytest.mark.parametrize("row_count", [1, 70, 60_001])
def test_products_match_the_dense_matrix(row_count):
    rng = np.random.default_rng(0)
    dense, starts = rng.normal(size=(11, row_count)), np.array([11, 14, 20])
    codes = np.array([rng.choice(terms, row_count) for terms in ([11, 13, 20], range(14, 21))])
    columns = TermColumns(dense, codes.astype(np.uint32), starts)
    x = np.vstack([dense, (codes == np.arange(11, 20)[:, None, None]).any(axis=1)]).T
    terms, others = np.array([0, 3, 4, 10, 12, 13, 19]), np.arange(2, 16)
    weights, coefficients, scores = rng.uniform(size=row_count), rng.normal(size=7), x[:, 1].copy()
    add_scores(columns, terms, coefficients, scores)
    np.testing.assert_allclose(scores, x[:, 1] + x[:, terms] @ coefficients, atol=1e-12)
    for power in (1, 2):
        actual = sum_products(columns, terms, weights, power == 2)
        np.testing.assert_allclose(actual, weights @ x[:, terms] ** power, atol=1e-9)
    for right in (terms, others):
        actual = compute_weighted_gram(columns, terms, right, weights, right is terms)
        np.testing.assert_allclose(actual, x[:, terms].T * weights @ x[:, right], atol=1e-9)
