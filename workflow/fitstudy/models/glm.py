"""Poisson and gamma regression: generalized linear models with a log link and an exposure."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

lazy import numpy as np

from fitstudy.errors import FitError, StudyError
from fitstudy.models.hyperparameters import ElasticNetHyperparameters
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.dataset import Dataset
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.families import FAMILIES, Family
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
lazy from fitstudy_kernels.optimize.losses import compute_row_derivatives
lazy from fitstudy_kernels.optimize.objective import compute_derivatives
lazy from fitstudy_kernels.optimize.search_directions import factorize_hessian

ZERO_COUNT_WARNING = (
    "Some terms occur only in training rows with a count of 0, so the likelihood has no finite "
    "maximum and those rows are predicted as 0. Add l2 for finite coefficients."
)
# Counts are not Poisson if Pearson's χ² is this many standard deviations from its expected value.
_MAX_PEARSON_DEVIATION = 3.0


class GLMHyperparameters(ElasticNetHyperparameters):
    """The options of Poisson and gamma regression.

    Parameters
    ----------
    solver : str
        The curvature of the loss has no upper bound, so gradient descent is not among them.
    exposure : str, optional
        A positive numeric column to which the mean is proportional, such as a time at risk. Its
        logarithm is an offset. It is not a feature, unless `features` names it.
    """

    solver: Literal["auto", "newton", "conjugate_gradient", "bfgs", "lbfgs"] = "auto"
    exposure: str | None = None

    @property
    def column_options(self) -> dict[str, tuple[str, ...]]:
        options = super().column_options
        return options if self.exposure is None else {**options, "exposure": (self.exposure,)}

    @property
    def exposure_column(self) -> str | None:
        return self.exposure

    def get_feature_names(self, default_features: Sequence[str]) -> tuple[str, ...]:
        return super().get_feature_names(
            [name for name in default_features if name != self.exposure]
        )

    def get_column_names(self, default_features: Sequence[str]) -> tuple[str, ...]:
        names = super().get_column_names(default_features)
        return names if self.exposure is None or self.exposure in names else (*names, self.exposure)


def validate_glm_dataset(dataset: Dataset, hyperparameters: GLMHyperparameters) -> None:
    """Raise StudyError if the target or the exposure is out of range in any row."""
    kind, exposure, table = hyperparameters.kind, hyperparameters.exposure, dataset.table
    if not FAMILIES[kind].is_count:
        dataset.check_rows(dataset.target <= 0, f"{kind} needs a target above 0", "use poisson")
    dataset.check_rows(dataset.target < 0, f"{kind} needs a target of at least 0", "use linear")
    if exposure is not None:
        if table.get_column(exposure).levels is not None:
            raise StudyError(f"exposure: '{exposure}' is categorical. Name a numeric column.")
        requirement = f"exposure: '{exposure}' must be a number above 0"
        dataset.check_rows(~(table[exposure] > 0), requirement, "correct them")


def fit_glm(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: GLMHyperparameters
) -> FitResult:
    """Minimize half the deviance plus the penalty, starting from the best constant rate."""
    family = FAMILIES[hyperparameters.kind]
    problem, rate = _build_problem(training_set, expansion, hyperparameters)
    initial_coefficients = np.zeros(problem.term_count)
    if hyperparameters.intercept:
        initial_coefficients[0] = log(rate)
    can_diverge = family.is_count and not hyperparameters.penalty.is_penalized
    solution, has_diverged = minimize_convex_loss(
        problem, family.loss, hyperparameters, can_diverge, initial_coefficients
    )
    converged, step_count, warnings = summarize_convergence([solution])
    if has_diverged:
        converged, warnings = False, (ZERO_COUNT_WARNING,)
    predictor = LinearPredictor(problem.center, problem.collect_coefficients([solution]))
    return FitResult(predictor, converged, step_count, warnings, problem.redundant_terms)


def linearize_glm_fit(training_set: TrainingSet, model: Model) -> list[Linearization]:
    """Return the Hessian, and Pearson's estimate of the dispersion or a test that it is 1."""
    expansion, hyperparameters = model.preprocessor, model.hyperparameters
    assert isinstance(expansion, Expansion)
    assert isinstance(hyperparameters, GLMHyperparameters)
    assert isinstance(model.predictor, LinearPredictor)
    has_diverged = ZERO_COUNT_WARNING in model.warnings
    if not (model.converged or has_diverged):
        return []
    family, table = FAMILIES[hyperparameters.kind], training_set.dataset.table
    problem, _ = _build_problem(training_set, expansion, hyperparameters)
    objective, [coefficients] = (
        problem.build_objective(family.loss),
        model.predictor.recenter(problem.center),
    )
    _, gradient, hessian = compute_derivatives(objective, coefficients, True)
    factorize_hessian(objective, problem.preconditioner, hessian, 0.0)

    def compute_score_gradients(row_indices: np.ndarray) -> np.ndarray:
        scores = model.decision_function(table, row_indices)[:, 0]
        scores += log(_get_exposure(training_set, hyperparameters, row_indices))
        target = training_set.dataset.target[row_indices]
        return compute_row_derivatives(family.loss, scores, target)[0][:, None]

    linearization = Linearization(
        problem.center,
        problem.factorization,
        compute_inverse_root(hessian)[:, None, :],
        compute_score_gradients,
        gradient=gradient[None] if has_diverged else None,
    )
    degrees_of_freedom = max(1, training_set.row_count - linearization.rank)
    mean = model.predict_response(table, training_set.row_indices)[:, 0]
    residuals = training_set.dataset.target[training_set.row_indices] - mean
    with np.errstate(invalid="ignore"):  # 0 / 0 for a mean that underflows
        pearson_statistic = np.nansum(residuals * residuals / family.compute_variance(mean))
    dispersion = float(pearson_statistic) / degrees_of_freedom
    if family.is_count:
        tolerance = _MAX_PEARSON_DEVIATION * math.sqrt(2 / degrees_of_freedom)
        return [linearization._replace(is_misspecified=abs(dispersion - 1) > tolerance)]
    # The expected curvature of every row's gamma loss is 1, so the information is XᵀX.
    information_root = compute_inverse_root(problem.factorization.factor)[:, None, :]
    return [linearization._replace(dispersion=dispersion, information_root=information_root)]


