"""Logistic regression: the sigmoid for two classes, and the softmax or one-vs-rest for more."""

from functools import partial
from typing import Literal, Self

from pydantic import model_validator
lazy import numpy as np

from fitstudy.errors import FitError
from fitstudy.models.hyperparameters import (
    ClassWeightMixin,
    ElasticNetHyperparameters,
    FirstOrderSolverName,
)
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.iterative_solver import (
    LinearProblem,
    minimize_convex_loss,
    summarize_convergence,
)
lazy from fitstudy.models.model import FitResult, Model
lazy from fitstudy.models.penalized.column_problem import LossSpec
lazy from fitstudy.models.standard_errors import Linearization, compute_inverse_root
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.elementary import log
lazy from fitstudy_kernels.models import prediction
lazy from fitstudy_kernels.optimize.losses import (
    LOGISTIC,
    SIGMOID_SQUARED,
    SOFTMAX,
    Loss,
    compute_row_derivatives,
)
lazy from fitstudy_kernels.optimize.objective import compute_derivatives
lazy from fitstudy_kernels.optimize.search_directions import factorize_hessian
lazy from fitstudy_kernels.optimize.solvers import Solution

SEPARATION_WARNING = (
    "Some classes are separable in the training rows, so the likelihood has no finite maximum and "
    "the probabilities are extreme. Add l2 for finite coefficients."
)

_LN_2 = 0.6931471805599453


class LogisticHyperparameters(ClassWeightMixin, ElasticNetHyperparameters):
    """The options of logistic regression.

    Parameters
    ----------
    multiclass : {"softmax", "one_vs_rest"}
        The model for more than two classes.
    loss : {"cross_entropy", "squared_error"}
        The loss of a predicted probability. Squared error does not support the softmax.
    """

    solver: Literal["auto", "newton", FirstOrderSolverName] = "auto"
    multiclass: Literal["softmax", "one_vs_rest"] = "softmax"
    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"

    @property
    def supports_many_terms(self) -> bool:
        return super().supports_many_terms and self.loss == "cross_entropy"

    @model_validator(mode="after")
    def _require_convex_loss(self) -> Self:
        self._check_option_for_penalty("loss", "cross_entropy")
        return self


def fit_logistic(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: LogisticHyperparameters
) -> FitResult:
    """Minimize the penalized loss, and detect separable classes."""
    class_count = len(training_set.classes)
    problem, losses, score_count = _build_problem(
        training_set, expansion, hyperparameters, hyperparameters.solver == "gradient_descent"
    )
    bound = _compute_separation_bound(training_set)
    results = [
        _minimize_loss(problem, loss, score_count, hyperparameters, bound) for loss in losses
    ]
    solutions, is_separable = zip(*results, strict=True)
    coefficients = problem.collect_coefficients(solutions)
    if score_count > 1:  # the softmax is invariant to a common shift of the scores
        coefficients -= coefficients.sum(axis=0) / class_count
    converged, step_count, warnings = summarize_convergence(solutions)
    if any(is_separable):
        converged, warnings = False, (SEPARATION_WARNING,)
    predictor = LinearPredictor.from_one_vs_rest(problem.center, coefficients, class_count)
    return FitResult(predictor, converged, step_count, warnings, problem.redundant_terms)


def select_probability_transform(hyperparameters: LogisticHyperparameters, class_count: int) -> int:
    """Return the output transform from scores to probabilities."""
    if class_count > 2 and hyperparameters.multiclass == "one_vs_rest":
        return prediction.NORMALIZED_SIGMOIDS
    return prediction.SOFTMAX


def linearize_logistic_fit(training_set: TrainingSet, model: Model) -> list[Linearization]:
    """Return the information matrix of each problem; none for squared error.

    If only some rows are separable, as those of a rare level often are, the coefficients that the
    other rows determine have finite estimates and standard errors.
    """
    expansion, hyperparameters = model.preprocessor, model.hyperparameters
    assert isinstance(expansion, Expansion)
    assert isinstance(hyperparameters, LogisticHyperparameters)
    assert isinstance(model.predictor, LinearPredictor)
    is_separable = SEPARATION_WARNING in model.warnings
    if hyperparameters.loss != "cross_entropy" or not (model.converged or is_separable):
        return []
    problem, losses, score_count = _build_problem(training_set, expansion, hyperparameters, False)
    coefficients = model.predictor.recenter(problem.center)[-score_count * len(losses) :]
    linearizations = []
    for loss, solution in zip(losses, coefficients.reshape(len(losses), -1), strict=True):
        objective = problem.build_objective(loss, score_count)
        value, gradient, hessian = compute_derivatives(objective, solution, True)
        if value < _compute_separation_bound(training_set):  # all rows are separable
            return []
        factorize_hessian(objective, problem.preconditioner, hessian, 0.0)
        root = compute_inverse_root(hessian).reshape(-1, score_count, problem.term_count)
        if score_count > 1:  # softmax coefficients are centered over the classes
            root -= root.mean(axis=1, keepdims=True)
        linearizations.append(
            Linearization(
                problem.center,
                problem.factorization,
                root,
                partial(_compute_score_gradients, training_set, model, loss),
                gradient=gradient.reshape(score_count, -1) if is_separable else None,
            )
        )
    return linearizations


