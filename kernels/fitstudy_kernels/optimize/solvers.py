"""Minimizing an `Objective` by gradient descent or by a line-search method."""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH
from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, copy_scaled_vector, dot
from fitstudy_kernels.optimize.objective import (
    Objective,
    Workspace,
    create_workspace,
    evaluate_objective,
    skip_hessian,
)
from fitstudy_kernels.optimize.search_directions import (
    LBFGS_HISTORY_SIZE,
    CurvatureHistory,
    Preconditioner,
    apply_preconditioner,
    compute_bfgs_direction,
    compute_conjugate_direction,
    compute_lbfgs_direction,
    compute_newton_direction,
)
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_inline,
    jit_internal,
)

GRADIENT_DESCENT, NEWTON, CONJUGATE_GRADIENT, BFGS, LBFGS = range(5)
CONVERGED, MAX_STEPS_REACHED, STALLED, DIVERGED = range(4)
NO_TRACE = np.empty((0, 0))

_DIVERGENCE_RATIO = 1e12  # of the current value to the initial value
_WOLFE_C1 = 1e-4
# Near the optimum, values differ only by this relative rounding error, and slopes must decide.
_VALUE_TOLERANCE = 1e-12
_MAX_LINE_SEARCH_TRIALS = 100
_MAX_SECANT_BACKTRACKS = 8


class SolverOptions(NamedTuple):
    """The method and its stopping criteria."""

    method: int
    tolerance: float  # on gᵀ·H⁻¹·g for NEWTON, and on gᵀ·M·g (see `Preconditioner`) otherwise
    max_steps: int
    learning_rate: float = 0.0  # for GRADIENT_DESCENT, applied to the gradient of the mean loss


class Solution(NamedTuple):
    """The result of `minimize_objective`."""

    coefficients: np.ndarray
    value: float
    step_count: int
    status: int  # CONVERGED, MAX_STEPS_REACHED, STALLED (the line search failed) or DIVERGED
    last_direction: np.ndarray


@jit_inline
def _record_step(trace: np.ndarray, step: int, value: float, coefficients: np.ndarray) -> None:
    if step < len(trace):
        trace[step, 0] = value
        copy_scaled_vector(trace[step][1:], 1.0, coefficients)


@jit_internal
def _search_line(
    objective: Objective,
    workspace: Workspace,
    start: np.ndarray,
    start_value: float,
    direction: np.ndarray,
    wolfe_c2: float,
    coefficients: np.ndarray,
    gradient: np.ndarray,
) -> tuple[float, bool]:
    """Find a point start + length·direction that satisfies the strong Wolfe conditions.

    `gradient` is the gradient at `start` on entry. It and `coefficients` receive the new point.
    Returns the value there, and whether the search succeeded.
    """
    start_slope = dot(gradient, direction)
    rounding_error = _VALUE_TOLERANCE * abs(start_value)
    length, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, start_slope, 0.0
    for trial in range(_MAX_LINE_SEARCH_TRIALS):
        if is_interrupted(trial, objective.row_count * workspace.row_cost):
            break
        copy_scaled_vector(coefficients, 1.0, start)
        add_scaled_vector(coefficients, length, direction)
        # The first trial is usually accepted. Later ones get a Hessian only once accepted.
        trial_workspace = skip_hessian(workspace) if trial else workspace
        value = evaluate_objective(objective, coefficients, trial_workspace, gradient)
        slope = dot(gradient, direction)
        max_value = start_value + _WOLFE_C1 * length * start_slope + rounding_error
        has_decreased = value <= max_value
        if has_decreased and abs(slope) <= -wolfe_c2 * start_slope:
            if trial and workspace.with_hessian:
                evaluate_objective(objective, coefficients, workspace, gradient)
            return value, True
        if has_decreased and slope < 0.0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if high == np.inf:
            length *= 4.0
        elif low == 0.0 and trial >= _MAX_SECANT_BACKTRACKS:
            length *= 0.1  # Along a direction without curvature, a Newton step is far too long.
        else:  # a secant step, clamped so that the bracket always shrinks
            fraction = low_slope / (low_slope - high_slope) if high_slope > 0.0 else 0.5
            length = low + min(max(fraction, 0.1), 0.9) * (high - low)
    return start_value, False


