"""The products of tiles have a fixed order of summation, whatever the target's registers."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

from fitstudy_kernels.linalg.inner_products import add_inner_products
from fitstudy_kernels.linalg.matmul import add_squared_norms, multiply_tile
from fitstudy_kernels.runtime.jit import jit_entry_point

fma = np.vectorize(math.fma)


@jit_entry_point
def multiply_matrix(matrix, strides, tile, out):
    multiply_tile(matrix, strides, tile, len(tile), out)


@jit_entry_point
def add_norms(matrix, tile, out):
    add_squared_norms(matrix, tile, out)


@jit_entry_point
def add_products(left, right, is_symmetric, sums):
    add_inner_products(left, right, is_symmetric, sums)


@pytest.mark.parametrize("height", range(1, 14))
@pytest.mark.parametrize(("order", "term_count"), [("C", 5), ("F", 5), ("C", 47), ("F", 101)])
def test_matrix_product_adds_the_terms_in_order(height, order, term_count):
    generator = np.random.default_rng(height)
    matrix, tile = (
        generator.normal(size=(height, term_count)),
        generator.normal(size=(term_count, 64)),
    )
    expected, actual = np.zeros((height, 64)), np.full((height + 1, 64), np.inf)
    for factors, term in zip(matrix.T, tile, strict=True):
        expected = fma(factors[:, None], term, expected)
    multiply_matrix(
        matrix.ravel(order), (term_count, 1) if order == "C" else (1, height), tile, actual[:-1]
    )
    np.testing.assert_array_equal(actual[:-1], expected)
    assert np.isinf(actual[-1]).all()


@pytest.mark.parametrize("size", range(1, 16))
def test_squared_norms_add_pairs_of_rows_from_the_last(size):
    generator = np.random.default_rng(size)
    matrix, tile = np.tril(generator.normal(size=(size, size))), generator.normal(size=(size, 64))
    matrix[0] = 0
    products, expected, actual = np.zeros((size, 64)), np.ones(64), np.ones((1, 64))
    for factors, term in zip(matrix.T, tile, strict=True):
        products = fma(factors[:, None], term, products)
    for row in range(size - 1, 0, -2):
        for values in products[row - 1 : row + 1]:
            expected = fma(values, values, expected)
    add_norms(matrix, tile, actual)
    np.testing.assert_array_equal(actual[0], expected)


@pytest.mark.parametrize(
    ("height", "width", "is_symmetric"),
    [
        *((height, width, False) for height in (1, 2, 3, 35) for width in (1, 4, 5, 8, 13)),
        *((size, size, True) for size in (1, 4, 9, 32, 33, 45)),
    ],
)
def test_inner_products_add_lanes_and_then_adjacent_pairs(height, width, is_symmetric):
    generator = np.random.default_rng(height + width)
    left, right = generator.normal(size=(height, 64)), generator.normal(size=(width + 8, 64))
    right[width:] = np.nan  # may be read, but must reach no result
    lanes = np.zeros((height, width, 8))
    for start in range(0, 64, 8):
        lanes = fma(left[:, None, start : start + 8], right[:width, start : start + 8], lanes)
    while lanes.shape[-1] > 1:
        lanes = lanes[..., ::2] + lanes[..., 1::2]
    sums = np.ones((height, -(-width // 8) * 8))
    add_products(left, right[:width], is_symmetric, sums)
    select = np.tril if is_symmetric else np.asarray
    np.testing.assert_array_equal(select(sums[:, :width]), select(1 + lanes[..., 0]))


@pytest.mark.slow
@pytest.mark.parametrize("register_vectors", [8, 32])
def test_loop_shapes_of_each_target_pass_on_this_processor(tmp_path, register_vectors):
    program = (
        "import sys, pytest; from fitstudy_kernels.simd import vectors\n"
        f"vectors.REGISTER_VECTORS = {register_vectors}\n"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    files = [__file__, "tests/kernels/optimize", "tests/models/test_generative_models.py"]
    command = [sys.executable, "-c", program, "-q", "-p", "no:cacheprovider", *files]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
