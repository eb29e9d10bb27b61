"""A proximal Newton method with working sets, for any loss of linear scores."""

import math
from typing import NamedTuple

import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy.models.penalized.problem import (
    MAX_STEPS,
    SWEEP_TOLERANCE_RATIO,
    PathPoint,
    TermPenalties,
)
from fitstudy.models.penalized.quadratic_model import (
    MatrixFreeModel,
    ScoreHessian,
    WorkingSet,
    sum_elementwise_products,
)
from fitstudy_kernels.linalg.columns import TermColumns
from fitstudy_kernels.optimize.losses import SQUARED, Loss
from fitstudy_kernels.optimize.quadratic import minimize_quadratic, update_hessian
from fitstudy_kernels.optimize.row_losses import evaluate_rows

_MIN_CANDIDATE_COUNT = 32  # the coefficients of 0 that a working set includes
_ROUNDING_ERROR = 2.0**-48  # of a sum of losses, relative to its terms
_SUFFICIENT_DECREASE = 1e-4  # Armijo's condition
_MAX_BACKTRACKS = 40
_MAX_MATRIX_FREE_STEPS = 20
# A Hessian matrix gets BFGS updates while each step divides the predicted decrease by this much.
_MIN_CONVERGENCE_RATE = 5.0


class RowState(NamedTuple):
    """The scores of all rows, with the results of `evaluate_rows`."""

    scores: np.ndarray
    loss: float
    gradients: np.ndarray
    curvatures: np.ndarray


class NewtonState(NamedTuple):
    """The `solver_state` of a `PathPoint`."""

    rows: RowState
    working_set: WorkingSet
    hessian: np.ndarray | None = None  # an approximation, for `working_set`


class WeightedLoss:
    """The weighted sum of the rows' losses.

    Parameters
    ----------
    loss : Loss
    target, weights : ndarray of shape (row_count,)
    minimum_losses : ndarray of shape (row_count,), or 0
        Subtracted from the kernel's losses, so that a perfect prediction has a loss of 0.
    """

    def __init__(
        self,
        loss: Loss,
        target: np.ndarray,
        weights: np.ndarray,
        minimum_losses: np.ndarray | float,
    ) -> None:
        self.is_quadratic = loss.kind == SQUARED
        self._loss, self._rows = loss, np.array([weights, target])
        self.weights = self._rows[0]
        self._is_weighted = bool(((weights != 0) & (weights != 1)).any())
        weighted_minima = weights * minimum_losses
        self._minimum = float(weighted_minima.sum())
        # Other losses are differences or logarithms of numbers near 1, however small the result.
        magnitude = 0.0 if self.is_quadratic else float((np.abs(weighted_minima) + weights).sum())
        self.rounding_error = _ROUNDING_ERROR * magnitude

    def evaluate_scores(self, scores: np.ndarray) -> RowState:
        """Return the loss and its derivatives at `scores`, of shape (score_count, row_count)."""
        derivatives = np.empty(scores.shape), np.empty(scores.shape)
        value = evaluate_rows(self._loss, self._rows, self._is_weighted, scores, *derivatives)
        return RowState(scores, value - self._minimum, *derivatives)


