"""Evaluate models of one or two numeric features on a grid, for plotting."""

import numpy as np

from fitstudy.dataset import Table
from fitstudy.errors import FitError
from fitstudy.evaluation.diagnostics import MAX_SCATTER_POINTS
from fitstudy.evaluation.results import DecisionBoundary, RegressionCurves, ScatterPoints
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.scoring import predict_all_classes
from fitstudy.models.model import Model
from fitstudy.statistics.random_streams import subsample_indices

BOUNDARY_GRID_SIZE = 80
CURVE_GRID_SIZE = 200
AXIS_MARGIN = 0.04  # as a fraction of the range, on each side


def compute_decision_boundary(context: StudyContext, model: Model) -> DecisionBoundary | None:
    """Return the grid of a classifier, or None unless it reads exactly two numeric columns."""
    names = _list_numeric_features(model)
    if len(names) != 2 or not len(row_indices := _sample_complete_rows(context, names)):
        return None
    x, y = (_build_axis(context.table[name][row_indices], BOUNDARY_GRID_SIZE) for name in names)
    grid = Table(model.columns, np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))]))
    if (response := _predict_grid(context, model, grid)) is None:
        return None
    response = response.reshape(len(y), len(x), -1)
    probability = (
        response[..., context.positive_index] if len(context.classes) == 2 else response.max(axis=2)
    )
    return DecisionBoundary(
        features=names,
        x=x.tolist(),
        y=y.tolist(),
        predicted=response.argmax(axis=2).tolist(),
        probability=probability.round(4).tolist() if model.is_probabilistic else None,
        points=_collect_points(context, row_indices, *names),
    )


def compute_regression_curves(
    context: StudyContext, name: str, models: dict[str, Model]
) -> RegressionCurves | None:
    """Return a curve for each candidate of `name`, or None unless it reads one numeric column."""
    names = _list_numeric_features(models[name])
    if len(names) != 1 or not len(row_indices := _sample_complete_rows(context, names)):
        return None
    x = _build_axis(context.table[names[0]][row_indices], CURVE_GRID_SIZE)
    grid = Table(models[name].columns, x.reshape(-1, 1))
    labels = [candidate.label for candidate in context.study.models[name]]
    responses = {
        label: _predict_grid(context, models[label], grid)
        for label in labels
        if label in models and _list_numeric_features(models[label]) == names
    }
    return RegressionCurves(
        feature=names[0],
        x=x.tolist(),
        fitted={label: y[:, 0].tolist() for label, y in responses.items() if y is not None},
        points=_collect_points(context, row_indices, names[0], context.study.target),
    )


def _predict_grid(context: StudyContext, model: Model, grid: Table) -> np.ndarray | None:
    """Return None on overflow, which can occur on the grid even if it does not on the rows."""
    try:
        return predict_all_classes(model, context.classes, grid)
    except FitError:
        return None


def _list_numeric_features(model: Model) -> list[str]:
    """Return the columns of `model`, or none if any of them is categorical."""
    is_numeric = all(column.levels is None for column in model.columns)
    return [column.name for column in model.columns] if is_numeric else []


def _sample_complete_rows(context: StudyContext, names: list[str]) -> np.ndarray:
    row_indices = subsample_indices(len(context.table), MAX_SCATTER_POINTS)
    has_missing = np.isnan([context.table[name][row_indices] for name in names]).any(axis=0)
    return row_indices[~has_missing]


def _build_axis(values: np.ndarray, size: int) -> np.ndarray:
    margin = AXIS_MARGIN * (np.ptp(values) or abs(values[0]) or 1.0)
    return np.linspace(values.min() - margin, values.max() + margin, size)


def _collect_points(
    context: StudyContext, row_indices: np.ndarray, x_name: str, y_name: str
) -> ScatterPoints:
    return ScatterPoints(
        x=context.table[x_name][row_indices].tolist(),
        y=context.table[y_name][row_indices].tolist(),
        is_test=np.isin(row_indices, context.test_indices, kind="table").tolist(),
        classes=context.target[row_indices].astype(int).tolist() if context.classes else [],
    )
