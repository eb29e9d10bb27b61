"""The linear support vector machine, one-vs-rest.

Newton's method minimizes a smoothed hinge loss, for a decreasing sequence of smoothing widths.
The smoothed loss never exceeds the hinge loss, so its minimum is a lower bound that certifies the
optimality gap.
"""

import math

from pydantic import Field
lazy import numpy as np

from fitstudy.models.hyperparameters import (
    ClassWeightMixin,
    LinearModelHyperparameters,
    PenaltyStrength,
)
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.iterative_solver import LinearProblem, run_solver
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.optimize.losses import HINGE, Loss
lazy from fitstudy_kernels.optimize.objective import compute_derivatives
lazy from fitstudy_kernels.optimize.solvers import CONVERGED, NEWTON, Solution, SolverOptions

_INITIAL_WIDTH = 2.0
_WIDTH_DECAY = 0.2
# Larger widths only provide the start for the next, so they need only a relative tolerance.
_MAX_CERTIFYING_WIDTH = 0.05
_COARSE_TOLERANCE = 1e-2
_MIN_WIDTH = 1e-12  # below this, the rounding error of the scores exceeds the width
_MAX_STEPS_PER_WIDTH = 500
_ZERO_OBJECTIVE_TOLERANCE = 1e-9  # the minimum is 0 for separable classes without a penalty


class SVMHyperparameters(ClassWeightMixin, LinearModelHyperparameters):
    """The options of the support vector machine.

    Parameters
    ----------
    gap : float
        The solver stops when the objective is within this relative distance of its minimum.
    """

    l2: PenaltyStrength = 1.0  # without a penalty, the margin is not maximized
    gap: float = Field(1e-6, ge=1e-9, lt=1)


def fit_svm(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: SVMHyperparameters
) -> FitResult:
    """Minimize the penalized hinge loss of each one-vs-rest problem."""
    problem = LinearProblem(training_set, expansion, hyperparameters, curvature=1.0)
    max_gap = hyperparameters.gap
    results = [
        _minimize_hinge_loss(problem, positive_class, max_gap)
        for positive_class in training_set.list_positive_classes().tolist()
    ]
    solutions, gaps = zip(*results, strict=True)
    converged = max(gaps) <= max_gap
    warnings = () if converged else (f"The solver did not reach a gap of {max_gap:g}. Raise l2.",)
    predictor = LinearPredictor.from_one_vs_rest(
        problem.center, problem.collect_coefficients(solutions), len(training_set.classes)
    )
    step_count = max(solution.step_count for solution in solutions)
    return FitResult(predictor, converged, step_count, warnings, problem.redundant_terms)


def _minimize_hinge_loss(
    problem: LinearProblem, positive_class: float, max_gap: float
) -> tuple[Solution, float]:
    """Return the solution, and an upper bound on its relative optimality gap."""
    exact_objective = problem.build_objective(Loss(HINGE, positive_class))
    width, lower_bound, upper_bound, step_count = _INITIAL_WIDTH, 0.0, math.inf, 0
    initial_coefficients = previous_coefficients = np.zeros(problem.term_count)
    value, _, _ = compute_derivatives(exact_objective, initial_coefficients, False)
    while True:
        is_certifying = width <= _MAX_CERTIFYING_WIDTH
        # The Newton decrement of a row in the smoothed region is proportional to `width`.
        tolerance = width * (1e-9 if is_certifying else _COARSE_TOLERANCE * value)
        options = SolverOptions(NEWTON, tolerance, _MAX_STEPS_PER_WIDTH)
        objective = problem.build_objective(Loss(HINGE, positive_class, width))
        solution = run_solver(objective, problem.preconditioner, options, initial_coefficients)
        coefficients = solution.coefficients
        step_count += solution.step_count
        value, width = solution.value, width * _WIDTH_DECAY
        if is_certifying:
            exact_value, _, _ = compute_derivatives(exact_objective, coefficients, False)
            if not exact_value > upper_bound:
                best_solution, upper_bound = solution, exact_value
            # At a tiny width, rounding errors can pass for convergence far above the minimum.
            if solution.status == CONVERGED and value - tolerance <= upper_bound:
                lower_bound = max(lower_bound, value - tolerance)
            gap = 1 - lower_bound / upper_bound if upper_bound > _ZERO_OBJECTIVE_TOLERANCE else 0.0
            if gap <= max_gap or width < _MIN_WIDTH:
                return best_solution._replace(step_count=step_count), gap
        # For a fixed set of support vectors the coefficients are linear in `width`, so extrapolate.
        change = coefficients - previous_coefficients if previous_coefficients.any() else 0.0
        initial_coefficients = coefficients + _WIDTH_DECAY * change
        previous_coefficients = coefficients


SVM = ModelSpec(
    title="linear support vector machine",
    task="classification",
    hyperparameter_class=SVMHyperparameters,
    fit=fit_svm,
    predictor_class=LinearPredictor,
    supports_sample_weights=True,
    compilation_group="iterative",
)
