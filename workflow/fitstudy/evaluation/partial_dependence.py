"""Partial dependence: the mean prediction when one feature is set to each value of a grid."""

import numpy as np

from fitstudy.dataset import Table
from fitstudy.evaluation.results import PartialDependence
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.scoring import predict_all_classes
from fitstudy.models.model import Model
from fitstudy.statistics.numeric import drop_nan
from fitstudy.statistics.random_streams import subsample_indices

MAX_ROWS = 500
GRID_SIZE = 20
GRID_QUANTILES = (0.025, 0.975)
MAX_LEVELS = 12
MAX_CLASSES = 8


def compute_partial_dependence(context: StudyContext, model: Model, name: str) -> PartialDependence:
    """Average the predictions of `model` over training rows, for a grid of the column `name`."""
    train_indices, levels = context.train_indices, context.table.get_column(name).levels
    observed = drop_nan(context.table[name][train_indices])
    grid = _build_grid(observed, is_categorical=levels is not None)
    row_indices = train_indices[subsample_indices(len(train_indices), MAX_ROWS)]
    table = Table(context.table.columns, context.table.values[row_indices])
    means = np.empty((len(grid), len(context.classes) or 1))
    for index, value in enumerate(grid):
        table[name][:] = value
        means[index] = predict_all_classes(model, context.classes, table).mean(axis=0)
    return PartialDependence(
        feature=name,
        values=[] if levels else grid.tolist(),
        levels=[levels[int(code)] for code in grid] if levels else [],
        is_probability=model.is_probabilistic,
        curves=_select_curves(context, model, means),
    )


def _build_grid(observed: np.ndarray, is_categorical: bool) -> np.ndarray:
    values, counts = np.unique(observed, return_counts=True)
    if is_categorical:
        return np.sort(values[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
    if len(values) <= GRID_SIZE:
        return values
    low, high = np.quantile(observed, GRID_QUANTILES)
    start, stop = (low, high) if low < high else (values[0], values[-1])
    return np.linspace(start, stop, GRID_SIZE)


def _select_curves(
    context: StudyContext, model: Model, means: np.ndarray
) -> dict[str, list[float]]:
    if not context.classes:
        return {context.study.target: means[:, 0].tolist()}
    if len(context.classes) == 2:
        positive = context.positive_index
        curve = means[:, positive] - (0 if model.is_probabilistic else means[:, 1 - positive])
        return {context.classes[positive]: curve.tolist()}
    counts = np.array(context.count_classes(context.train_indices))
    frequent = np.sort(np.argsort(-counts, kind="stable")[:MAX_CLASSES])
    return {context.classes[index]: means[:, index].tolist() for index in frequent if counts[index]}
