"""The setup of objectives for the iterative solvers, and the interpretation of their results."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitstudy.errors import FitError, NumericOverflowError
from fitstudy.features.expansion import Expansion
from fitstudy.models.hyperparameters import LinearModelHyperparameters, SolverMixin
from fitstudy.models.model import find_redundant_terms, format_convergence_warning
from fitstudy.models.standard_errors import extract_unit_triangle
from fitstudy.models.training_set import NO_RESPONSES, TrainingSet
from fitstudy_kernels.design_matrix import UNSCALED, pack_row_values
from fitstudy_kernels.linalg.ldl import project_to_minimum_norm
from fitstudy_kernels.linalg.normal_equation import factorize_gram
from fitstudy_kernels.optimize import solvers
from fitstudy_kernels.optimize.layers import build_layers
from fitstudy_kernels.optimize.losses import Loss
from fitstudy_kernels.optimize.objective import NO_ROW_VALUES, Objective
from fitstudy_kernels.optimize.search_directions import Preconditioner, compute_squared_score_change
from fitstudy_kernels.optimize.solvers import NO_TRACE, Solution, SolverOptions, minimize_objective

# The limit for methods that store a square matrix over the coefficients: 5,000 and an intercept.
MAX_DENSE_COEFFICIENTS = 5_001
_DENSE_METHOD_TITLES = {solvers.NEWTON: "Newton's method", solvers.BFGS: "BFGS"}
_MAX_NEWTON_FIRST_COEFFICIENTS = 16  # up to this, a Hessian costs little more than a gradient
# Limits on the sum of squared score changes in the last step. Near a finite optimum it is almost 0.
# Along a diverging direction each step changes the scores by about 1, however small the gradient.
_DIVERGENCE_SCORE_CHANGE = 1e-2
_POSSIBLE_DIVERGENCE_SCORE_CHANGE = 1e-4


class SolverDefaults(NamedTuple):
    """The kernel's method and the stopping criteria for one value of the option `solver`."""

    method: int
    relative_tolerance: float  # relative to the scale of the objective at zero coefficients
    max_steps: int


SOLVER_DEFAULTS = {
    "gradient_descent": SolverDefaults(solvers.GRADIENT_DESCENT, 1e-16, 100_000),
    # Newton's method converges quadratically, so its last step doubles the correct digits.
    "newton": SolverDefaults(solvers.NEWTON, 1e-10, 200),
    "conjugate_gradient": SolverDefaults(solvers.CONJUGATE_GRADIENT, 1e-16, 10_000),
    "bfgs": SolverDefaults(solvers.BFGS, 1e-16, 10_000),
    "lbfgs": SolverDefaults(solvers.LBFGS, 1e-16, 10_000),
}


def run_solver(
    objective: Objective,
    preconditioner: Preconditioner,
    options: SolverOptions,
    initial_coefficients: np.ndarray,
) -> Solution:
    """Minimize `objective`. Raise FitError if it is too large for the method, or diverges."""
    coefficient_count = len(initial_coefficients)
    if coefficient_count > MAX_DENSE_COEFFICIENTS and options.method in _DENSE_METHOD_TITLES:
        raise FitError(
            f"{_DENSE_METHOD_TITLES[options.method]} supports at most {MAX_DENSE_COEFFICIENTS:,} "
            f"coefficients, got {coefficient_count:,}. Lower the degree or name fewer features."
        )
    solution = minimize_objective(
        objective, preconditioner, options, initial_coefficients, NO_TRACE
    )
    if solution.status == solvers.DIVERGED:
        if solution.step_count == 0:
            raise NumericOverflowError
        raise FitError(f"The solver diverged at step {solution.step_count}. Lower learning_rate.")
    return solution


def summarize_convergence(solutions: Sequence[Solution]) -> tuple[bool, int, tuple[str, ...]]:
    """Return the `converged`, `step_count` and `warnings` of a fit made of several `solutions`."""
    step_count = max([solution.step_count for solution in solutions])
    statuses = {solution.status for solution in solutions}
    if statuses == {solvers.CONVERGED}:
        return True, step_count, ()
    return False, step_count, (format_convergence_warning(step_count, solvers.STALLED in statuses),)