@jit_entry_point
def minimize_objective(
    objective: Objective,
    preconditioner: Preconditioner,
    options: SolverOptions,
    initial_coefficients: np.ndarray,
    trace: np.ndarray,
) -> Solution:
    """Minimize `objective`.

    Parameters
    ----------
    objective : Objective
    preconditioner : Preconditioner
        NEWTON requires one; the other methods accept NO_PRECONDITIONER.
    options : SolverOptions
    initial_coefficients : ndarray of shape (size,)
    trace : ndarray of shape (traced_step_count, 1 + traced_coefficient_count), or NO_TRACE
        Row i receives the value after i steps, followed by the first coefficients.

    Returns
    -------
    Solution
    """
    method, size = options.method, len(initial_coefficients)
    workspace = create_workspace(objective, method == NEWTON)
    coefficients, previous = initial_coefficients.copy(), initial_coefficients.copy()
    gradient, preconditioned_gradient, direction = np.empty(size), np.empty(size), np.zeros(size)
    matrix_size = size if method in (NEWTON, BFGS) else 0
    matrix = np.empty((matrix_size, matrix_size))  # the Hessian, or the estimate of its inverse
    history_size = LBFGS_HISTORY_SIZE if method == LBFGS else 1
    history = CurvatureHistory(
        np.empty((history_size, size)),
        np.empty((history_size, size)),
        np.empty(history_size),
        np.empty(history_size),
    )
    step_cost = max(objective.row_count, TILE_WIDTH) * workspace.row_cost + matrix.size

    initial_value = value = evaluate_objective(objective, coefficients, workspace, gradient)
    status = MAX_STEPS_REACHED
    for step in range(options.max_steps + 1):
        if is_interrupted(step, step_cost):
            break
        _record_step(trace, step, value, coefficients)
        if not value <= _DIVERGENCE_RATIO * abs(initial_value):
            status = DIVERGED
            break
        if method == NEWTON:
            compute_newton_direction(
                objective, preconditioner, workspace, matrix, gradient, direction
            )
            copy_scaled_vector(preconditioned_gradient, -1.0, direction)
        else:
            apply_preconditioner(objective, preconditioner, gradient, preconditioned_gradient)
        if dot(gradient, preconditioned_gradient) <= options.tolerance:
            if method == NEWTON:  # The direction is already computed, and doubles the digits.
                add_scaled_vector(coefficients, 1.0, direction)
            status = CONVERGED
            break
        if step == options.max_steps:
            break
        if method == GRADIENT_DESCENT:
            add_scaled_vector(coefficients, -options.learning_rate / objective.row_count, gradient)
            value = evaluate_objective(objective, coefficients, workspace, gradient)
            continue
        if method == CONJUGATE_GRADIENT:
            compute_conjugate_direction(history, step, preconditioned_gradient, direction)
        elif method == BFGS:
            compute_bfgs_direction(
                objective, preconditioner, history, step, matrix, gradient, direction
            )
        elif method == LBFGS:
            compute_lbfgs_direction(objective, preconditioner, history, step, gradient, direction)
        if not dot(gradient, direction) < 0.0:
            copy_scaled_vector(direction, -1.0, preconditioned_gradient)

        s, y = history.steps[step % history_size], history.gradient_changes[step % history_size]
        copy_scaled_vector(previous, 1.0, coefficients)
        copy_scaled_vector(y, -1.0, gradient)
        wolfe_c2 = 0.1 if method == CONJUGATE_GRADIENT else 0.9  # Conjugacy needs a precise search.
        value, has_succeeded = _search_line(
            objective, workspace, previous, value, direction, wolfe_c2, coefficients, gradient
        )
        if not has_succeeded:
            return Solution(previous, value, step, STALLED, direction)
        copy_scaled_vector(s, 1.0, coefficients)
        add_scaled_vector(s, -1.0, previous)
        add_scaled_vector(y, 1.0, gradient)
        history.inner_products[step % history_size] = dot(s, y)
    return Solution(coefficients, value, step, status, direction)