def build_glm_loss(training_set: TrainingSet, hyperparameters: GLMHyperparameters) -> LossSpec:
    """Return half the deviance, starting from the best constant rate."""
    family, row_indices = FAMILIES[hyperparameters.kind], training_set.row_indices
    target = training_set.dataset.target[row_indices]
    exposure = _get_exposure(training_set, hyperparameters, row_indices)
    return LossSpec(
        [family.loss],
        float(log(_estimate_rate(family, training_set, target, exposure))),
        0.0 if hyperparameters.exposure is None else log(exposure),
        family.compute_minimum_losses(target),
    )


def _estimate_rate(
    family: Family, training_set: TrainingSet, target: np.ndarray, exposure: np.ndarray
) -> float:
    rate = family.estimate_rate(target, exposure, training_set.get_row_weights())
    if rate == 0:
        raise FitError("The target is 0 in all training rows.")
    return rate


def _build_problem(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: GLMHyperparameters
) -> tuple[LinearProblem, float]:
    """Return the problem, and the best constant mean per unit of exposure."""
    family, row_indices = FAMILIES[hyperparameters.kind], training_set.row_indices
    target = training_set.dataset.target[row_indices]
    exposure = _get_exposure(training_set, hyperparameters, row_indices)
    rate = _estimate_rate(family, training_set, target, exposure)
    curvature = training_set.compute_mean(target) if family.is_count else 1.0
    problem = LinearProblem(
        training_set,
        expansion,
        hyperparameters,
        curvature,
        loss_scale=curvature,
        offsets=None if hyperparameters.exposure is None else log(exposure),
    )
    return problem, rate


def _get_exposure(
    training_set: TrainingSet, hyperparameters: GLMHyperparameters, row_indices: np.ndarray
) -> np.ndarray:
    if hyperparameters.exposure is None:
        return np.broadcast_to(1.0, len(row_indices))
    return training_set.dataset.table[hyperparameters.exposure][row_indices]


_build_spec = partial(
    ModelSpec,
    task="regression",
    hyperparameter_class=GLMHyperparameters,
    fit=fit_glm,
    predictor_class=LinearPredictor,
    supports_sample_weights=True,
    has_log_link=True,
    validate_dataset=validate_glm_dataset,
    linearize_fit=linearize_glm_fit,
    build_loss_spec=build_glm_loss,
    compilation_group="iterative",
)
POISSON = _build_spec(title="Poisson regression")
GAMMA = _build_spec(title="gamma regression")
