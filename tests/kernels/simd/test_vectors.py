import math

import numpy as np
import pytest
from numba import TypingError

from fitstudy_kernels.runtime.jit import jit_entry_point
from fitstudy_kernels.simd.load_store import load_row, load_vector, store_vectors
from fitstudy_kernels.simd.vectors import (
    broadcast_like,
    broadcast_vector,
    broadcast_vectors,
    compute_power_of_two,
    extract_exponent,
    extract_mantissa,
    fma,
    interleave_pairs,
    interleave_quadruples,
    interleave_singles,
    reduce_sum,
    select_first_half,
    select_second_half,
    transpose_block,
    where,
)


@pytest.fixture
def blocks():
    """Three blocks of widely varying magnitude, so that the order of operations matters."""
    random = np.random.default_rng(0)
    return random.normal(size=(3, 64)) * 10.0 ** random.integers(-8, 8, (3, 64))


@jit_entry_point
def apply_operators(values, out):
    a, b, c = load_row(values, 0), load_row(values, 1), load_row(values, 2)
    results = (
        a + b,
        a - b,
        a * b,
        a / b,
        -a,
        a < b,
        a > b,
        a == b,
        where(a < b, a, c),
        fma(a, b, c),
    )
    for row in range(len(results)):
        store_vectors(out, row, 0, results[row])


def test_operators_match_numpy_bit_for_bit(blocks):
    blocks[:2, :6] = [[np.nan, 1, 0.0, np.inf, 1, 5e-324], [1, np.nan, -0.0, np.inf, 0, 3]]
    (a, b, c), actual = blocks, np.empty((10, 64))
    apply_operators(blocks, actual)
    with np.errstate(all="ignore"):
        expected = [a + b, a - b, a * b, a / b, -a, a < b, a > b, a == b, np.where(a < b, a, c)]
    np.testing.assert_array_equal(actual[:9], expected)
    assert np.signbit(actual[4, 2])


def test_fma_rounds_once(blocks):
    blocks[2] = -blocks[0] * blocks[1]  # The result is then the rounding error of the product.
    actual = np.empty((10, 64))
    apply_operators(blocks, actual)
    assert actual[9].tolist() == list(map(math.fma, *blocks, strict=True))
    assert actual[9].all()


@jit_entry_point
def shuffle_lanes(values, out):
    block = load_row(values, 0)
    store_vectors(out, 0, 0, transpose_block(block))
    store_vectors(out, 1, 0, select_second_half(block))
    store_vectors(out, 1, 32, select_first_half(block))
    store_vectors(out, 2, 0, 2.0 * block + load_vector(values, 1, 0))
    store_vectors(out, 3, 0, broadcast_vectors(1.5, 8))
    store_vectors(out, 3, 8, broadcast_like(broadcast_vector(0.0), 2.5))
    return reduce_sum(block)


def test_shuffles_and_broadcasts_match_numpy(blocks):
    block, actual = blocks[0], np.empty((4, 64))
    shuffle_lanes(blocks, actual)
    np.testing.assert_array_equal(actual[0], block.reshape(8, 8).T.ravel())
    np.testing.assert_array_equal(actual[1], np.roll(block, 32))
    np.testing.assert_array_equal(actual[2], 2 * block + np.tile(blocks[1, :8], 8))
    np.testing.assert_array_equal(actual[3], np.repeat([1.5, 2.5, 1.5], [8, 8, 48]))


@jit_entry_point
def interleave_lanes(values, out):
    block = load_row(values, 0)
    store_vectors(out, 0, 0, interleave_singles(block))
    store_vectors(out, 1, 0, interleave_pairs(block))
    store_vectors(out, 2, 0, interleave_quadruples(block))


def test_interleaving_transposes_groups_of_lanes(blocks):
    actual = np.empty((3, 64))
    interleave_lanes(blocks, actual)
    for row, width in zip(actual, (1, 2, 4), strict=True):
        groups = blocks[0].reshape(4, 2, -1, 2, width)  # pair, vector, segment, half, lane
        np.testing.assert_array_equal(row, groups.transpose(3, 0, 2, 1, 4).ravel())


@pytest.mark.parametrize("seed", range(8))
def test_reduce_sum_adds_in_documented_order(seed):
    values = np.random.default_rng(seed).normal(size=(2, 64))
    vectors = values[0].reshape(8, 8)
    while len(vectors) > 1:
        vectors = vectors[::2] + vectors[1::2]
    [lanes] = vectors
    for distance in (4, 2, 1):
        lanes = lanes[:distance] + lanes[distance:]
    assert shuffle_lanes(values, np.empty((4, 64))) == lanes[0]


@jit_entry_point
def decompose_floats(values, out):
    x = load_row(values, 0)
    store_vectors(out, 0, 0, extract_mantissa(x))
    store_vectors(out, 1, 0, extract_exponent(x))
    store_vectors(out, 2, 0, compute_power_of_two(extract_exponent(x)))
    scalar = values[0]
    return extract_mantissa(scalar), extract_exponent(scalar), compute_power_of_two(-3.0)


def test_exponent_and_mantissa_match_frexp(blocks):
    values, actual = np.abs(blocks[0]), np.empty((3, 64))
    values[:4] = 12.0, 1.0, np.finfo(float).max, np.finfo(float).smallest_normal
    assert decompose_floats(values, actual) == (1.5, 3.0, 0.125)
    mantissas, exponents = np.frexp(values)
    np.testing.assert_array_equal(actual, [2 * mantissas, exponents - 1, np.ldexp(0.5, exponents)])


@jit_entry_point
def add_integer_to_vector():
    return reduce_sum(broadcast_vector(1.0) + 1)


def test_integer_operand_raises_typing_error():
    with pytest.raises(TypingError):
        add_integer_to_vector()