class LinearProblem:
    """The tiles, penalty and preconditioner for minimizing losses of linear scores.

    Parameters
    ----------
    training_set : TrainingSet
    expansion : Expansion
    hyperparameters : LinearModelHyperparameters
    curvature : float
        The typical second derivative of a row's loss. For gradient descent, an upper bound.
    is_gradient_descent : bool
        Whether to prepare for plain gradient descent, whose iterates depend on the units.
    loss_scale : float or None
        The typical loss of a row, to which the tolerances are relative. None means least squares:
        the target is centered, and its sum of squares sets the scale.
    offsets : array of shape (row_count,), optional
        Added to the scores.

    Attributes
    ----------
    center : array of shape (term_count,)
        The center of the terms that the coefficients refer to.
    factorization : GramFactorization
        Of the penalized Gram matrix.
    redundant_terms : tuple of int
    mean_weight : float
        Of the training rows.
    """

    def __init__(
        self,
        training_set: TrainingSet,
        expansion: Expansion,
        hyperparameters: LinearModelHyperparameters,
        curvature: float,
        is_gradient_descent: bool = False,
        loss_scale: float | None = 1.0,
        offsets: np.ndarray | None = None,
    ) -> None:
        self._row_count, self._total_weight = training_set.row_count, training_set.total_weight
        self.mean_weight, self._weights = training_set.mean_weight, training_set.pack_weights()
        self._offsets = NO_ROW_VALUES if offsets is None else pack_row_values(offsets)
        self.term_count = term_count = len(expansion.terms)
        self._has_intercept = has_intercept = hyperparameters.intercept
        standardize = hyperparameters.standardize
        responses = training_set.target_matrix if loss_scale is None else NO_RESPONSES
        center, gram = training_set.compute_gram(expansion, has_intercept, responses)
        l2 = hyperparameters.penalty.l2 / curvature
        self.factorization = factorization = factorize_gram(
            gram, center, expansion.term_metadata, l2, standardize, has_intercept
        )
        if math.isnan(factorization.relative_error_bound):
            raise NumericOverflowError
        self.redundant_terms = find_redundant_terms(factorization.factor.diagonal()[:term_count])
        self.preconditioner = Preconditioner(gram, factorization.factor, curvature)
        self._objective_scale = (
            float(gram[-1, -1]) if loss_scale is None else self._total_weight * loss_scale
        )
        self._penalty, self._scale = factorization.penalty * curvature, UNSCALED
        self._default_learning_rate = 0.0
        if is_gradient_descent:
            gram_center = center[:term_count]
            center, scale = training_set.compute_standardization(
                expansion, standardize, has_intercept
            )
            self._rescale_terms(center - gram_center, scale)
        self.center, self._response_center = center[:term_count], center[term_count:]
        self._tiles = training_set.pack_tiles(expansion, center, self._scale)

    def _rescale_terms(self, shift: np.ndarray, scale: np.ndarray) -> None:
        """Convert the problem to the terms (centered terms - `shift`) · `scale`."""
        gram, factor, curvature = self.preconditioner
        total_weight, term_count = self._total_weight, self.term_count
        gram, factor = gram[:term_count, :term_count], factor[:term_count, :term_count]
        scaled_factor = extract_unit_triangle(factor)
        scaled_factor[:, 0] += (scaled_factor * shift).sum(axis=1)
        scaled_factor *= scale[:, None] / scale
        np.fill_diagonal(scaled_factor, factor.diagonal() * scale * scale)
        self.preconditioner = self.preconditioner._replace(factor=scaled_factor)
        self._scale, self._penalty = scale, self._penalty * scale * scale
        sums_of_squares = (
            (gram.diagonal() - 2 * shift * gram[0] + total_weight * shift * shift) * scale * scale
        )
        # The trace bounds the Hessian's largest eigenvalue, and a learning rate of at most its
        # inverse decreases the objective at every step.
        eigenvalue_bound = float(curvature * sums_of_squares.sum() + self._penalty.max())
        self._default_learning_rate = total_weight / eigenvalue_bound

    def build_objective(self, loss: Loss, score_count: int = 1) -> Objective:
        """Return the penalized sum of `loss` over the rows, for `score_count` scores per row."""
        layers = build_layers(self.term_count, score_count)
        return Objective(
            self._tiles,
            self._row_count,
            layers,
            loss,
            self._penalty,
            0.0,
            self._has_intercept,
            self._weights,
            self._offsets,
        )

    def minimize_loss(
        self,
        loss: Loss,
        solver_name: str,
        hyperparameters: SolverMixin,
        score_count: int = 1,
        initial_coefficients: np.ndarray | None = None,
        step_limit: int | None = None,
    ) -> Solution:
        """Minimize `build_objective(loss, score_count)`.

        Parameters
        ----------
        solver_name : str
            A key of `SOLVER_DEFAULTS`.
        hyperparameters : SolverMixin
            Its `max_steps` and `learning_rate` override the defaults.
        initial_coefficients : array of shape (score_count · term_count,), optional
            By default, zeros.
        step_limit : int, optional
            A further limit on the number of steps.
        """
        method, relative_tolerance, max_steps = SOLVER_DEFAULTS[solver_name]
        max_steps = hyperparameters.max_steps or max_steps
        options = SolverOptions(
            method,
            relative_tolerance * self._objective_scale,
            max_steps if step_limit is None else min(max_steps, step_limit),
            (hyperparameters.learning_rate or self._default_learning_rate) / self.mean_weight,
        )
        if initial_coefficients is None:
            initial_coefficients = np.zeros(score_count * self.term_count)
        objective = self.build_objective(loss, score_count)
        return run_solver(objective, self.preconditioner, options, initial_coefficients)

    def collect_coefficients(self, solutions: Sequence[Solution]) -> np.ndarray:
        """Return the coefficients of terms - `center`, with one row per score of `solutions`."""
        coefficients = np.concatenate([solution.coefficients for solution in solutions])
        coefficients = coefficients.reshape(-1, self.term_count)
        if len(self._scale):
            return coefficients * self._scale
        if len(self._response_center):
            coefficients[:, 0] += self._response_center
        if self.redundant_terms:
            project_to_minimum_norm(
                self.factorization.factor, self.factorization.standard_deviations, coefficients
            )
        return coefficients

    def compute_score_change(self, solution: Solution) -> float:
        """Return the sum over the rows of the squared score changes in the last step."""
        weighted_sum = compute_squared_score_change(
            self.preconditioner, solution.last_direction, self.term_count
        )
        return weighted_sum / self.mean_weight


