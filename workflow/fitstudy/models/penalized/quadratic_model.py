"""The second-order model of a loss in the coefficients of a working set, and its minimization."""

from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np

from fitstudy.models.penalized.problem import TermPenalties
from fitstudy_kernels.linalg.columns import (
    TermColumns,
    add_scores,
    compute_weighted_gram,
    sum_products,
)
from fitstudy_kernels.optimize.coordinate_descent import sweep_coordinates

# A Hessian matrix is stored unless computing or factorizing it takes far longer than a gradient.
# These limit rows·size² and size³: absolutely, or relative to the values that a gradient reads.
_SMALL_MATRIX_COST = 2**27
_MAX_PRODUCT_COST_RATIO = 2048
_MAX_FACTORIZATION_COST_RATIO = 512
# Up to these limits, it is also the last resort for an ill-conditioned problem.
_MAX_MATRIX_SIZE = 4096
_MAX_MATRIX_COST = 2**36

_MAX_SWEEPS = 8
_MAX_CONJUGATE_GRADIENT_STEPS = 500
_MAX_PROJECTIONS = 8


def sum_elementwise_products(a: np.ndarray, b: np.ndarray) -> float:
    """Return the inner product of `a` and `b` without BLAS, whose result depends on the CPU."""
    return float(np.add.reduce(a * b, None))


class WorkingSet:
    """The coefficients that a solver may change. Its vectors have one element for each.

    Parameters
    ----------
    columns : TermColumns
    mask : bool array of shape (score_count, term_count)
    """

    def __init__(self, columns: TermColumns, mask: np.ndarray) -> None:
        self.columns = columns
        self.indices = mask.ravel().nonzero()[0]  # into the flattened coefficients
        self.terms = [row.nonzero()[0] for row in mask]  # for each score
        bounds = accumulate(map(len, self.terms), initial=0)
        self.slices = [slice(start, stop) for start, stop in pairwise(bounds)]
        dense_count, row_count = columns.dense.shape
        size, column_count = len(self.indices), int(np.count_nonzero(mask[:, :dense_count]))
        pass_cost = row_count * (column_count + len(mask) * len(columns.codes))
        self.supports_hessian_matrix = size <= _MAX_MATRIX_SIZE and (
            row_count * size * size <= _MAX_MATRIX_COST
        )
        self.prefers_hessian_matrix = row_count * size * size <= max(
            _SMALL_MATRIX_COST, _MAX_PRODUCT_COST_RATIO * pass_cost
        ) and size**3 <= max(_SMALL_MATRIX_COST, _MAX_FACTORIZATION_COST_RATIO * pass_cost)

    def compute_scores(self, coefficients: np.ndarray) -> np.ndarray:
        """Return X·coefficients, with shape (score_count, row_count)."""
        scores = np.zeros((len(self.terms), self.columns.dense.shape[1]))
        for k, terms in enumerate(self.terms):
            add_scores(self.columns, terms, coefficients[self.slices[k]], scores[k])
        return scores

    def sum_products(self, values: np.ndarray, is_squared: bool = False) -> np.ndarray:
        """Return Xᵀ·values for `values` of shape (score_count, row_count), or (X²)ᵀ·values."""
        sums = [
            sum_products(self.columns, terms, values[k], is_squared)
            for k, terms in enumerate(self.terms)
        ]
        return np.concatenate(sums) if len(sums) > 1 else sums[0]


