"""Solutions for decreasing penalties, each of which starts from an earlier one."""

from functools import cached_property

import numpy as np

from fitstudy.models.hyperparameters import Penalty
from fitstudy.models.penalized.problem import (
    MAX_STEPS,
    PathPoint,
    PenalizedProblem,
    PenalizedSolver,
)

FINAL_TOLERANCE = 1e-12
_NULL_TOLERANCE = 1e-3
_ANCHOR_TOLERANCE = 0.1  # An anchor is only a starting point.
_ANCHOR_RATIO = 4.0
_MAX_ANCHOR_COUNT = 10


class PenaltyPath:
    """The solutions of one solver of `problem`, for any penalty."""

    def __init__(self, problem: PenalizedProblem, solver: PenalizedSolver) -> None:
        self.problem, self.solver = problem, solver
        self._anchors: tuple[float, dict[int, PathPoint]] = (0.0, {})  # for the last l2

    @cached_property
    def null_point(self) -> PathPoint:
        """The solution at which all penalized coefficients are 0."""
        return self.solver.fit_null_model(self.problem.scales > 0, _NULL_TOLERANCE)

    @cached_property
    def max_l1(self) -> float:
        """The least l1 for which `null_point` is the solution."""
        return float(self._unscale_terms(np.abs(self.null_point.gradient)).max())

    def compute_hessian_trace(self) -> float:
        """Return the sum of the curvatures of the scaled coefficients, at `null_point`."""
        diagonal = self.solver.compute_hessian_diagonal(self.null_point)
        return float(self._unscale_terms(self._unscale_terms(diagonal)).sum())

    def solve_from_point(
        self, start: PathPoint, penalty: Penalty, tolerance: float, max_steps: int = MAX_STEPS
    ) -> PathPoint:
        """Return the solution for `penalty`. Its last digits depend on `start`."""
        penalties = self.problem.scale_penalty(penalty)
        return self.solver.minimize_objective(start, penalties, tolerance, max_steps)

    def solve_from_anchor(self, penalty: Penalty, max_steps: int) -> PathPoint:
        """Return the solution for `penalty`, with the same bytes whatever was solved before.

        It starts from the nearest *anchor* above: a cached solution at `max_l1` / 4ᵏ, which
        started from the anchor before it. So the values of a sweep share most of their work.
        """
        l2, anchors = self._anchors
        if l2 != penalty.l2:
            _, anchors = self._anchors = (penalty.l2, {})
        point, l1 = self.null_point, self.max_l1
        for index in range(_MAX_ANCHOR_COUNT if penalty.l1 else 0):
            if (l1 := l1 / _ANCHOR_RATIO) <= penalty.l1:
                break
            if index not in anchors:
                anchor_penalty = penalty._replace(l1=l1)
                anchors[index] = self.solve_from_point(point, anchor_penalty, _ANCHOR_TOLERANCE)
            point = anchors[index]
        return self.solve_from_point(point, penalty, FINAL_TOLERANCE, max_steps)

    def _unscale_terms(self, values: np.ndarray) -> np.ndarray:
        """Return `values` divided by the scales, or 0 for the unpenalized terms."""
        scales = self.problem.scales
        return np.divide(values, scales, np.zeros(values.shape), where=scales > 0)
