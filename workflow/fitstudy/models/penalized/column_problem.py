"""A penalized loss on stored columns: for any loss, many terms, or categories with many levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitstudy.features.expansion import Expansion
from fitstudy.features.term_columns import (
    TermLayout,
    build_term_columns,
    center_term_columns,
    wrap_dense_columns,
)
from fitstudy.models.penalized.folds import InnerFolds
from fitstudy.models.penalized.problem import PenalizedProblem, PenalizedSolver, TermScaling
from fitstudy.models.penalized.proximal_newton import NewtonSolver, WeightedLoss
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.linalg.cholesky import factorize_cholesky, solve_upper_triangle
from fitstudy_kernels.linalg.columns import (
    TermColumns,
    compute_weighted_gram,
    sum_products,
)
from fitstudy_kernels.optimize.losses import SOFTMAX, SQUARED, Loss

_MAX_ROW_SPACE_DIMENSION = 4096  # above it, conjugate gradients take less time than the projection
# A term whose penalty is this much weaker than the median would make the others rounding errors.
_MAX_PROJECTED_VARIANCE_RATIO = 1e4


class LossSpec(NamedTuple):
    """What a kind minimizes. Arrays have one element for each training row."""

    losses: Sequence[Loss]  # each has its own coefficients, and all share the penalty
    initial_intercept: float = 0.0
    offsets: np.ndarray | float = 0.0  # added to the scores
    minimum_losses: np.ndarray | float = 0.0  # those of perfect predictions


class RowSpace:
    """Replaces many ridge-penalized terms by one term per row, without changing the fit.

    With Z the scaled terms and Z·Zᵀ = Uᵀ·U, the ridge solution is Zᵀ·U⁻¹·θ, where θ is the ridge
    solution for the terms Uᵀ. That holds for every loss, and for every subset of the rows.

    Parameters
    ----------
    columns : TermColumns
    scales : ndarray of shape (term_count,)
    is_projected : bool array of shape (term_count,)
        True only for dense terms with positive `scales`.

    Attributes
    ----------
    columns, scales
        The other dense terms, then the terms Uᵀ, then the categories.
    """

    def __init__(self, columns: TermColumns, scales: np.ndarray, is_projected: np.ndarray) -> None:
        dense_count, row_count = columns.dense.shape
        self._original_columns, self._is_projected = columns, is_projected
        inverse_scales = np.divide(1, scales, np.zeros(len(scales)), where=is_projected)
        self._term_weights, rows = inverse_scales * inverse_scales, np.arange(row_count)
        transposed = wrap_dense_columns(np.ascontiguousarray(columns.dense.T))
        gram = compute_weighted_gram(transposed, rows, rows, self._term_weights[:dense_count], True)
        self._factor = factorize_cholesky(gram, rows, np.zeros(row_count))
        retained = columns.dense[~is_projected[:dense_count]]
        dense = np.concatenate([retained, np.triu(self._factor[:row_count, :row_count])])
        self._basis_terms = slice(len(retained), len(dense))
        # Codes are term indices, so they shift with the categories.
        codes = columns.codes - np.uint32(dense_count) + np.uint32(len(dense))
        self.columns = TermColumns(dense, codes, columns.starts - dense_count + len(dense))
        self.scales = np.insert(scales[~is_projected], len(retained), np.ones(row_count))

    def convert_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the coefficients of the original terms, for one score."""
        dual_coefficients = coefficients[self._basis_terms].copy()
        solve_upper_triangle(self._factor, dual_coefficients)
        terms = np.arange(len(self._term_weights))
        result = sum_products(self._original_columns, terms, dual_coefficients, False)
        result *= self._term_weights
        result[~self._is_projected] = np.delete(coefficients, self._basis_terms)
        return result


