"""Permutation importance: how much worse held-out predictions get when a column is shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitstudy.dataset import Table
from fitstudy.evaluation.comparisons import compare_on_rows
from fitstudy.evaluation.results import FeatureImportance
from fitstudy.metrics.predictions import Predictions
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.scoring import predict_all_classes
from fitstudy.models.ensemble import MemberModels
from fitstudy.models.model import Model
from fitstudy.models.registry import get_model_spec
from fitstudy.progress import count_steps
from fitstudy.statistics.estimate import Estimate
from fitstudy.statistics.random_streams import RandomStream, subsample_indices
from fitstudy.statistics.ratio_estimator import RatioEstimator
from fitstudy_kernels.randomness import draw_permutation

MAX_ROWS = 5_000
MAX_CELLS = 1_000_000  # rows × columns of the table that is predicted once for each permutation
MIN_ROWS = 200  # even if that exceeds MAX_CELLS
MAX_REPEATS = 10
MAX_PERMUTED_ROWS = 10_000  # rows × repeats for one feature
MAX_COSTLY_ROWS = 100_000  # rows × repeats × features, for a model that is slow to predict
MIN_COSTLY_ROWS = 1_000  # even if that exceeds MAX_COSTLY_ROWS
MAX_FEATURES = 100  # more are first reduced to this many by permuting them in blocks


class HeldOutFit(NamedTuple):
    """A model, and table rows that it was not fitted to."""

    model: Model
    row_indices: np.ndarray


def compute_importance(
    context: StudyContext, fits: Sequence[HeldOutFit]
) -> list[FeatureImportance]:
    """Return the importance of each column that the models read, the largest first.

    `fits` is one model with the test rows, or the same hyperparameters fitted to several folds.
    The result is empty if the study's metric is undefined on these rows.
    """
    permuter = _ColumnPermuter(context, fits)
    if np.isnan(permuter.score) or not permuter.clusterings:
        return []
    names = [column.name for column in fits[0].model.columns]
    while len(names) > MAX_FEATURES:
        names = _screen_features(permuter, names)
    importances = [
        FeatureImportance(feature=name, estimate=permuter.estimate_importance(name))
        for name in count_steps(names)
    ]
    return sorted(importances, key=lambda importance: -importance.estimate.value)


def _screen_features(permuter: _ColumnPermuter, names: list[str]) -> list[str]:
    """Permute `names` in blocks, and keep the more important half of the blocks."""
    blocks = [block.tolist() for block in np.array_split(np.array(names, object), MAX_FEATURES)]
    if len(names) <= 2 * MAX_FEATURES:
        blocks = [[name] for name in names]
    metric = permuter.context.metric
    scores = [metric.sign * metric.compute_score(permuter.predict_permuted(b, 0)) for b in blocks]
    retained_count = MAX_FEATURES if len(blocks) == len(names) else len(blocks) // 2
    retained = np.sort(np.argsort(scores, kind="stable")[:retained_count])
    return [name for index in retained for name in blocks[index]]


class _ColumnPermuter:
    """Holds a copy of the held-out rows, and predicts them with some columns permuted."""

    def __init__(self, context: StudyContext, fits: Sequence[HeldOutFit]) -> None:
        self.context, self.models = context, [fit.model for fit in fits]
        max_rows = min(MAX_ROWS, max(MIN_ROWS, MAX_CELLS // len(context.table.columns)))
        max_permuted_rows = MAX_PERMUTED_ROWS
        if _is_costly(model := self.models[0]):
            max_permuted_rows = MAX_COSTLY_ROWS // min(len(model.columns), MAX_FEATURES)
            max_rows = min(max_rows, max(MIN_COSTLY_ROWS, max_permuted_rows // 4))
        parts = [
            fit.row_indices[subsample_indices(len(fit.row_indices), max_rows // len(fits))]
            for fit in fits
        ]
        self.row_indices = np.concatenate(parts)
        row_count = len(self.row_indices)
        self.parts = np.split(np.arange(row_count), np.cumsum([len(part) for part in parts[:-1]]))
        self.table = Table(context.table.columns, context.table.values[self.row_indices])
        repeat_count = max(
            1, min(MAX_REPEATS, min(MAX_PERMUTED_ROWS, max_permuted_rows) // row_count)
        )
        self.permutations = [_draw_cycle(row_count, repeat) for repeat in range(repeat_count)]
        self.clusterings = context.list_clusterings(self.row_indices)
        self.predictions = self.predict_permuted([], 0)
        self.score = context.metric.compute_score(self.predictions)

    def predict_permuted(self, names: Sequence[str], repeat: int) -> Predictions:
        context, values = self.context, self.table.values
        column_indices = [self.table.column_indices[name] for name in names]
        original = values[:, column_indices]
        values[:, column_indices] = original[self.permutations[repeat]]
        responses = [
            predict_all_classes(model, context.classes, self.table, part)
            for model, part in zip(self.models, self.parts, strict=True)
        ]
        values[:, column_indices] = original
        return context.build_predictions(
            np.concatenate(responses),
            self.row_indices,
            self.models[0].is_probabilistic,
            with_ranking=context.metric.needs_ranking,
        )

    def estimate_importance(self, name: str) -> Estimate:
        metric = self.context.metric
        original = metric.build_estimator(self.predictions)
        changes = np.zeros(len(self.row_indices))
        for repeat, permutation in enumerate(self.permutations):
            difference = metric.build_estimator(self.predict_permuted([name], repeat)) - original
            changes += difference.numerators
            # A row affects the score twice: it receives a value, and gives its own to another row.
            changes[permutation] += difference.influences * difference.denominators.sum()
        numerators = original.numerators + changes / len(self.permutations)
        pair: tuple[RatioEstimator, ...] = (replace(original, numerators=numerators), original)
        first, second = pair[:: -metric.sign]
        return compare_on_rows(metric, self.clusterings, first, second).difference


def _is_costly(model: Model) -> bool:
    if isinstance(model.preprocessor, MemberModels):
        return any(map(_is_costly, model.preprocessor.models.values()))
    return get_model_spec(model.hyperparameters.kind).is_costly


def _draw_cycle(row_count: int, repeat: int) -> np.ndarray:
    """Return a random permutation in which no row keeps its own value."""
    order = draw_permutation(row_count, 0, RandomStream.IMPORTANCE + repeat)
    permutation = np.empty_like(order)
    permutation[order] = np.roll(order, 1)
    return permutation
