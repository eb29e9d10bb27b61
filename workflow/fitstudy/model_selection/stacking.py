"""Fit and cross-validate ensembles from the out-of-fold predictions of their members."""

import numpy as np

from fitstudy.errors import FitError
from fitstudy.model_selection.grid_search import select_best_candidate
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.models.ensemble import MemberModels, build_ensemble, get_member_weights
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.model import Model
from fitstudy.models.training_set import TrainingSet
from fitstudy.statistics.mixture_weights import fit_mixture_weights
from fitstudy.statistics.random_streams import RandomStream, subsample_indices

MAX_WEIGHTING_ROWS = 20_000


def fill_ensemble_scores(plan: ResamplingPlan, score_table: ScoreTable) -> None:
    """Add the fold scores and out-of-fold predictions of the study's ensembles to `score_table`.

    The weights for a fold, and the choice among a member's candidates, use only that fold's
    training rows, so the scores are not inflated by fitting the weights.
    """
    context, row_indices = plan.context, plan.out_of_fold_indices
    for repeat in range(plan.repeat_count if context.study.ensembles else 0):
        splitter = plan.make_splitter(context.train_sampler, RandomStream.FOLDS + repeat)
        responses = score_table.out_of_fold[:, plan.get_out_of_fold_slice(repeat)]
        for fold_number, fold in enumerate(splitter.folds, start=repeat * plan.fold_count):
            split_index = plan.fold_indices[fold_number]
            inner_scores = score_table[plan.inner_fold_indices[fold_number]]
            is_train, is_validation = (
                np.isin(row_indices, indices, kind="table")
                for indices in splitter.get_split_indices(fold)
            )
            for name, members in context.study.ensembles.items():
                label_index = context.label_indices[name]
                try:
                    _, stacked = _stack_members(plan, members, inner_scores, responses)
                except FitError as error:
                    score_table.failures[split_index, label_index] = str(error)
                    continue
                weights = _fit_weights(plan, stacked[:, is_train], row_indices[is_train])
                response = (weights[:, None, None] * stacked[:, is_validation]).sum(axis=0)
                responses[label_index, is_validation] = response
                predictions = context.build_predictions(
                    response, row_indices[is_validation], True, True, context.train_variance
                )
                scores = [metric.compute_score(predictions) for metric in context.metrics]
                score_table.scores[split_index, label_index] = scores


def fit_ensemble(
    plan: ResamplingPlan, score_table: ScoreTable, name: str, models: dict[str, Model]
) -> Model:
    """Weight the final `models` on all out-of-fold predictions, for the ensemble `name`."""
    context = plan.context
    members = tuple(each for each in context.study.ensembles[name] if each in models)
    fold_scores = score_table[plan.fold_indices]
    names, stacked = _stack_members(plan, members, fold_scores, score_table.out_of_fold)
    weights = _fit_weights(plan, stacked, np.tile(plan.out_of_fold_indices, plan.repeat_count))
    hyperparameters = context.study.models[name][0].hyperparameters
    return build_ensemble(hyperparameters, models, dict(zip(names, weights.tolist(), strict=True)))


def refit_model(training_set: TrainingSet, model: Model) -> Model:
    """Fit the hyperparameters of `model` to other rows. An ensemble keeps its weights."""
    hyperparameters = model.hyperparameters
    if isinstance(model.preprocessor, MemberModels):
        members = model.preprocessor.models.items()
        refitted = {name: refit_model(training_set, member) for name, member in members}
        return build_ensemble(hyperparameters, refitted, get_member_weights(model))
    return fit_model(training_set, hyperparameters, fit_preprocessor(training_set, hyperparameters))


def _stack_members(
    plan: ResamplingPlan, members: tuple[str, ...], tuning_scores: ScoreTable, responses: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return the members that failed in no fold, and their items of `responses`."""
    context, stacked = plan.context, {}
    for name in members:
        label: str | None = name
        if name in context.sweeps:
            candidate, _ = select_best_candidate(context, name, tuning_scores)
            label = None if candidate is None else candidate.label
        if (
            label is not None
            and not np.isnan(response := responses[context.label_indices[label]]).any()
        ):
            stacked[name] = response
    if not stacked or not plan.fold_count:
        raise FitError("No member of the ensemble could be cross-validated.")
    return list(stacked), np.array(list(stacked.values()))


def _fit_weights(
    plan: ResamplingPlan, responses: np.ndarray, row_indices: np.ndarray
) -> np.ndarray:
    if not len(row_indices):  # the earliest fold of ordered rows
        return np.full(len(responses), 1 / len(responses))
    positions = subsample_indices(len(row_indices), MAX_WEIGHTING_ROWS)
    row_indices, context = row_indices[positions], plan.context
    return fit_mixture_weights(
        responses[:, positions], context.target[row_indices], context.get_weights(row_indices)
    )
