"""Minimizing a convex quadratic plus the penalty Σ l1·|w| + ½·Σ l2·w², given its Hessian matrix.

Coordinate descent finds the nonzero coefficients, the *support*. It is slow for correlated terms,
so it alternates with exact minimization over the support.
"""

import numpy as np

from fitstudy_kernels.linalg.cholesky import factorize_cholesky, remove_variable, solve_cholesky
from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_internal

_MAX_FACTORIZATIONS = 200
_FACTORIZATION_SPEEDUP = 16  # a factorization of size s takes as long as s³ / 16 updates in a sweep
_MIN_RELATIVE_CURVATURE = 1e-8  # below this, a step is too near the null space to update a Hessian


@jit_inline
def minimize_coordinate(
    value: float, gradient: float, curvature: float, l1: float, l2: float
) -> float:
    """Return the best coefficient, given the quadratic's derivatives at its present `value`."""
    gradient_at_zero = gradient - curvature * value
    if abs(gradient_at_zero) <= l1 or curvature + l2 <= 0.0:
        return 0.0 if l1 else value
    return value - (gradient + l2 * value + (l1 if gradient_at_zero < 0.0 else -l1)) / (
        curvature + l2
    )


@jit_entry_point
def compute_penalty(l1: np.ndarray, l2: np.ndarray, w: np.ndarray) -> float:
    """Return Σ l1·|w| + ½·Σ l2·w². All arrays have shape (size,)."""
    total = 0.0
    for j in range(len(w)):
        total += (l1[j] + 0.5 * l2[j] * abs(w[j])) * abs(w[j])
    return total


@jit_internal
def _minimize_on_support(
    hessian: np.ndarray, gradient: np.ndarray, l1: np.ndarray, l2: np.ndarray, w: np.ndarray
) -> None:
    """Take Newton steps with fixed signs. A coefficient that reaches 0 leaves the support."""
    support, size = np.empty(len(w), np.int64), 0
    signed_l1 = np.empty(len(w))
    for j in range(len(w)):
        if w[j] or not l1[j]:
            support[size], signed_l1[size] = j, l1[j] if w[j] > 0.0 else -l1[j]
            size += 1
    factor, direction = factorize_cholesky(hessian, support[:size], l2), np.empty(size)
    for iteration in range(size):
        if is_interrupted(iteration, 4 * size * len(w)):
            break
        for i in range(size):
            j = support[i]
            direction[i] = -(gradient[j] + l2[j] * w[j] + signed_l1[i])
        solve_cholesky(factor, direction)
        step_size, blocking_index = 1.0, -1
        for i in range(size):
            if signed_l1[i] * direction[i] < 0.0 and -w[support[i]] / direction[i] < step_size:
                step_size, blocking_index = max(0.0, -w[support[i]] / direction[i]), i
        for i in range(size):
            j = support[i]
            value = 0.0 if i == blocking_index else w[j] + step_size * direction[i]
            add_scaled_vector(gradient, value - w[j], hessian[j])
            w[j] = value
        if blocking_index < 0:
            break
        remove_variable(factor, blocking_index)


@jit_entry_point
def minimize_quadratic(
    hessian: np.ndarray,
    gradient: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    w: np.ndarray,
    tolerance: float,
) -> bool:
    """Move the coefficients `w` to the minimum, and return whether `tolerance` was met.

    Parameters
    ----------
    hessian : ndarray of shape (size, size)
    gradient : ndarray of shape (size,)
        That of the quadratic at `w`. It is updated with `w`.
    l1, l2, w : ndarray of shape (size,)
    tolerance : float
        The limit on Σ curvature·change² over one sweep of all coordinates.
    """
    size, sweep_count = len(w), 0
    is_smooth = dot(l1, l1) == 0.0
    for _ in range(_MAX_FACTORIZATIONS):
        sweep_cost, support_size = 0, size
        # Sweep for as long as a factorization takes, so that neither can dominate needlessly.
        while not is_smooth and _FACTORIZATION_SPEEDUP * sweep_cost < support_size**3:
            decrease, support_size = 0.0, 0
            for j in range(size):
                value = minimize_coordinate(w[j], gradient[j], hessian[j, j], l1[j], l2[j])
                change = value - w[j]
                if change != 0.0:
                    add_scaled_vector(gradient, change, hessian[j])
                    decrease += (hessian[j, j] + l2[j]) * change * change
                    w[j] = value
                support_size += value != 0.0
            if not decrease > tolerance or is_interrupted(sweep_count, size * size):
                return decrease <= tolerance
            sweep_count += 1
            sweep_cost += size * support_size
        _minimize_on_support(hessian, gradient, l1, l2, w)
        if is_smooth:
            return True
    return False


@jit_entry_point
def update_hessian(
    hessian: np.ndarray, step: np.ndarray, gradient_change: np.ndarray
) -> np.ndarray:
    """Return the BFGS update of `hessian`, which maps `step` to `gradient_change`."""
    size, updated = len(step), hessian.copy()
    expected_change, diagonal_curvature = np.empty(size), 0.0
    for j in range(size):
        expected_change[j] = dot(hessian[j], step)
        diagonal_curvature += hessian[j, j] * step[j] * step[j]
    expected_curvature, curvature = dot(expected_change, step), dot(gradient_change, step)
    if min(expected_curvature, curvature) > _MIN_RELATIVE_CURVATURE * diagonal_curvature:
        for j in range(size):
            add_scaled_vector(updated[j], gradient_change[j] / curvature, gradient_change)
            add_scaled_vector(updated[j], -expected_change[j] / expected_curvature, expected_change)
    return updated
