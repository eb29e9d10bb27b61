"""Plot types that study pages and lessons share.

Each `plot_` function passes `**options` to `create_axes` and returns the axes, not yet finalized.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fitstudy.evaluation.results import DecisionBoundary, RegressionCurves, ScatterPoints
from fitstudy.report.plotting.figure import (
    FIGURE_WIDTH,
    add_line,
    add_points,
    create_axes,
    set_category_ticks,
    wrap_text,
)
from fitstudy.report.plotting.style import (
    COLOR_COUNT,
    LINE_HEIGHT,
    MUTED_COLOR,
    TEXT_COLOR,
    get_tint,
)

MAX_LEGEND_CLASSES = 20
_TINT_STRENGTHS = (0.34, 0.2, 0.08)
_PROBABILITY_LEVELS = (-1, 0.1, 0.3, 0.5, 0.7, 0.9, 2)  # the ends allow for rounding error
_REGION_LABEL_STYLE: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "clip_on": True,
    "bbox": {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
}


class IntervalRow(NamedTuple):
    """One row of `plot_intervals`. Without `low` and `high`, only the value is drawn."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    series: int = 0


def plot_intervals(rows: Sequence[IntervalRow], x_label: str, **options: Any) -> Axes:
    """Plot each row as a point on its interval, from top to bottom at y = 0, 1, 2, …."""
    labels = [wrap_text(row.label, 0.36 * FIGURE_WIDTH, max_lines=4) for row in rows]
    row_height = LINE_HEIGHT * (2 + max(label.count("\n") for label in labels))
    axes = create_axes(x_label, height=row_height * len(rows), **options)
    for index, (_, value, low, high, series) in enumerate(rows):
        if low is not None and high is not None:
            add_line(axes, [low, high], [index, index], series, linestyle="-", linewidth=2)
        add_points(axes, [value], [index], series, markersize=7)
    axes.set_yticks(range(len(rows)), labels, color=TEXT_COLOR)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)
    return axes


def plot_validation_curve(
    values: Sequence[float] | Sequence[str], curves: Mapping[str, ArrayLike], **options: Any
) -> Axes:
    """Plot scores against the `values` of one hyperparameter, which are numbers or names.

    `curves` maps each legend label to one score per value. A NaN score interrupts the line.
    """
    axes = create_axes(**options)
    is_categorical = any(isinstance(value, str) for value in values)
    x = range(len(values)) if is_categorical else values
    for series, (label, scores) in enumerate(curves.items()):
        add_line(axes, x, scores, series, label, has_markers=True)
    if is_categorical:
        set_category_ticks(axes, [str(value) for value in values])
    return axes


def plot_regression_curves(curves: RegressionCurves, target: str, **options: Any) -> Axes:
    """Plot fitted curves over the data. The data set the y limits, so a curve may be clipped."""
    axes = create_axes(curves.feature, target, **options)
    x, y, is_test = map(np.asarray, (curves.points.x, curves.points.y, curves.points.is_test))
    style: dict[str, Any] = {"color": TEXT_COLOR, "marker": "o", "markersize": _get_marker_size(x)}
    for label, mask, is_hollow in (
        ("Training rows", ~is_test, False),
        ("Test rows", is_test, True),
    ):
        if mask.any():
            add_points(axes, x[mask], y[mask], label=label, is_hollow=is_hollow, **style)
    for series, (label, fitted) in enumerate(curves.fitted.items()):
        add_line(axes, curves.x, fitted, series, label)
    margin = 0.15 * np.ptp(y) or 1
    axes.set_ylim(y.min() - margin, y.max() + margin)
    return axes


def plot_decision_boundary(
    boundary: DecisionBoundary, classes: Sequence[str], **options: Any
) -> Axes:
    """Plot the predicted class over two features; for two classes, shade it by probability."""
    options.setdefault("height", 250)
    axes = create_axes(*boundary.features, **options)
    grid = (boundary.x, boundary.y)
    if len(classes) == 2 and boundary.probability is not None:
        colors = [get_tint(0, strength) for strength in _TINT_STRENGTHS]
        colors += [get_tint(1, strength) for strength in reversed(_TINT_STRENGTHS)]
        # `boundary.probability` may be that of either class, but the colors follow the class index.
        confidence = 0.5 + np.abs(np.subtract(boundary.probability, 0.5))
        second_class_probability = np.where(boundary.predicted, confidence, 1 - confidence)
        axes.contourf(*grid, second_class_probability, _PROBABILITY_LEVELS, colors=colors)
        if np.min(boundary.probability) < 0.5 < np.max(boundary.probability):
            axes.contour(*grid, boundary.probability, [0.5], colors=TEXT_COLOR, linewidths=1.4)
    else:
        _add_class_regions(axes, boundary, classes)
    add_class_points(axes, boundary.points, classes)
    axes.set(xlim=(boundary.x[0], boundary.x[-1]), ylim=(boundary.y[0], boundary.y[-1]))
    axes.grid(False)
    return axes


def add_class_points(axes: Axes, points: ScatterPoints, classes: Sequence[str]) -> None:
    """Draw `points` with one series per class, and test rows as hollow markers."""
    x, y, is_test, codes = map(np.asarray, (points.x, points.y, points.is_test, points.classes))
    size = _get_marker_size(x)
    for code in np.unique(codes).tolist():
        label = classes[code] if len(classes) <= MAX_LEGEND_CLASSES else ""
        train, test = (codes == code) & ~is_test, (codes == code) & is_test
        add_points(axes, x[train], y[train], code, label, markersize=size)
        add_points(axes, x[test], y[test], code, is_hollow=True, markersize=size)
    if is_test.any():
        add_points(axes, [], [], label="Hollow: test rows", is_hollow=True, color=MUTED_COLOR)


def _add_class_regions(axes: Axes, boundary: DecisionBoundary, classes: Sequence[str]) -> None:
    """Fill the region of each predicted class, and label it if the colors repeat."""
    predicted = np.asarray(boundary.predicted)
    for code in np.unique(predicted).tolist():
        mask = predicted == code
        colors = [get_tint(code, 0.2)]
        region = axes.contourf(boundary.x, boundary.y, 1.0 * mask, (0.5, 2), colors=colors)
        region.set(edgecolor=MUTED_COLOR, linewidth=0.6, antialiased=True)
        if COLOR_COUNT < len(classes) <= MAX_LEGEND_CLASSES:
            cells = np.argwhere(mask)
            row, column = cells[np.square(cells - cells.mean(axis=0)).sum(axis=1).argmin()]
            label = wrap_text(classes[code], 60, max_lines=1)
            axes.text(boundary.x[column], boundary.y[row], label, **_REGION_LABEL_STYLE)


def _get_marker_size(x: np.ndarray) -> float:
    return 5.5 if len(x) <= 100 else 4.5
