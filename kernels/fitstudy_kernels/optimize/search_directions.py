"""Search directions for Newton's method, conjugate gradients, BFGS and L-BFGS.

In the formulas, g is the gradient, M the preconditioner, s a step and y its change of the gradient.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.linalg.ldl import factorize_ldl, solve_ldl, zero_row_and_column
from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, copy_scaled_vector, dot
from fitstudy_kernels.optimize.losses import SOFTMAX
from fitstudy_kernels.optimize.objective import Objective, Workspace, assemble_hessian
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_internal,
    jit_no_allocation,
)

# This multiple of the Gram matrix is added to the Hessian, so that flat directions get a step.
_DAMPING = 1e-12
LBFGS_HISTORY_SIZE = 20


class Preconditioner(NamedTuple):
    """M = (curvature·gram + penalty)⁻¹, which makes solvers invariant to scale and correlation."""

    gram: np.ndarray
    factor: np.ndarray  # of gram + penalty / curvature; if empty, M = I / (row_count·curvature)
    curvature: float  # a typical second derivative of one row's loss


NO_PRECONDITIONER = Preconditioner(np.empty((0, 0)), np.empty((0, 0)), 1.0)


class CurvatureHistory(NamedTuple):
    """Ring buffers for the latest steps."""

    steps: np.ndarray  # (history_size, size): s
    gradient_changes: np.ndarray  # (history_size, size): y
    inner_products: np.ndarray  # (history_size,): s·y
    alphas: np.ndarray  # (history_size,): scratch for the L-BFGS recursion


@jit_no_allocation
def apply_preconditioner(
    objective: Objective, preconditioner: Preconditioner, b: np.ndarray, x: np.ndarray
) -> None:
    """Set x = M·b, for each score's coefficients separately."""
    if len(preconditioner.factor) == 0:
        copy_scaled_vector(x, 1.0 / (objective.row_count * preconditioner.curvature), b)
        return
    term_count = len(objective.penalty)
    for score in range(len(b) // term_count):
        if is_interrupted(score, term_count * term_count):
            break
        start = score * term_count
        solve_ldl(preconditioner.factor, b[start:], x[start : start + term_count])
    copy_scaled_vector(x, 1.0 / preconditioner.curvature, x)


@jit_entry_point
def factorize_hessian(
    objective: Objective, preconditioner: Preconditioner, hessian: np.ndarray, damping: float
) -> None:
    """Replace `hessian` by the factor of hessian + damping·gram, without aliased coefficients.

    `hessian` has score_count · term_count rows and columns. See `ldl` for the factor's layout.
    """
    term_count = len(objective.penalty)
    for start in range(0, len(hessian), term_count):
        for j in range(term_count):
            gram_row = preconditioner.gram[j][:term_count]
            add_scaled_vector(hessian[start + j][start:], damping, gram_row)
        # The softmax is invariant to a common shift, so the last class's unpenalized
        # coefficients are held fixed.
        is_reference = objective.loss.kind == SOFTMAX and start + term_count == len(hessian)
        for j in range(term_count):
            if preconditioner.factor[j, j] == 0.0 or (is_reference and objective.penalty[j] == 0.0):
                zero_row_and_column(hessian, start + j)
    diagonal_errors = np.empty(len(hessian))
    for j in range(len(hessian)):
        diagonal_errors[j] = 2.0**-52 * hessian[j, j]
    factorize_ldl(hessian, diagonal_errors)


@jit_internal
def compute_newton_direction(
    objective: Objective,
    preconditioner: Preconditioner,
    workspace: Workspace,
    hessian: np.ndarray,
    gradient: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Set direction = -H⁻¹·g, for the Hessian H in `workspace`. `hessian` is scratch."""
    assemble_hessian(objective, workspace, hessian)
    factorize_hessian(objective, preconditioner, hessian, _DAMPING)
    solve_ldl(hessian, gradient, direction)
    copy_scaled_vector(direction, -1.0, direction)


@jit_no_allocation
def compute_conjugate_direction(
    history: CurvatureHistory,
    step_count: int,
    preconditioned_gradient: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Set direction = -M·g + max(β, 0)·s, with the Hestenes-Stiefel β."""
    copy_scaled_vector(direction, -1.0, preconditioned_gradient)
    if step_count:
        beta = dot(preconditioned_gradient, history.gradient_changes[0]) / history.inner_products[0]
        add_scaled_vector(direction, max(beta, 0.0), history.steps[0])


@jit_internal
def compute_bfgs_direction(
    objective: Objective,
    preconditioner: Preconditioner,
    history: CurvatureHistory,
    step_count: int,
    inverse_hessian: np.ndarray,
    gradient: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Update `inverse_hessian` B with the last step (initially B = M), and set direction = -B·g."""
    size = len(gradient)
    if step_count == 0:
        unit_vector = np.zeros(size)
        for i in range(size):
            if is_interrupted(i, size * len(preconditioner.factor)):
                return
            unit_vector[i] = 1.0
            apply_preconditioner(objective, preconditioner, unit_vector, inverse_hessian[i])
            unit_vector[i] = 0.0
    else:
        s, y, sy = history.steps[0], history.gradient_changes[0], history.inner_products[0]
        by = np.empty(size)
        for i in range(size):
            by[i] = dot(inverse_hessian[i], y)
        scale = 1.0 + dot(y, by) / sy
        for i in range(size):
            add_scaled_vector(inverse_hessian[i], (scale * s[i] - by[i]) / sy, s)
            add_scaled_vector(inverse_hessian[i], -s[i] / sy, by)
    for i in range(size):
        direction[i] = -dot(inverse_hessian[i], gradient)


@jit_internal
def compute_lbfgs_direction(
    objective: Objective,
    preconditioner: Preconditioner,
    history: CurvatureHistory,
    step_count: int,
    gradient: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Set direction = -B·g by the two-loop recursion, starting from B = M·(s·y)/(yᵀ·M·y)."""
    s, y, sy, alphas = history
    q, oldest_step = np.empty(len(gradient)), max(0, step_count - LBFGS_HISTORY_SIZE)
    copy_scaled_vector(q, -1.0, gradient)
    for step in range(step_count - 1, oldest_step - 1, -1):
        i = step % LBFGS_HISTORY_SIZE
        alphas[i] = dot(s[i], q) / sy[i]
        add_scaled_vector(q, -alphas[i], y[i])
    if step_count:
        i = (step_count - 1) % LBFGS_HISTORY_SIZE
        apply_preconditioner(objective, preconditioner, y[i], direction)
        copy_scaled_vector(q, sy[i] / dot(y[i], direction), q)
    apply_preconditioner(objective, preconditioner, q, direction)
    for step in range(oldest_step, step_count):
        i = step % LBFGS_HISTORY_SIZE
        beta = dot(y[i], direction) / sy[i]
        add_scaled_vector(direction, alphas[i] - beta, s[i])


@jit_entry_point
def compute_squared_score_change(
    preconditioner: Preconditioner, step: np.ndarray, term_count: int
) -> float:
    """Return Σₖ ‖X·step[k]‖², for `step` of shape (score_count · term_count,)."""
    result = 0.0
    for start in range(0, len(step), term_count):
        if is_interrupted(start, term_count * term_count):
            break
        for j in range(term_count):
            result += step[start + j] * dot(
                step[start : start + term_count], preconditioner.gram[j]
            )
    return result
