"""The fit functions that the linear kinds use for an L1 or `auto` penalty, or for many terms."""

from collections.abc import Hashable
from dataclasses import replace
from weakref import proxy

import numpy as np

from fitstudy.features.expansion import Expansion
from fitstudy.features.term_columns import find_term_layout
from fitstudy.features.terms import MAX_GRAM_TERM_COUNT, TermInput
from fitstudy.models.hyperparameters import ElasticNetHyperparameters, Penalty
from fitstudy.models.model import FitResult, format_convergence_warning
from fitstudy.models.penalized.column_problem import ColumnProblem
from fitstudy.models.penalized.gram_problem import GramProblem
from fitstudy.models.penalized.path import FINAL_TOLERANCE, PenaltyPath
from fitstudy.models.penalized.problem import MAX_STEPS, PathPoint, PenalizedProblem, TermScaling
from fitstudy.models.penalized.selection import select_penalty
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import get_model_spec
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.optimize.losses import SQUARED

_MIN_CODED_LEVEL_COUNT = 8  # fewer indicators take less time than their codes
_MODERATE_TERM_COUNT = 512  # above this, working sets can save most of a Gram matrix's time
_SMALL_TERM_COUNT = 64  # up to this, a Gram matrix is the fastest form for any number of rows
_MAX_GRAM_COST_RATIO = 4096  # terms², relative to the stored values in a row


def needs_penalized_solver(
    training_set: TrainingSet, expansion: Expansion, penalty: Penalty
) -> bool:
    """Return whether to call `fit_penalized`, rather than a solver that stores a Gram matrix."""
    term_count = len(expansion.terms)
    if penalty.l1 or penalty.auto_options:
        return True
    if term_count <= _MODERATE_TERM_COUNT:
        return False
    layout = find_term_layout(training_set.get_design_matrix(expansion), _MIN_CODED_LEVEL_COUNT)
    return term_count > min(training_set.row_count, 4 * layout.column_count, MAX_GRAM_TERM_COUNT)


def fit_penalized(
    training_set: TrainingSet,
    expansion: Expansion,
    hyperparameters: ElasticNetHyperparameters,
) -> FitResult:
    """Minimize the loss of the kind plus the penalty, after choosing any `auto` strength."""
    fitter = _get_fitter(training_set, expansion, hyperparameters)
    penalty, max_steps = hyperparameters.penalty, hyperparameters.max_steps or MAX_STEPS
    if auto_options := penalty.auto_options:
        penalty = select_penalty(training_set, penalty, fitter.get_problem)
    paths = fitter.get_paths(penalty.l1 > 0)
    points = [path.solve_from_anchor(penalty, max_steps) for path in paths]
    selected_options = frozendict({option: getattr(penalty, option) for option in auto_options})
    return fitter.build_result(paths[0].problem, points)._replace(selected_options=selected_options)


def solve_l1_path(
    training_set: TrainingSet,
    expansion: Expansion,
    hyperparameters: ElasticNetHyperparameters,
    l1_values: list[float],
) -> tuple[np.ndarray, bool]:
    """Return the result of `fitstudy.models.fitting.compute_l1_path` for valid arguments."""
    fitter = PenalizedFitter(training_set, expansion, hyperparameters)
    l2, max_steps = hyperparameters.penalty.l2, hyperparameters.max_steps or MAX_STEPS
    paths, converged, solutions = fitter.get_paths(True), True, {}
    for index, path in enumerate(paths):
        point = None
        for l1 in sorted(l1_values, reverse=True):
            if point is None:
                point = path.solve_from_anchor(Penalty(l2, l1), max_steps)
            else:
                point = path.solve_from_point(point, Penalty(l2, l1), FINAL_TOLERANCE, max_steps)
            solutions[l1, index], converged = point.coefficients, converged and point.converged
    stacked = np.array([solutions[l1, index] for l1 in l1_values for index in range(len(paths))])
    coefficients = fitter.convert_solutions(paths[0].problem, stacked)
    coefficients[:, 0] -= (coefficients * paths[0].problem.center).sum(axis=1)
    return coefficients.reshape(len(l1_values), -1, len(expansion.terms)), converged


