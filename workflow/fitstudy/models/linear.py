"""Least squares and ridge: linear regression, and its classifier on classes coded as ±1."""

import math
from typing import Literal

lazy import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy.models.hyperparameters import (
    ClassWeightMixin,
    ElasticNetHyperparameters,
    FirstOrderSolverName,
    LinearModelHyperparameters,
    TargetTransformMixin,
)
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.iterative_solver import LinearProblem, summarize_convergence
lazy from fitstudy.models.model import FitResult, Model, find_redundant_terms
lazy from fitstudy.models.penalized.column_problem import LossSpec
lazy from fitstudy.models.standard_errors import Linearization, compute_inverse_root
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.linalg.iterative_refinement import refine_coefficients
lazy from fitstudy_kernels.linalg.ldl import SUM_ERROR, project_to_minimum_norm
lazy from fitstudy_kernels.linalg.normal_equation import (
    GramFactorization,
    factorize_gram,
    factorize_precise_gram,
)
lazy from fitstudy_kernels.optimize.losses import SQUARED, Loss

# Float64 leaves about 12 correct digits if the factorization amplifies rounding errors this much.
_MAX_ERROR_AMPLIFICATION = 1e4
_MAX_CLASSIFIER_ERROR_BOUND = 1e-6  # about 8 correct digits, which suffices to predict a class
_MAX_REFINABLE_ERROR_BOUND = 1e-4  # far below 1, where a term might be collinear
_MAX_SMALL_PROBLEM_SIZE = 2**19  # rows × terms², up to which double-double takes microseconds
_MAX_SMALL_TERM_COUNT = 32


class LinearHyperparameters(TargetTransformMixin, ElasticNetHyperparameters):
    """The options of linear regression. The solver `auto` is the normal equation."""

    solver: Literal["auto", "normal_equation", "newton", FirstOrderSolverName] = "auto"


class LeastSquaresHyperparameters(ClassWeightMixin, LinearModelHyperparameters):
    """The options of the least-squares classifier."""


def fit_linear(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: LinearHyperparameters
) -> FitResult:
    """Minimize half the sum of squared residuals plus the penalty."""
    solver_name = hyperparameters.solver
    if solver_name in ("auto", "normal_equation"):
        predictor, redundant_terms = _solve_normal_equation(
            training_set, expansion, hyperparameters, training_set.target_matrix
        )
        return FitResult(predictor, redundant_terms=redundant_terms)
    is_gradient_descent = solver_name == "gradient_descent"
    problem = LinearProblem(
        training_set, expansion, hyperparameters, 1.0, is_gradient_descent, loss_scale=None
    )
    solutions = [problem.minimize_loss(Loss(SQUARED), solver_name, hyperparameters)]
    predictor = LinearPredictor(problem.center, problem.collect_coefficients(solutions))
    return FitResult(predictor, *summarize_convergence(solutions), problem.redundant_terms)


def fit_least_squares(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: LeastSquaresHyperparameters
) -> FitResult:
    """Regress the ±1 target of each one-vs-rest problem on the terms."""
    regression, redundant_terms = _solve_normal_equation(
        training_set, expansion, hyperparameters, training_set.compute_signed_targets()
    )
    predictor = LinearPredictor.from_one_vs_rest(
        regression.center, regression.coefficients, len(training_set.classes)
    )
    return FitResult(predictor, redundant_terms=redundant_terms)


def build_squared_loss(
    training_set: TrainingSet, hyperparameters: LinearHyperparameters
) -> LossSpec:
    """Return the squared loss, starting from the mean of the target."""
    target = training_set.dataset.target[training_set.row_indices]
    with np.errstate(over="ignore"):
        return LossSpec([Loss(SQUARED)], training_set.compute_mean(target))


def linearize_linear_fit(training_set: TrainingSet, model: Model) -> list[Linearization]:
    """Return the Hessian XᵀX, with the unbiased residual variance as the dispersion."""
    expansion, hyperparameters = model.preprocessor, model.hyperparameters
    assert isinstance(expansion, Expansion)
    assert isinstance(hyperparameters, LinearHyperparameters)
    if not model.converged:
        return []
    table, target = training_set.dataset.table, training_set.target_matrix
    center, factorization, _ = _factorize_normal_equation(
        training_set, expansion, hyperparameters, target
    )
    factor = factorization.factor[:-1, :-1]
    residual_sum_of_squares = max(factorization.factor[-1, -1], 0.0)
    degrees_of_freedom = training_set.row_count - int(np.count_nonzero(factor.diagonal()))
    linearization = Linearization(
        center[:-1],
        factorization,
        compute_inverse_root(factor)[:, None, :],
        lambda row_indices: model.decision_function(table, row_indices) - target[row_indices],
        dispersion=residual_sum_of_squares / max(1, degrees_of_freedom),
    )
    return [linearization]