def _compute_score_gradients(
    training_set: TrainingSet, model: Model, loss: Loss, row_indices: np.ndarray
) -> np.ndarray:
    """Return the probabilities that `loss` compares with the class indicators, minus those."""
    table, target = training_set.dataset.table, training_set.target_matrix[row_indices]
    if loss.kind == SOFTMAX:
        indicators = target == np.arange(len(model.classes))
        return model.predict_response(table, row_indices) - indicators
    scores = model.decision_function(table, row_indices)[:, int(loss.positive_class)]
    return compute_row_derivatives(loss, scores, target[:, 0])[0][:, None]


def build_logistic_loss(
    training_set: TrainingSet, hyperparameters: LogisticHyperparameters
) -> LossSpec:
    """Return the softmax loss, or the loss of each one-vs-rest problem."""
    losses, totals = _list_losses(training_set, hyperparameters), training_set.class_totals
    return LossSpec(losses, float(log(totals[1] / totals[0])) if len(totals) == 2 else 0.0)


def _list_losses(training_set: TrainingSet, hyperparameters: LogisticHyperparameters) -> list[Loss]:
    class_count = len(training_set.classes)
    if class_count == 2 or hyperparameters.multiclass == "one_vs_rest":
        loss_kind = LOGISTIC if hyperparameters.loss == "cross_entropy" else SIGMOID_SQUARED
        positive_classes = training_set.list_positive_classes().tolist()
        return [Loss(loss_kind, positive_class) for positive_class in positive_classes]
    if hyperparameters.loss == "squared_error":
        raise FitError(
            f"loss: squared_error does not support the softmax over {class_count} classes. "
            "Add multiclass: one_vs_rest."
        )
    return [Loss(SOFTMAX)]


def _build_problem(
    training_set: TrainingSet,
    expansion: Expansion,
    hyperparameters: LogisticHyperparameters,
    is_gradient_descent: bool,
) -> tuple[LinearProblem, list[Loss], int]:
    """Return the problem, the losses to minimize separately, and the score count of each loss."""
    losses, curvature, score_count = _list_losses(training_set, hyperparameters), 0.25, 1
    if losses[0].kind == SOFTMAX:
        score_count = len(training_set.classes)
        curvature = 0.5 if is_gradient_descent else 0.5 / score_count
    problem = LinearProblem(
        training_set, expansion, hyperparameters, curvature, is_gradient_descent
    )
    return problem, losses, score_count


def _minimize_loss(
    problem: LinearProblem,
    loss: Loss,
    score_count: int,
    hyperparameters: LogisticHyperparameters,
    separation_bound: float,
) -> tuple[Solution, bool]:
    """Return the solution, and whether it diverges along a direction that separates classes."""
    if loss.kind == SIGMOID_SQUARED:  # not convex
        solver_name = "lbfgs" if hyperparameters.solver == "auto" else hyperparameters.solver
        return problem.minimize_loss(loss, solver_name, hyperparameters), False
    can_diverge = not hyperparameters.penalty.is_penalized
    zeros = np.zeros(score_count * problem.term_count)
    return minimize_convex_loss(
        problem, loss, hyperparameters, can_diverge, zeros, separation_bound
    )


def _compute_separation_bound(training_set: TrainingSet) -> float:
    """Return the least cross-entropy of a misclassified row. A lower total means there is none."""
    if training_set.sample_weights is None:
        return _LN_2
    return _LN_2 * float(training_set.get_row_weights().min())


LOGISTIC_REGRESSION = ModelSpec(
    title="logistic regression",
    task="classification",
    hyperparameter_class=LogisticHyperparameters,
    fit=fit_logistic,
    predictor_class=LinearPredictor,
    is_probabilistic=True,
    supports_sample_weights=True,
    select_response_transform=select_probability_transform,
    linearize_fit=linearize_logistic_fit,
    build_loss_spec=build_logistic_loss,
    has_odds_ratios=True,
    compilation_group="iterative",
)