def minimize_convex_loss(
    problem: LinearProblem,
    loss: Loss,
    hyperparameters: SolverMixin,
    can_diverge: bool,
    initial_coefficients: np.ndarray,
    min_attainable_value: float = -math.inf,
) -> tuple[Solution, bool]:
    """Minimize a smooth, convex `loss`. The solver `auto` is chosen by the number of coefficients.

    Parameters
    ----------
    can_diverge : bool
        Whether the minimum may be at infinity.
    initial_coefficients : array of shape (score_count · term_count,)
    min_attainable_value : float
        An objective below this proves that the minimum is at infinity.

    Returns
    -------
    solution : Solution
    has_diverged : bool
        Whether the minimum is at infinity.
    """
    solver_name, coefficient_count = hyperparameters.solver, len(initial_coefficients)
    score_count, warm_step_count = coefficient_count // problem.term_count, 0
    if solver_name == "auto" and coefficient_count > MAX_DENSE_COEFFICIENTS:
        solver_name = "lbfgs"
    elif solver_name == "auto" and coefficient_count > _MAX_NEWTON_FIRST_COEFFICIENTS:
        # L-BFGS is faster unless its gradients cost more than the few Hessians of Newton's method.
        warm_start = problem.minimize_loss(
            loss,
            "lbfgs",
            hyperparameters,
            score_count,
            initial_coefficients,
            50 + coefficient_count,
        )
        if warm_start.status == solvers.CONVERGED and not (
            can_diverge
            and problem.compute_score_change(warm_start) > _POSSIBLE_DIVERGENCE_SCORE_CHANGE
        ):
            return warm_start, False
        has_diverged = can_diverge and warm_start.value < min_attainable_value
        if has_diverged or warm_start.step_count == hyperparameters.max_steps:
            return warm_start, has_diverged
        initial_coefficients, warm_step_count = warm_start.coefficients, warm_start.step_count
    solver_name = "newton" if solver_name == "auto" else solver_name
    solution = problem.minimize_loss(
        loss, solver_name, hyperparameters, score_count, initial_coefficients
    )
    has_diverged = can_diverge and (
        solution.value < min_attainable_value
        or (
            solver_name == "newton"
            and solution.status == solvers.CONVERGED
            and problem.compute_score_change(solution) > _DIVERGENCE_SCORE_CHANGE
        )
    )
    return solution._replace(step_count=warm_step_count + solution.step_count), has_diverged