def _factorize_normal_equation(
    training_set: TrainingSet,
    expansion: Expansion,
    hyperparameters: LinearModelHyperparameters,
    responses: np.ndarray,
) -> tuple[np.ndarray, GramFactorization, np.ndarray | None]:
    """Factorize the Gram matrix of the terms and `responses`, in the precision that it needs.

    Return its center, its factorization, and the low parts of a double-double factor.
    """
    has_intercept = hyperparameters.intercept
    center, gram = training_set.compute_gram(expansion, has_intercept, responses)
    l2, standardize = hyperparameters.penalty.l2, hyperparameters.standardize
    arguments = (center, expansion.term_metadata, l2, standardize, has_intercept)
    factorization = factorize_gram(gram, *arguments)
    error_bound = factorization.relative_error_bound
    if math.isnan(error_bound):
        raise NumericOverflowError
    term_count = len(expansion.terms)
    is_small = training_set.row_count * term_count * term_count <= _MAX_SMALL_PROBLEM_SIZE
    # For degree > 1, converting the coefficients to raw units causes cancellation that
    # `error_bound` excludes.
    has_cancellation = hyperparameters.degree > 1 and term_count <= _MAX_SMALL_TERM_COUNT
    if not (is_small or has_cancellation):
        max_error_bound = _MAX_ERROR_AMPLIFICATION * SUM_ERROR
        if error_bound <= (
            _MAX_CLASSIFIER_ERROR_BOUND if training_set.classes else max_error_bound
        ):
            return center, factorization, None
        is_refinable = (
            hyperparameters.degree == 1
            and term_count > _MAX_SMALL_TERM_COUNT
            and error_bound < _MAX_REFINABLE_ERROR_BOUND
        )
        design_matrix = training_set.get_design_matrix(expansion)
        if is_refinable and refine_coefficients(
            design_matrix, responses, training_set.row_indices, center, factorization
        ):
            return center, factorization, None
    precise_gram = training_set.compute_precise_gram(expansion, center, responses)
    factorization, factor_low_parts = factorize_precise_gram(precise_gram, *arguments)
    return center, factorization, factor_low_parts


def _solve_normal_equation(
    training_set: TrainingSet,
    expansion: Expansion,
    hyperparameters: LinearModelHyperparameters,
    responses: np.ndarray,
) -> tuple[LinearPredictor, tuple[int, ...]]:
    """Return the predictor of each column of `responses`, and the redundant terms."""
    center, factorization, factor_low_parts = _factorize_normal_equation(
        training_set, expansion, hyperparameters, responses
    )
    factor, term_count = factorization.factor, len(expansion.terms)
    # The factor's row for a response holds its negated coefficients.
    coefficients = -factor[term_count:, :term_count]
    low_parts = None if factor_low_parts is None else -factor_low_parts[term_count:, :term_count]
    for index, response_center in enumerate(center[term_count:].tolist()):
        centered_intercept = float(coefficients[index, 0])
        coefficients[index, 0] = intercept = centered_intercept + response_center
        if low_parts is not None:  # keep the rounding error of that addition
            low_parts[index, 0] += math.fsum((centered_intercept, response_center, -intercept))
    redundant_terms = find_redundant_terms(factor.diagonal()[:term_count])
    if redundant_terms and factorization.standard_deviations[list(redundant_terms)].any():
        project_to_minimum_norm(factor, factorization.standard_deviations, coefficients)
        low_parts = None
    return LinearPredictor(center[:term_count], coefficients, low_parts), redundant_terms


LINEAR = ModelSpec(
    title="linear regression",
    task="regression",
    hyperparameter_class=LinearHyperparameters,
    fit=fit_linear,
    predictor_class=LinearPredictor,
    supports_sample_weights=True,
    linearize_fit=linearize_linear_fit,
    build_loss_spec=build_squared_loss,
    has_normal_equation=True,
)
LEAST_SQUARES = ModelSpec(
    title="least-squares classifier",
    task="classification",
    hyperparameter_class=LeastSquaresHyperparameters,
    fit=fit_least_squares,
    predictor_class=LinearPredictor,
    supports_sample_weights=True,
    has_normal_equation=True,
)