class NewtonSolver:
    """A `PenalizedSolver` that reads the rows in each step.

    Parameters
    ----------
    columns : TermColumns
    loss : WeightedLoss
    intercepts : ndarray of shape (score_count,)
        Their initial values.
    offsets : ndarray of shape (row_count,)
        Added to the scores.
    validation_loss : WeightedLoss, optional
    """

    def __init__(
        self,
        columns: TermColumns,
        loss: WeightedLoss,
        intercepts: np.ndarray,
        offsets: np.ndarray,
        validation_loss: WeightedLoss | None = None,
    ) -> None:
        self._columns, self._loss, self._validation_loss = columns, loss, validation_loss
        self._intercepts, self._offsets = intercepts, offsets
        self._shape = (len(intercepts), int(columns.starts[-1]))
        self._all_coefficients = WorkingSet(columns, np.ones(self._shape, bool))

    def fit_null_model(self, is_penalized: np.ndarray, tolerance: float) -> PathPoint:
        coefficients = np.zeros(self._shape)
        coefficients[:, 0] = self._intercepts
        rows = self._loss.evaluate_scores(self._intercepts[:, None] + self._offsets)
        if not math.isfinite(rows.loss):
            raise NumericOverflowError
        working_set = WorkingSet(self._columns, np.broadcast_to(~is_penalized, self._shape))
        gradient, zeros = np.zeros(self._shape), np.zeros(len(is_penalized))
        gradient.put(working_set.indices, working_set.sum_products(rows.gradients))
        start = PathPoint(coefficients, gradient, solver_state=NewtonState(rows, working_set))
        penalties = TermPenalties(zeros, zeros)
        return self._minimize_in_working_set(start, penalties, tolerance, MAX_STEPS)[0]

    def compute_hessian_diagonal(self, point: PathPoint) -> np.ndarray:
        diagonal = ScoreHessian(point.solver_state.rows.curvatures, self._loss.weights).diagonal
        return self._all_coefficients.sum_products(diagonal, is_squared=True).reshape(self._shape)

    def compute_validation_loss(self, point: PathPoint) -> float:
        assert self._validation_loss is not None
        return self._validation_loss.evaluate_scores(point.solver_state.rows.scores).loss

    def minimize_objective(
        self, start: PathPoint, penalties: TermPenalties, tolerance: float, max_steps: int
    ) -> PathPoint:
        """Minimize over working sets, until no other coefficient would become nonzero."""
        point = start._replace(step_count=0)
        while True:
            state = point.solver_state
            working_set = self._select_working_set(point, penalties.l1)
            if working_set is not state.working_set:
                point = point._replace(solver_state=NewtonState(state.rows, working_set))
            elif point.step_count:
                return point
            is_first_round = point.step_count == 0
            point, is_improved = self._minimize_in_working_set(
                point, penalties, tolerance, max_steps
            )
            # A new working set has the coefficients with the largest gradients.
            if not (point.converged and (is_improved or is_first_round)):
                return point

    def _compute_gradient(self, rows: RowState) -> np.ndarray:
        return self._all_coefficients.sum_products(rows.gradients).reshape(self._shape)

    def _select_working_set(self, point: PathPoint, l1: np.ndarray) -> WorkingSet:
        """Keep the working set of `point` if all other coefficients are optimal at 0."""
        working_set, magnitudes = point.solver_state.working_set, np.abs(point.gradient)
        if not l1.any() or magnitudes.size <= _MIN_CANDIDATE_COUNT:
            return self._all_coefficients
        is_violated = (magnitudes > l1) | (l1 == 0)
        is_violated.put(working_set.indices, False)
        if not is_violated.any():
            return working_set
        is_active = (point.coefficients != 0) | (l1 == 0)
        active_count = int(np.count_nonzero(is_active))
        violation_count = min(int(np.count_nonzero(is_violated)), active_count)
        size = active_count + max(_MIN_CANDIDATE_COUNT, active_count // 4, violation_count)
        if size >= magnitudes.size:
            return self._all_coefficients
        priorities = np.divide(magnitudes, l1, np.full(self._shape, np.inf), where=~is_active)
        min_priority = np.partition(priorities.reshape(-1), -size)[-size]
        return WorkingSet(self._columns, (priorities >= min_priority) & (priorities > 0))

    def _minimize_in_working_set(
        self, start: PathPoint, term_penalties: TermPenalties, tolerance: float, max_steps: int
    ) -> tuple[PathPoint, bool]:
        """Return the minimum, and whether it improves on `start` by more than `tolerance`."""
        rows, working_set, hessian = start.solver_state
        indices, step_count = working_set.indices, start.step_count
        penalties = TermPenalties(*(each.take(indices, mode="wrap") for each in term_penalties))
        coefficients, gradient = start.coefficients.take(indices), start.gradient.take(indices)
        initial_objective = rows.loss + penalties.compute_value(coefficients)
        converged, previous_decrease, threshold = False, math.inf, 0.0
        while step_count < max_steps and not converged:
            step_count += 1
            penalty = penalties.compute_value(coefficients)
            threshold = self._loss.rounding_error + tolerance * (rows.loss + penalty)
            is_approximate = hessian is not None and not self._loss.is_quadratic
            if hessian is None:
                score_hessian = ScoreHessian(rows.curvatures, self._loss.weights)
            is_minimum = False
            is_slow = step_count > _MAX_MATRIX_FREE_STEPS and working_set.supports_hessian_matrix
            if hessian is not None or working_set.prefers_hessian_matrix or is_slow:
                hessian = score_hessian.compute_matrix(working_set) if hessian is None else hessian
                minimum, sweep_tolerance = coefficients.copy(), SWEEP_TOLERANCE_RATIO * threshold
                is_minimum = minimize_quadratic(
                    hessian, gradient.copy(), *penalties, minimum, sweep_tolerance
                )
            else:
                forcing = 1e-6 if self._loss.is_quadratic else 1e-3
                model = MatrixFreeModel(working_set, score_hessian, penalties, threshold, forcing)
                minimum = model.find_minimum(coefficients, gradient, rows.gradients)
            direction = minimum - coefficients
            decrease = penalty - penalties.compute_value(minimum)
            decrease -= sum_elementwise_products(gradient, direction)
            limit = rows.loss + penalty + threshold
            step_size, rows = self._search_line(
                rows, working_set, penalties, coefficients, direction, decrease, limit
            )
            is_exact = self._loss.is_quadratic and is_minimum and step_size == 1
            converged = decrease <= threshold or is_exact
            if not (step_size or is_approximate):
                break
            coefficients, previous_gradient = coefficients + step_size * direction, gradient
            gradient = working_set.sum_products(rows.gradients)
            if hessian is not None and not self._loss.is_quadratic:
                if step_size < 1 or _MIN_CONVERGENCE_RATE * decrease > previous_decrease:
                    hessian, decrease = None, math.inf
                else:
                    hessian = update_hessian(hessian, direction, gradient - previous_gradient)
            previous_decrease = decrease
        all_coefficients = np.zeros(self._shape)
        all_coefficients.put(indices, coefficients)
        if working_set is not self._all_coefficients:
            gradient = self._compute_gradient(rows)
        state = NewtonState(rows, working_set, hessian)
        point = PathPoint(
            all_coefficients, gradient.reshape(self._shape), converged, step_count, state
        )
        objective = rows.loss + penalties.compute_value(coefficients)
        return point, initial_objective - objective > threshold

    def _search_line(
        self,
        rows: RowState,
        working_set: WorkingSet,
        penalties: TermPenalties,
        coefficients: np.ndarray,
        direction: np.ndarray,
        predicted_decrease: float,
        limit: float,
    ) -> tuple[float, RowState]:
        """Return a step size that decreases the objective, or else 0, and the rows after it.

        `limit` is the present objective, plus the increase that counts as rounding error.
        """
        score_changes, step_size = working_set.compute_scores(direction), 1.0
        for _ in range(_MAX_BACKTRACKS):
            candidate = self._loss.evaluate_scores(rows.scores + score_changes)
            objective = candidate.loss + penalties.compute_value(
                coefficients + step_size * direction
            )
            if objective <= limit - _SUFFICIENT_DECREASE * step_size * predicted_decrease:
                return step_size, candidate
            step_size *= 0.5
            score_changes *= 0.5
        return 0.0, rows
