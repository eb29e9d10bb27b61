"""Natural cubic splines: evaluation, and a basis in which the roughness penalty is diagonal.

A spline is an array of *pieces*, of shape (piece_count, 5). The piece (k, a, b, c, d) has the value
a + b·t + c·t² + d·t³ at t = x - k, and applies from the knot k on. The first piece applies to all
smaller x too. The first and last pieces are linear.
"""

import numpy as np

from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, copy_scaled_vector, dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_inline,
    jit_internal,
    jit_no_allocation,
)
from fitstudy_kernels.simd.vectors import Vector, fma, where

_JACOBI_SWEEP_COUNT = 12  # convergence is quadratic, and takes about 6 sweeps


@jit_inline
def evaluate_spline(pieces: np.ndarray, x: Vector) -> Vector:
    """Return the value of the spline `pieces` at the scalar or vector `x`."""
    value = fma(pieces[0, 2], x - pieces[0, 0], pieces[0, 1])
    for index in range(1, len(pieces)):
        t = x - pieces[index, 0]
        slope = fma(fma(pieces[index, 4], t, pieces[index, 3]), t, pieces[index, 2])
        value = where(t > 0.0, fma(slope, t, pieces[index, 1]), value)
    return value


@jit_no_allocation
def _integrate_twice(knots: np.ndarray, parameters: np.ndarray, pieces: np.ndarray) -> None:
    """Fill `pieces` for the natural spline with `parameters`, of the shape of `knots`.

    They are its value and slope at the first knot, then its second derivative at each inner knot.
    """
    value, slope, curvature, last = parameters[0], parameters[1], 0.0, len(knots) - 1
    for index in range(last + 2):
        k = max(index - 1, 0)
        piece = pieces[index]
        piece[0], piece[1], piece[2], piece[3], piece[4] = knots[k], value, slope, 0.0, 0.0
        if 0 < index <= last:
            width = knots[index] - knots[k]
            next_curvature = parameters[index + 1] if index < last else 0.0
            piece[3], piece[4] = curvature / 2, (next_curvature - curvature) / (6 * width)
            value += width * (slope + width * (2 * curvature + next_curvature) / 6)
            slope += width * (curvature + next_curvature) / 2
            curvature = next_curvature


@jit_internal
def _orthonormalize_splines(x: np.ndarray, weights: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the parameters of splines that are orthonormal under `weights`, one in each row.

    The first two are linear. Gram-Schmidt runs twice, since the initial splines are nearly
    collinear if `x` is skewed.
    """
    size = len(knots)
    parameters, values = np.zeros((size, size)), np.empty((size, len(x)))
    pieces = np.empty((size + 1, 5))
    for j in range(size):
        if is_interrupted(j, 8 * values.size):
            break
        parameters[j, j] = 1.0
        _integrate_twice(knots, parameters[j], pieces)
        for row in range(len(x)):
            values[j, row] = np.sqrt(weights[row]) * evaluate_spline(pieces, x[row])
        for _ in range(2):
            for k in range(j):
                projection = dot(values[j], values[k])
                add_scaled_vector(values[j], -projection, values[k])
                add_scaled_vector(parameters[j], -projection, parameters[k])
        scale = 1.0 / np.sqrt(dot(values[j], values[j]))
        copy_scaled_vector(values[j], scale, values[j])
        copy_scaled_vector(parameters[j], scale, parameters[j])
    return parameters


@jit_no_allocation
def _rotate_rows(matrix: np.ndarray, i: int, j: int, cosine: float, sine: float) -> None:
    for column in range(matrix.shape[1]):
        a, b = matrix[i, column], matrix[j, column]
        matrix[i, column], matrix[j, column] = cosine * a - sine * b, sine * a + cosine * b


@jit_no_allocation
def _orthogonalize_by_rotations(rows: np.ndarray, companion: np.ndarray) -> None:
    """Make `rows` orthogonal by one-sided Jacobi rotations, and apply them to `companion` too."""
    for _ in range(_JACOBI_SWEEP_COUNT):
        for i in range(len(rows)):
            for j in range(i):
                a, b, c = dot(rows[i], rows[i]), dot(rows[j], rows[j]), dot(rows[i], rows[j])
                if c * c > 2.0**-106 * a * b:
                    cotangent = (b - a) / (2 * c)  # of twice the angle
                    tangent = 1.0 / (abs(cotangent) + np.sqrt(1.0 + cotangent * cotangent))
                    cosine = 1.0 / np.sqrt(1.0 + tangent * tangent)
                    sine = cosine * (tangent if cotangent >= 0.0 else -tangent)
                    _rotate_rows(rows, i, j, cosine, sine)
                    _rotate_rows(companion, i, j, cosine, sine)


@jit_entry_point
def fit_spline_basis(
    x: np.ndarray, weights: np.ndarray, knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nonlinear part of the Demmler-Reinsch basis of the natural splines on `knots`.

    Under `weights`, its splines have mean 0 and variance 1, and are uncorrelated with `x` and with
    each other. The roughness of Σ w·spline is Σ w²·roughness. Roughness is the sum of h³·∫f″² over
    the intervals between knots, of width h, so that it is independent of the local scale of `x`.

    Parameters
    ----------
    x, weights : ndarray of shape (value_count,)
        Distinct values, at least as many as `knots`, and positive weights that sum to 1.
    knots : ndarray of shape (knot_count,)
        Strictly increasing, and at least 3.

    Returns
    -------
    splines : ndarray of shape (knot_count - 2, knot_count + 1, 5)
    roughness : ndarray of shape (knot_count - 2,)
    """
    knot_count = len(knots)
    parameters = _orthonormalize_splines(x, weights, knots)[2:]
    # f″ is linear from a to b in an interval, so h³·∫f″² = h⁴·((a + b)²/4 + (a - b)²/12).
    roughness_roots = np.empty((knot_count - 2, 2 * (knot_count - 1)))
    for j in range(knot_count - 2):
        for k in range(knot_count - 1):
            width = knots[k + 1] - knots[k]
            a = parameters[j, k + 1] * width * width if k else 0.0
            b = parameters[j, k + 2] * width * width if k + 2 < knot_count else 0.0
            roughness_roots[j, 2 * k] = (a + b) / 2
            roughness_roots[j, 2 * k + 1] = (a - b) / np.sqrt(12.0)
    _orthogonalize_by_rotations(roughness_roots, parameters)
    splines, roughness = np.empty((knot_count - 2, knot_count + 1, 5)), np.empty(knot_count - 2)
    for j in range(knot_count - 2):
        _integrate_twice(knots, parameters[j], splines[j])
        roughness[j] = dot(roughness_roots[j], roughness_roots[j])
    return splines, roughness
