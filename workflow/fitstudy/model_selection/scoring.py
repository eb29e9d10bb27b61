"""Fit candidates to some rows of a study and score them on others."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fitstudy.dataset import Table
from fitstudy.errors import FitError
from fitstudy.metrics.base import MetricSpec
from fitstudy.metrics.predictions import Predictions
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.models.fitting import fit_model
from fitstudy.models.model import Model
from fitstudy.models.registry import resolve_model_spec
from fitstudy.models.training_set import TrainingSet
from fitstudy.progress import count_steps
from fitstudy.study.schema import Candidate


class ScoringTarget(NamedTuple):
    """Rows to score, and the index in a `ScoreTable` that receives their scores."""

    split_index: int
    row_indices: np.ndarray
    # If not None, the response at `stored_positions` goes to these rows of `out_of_fold`.
    out_of_fold_rows: np.ndarray | None = None
    stored_positions: np.ndarray | None = None


def predict_all_classes(
    model: Model, classes: tuple[str, ...], table: Table, row_indices: np.ndarray | None = None
) -> np.ndarray:
    """Return the response with a column for each of `classes`. Unseen classes never win."""
    response = model.predict_response(table, row_indices)
    if len(model.classes) == len(classes):
        return response
    widened = np.full((len(response), len(classes)), 0.0 if model.is_probabilistic else -np.inf)
    widened[:, [classes.index(name) for name in model.classes]] = response
    return widened


def predict_rows(
    context: StudyContext,
    model: Model,
    row_indices: np.ndarray,
    with_ranking: bool = True,
    target_variance: float = 0.0,
) -> Predictions:
    """Predict `row_indices` of the study's table. See `Predictions` for the other parameters."""
    response = predict_all_classes(model, context.classes, context.table, row_indices)
    predictions = context.build_predictions(
        response, row_indices, model.is_probabilistic, with_ranking, target_variance
    )
    if not resolve_model_spec(model.hyperparameters).predicts_labels:
        predictions.discard_label_scores()
    return predictions


def fit_and_score(
    context: StudyContext,
    candidates: Iterable[Candidate],
    train_indices: np.ndarray,
    targets: Sequence[ScoringTarget],
    score_table: ScoreTable,
    metrics: Sequence[MetricSpec],
    target_variance: float = 0.0,
) -> None:
    """Fit each candidate to `train_indices`, and write its scores or failure to `score_table`."""
    training_set = TrainingSet(context.dataset, train_indices)
    with_ranking = any(metric.needs_ranking for metric in metrics)
    for candidate in count_steps(candidates):
        label_index = context.label_indices[candidate.label]
        try:
            model = fit_model(training_set, candidate.hyperparameters)
            for split_index, row_indices, out_of_fold_rows, stored_positions in targets:
                predictions = predict_rows(
                    context, model, row_indices, with_ranking, target_variance
                )
                score_table.scores[split_index, label_index] = [
                    metric.compute_score(predictions) if metric in metrics else np.nan
                    for metric in context.metrics
                ]
                if out_of_fold_rows is not None:
                    response = predictions.response[stored_positions]
                    score_table.out_of_fold[label_index, out_of_fold_rows] = response
        except FitError as error:
            for target in targets:
                score_table.failures[target.split_index, label_index] = str(error)