class PenalizedFitter:
    """The problems and paths that all strengths of the penalty share.

    An `auto` penalty treats the levels of a category alike: the reference level gets a term too,
    and indicators are not standardized, which would weaken the penalty on rare levels.
    """

    def __init__(
        self,
        training_set: TrainingSet,
        expansion: Expansion,
        hyperparameters: ElasticNetHyperparameters,
    ) -> None:
        is_auto = bool(hyperparameters.penalty.auto_options)
        has_intercept = hyperparameters.intercept
        build_loss_spec = get_model_spec(hyperparameters.kind).build_loss_spec
        assert build_loss_spec is not None
        self._loss_spec = build_loss_spec(training_set, hyperparameters)
        # The cache of `training_set` holds this object. A cycle would delay freeing the columns.
        self._training_set = proxy(training_set)
        self._scaling = TermScaling(has_intercept, hyperparameters.standardize, not is_auto)
        self._term_count, self._expansion = len(expansion.terms), expansion
        self._level_terms: list[list[int]] = []  # of the category of each added reference level
        if is_auto and has_intercept:
            self._add_reference_levels(expansion)
        self._paths: dict[bool, list[PenaltyPath]] = {}

    def get_paths(self, supports_l1: bool) -> list[PenaltyPath]:
        """Return the path of each loss on all rows."""
        # Only a problem with more terms than rows has a special form without L1.
        supports_l1 = supports_l1 or len(self._expansion.terms) <= self._training_set.row_count
        if supports_l1 not in self._paths:
            problem = self._build_problem(supports_l1)
            solvers = problem.create_solvers()
            self._paths[supports_l1] = [PenaltyPath(problem, solver) for solver in solvers]
        return self._paths[supports_l1]

    def get_problem(self, supports_l1: bool) -> PenalizedProblem:
        """Return the problem of `get_paths`."""
        return self.get_paths(supports_l1)[0].problem

    def convert_solutions(self, problem: PenalizedProblem, solutions: np.ndarray) -> np.ndarray:
        """Return the coefficients of the centered terms, with one row for each score.

        `solutions` has shape (solution_count, score_count, the term count of `problem`), and is
        modified.
        """
        if solutions.shape[1] > 1:  # the softmax is invariant to a common shift of the scores
            unpenalized = solutions[:, :, problem.scales == 0]
            solutions[:, :, problem.scales == 0] -= unpenalized.mean(axis=1, keepdims=True)
        coefficients = problem.convert_coefficients(solutions.reshape(-1, solutions.shape[2]))
        if self._level_terms:
            return self._remove_reference_levels(problem.center, coefficients)
        return coefficients

    def build_result(self, problem: PenalizedProblem, points: list[PathPoint]) -> FitResult:
        """Return the result for one solution of each loss of `problem`."""
        coefficients = self.convert_solutions(problem, np.array([x.coefficients for x in points]))
        center, class_count = problem.center[: self._term_count], len(self._training_set.classes)
        predictor = LinearPredictor.from_one_vs_rest(center, coefficients, class_count or 1)
        step_count = max([point.step_count for point in points])
        constant_terms = problem.is_excluded[1 : self._term_count].nonzero()[0] + 1
        converged = all(point.converged for point in points)
        warnings = () if converged else (format_convergence_warning(step_count),)
        return FitResult(predictor, converged, step_count, warnings, tuple(constant_terms.tolist()))

    def _build_problem(self, supports_l1: bool) -> PenalizedProblem:
        training_set, expansion = self._training_set, self._expansion
        term_count = len(expansion.terms)
        is_quadratic = self._loss_spec.losses[0].kind == SQUARED
        if is_quadratic and term_count <= _SMALL_TERM_COUNT:
            return GramProblem(training_set, expansion, self._scaling)
        layout = find_term_layout(training_set.get_design_matrix(expansion), _MIN_CODED_LEVEL_COUNT)
        if (
            is_quadratic
            and term_count <= min(training_set.row_count, _MODERATE_TERM_COUNT)
            and term_count * term_count <= _MAX_GRAM_COST_RATIO * layout.column_count
        ):
            return GramProblem(training_set, expansion, self._scaling)
        return ColumnProblem(
            training_set, expansion, self._scaling, layout, self._loss_spec, supports_l1
        )

    def _add_reference_levels(self, expansion: Expansion) -> None:
        level_terms: dict[str, list[int]] = {
            column.name: [] for column in expansion.columns if column.levels
        }
        for index in np.flatnonzero(expansion.is_indicator).tolist():
            if (name := expansion.terms[index][0].column) in level_terms and name != expansion.by:
                level_terms[name].append(index)
        reference_terms = [
            (TermInput(column.name, column.levels[0]),)
            for column in expansion.columns
            if column.levels and level_terms[column.name]
        ]
        if reference_terms:
            # A stored expansion has no values for them. Training rows need one only if the
            # column has missing values, which are a level of their own.
            imputation_values = {term[0]: 0.0 for term in reference_terms}
            self._expansion = replace(
                expansion,
                terms=[*expansion.terms, *reference_terms],
                imputation_values=expansion.imputation_values | imputation_values,
            )
            self._level_terms = list(filter(None, level_terms.values()))

    def _remove_reference_levels(self, center: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Substitute 1 - Σ other indicators for the indicator of each reference level."""
        for reference, terms in enumerate(self._level_terms, self._term_count):
            values = coefficients[:, reference]
            coefficients[:, terms] -= values[:, None]
            coefficients[:, 0] += values * (1 - center[reference] - center[terms].sum())
        return coefficients[:, : self._term_count].copy()


def _get_fitter(
    training_set: TrainingSet,
    expansion: Expansion,
    hyperparameters: ElasticNetHyperparameters,
) -> PenalizedFitter:
    """Return a fitter. Only the last is cached, since it may hold the whole design matrix."""
    cache: dict[Hashable, PenalizedFitter] = training_set.compute_once("penalized fitter", dict)
    options = hyperparameters.model_copy(update={"l1": 0.0, "l2": 0.0})
    key = (expansion, options, bool(hyperparameters.penalty.auto_options))
    if (fitter := cache.get(key)) is None:
        cache.clear()
        fitter = cache[key] = PenalizedFitter(training_set, expansion, hyperparameters)
    return fitter
