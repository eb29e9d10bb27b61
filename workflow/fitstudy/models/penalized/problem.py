"""The interfaces between the penalized problems and the code that chooses their penalties."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy.features.expansion import Expansion
from fitstudy.models.hyperparameters import Penalty
from fitstudy.models.penalized.folds import InnerFolds
from fitstudy_kernels.optimize.quadratic import compute_penalty

# The tolerance of `minimize_quadratic`, relative to that of a Newton step. One sweep achieves only
# a small part of the remaining decrease if terms are correlated.
SWEEP_TOLERANCE_RATIO = 1e-5
MAX_STEPS = 1000


class TermPenalties(NamedTuple):
    """The penalty Σ `l1`·|w| + ½·Σ `l2`·w², with one strength for each coefficient."""

    l1: np.ndarray
    l2: np.ndarray

    def compute_value(self, coefficients: np.ndarray) -> float:
        return compute_penalty(self.l1, self.l2, coefficients)


class PathPoint(NamedTuple):
    """A solution, from which the solver can start for another penalty. It is never modified."""

    coefficients: np.ndarray  # (score_count, term_count)
    gradient: np.ndarray  # of the loss, with the same shape
    converged: bool = True
    step_count: int = 0
    solver_state: Any = None


class PenalizedSolver(Protocol):
    """Minimizes one loss on all rows, or on the training rows of one fold."""

    def fit_null_model(self, is_penalized: np.ndarray, tolerance: float) -> PathPoint:
        """Return the solution with coefficients of 0 for the terms `is_penalized`."""

    def minimize_objective(
        self, start: PathPoint, penalties: TermPenalties, tolerance: float, max_steps: int
    ) -> PathPoint:
        """Iterate until the predicted decrease of the objective is at most `tolerance` of it."""

    def compute_hessian_diagonal(self, point: PathPoint) -> np.ndarray:
        """Return the second derivatives of the loss, with the shape of the coefficients."""

    def compute_validation_loss(self, point: PathPoint) -> float:
        """Return the weighted sum of the losses of the fold's validation rows."""


class TermScaling(NamedTuple):
    """The options that determine the scale of each term in the penalty."""

    has_intercept: bool
    standardize: bool
    standardize_indicators: bool

    def compute_scales(
        self, expansion: Expansion, means: np.ndarray, variances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the factor of each coefficient in the penalty, and whether the term is excluded.

        With an intercept, the constant terms are excluded. Without one, the intercept is.
        """
        if not np.isfinite(means + variances).all():
            raise NumericOverflowError
        metadata, standard_deviations = expansion.term_metadata, np.sqrt(variances)
        is_constant = standard_deviations <= metadata.relative_precision * np.abs(means)
        is_unscaled = is_constant | (not self.standardize)
        if not self.standardize_indicators:
            is_unscaled |= expansion.is_indicator
        scales = np.where(is_unscaled, 1.0, standard_deviations) * np.sqrt(metadata.penalty_factors)
        is_excluded = is_constant & self.has_intercept
        is_excluded[0] = not self.has_intercept
        return scales, is_excluded


class PenalizedProblem(ABC):
    """The data of a fit, in the form that its solvers take. It may have terms of its own.

    Attributes
    ----------
    scales : ndarray
        The penalty applies to the solvers' coefficients times `scales`.
    center : ndarray of shape (term_count,)
        The center of the expansion's terms that `convert_coefficients` refers to.
    is_excluded : bool array of shape (term_count,)
        Whether a term of the expansion has a fixed coefficient of 0.
    extra_search_steps : int
        If solving is cheap, the number of further penalties to try after a minimum.
    """

    scales: np.ndarray
    center: np.ndarray
    is_excluded: np.ndarray
    extra_search_steps = 0
    _last_l2: tuple[float | None, Any] = (None, None)

    @abstractmethod
    def create_solvers(self) -> list[PenalizedSolver]:
        """Return a solver on all rows for each loss."""

    @abstractmethod
    def create_fold_solvers(self, folds: InnerFolds) -> list[PenalizedSolver]:
        """Return a solver for each of `folds` and each loss."""

    @abstractmethod
    def convert_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the coefficients of the expansion's terms, given those of the solvers."""

    def scale_penalty(self, penalty: Penalty) -> TermPenalties:
        """Return the strengths of `penalty` for each of the solvers' terms."""
        if self._last_l2[0] != penalty.l2:  # It is the same along a path.
            self._last_l2 = (penalty.l2, penalty.l2 * self.scales * self.scales)
        return TermPenalties(penalty.l1 * self.scales, self._last_l2[1])
