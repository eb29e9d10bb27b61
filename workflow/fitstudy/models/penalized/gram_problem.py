"""Penalized least squares on few terms, for which one Gram matrix replaces the rows."""

import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy.features.expansion import Expansion
from fitstudy.models.penalized.folds import InnerFolds
from fitstudy.models.penalized.problem import (
    SWEEP_TOLERANCE_RATIO,
    PathPoint,
    PenalizedProblem,
    PenalizedSolver,
    TermPenalties,
    TermScaling,
)
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.linalg.ldl import SUM_ERROR
from fitstudy_kernels.optimize.quadratic import minimize_quadratic

# Nearly collinear terms can give a second minimum, at a far weaker penalty.
_EXTRA_SEARCH_STEPS = 10
_MAX_FULL_SEARCH_SIZE = 128


class GramSolver:
    """A `PenalizedSolver` for Gram matrices of the terms followed by the target."""

    def __init__(self, gram: np.ndarray, validation_gram: np.ndarray | None = None) -> None:
        self._hessian, self._target_products = gram[:-1, :-1].copy(), gram[-1].copy()
        self._validation_gram = validation_gram

    def fit_null_model(self, is_penalized: np.ndarray, tolerance: float) -> PathPoint:
        gradient = -self._target_products[None, :-1]
        penalties = TermPenalties(np.where(is_penalized, np.inf, 0.0), np.zeros(gradient.size))
        start = PathPoint(np.zeros(gradient.shape), gradient)
        return self.minimize_objective(start, penalties, tolerance, 1)

    def minimize_objective(
        self, start: PathPoint, penalties: TermPenalties, tolerance: float, max_steps: int
    ) -> PathPoint:
        coefficients, gradient = start.coefficients.copy(), start.gradient.copy()
        tolerance *= SWEEP_TOLERANCE_RATIO * self._target_products[-1]
        converged = minimize_quadratic(
            self._hessian, gradient[0], *penalties, coefficients[0], tolerance
        )
        return PathPoint(coefficients, gradient, converged, 1)

    def compute_hessian_diagonal(self, point: PathPoint) -> np.ndarray:
        return self._hessian.diagonal()[None]

    def compute_validation_loss(self, point: PathPoint) -> float:
        assert self._validation_gram is not None
        residual = np.append(point.coefficients, -1.0)
        return 0.5 * float(((self._validation_gram * residual).sum(axis=1) * residual).sum())


class GramProblem(PenalizedProblem):
    """The squared loss, with the solvers' terms equal to those of `expansion`."""

    def __init__(
        self, training_set: TrainingSet, expansion: Expansion, scaling: TermScaling
    ) -> None:
        self._training_set, self._expansion = training_set, expansion
        self._has_intercept = scaling.has_intercept
        self._center, gram = self._compute_gram(training_set)
        if not np.isfinite(gram[-1, -1]):
            raise NumericOverflowError
        self.center = self._center[:-1]
        with np.errstate(over="ignore", invalid="ignore"):
            shifts = gram[0, :-1] / gram[0, 0]
            mean_squares = gram.diagonal()[:-1] / gram[0, 0]
            variances = mean_squares - shifts * shifts
            variances[variances < SUM_ERROR * mean_squares] = 0.0
        self.scales, self.is_excluded = scaling.compute_scales(
            expansion, self.center + shifts, variances
        )
        self._gram = self._exclude_terms(gram)
        if len(gram) <= _MAX_FULL_SEARCH_SIZE:
            self.extra_search_steps = _EXTRA_SEARCH_STEPS

    def create_solvers(self) -> list[PenalizedSolver]:
        return [GramSolver(self._gram)]

    def create_fold_solvers(self, folds: InnerFolds) -> list[PenalizedSolver]:
        grams = [self._compute_part_gram(folds.row_parts == part) for part in folds.parts]
        return [
            GramSolver(np.sum([grams[part] for part in training_parts], 0), grams[validation_part])
            for training_parts, validation_part in folds.splits
        ]

    def convert_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        coefficients = coefficients.copy()
        coefficients[:, 0] += self._center[-1]
        return coefficients

    def _compute_gram(self, rows: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        return rows.compute_gram(self._expansion, self._has_intercept, rows.target_matrix)

    def _compute_part_gram(self, mask: np.ndarray) -> np.ndarray:
        """Return the Gram matrix of the rows in `mask`, about the center of all rows."""
        center, gram = self._compute_gram(self._training_set.select_rows(mask))
        shifts = center - self._center
        correction = np.outer(shifts, gram[0] + 0.5 * gram[0, 0] * shifts)
        return self._exclude_terms(gram + (correction + correction.T))

    def _exclude_terms(self, gram: np.ndarray) -> np.ndarray:
        if not self.is_excluded.any():
            return gram
        is_included = np.append(~self.is_excluded, True)
        return gram * np.outer(is_included, is_included)