class ColumnProblem(PenalizedProblem):
    """The solvers' terms are those of `layout`, or of their `RowSpace` unless `supports_l1`."""

    def __init__(
        self,
        training_set: TrainingSet,
        expansion: Expansion,
        scaling: TermScaling,
        layout: TermLayout,
        loss_spec: LossSpec,
        supports_l1: bool,
    ) -> None:
        self._loss_spec = loss_spec
        self._class_count, self._weights = len(training_set.classes), training_set.get_row_weights()
        self._target = training_set.target_matrix[training_set.row_indices, 0]
        self._intercept = loss_spec.initial_intercept if scaling.has_intercept else 0.0
        self._target_center = 0.0
        if loss_spec.losses[0].kind == SQUARED:  # a large mean would round the residuals
            self._target_center, self._intercept = self._intercept, 0.0
            self._target -= self._target_center
        design, order = training_set.get_design_matrix(expansion), layout.order
        self._columns = columns = build_term_columns(design, layout, training_set.row_indices)
        self._term_indices = np.argsort(order)  # of the expansion's terms in `columns`
        means, variances = center_term_columns(columns, self._weights / training_set.total_weight)
        scales, self.is_excluded = scaling.compute_scales(
            expansion, means[self._term_indices], variances[self._term_indices]
        )
        self.scales, dense_count = scales[order], len(columns.dense)
        center = np.zeros(len(order))
        if scaling.has_intercept:
            center[:dense_count] = means[:dense_count]
        else:
            columns.dense[:] += means[:dense_count, None]
            variances += means * means
        self.center = center[self._term_indices]
        columns.dense[self.is_excluded[layout.dense_terms]] = 0.0
        self._row_space = None if supports_l1 else self._find_row_space(variances[:dense_count])
        if self._row_space is not None:
            self._columns, self.scales = self._row_space.columns, self._row_space.scales

    def create_solvers(self) -> list[PenalizedSolver]:
        return [self._create_solver(loss, self._weights) for loss in self._loss_spec.losses]

    def create_fold_solvers(self, folds: InnerFolds) -> list[PenalizedSolver]:
        solvers: list[PenalizedSolver] = []
        for training_parts, validation_part in folds.splits:
            weights = self._weights * np.isin(folds.row_parts, training_parts)
            validation_weights = self._weights * (folds.row_parts == validation_part)
            if self._class_count:  # a class without training rows has an infinite loss
                class_indices = self._target.astype(np.int64)
                validation_weights *= np.bincount(class_indices, weights)[class_indices] > 0
            for loss in self._loss_spec.losses:
                solvers.append(self._create_solver(loss, weights, validation_weights))
        return solvers

    def convert_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        if self._row_space is not None:
            coefficients = np.array(list(map(self._row_space.convert_coefficients, coefficients)))
        coefficients = coefficients.take(self._term_indices, axis=1)
        coefficients[:, 0] += self._target_center
        return coefficients

    def _find_row_space(self, mean_squares: np.ndarray) -> RowSpace | None:
        """Return the row space of the dense penalized terms, if there are more than rows."""
        dense_count, row_count = self._columns.dense.shape
        terms = np.flatnonzero((self.scales[:dense_count] > 0) & (mean_squares > 0))
        if row_count >= min(len(terms), _MAX_ROW_SPACE_DIMENSION):
            return None
        variances = mean_squares[terms] / np.square(self.scales[terms])
        is_projected = np.zeros(len(self.scales), bool)
        is_projected[terms] = variances <= _MAX_PROJECTED_VARIANCE_RATIO * np.median(variances)
        return RowSpace(self._columns, self.scales, is_projected)

    def _create_solver(
        self, loss: Loss, weights: np.ndarray, validation_weights: np.ndarray | None = None
    ) -> NewtonSolver:
        offsets, minimum_losses = self._loss_spec.offsets, self._loss_spec.minimum_losses
        score_count = self._class_count if loss.kind == SOFTMAX else 1
        return NewtonSolver(
            self._columns,
            WeightedLoss(loss, self._target, weights, minimum_losses),
            np.full(score_count, self._intercept),
            np.broadcast_to(offsets, len(weights)),
            None
            if validation_weights is None
            else WeightedLoss(loss, self._target, validation_weights, minimum_losses),
        )