class ScoreHessian:
    """The second derivatives of each row's weighted loss by its scores.

    Parameters
    ----------
    curvatures : ndarray of shape (score_count, row_count)
        From `evaluate_rows`: for several scores, the probabilities of the softmax.
    weights : ndarray of shape (row_count,)
    """

    def __init__(self, curvatures: np.ndarray, weights: np.ndarray) -> None:
        self.diagonal = self._probabilities = curvatures
        if len(curvatures) > 1:
            self._weighted_probabilities = curvatures * weights
            self.diagonal = self._weighted_probabilities * (1 - curvatures)

    def multiply_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the change of the score gradients if the scores change by `scores`."""
        if len(scores) == 1:
            return self.diagonal * scores
        return self._weighted_probabilities * (scores - (self._probabilities * scores).sum(axis=0))

    def compute_matrix(self, working_set: WorkingSet) -> np.ndarray:
        """Return the Hessian of the loss by the coefficients of `working_set`."""
        columns, terms, slices = working_set.columns, working_set.terms, working_set.slices
        matrix = np.empty((len(working_set.indices),) * 2)
        for j, k in combinations_with_replacement(range(len(terms)), 2):
            weights = self.diagonal[j]
            if j != k:
                weights = -self._weighted_probabilities[j] * self._probabilities[k]
            is_symmetric = j == k or np.array_equal(terms[j], terms[k])
            block = compute_weighted_gram(columns, terms[j], terms[k], weights, is_symmetric)
            matrix[slices[j], slices[k]] = block
            if j != k:
                matrix[slices[k], slices[j]] = block.T
        return matrix


class MatrixFreeModel:
    """The model for a working set whose Hessian matrix is too large to store.

    Parameters
    ----------
    working_set : WorkingSet
    hessian : ScoreHessian
    penalties : TermPenalties
    absolute_tolerance, relative_tolerance : float
        Iterations end once the estimate of the remaining decrease meets either. The second is
        relative to the first estimate.
    """

    def __init__(
        self,
        working_set: WorkingSet,
        hessian: ScoreHessian,
        penalties: TermPenalties,
        absolute_tolerance: float,
        relative_tolerance: float,
    ) -> None:
        self._working_set, self._hessian, self._penalties = working_set, hessian, penalties
        self._absolute_tolerance, self._relative_tolerance = absolute_tolerance, relative_tolerance
        self._diagonal = working_set.sum_products(hessian.diagonal, is_squared=True)

    def find_minimum(
        self, coefficients: np.ndarray, gradient: np.ndarray, score_gradients: np.ndarray
    ) -> np.ndarray:
        """Return an approximate minimum of the model about `coefficients`, with the penalty.

        Coordinate descent finds the nonzero coefficients, and conjugate gradients their values.
        """
        l1, l2 = self._penalties
        if not l1.any():
            return coefficients + self._solve_newton_system(gradient + l2 * coefficients, l1 == 0)
        coefficients, score_gradients = self._sweep_coordinates(coefficients, score_gradients)
        signed_l1 = np.sign(coefficients) * l1
        gradient = self._working_set.sum_products(score_gradients) + l2 * coefficients + signed_l1
        direction = self._solve_newton_system(gradient, (coefficients != 0) | (l1 == 0))
        for _ in range(_MAX_PROJECTIONS):
            candidate = coefficients + direction
            candidate[candidate * signed_l1 < 0] = 0.0
            step = candidate - coefficients
            if sum_elementwise_products(step, gradient + 0.5 * self._multiply_hessian(step)) <= 0:
                return candidate
            direction *= 0.25
        return coefficients

    def _sweep_coordinates(
        self, start: np.ndarray, initial_score_gradients: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients and the model's score gradients after coordinate descent."""
        working_set, coefficients = self._working_set, start.copy()
        score_gradients = initial_score_gradients.copy()
        for k, indices in enumerate(working_set.slices):
            values, (l1, l2) = coefficients[indices], self._penalties
            vectors = self._diagonal[indices], l1[indices], l2[indices]
            derivatives = self._hessian.diagonal[k], score_gradients[k].copy()
            for _ in range(_MAX_SWEEPS):
                decrease = sweep_coordinates(
                    working_set.columns, working_set.terms[k], *derivatives, *vectors, values
                )
                if decrease <= self._absolute_tolerance:
                    break
            step = np.zeros(len(start))
            step[indices] = values - start[indices]
            score_gradients += self._hessian.multiply_scores(working_set.compute_scores(step))
        return coefficients, score_gradients

    def _multiply_hessian(self, vector: np.ndarray) -> np.ndarray:
        gradient_changes = self._hessian.multiply_scores(self._working_set.compute_scores(vector))
        return self._working_set.sum_products(gradient_changes) + self._penalties.l2 * vector

    def _solve_newton_system(self, gradient: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """Return -H⁻¹·gradient in the coefficients `is_free`, by Jacobi-preconditioned CG."""
        diagonal = self._diagonal + self._penalties.l2
        preconditioner = np.divide(is_free, diagonal, np.zeros(len(diagonal)), where=diagonal > 0)
        solution, residual = np.zeros(len(gradient)), -gradient
        direction = preconditioner * residual
        squared_norm = sum_elementwise_products(direction, residual)
        tolerance = min(
            max(self._absolute_tolerance, self._relative_tolerance * squared_norm),
            0.1 * squared_norm,
        )
        for _ in range(_MAX_CONJUGATE_GRADIENT_STEPS):
            product = self._multiply_hessian(direction)
            if not (curvature := sum_elementwise_products(direction, product)) > 0:
                break
            solution += squared_norm / curvature * direction
            residual -= squared_norm / curvature * product
            previous_norm, scaled_residual = squared_norm, preconditioner * residual
            if (squared_norm := sum_elementwise_products(scaled_residual, residual)) <= tolerance:
                break
            direction = scaled_residual + squared_norm / previous_norm * direction
        return solution
