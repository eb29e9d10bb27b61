"""Choosing the penalties that are `auto`, by cross-validation on the training rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fitstudy.models.hyperparameters import Penalty
from fitstudy.models.penalized.folds import InnerFolds, split_training_set
from fitstudy.models.penalized.path import PenaltyPath
from fitstudy.models.penalized.problem import PenalizedProblem
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.elementary import exp, log

_TOLERANCE = 1e-4
_MIN_LOG_LIKELIHOOD_GAIN = 0.1  # over all validation rows; a smaller gain is no improvement
# With both penalties `auto`, the values of l2 that are tried, relative to the best without l1.
_ELASTIC_NET_L2_FACTORS = (1 / 8, 0.0)


class PenaltyGrid(NamedTuple):
    """A geometric sequence of strengths, which starts where all coefficients are nearly 0."""

    ratio: float
    max_length: int
    max_steps_without_improvement: int


_GRIDS = {"l1": PenaltyGrid(2.0, 26, 3), "l2": PenaltyGrid(4.0, 23, 3)}


class Selection(NamedTuple):
    """A penalty, and the validation loss that it is expected to have."""

    validation_loss: float
    penalty: Penalty


def select_penalty(
    training_set: TrainingSet, penalty: Penalty, get_problem: Callable[[bool], PenalizedProblem]
) -> Penalty:
    """Return `penalty` with a strength for each of its `auto_options`.

    `get_problem(supports_l1)` returns the problem on all rows of `training_set`.
    """
    folds = training_set.compute_once("inner folds", split_training_set, training_set)
    fixed_penalty = Penalty(penalty.l2, penalty.l1)
    if len(penalty.auto_options) == 1:
        [option] = penalty.auto_options
        problem = get_problem(option == "l1" or penalty.l1 > 0)
        search = PenaltySearch(training_set, problem, folds)
        return search.search_path(fixed_penalty, option).penalty
    ridge = PenaltySearch(training_set, get_problem(False), folds).search_path(fixed_penalty, "l2")
    search = PenaltySearch(training_set, get_problem(True), folds)
    selections = [
        search.search_path(Penalty(_round_strength(factor * ridge.penalty.l2)), "l1")
        for factor in _ELASTIC_NET_L2_FACTORS
    ]
    return min(*selections, ridge).penalty


class PenaltySearch:
    """The paths of `problem` on all `folds`."""

    def __init__(
        self, training_set: TrainingSet, problem: PenalizedProblem, folds: InnerFolds
    ) -> None:
        self._paths = [PenaltyPath(problem, each) for each in problem.create_fold_solvers(folds)]
        self._row_count = max(1, folds.validation_row_count)
        # The loss of a classifier is its log-likelihood. That of a regression has unknown units.
        self._min_likelihood_unit = training_set.mean_weight if training_set.classes else 0.0
        self._extra_step_count = problem.extra_search_steps

    def search_path(self, fixed_penalty: Penalty, option: str) -> Selection:
        """Lower the strength `option` until the validation loss stops improving."""
        grid, paths = _GRIDS[option], self._paths
        maxima = [each.max_l1 if option == "l1" else each.compute_hessian_trace() for each in paths]
        strength = grid.ratio * (max(maxima, default=0.0) or 1.0)
        points, best_index = [path.null_point for path in paths], 0
        strengths: list[float] = []
        losses: list[float] = []
        for index in range(grid.max_length):
            penalty = _replace_strength(fixed_penalty, option, strength)
            points = [
                path.solve_from_point(point, penalty, _TOLERANCE)
                for path, point in zip(paths, points, strict=True)
            ]
            loss = math.fsum(
                path.solver.compute_validation_loss(point)
                for path, point in zip(paths, points, strict=True)
            )
            losses.append(loss if math.isfinite(loss) else math.inf)
            strengths.append(strength)
            if self._is_improvement(losses[-1], losses[best_index]):
                best_index = index
            if index - best_index >= grid.max_steps_without_improvement + self._extra_step_count:
                break
            strength /= grid.ratio
        offset, loss = _interpolate_minimum(losses, best_index)
        strength = _round_strength(strengths[best_index] * float(exp(-offset * log(grid.ratio))))
        return Selection(loss, _replace_strength(fixed_penalty, option, strength))

    def _is_improvement(self, loss: float, best_loss: float) -> bool:
        likelihood_unit = max(2 * abs(loss) / self._row_count, self._min_likelihood_unit)
        return loss + _MIN_LOG_LIKELIHOOD_GAIN * likelihood_unit < best_loss


def _interpolate_minimum(losses: list[float], index: int) -> tuple[float, float]:
    """Return the offset from `index` and the value of a parabola's minimum, within one step."""
    if 0 < index < len(losses) - 1:
        before, loss, after = losses[index - 1 : index + 2]
        slope, curvature = (after - before) / 2, before - 2 * loss + after
        if 0 < curvature < math.inf:
            offset = max(-1.0, min(1.0, -slope / curvature))
            return offset, loss + offset * (slope + offset * curvature / 2)
    return 0.0, losses[index]


def _replace_strength(penalty: Penalty, option: str, strength: float) -> Penalty:
    return penalty._replace(l1=strength) if option == "l1" else penalty._replace(l2=strength)


def _round_strength(strength: float) -> float:
    return float(f"{strength:.3g}")
