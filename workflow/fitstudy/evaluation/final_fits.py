"""Fit every candidate to the training rows, and select the best by cross-validation."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitstudy.errors import FitError, StudyError
from fitstudy.evaluation.results import CoefficientEstimate, FitSummaries, FitSummary, TuningResult
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.grid_search import (
    describe_selection_failure,
    find_boundary_options,
    select_best_candidate,
    select_best_label,
)
from fitstudy.model_selection.out_of_fold import get_out_of_fold_predictions
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.model_selection.stacking import fill_ensemble_scores, fit_ensemble, refit_model
from fitstudy.model_selection.workers import WorkerTask, run_in_workers
from fitstudy.models.ensemble import get_member_weights
from fitstudy.models.fitting import (
    deserialize_preprocessor,
    fit_model,
    fit_preprocessor,
    serialize_preprocessor,
)
from fitstudy.models.model import DecisionThreshold, Model
from fitstudy.models.training_set import TrainingSet
from fitstudy.progress import announce_steps, count_steps
from fitstudy.statistics.conformal import ErrorQuantiles
from fitstudy.study.parameter_grid import BASELINE
from fitstudy.study.schema import BEST_MODEL, Candidate, ThresholdGoal
from fitstudy.study.workload import estimate_fit_seconds
lazy from fitstudy.evaluation.decisions import choose_threshold
lazy from fitstudy.models.coefficients import summarize_coefficients


class _CandidateFit(NamedTuple):
    model: Model | None  # None if the fit failed
    summary: FitSummary


def fit_preprocessors(context: StudyContext) -> dict[str, Any]:
    """Return each candidate's serialized preprocessor, by label.

    This raises StudyError for a candidate with too many terms before any model is fitted.
    """
    training_set = TrainingSet(context.dataset, context.train_indices)
    preprocessors = {}
    for candidate in context.candidates:
        try:
            preprocessor = fit_preprocessor(training_set, candidate.hyperparameters)
        except StudyError as error:
            location = f"studies/{context.study.name}.yaml: {candidate.label}"
            raise StudyError(f"{location}: {error}") from error
        preprocessors[candidate.label] = serialize_preprocessor(preprocessor)
    return preprocessors


def fit_final_models(
    context: StudyContext, score_table: ScoreTable, preprocessors: dict[str, Any]
) -> tuple[dict[str, Model], FitSummaries]:
    """Fit the models that are scored on the test rows and stored.

    Parameters
    ----------
    score_table : ScoreTable
        The result of `run_resampling`, merged over all shards.
    preprocessors : dict
        The result of `fit_preprocessors`.

    Returns
    -------
    models : dict
        By label, without the fits that failed. `BEST_MODEL` is the selected model, refitted to
        the training and test rows.
    summaries : FitSummaries
    """
    refit_names = [] if BEST_MODEL in context.study.models else [BEST_MODEL]
    announce_steps([len(context.candidates), len(refit_names)])
    plan = ResamplingPlan(context)
    plan.fill_nested_scores(score_table)
    fill_ensemble_scores(plan, score_table)
    fold_scores = score_table[plan.fold_indices]
    models, fits = _fit_candidates(context, preprocessors)
    for label, model in models.items():
        _calibrate_model(plan, score_table, label, model)
    tuning_results = {}
    for name, candidates in context.sweeps.items():
        selected, metric = select_best_candidate(context, name, fold_scores)
        tuning_results[name] = TuningResult(
            label=selected.label if selected else None,
            metric=metric.name,
            boundary_options=find_boundary_options(selected, candidates) if selected else [],
        )
        if selected is None:
            fits[name] = FitSummary(failure=describe_selection_failure(context, name, fold_scores))
            continue
        fits[name] = fits[selected.label]
        if selected.label in models:
            models[name] = models[selected.label]
    for name in context.study.ensembles:
        try:
            models[name] = model = fit_ensemble(plan, score_table, name, models)
        except FitError as error:
            fits[name] = FitSummary(failure=str(error))
            continue
        _calibrate_model(plan, score_table, name, model)
        fits[name] = FitSummary(
            converged=True, term_count=model.term_count, member_weights=get_member_weights(model)
        )
    fits = {label: fits[label] for label in context.label_indices}
    names = [name for name in context.study.models if name in models]
    index, _ = select_best_label(context, names, fold_scores)
    selected_model = BASELINE if index is None else names[index]
    for name in count_steps(refit_names):
        with suppress(FitError, StudyError):  # `predict` reports that there is no such model
            models[name] = _refit_to_all_rows(context, models[selected_model])
    summaries = FitSummaries(
        fits=fits, tuning_results=tuning_results, selected_model=selected_model
    )
    return models, summaries


def _calibrate_model(
    plan: ResamplingPlan, score_table: ScoreTable, label: str, model: Model
) -> None:
    """Set the prediction intervals of a regression, or the decision threshold of a classifier."""
    context, threshold = plan.context, plan.context.study.decision_threshold
    if context.classes and not isinstance(threshold, ThresholdGoal):
        _set_threshold(context, model, threshold)
    elif out_of_fold := get_out_of_fold_predictions(plan, score_table, label, model):
        if isinstance(threshold, ThresholdGoal):
            _set_threshold(context, model, choose_threshold(out_of_fold, threshold))
        else:
            residuals = out_of_fold.y_true - out_of_fold.y_predicted
            model.error_quantiles = ErrorQuantiles.from_residuals(residuals)


def _set_threshold(context: StudyContext, model: Model, probability: float | None) -> None:
    if probability is not None and model.is_probabilistic and len(model.classes) == 2:
        model.decision_threshold = DecisionThreshold(context.positive_index, probability)


def _refit_to_all_rows(context: StudyContext, model: Model) -> Model:
    if not len(context.test_indices):
        return model
    training_set = TrainingSet(
        context.dataset, np.union1d(context.train_indices, context.test_indices)
    )
    refitted = refit_model(training_set, model)
    refitted.decision_threshold = model.decision_threshold
    refitted.error_quantiles = model.error_quantiles
    return refitted


def _fit_candidates(
    context: StudyContext, preprocessors: dict[str, Any]
) -> tuple[dict[str, Model], dict[str, FitSummary]]:
    training_set = TrainingSet(context.dataset, context.train_indices)
    # Candidates with the same terms share one preprocessor, and so its Gram matrix and tiles.
    shared_preprocessors: dict[str, Any] = {}

    def fit_model_candidates(candidates: Sequence[Candidate]) -> dict[str, _CandidateFit]:
        results = {}
        for candidate in count_steps(candidates):
            label, hyperparameters = candidate.label, candidate.hyperparameters
            stored = preprocessors[label]
            preprocessor = shared_preprocessors.setdefault(
                repr(stored), deserialize_preprocessor(hyperparameters, stored)
            )
            try:
                model = fit_model(training_set, hyperparameters, preprocessor)
                results[label] = _CandidateFit(model, _summarize_fit(context, model, training_set))
            except FitError as error:
                results[label] = _CandidateFit(None, FitSummary(failure=str(error)))
        return results

    tasks = [
        WorkerTask(
            partial(fit_model_candidates, grid),
            len(grid),
            sum(estimate_fit_seconds(each.hyperparameters, context.shape) for each in grid),
        )
        for name, grid in context.study.models.items()
        if name not in context.study.ensembles
    ]
    fits = {label: fit for part in run_in_workers(context, tasks) for label, fit in part.items()}
    models = {label: fit.model for label, fit in fits.items() if fit.model is not None}
    return models, {label: fit.summary for label, fit in fits.items()}


def _summarize_fit(context: StudyContext, model: Model, training_set: TrainingSet) -> FitSummary:
    positive_class = context.classes[context.positive_index] if len(context.classes) == 2 else None
    summary = summarize_coefficients(model, training_set, positive_class)
    return FitSummary(
        converged=model.converged,
        step_count=model.step_count,
        selected_options=model.selected_options,
        term_count=model.term_count,
        warnings=list(model.warnings),
        coefficients=[CoefficientEstimate(**each._asdict()) for each in summary.coefficients],
        reference_levels=summary.reference_levels,
        standard_error_method=summary.standard_error_method,
    )
