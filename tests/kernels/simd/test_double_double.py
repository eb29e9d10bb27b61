from fractions import Fraction

import numpy as np
import pytest

from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal
from fitstudy_kernels.simd.double_double import (
    allocate_zeros_like,
    cast_to_precision,
    join_parts,
    round_to_float64,
)
from fitstudy_kernels.simd.load_store import load_vector, store_vectors
from fitstudy_kernels.simd.vectors import fma


def to_fraction(high, low):
    return Fraction(high) + Fraction(low)


@pytest.fixture
def operands():
    """The high and the low parts of two rows of 8 values."""
    random = np.random.default_rng(0)
    high = random.normal(size=(2, 8))
    return high, high * random.uniform(-1, 1, (2, 8)) * 2.0**-54


@jit_entry_point
def apply_operators(high, low, out_high, out_low):
    values, out = join_parts(high, low), join_parts(out_high, out_low)
    for j in range(8):
        a, b = values[0, j], values[1, j]
        out[0, j], out[1, j], out[2, j], out[3, j] = a + b, a - b, a * b, a / b
        out[4, j] = fma(a, b, a)
    x, y = load_vector(values, 0, 0), load_vector(values, 1, 0)
    store_vectors(out, 5, 0, fma(x, y, x))


def test_arithmetic_has_thirty_digits(operands):
    high, low = np.empty((2, 6, 8))
    apply_operators(*operands, high, low)
    for j in range(8):
        a, b = (to_fraction(operands[0][i, j], operands[1][i, j]) for i in range(2))
        for row, expected in enumerate([a + b, a - b, a * b, a / b, a * b + a]):
            error = abs(to_fraction(high[row, j], low[row, j]) - expected)
            assert error < 1e-30 * max(abs(a), abs(b), abs(expected))


def test_vectors_and_scalars_give_identical_bits(operands):
    parts = np.empty((2, 6, 8))
    apply_operators(*operands, *parts)
    np.testing.assert_array_equal(parts[:, 5], parts[:, 4])


@jit_internal
def sum_in_precision(prototype, values):
    total = allocate_zeros_like(prototype, 1, 1)
    for value in values:
        total[0, 0] = total[0, 0] + cast_to_precision(prototype, value)
    return round_to_float64(total[0, 0])


@jit_entry_point
def sum_in_both_precisions(values):
    return sum_in_precision(values, values), sum_in_precision(join_parts(values, values), values)


def test_same_source_compiles_in_both_precisions():
    assert sum_in_both_precisions(np.array([1e20, 3.0, -1e20])) == (0.0, 3.0)
