"""The models' objective evaluated at arbitrary coefficients, and traces of their solvers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fitstudy.features.expansion import Expansion
from fitstudy.lessons.common.array_models import build_training_set
from fitstudy.lessons.serialization import LessonResult
from fitstudy.models.fitting import fit_preprocessor
from fitstudy.models.registry import parse_hyperparameters
from fitstudy_kernels.optimize import solvers
from fitstudy_kernels.optimize.layers import build_layers
from fitstudy_kernels.optimize.losses import Loss
from fitstudy_kernels.optimize.objective import Objective, compute_derivatives
from fitstudy_kernels.optimize.search_directions import NO_PRECONDITIONER

TOLERANCE = 1e-6  # the gradient norm at convergence, relative to its norm at zero coefficients
_STATUS_TEXTS = {
    solvers.CONVERGED: "converged",
    solvers.MAX_STEPS_REACHED: "ran out of steps",
    solvers.STALLED: "stalled",
    solvers.DIVERGED: "diverged",
}
_GRID_SIZE = 45
_MAX_TRACED_STEPS = 100_000
_DENSE_STEP_COUNT = 300  # at each end of a trace; the steps in between are subsampled


class SolverTrace(NamedTuple):
    """The iterates of a solver. `path` and `losses` have one row for each of `step_indices`."""

    step_indices: np.ndarray
    path: np.ndarray
    losses: np.ndarray
    step_count: int
    status: str
    coefficients: np.ndarray  # after the last step
    loss: float  # at `coefficients`


class LossSurface:
    """The mean unpenalized loss as a function of the coefficients (intercept, slopes).

    Parameters
    ----------
    x : array of shape (row_count,) or (row_count, feature_count)
        The features. They are neither centered nor scaled.
    y : array of shape (row_count,)
        The target.
    loss_kind : int
        A constant of `fitstudy_kernels.optimize.losses`.
    """

    def __init__(self, x: ArrayLike, y: ArrayLike, loss_kind: int) -> None:
        training_set = build_training_set(x, y)
        expansion = fit_preprocessor(training_set, parse_hyperparameters({"kind": "linear"}))
        assert isinstance(expansion, Expansion)
        self._row_count = len(training_set.row_indices)
        self._zeros = np.zeros(len(expansion.term_names))
        self._objective = Objective(
            training_set.pack_tiles(expansion, self._zeros),
            self._row_count,
            build_layers(len(self._zeros), 1),
            Loss(loss_kind),
            self._zeros,
        )

    def compute_loss(self, coefficients: ArrayLike) -> float:
        """Return the mean loss at `coefficients`."""
        loss, _, _ = compute_derivatives(self._objective, np.array(coefficients, np.float64), False)
        return loss / self._row_count

    def compute_gradient(self, coefficients: ArrayLike) -> np.ndarray:
        """Return the gradient of the mean loss at `coefficients`."""
        point = np.array(coefficients, np.float64)
        return compute_derivatives(self._objective, point, False)[1] / self._row_count

    def compute_gradient_norm(self, coefficients: ArrayLike) -> float:
        """Return the Euclidean norm of the gradient at `coefficients`."""
        return float(np.sqrt(np.square(self.compute_gradient(coefficients)).sum()))

    def compute_hessian(self) -> np.ndarray:
        """Return the Hessian of the mean loss at zero coefficients."""
        return compute_derivatives(self._objective, self._zeros, True)[2] / self._row_count

    def compute_grid(self, points: ArrayLike, margin: float = 0.2) -> LessonResult:
        """Evaluate the loss of one feature on a square that contains `points` (intercept, slope).

        `margin` is added on each side, as a fraction of the larger range of `points`. The result's
        "losses" are indexed [slope][intercept].
        """
        points = np.asarray(points)
        low, high = points.min(axis=0), points.max(axis=0)
        offsets = (0.5 + margin) * ((high - low).max() or 1.0) * np.linspace(-1, 1, _GRID_SIZE)
        intercepts, slopes = (low + high)[:, None] / 2 + offsets
        losses = [[self.compute_loss((b, w)) for b in intercepts] for w in slopes]
        return {"intercepts": intercepts, "slopes": slopes, "losses": losses}

    def run_solver(
        self,
        max_steps: int,
        learning_rate: float = 0.0,
        method: int = solvers.GRADIENT_DESCENT,
        initial_coefficients: ArrayLike | None = None,
    ) -> SolverTrace:
        """Minimize the loss by the textbook form of `method`, without the models' preconditioner.

        `initial_coefficients` defaults to zero. Only gradient descent uses `learning_rate`.
        """
        max_norm = TOLERANCE * self.compute_gradient_norm(self._zeros)
        tolerance = self._row_count * max_norm * max_norm
        options = solvers.SolverOptions(method, tolerance, max_steps, learning_rate)
        start = self._zeros
        if initial_coefficients is not None:
            start = np.array(initial_coefficients, np.float64)
        trace = np.empty((min(max_steps, _MAX_TRACED_STEPS) + 1, 1 + len(start)))
        solution = solvers.minimize_objective(
            self._objective, NO_PRECONDITIONER, options, start, trace
        )
        step_indices = _subsample_steps(min(solution.step_count, _MAX_TRACED_STEPS))
        return SolverTrace(
            step_indices,
            trace[step_indices, 1:],
            trace[step_indices, 0] / self._row_count,
            solution.step_count,
            _STATUS_TEXTS[solution.status],
            solution.coefficients,
            solution.value / self._row_count,
        )


def _subsample_steps(last_step: int) -> np.ndarray:
    """Return all steps near 0 and `last_step`, and steps about 2% apart in between."""
    steps, tail_start = [0], last_step - _DENSE_STEP_COUNT
    while (step := steps[-1]) < last_step:
        is_sparse = _DENSE_STEP_COUNT <= step < tail_start
        steps.append(min(step + step // 50, tail_start) if is_sparse else step + 1)
    return np.array(steps)
