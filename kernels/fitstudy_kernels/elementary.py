"""exp and log from IEEE 754 arithmetic alone, accurate to one unit in the last place.

`exp`, `log` and `sigmoid` take arrays in Python. The `compute_*` functions take scalars or vectors
in compiled code.
"""

import math

import numpy as np

from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline
from fitstudy_kernels.simd.vectors import (
    Vector,
    compute_power_of_two,
    extract_exponent,
    extract_mantissa,
    fma,
    where,
)

# ln 2 in two parts. The high part has 32 bits, so its product with an exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42feep-1")
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
_LOG2_E = float.fromhex("0x1.71547652b82fep0")
_ROUNDING_OFFSET = 1.5 * 2.0**52  # Adding and then subtracting it rounds to an integer.
_UNDERFLOW_ARGUMENT = -708.5  # It gives k = -1022, and 2ᵏ⁻¹ then has the bits of 0.
_SQRT2 = math.sqrt(2)
_SMALLEST_NORMAL = 2.0**-1022

# Taylor coefficients, highest order first. The first omitted term of each is below 1e-17.
_DOUBLED_EXP_SERIES = np.array([2 / math.factorial(n) for n in range(13, -1, -1)])
_ATANH_SERIES = np.array([2 / n for n in range(23, 1, -2)])


@jit_inline
def _evaluate_polynomial(coefficients: np.ndarray, x: Vector) -> Vector:
    value = fma(coefficients[0], x, coefficients[1])
    for index in range(2, len(coefficients)):
        value = fma(value, x, coefficients[index])
    return value


@jit_inline
def compute_exp(x: Vector) -> Vector:
    """Return eˣ = 2ᵏ·eʳ with |r| ≤ ln 2 / 2, or 0 for x < -707, since subnormals are slow."""
    clamped = where(x < -707.0, _UNDERFLOW_ARGUMENT, where(x > 710.0, 710.0, x))
    k = fma(clamped, _LOG2_E, _ROUNDING_OFFSET) - _ROUNDING_OFFSET
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, clamped))
    half_scale = compute_power_of_two(k - 1.0)  # 2ᵏ itself may overflow
    return _evaluate_polynomial(_DOUBLED_EXP_SERIES, r) * half_scale


@jit_inline
def compute_log(x: Vector) -> Vector:
    """Return ln x = e·ln 2 + 2·atanh(f / (2 + f)), where x = 2ᵉ·(1 + f) and 1/√2 < 1 + f ≤ √2."""
    is_subnormal = x < _SMALLEST_NORMAL
    normal = where(is_subnormal, x * 2.0**54, x)
    m = extract_mantissa(normal)
    e = extract_exponent(normal) + where(m > _SQRT2, 1.0, 0.0) - where(is_subnormal, 54.0, 0.0)
    f = where(m > _SQRT2, m * 0.5, m) - 1.0
    s = f / (2.0 + f)
    # 2s = f - s·f, so the leading term f is exact and only a small correction is rounded.
    correction = s * (f - s * s * _evaluate_polynomial(_ATANH_SERIES, s * s))
    value = fma(e, _LN2_HIGH, f - fma(e, -_LN2_LOW, correction))
    return where(x > 0.0, where(x < np.inf, value, x), where(x == 0.0, -np.inf, np.nan))


@jit_inline
def compute_sigmoid(x: Vector) -> Vector:
    """Return 1 / (1 + e⁻ˣ)."""
    return 1.0 / (1.0 + compute_exp(-x))


@jit_entry_point
def _apply_exp(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = compute_exp(values[index])


@jit_entry_point
def _apply_log(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = compute_log(values[index])


def exp(values: np.ndarray | float) -> np.ndarray:
    """Return the exponential of each element, as a new array."""
    result = np.array(values, dtype=np.float64, order="C")
    _apply_exp(result.reshape(-1))
    return result


def log(values: np.ndarray | float) -> np.ndarray:
    """Return the natural logarithm of each element, as a new array."""
    result = np.array(values, dtype=np.float64, order="C")
    _apply_log(result.reshape(-1))
    return result


def sigmoid(values: np.ndarray | float) -> np.ndarray:
    """Return 1 / (1 + exp(-values))."""
    return 1.0 / (1.0 + exp(-values))
