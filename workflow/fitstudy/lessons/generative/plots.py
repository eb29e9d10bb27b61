"""Plots of the Water and Normal classes over Defense and Sp. Def."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fitstudy.evaluation.results import DecisionBoundary
from fitstudy.report.plotting.figure import add_line, add_points, create_axes
from fitstudy.report.plotting.plots import plot_decision_boundary

_CLASS_LABELS = ("Normal", "Water")
_AXIS_LABELS = ("Defense", "Sp. Def")


def create_stat_axes() -> Axes:
    """Return empty axes for Defense (x) and Sp. Def (y)."""
    return create_axes(*_AXIS_LABELS, height=250)


def add_class_scatter(axes: Axes, points: Sequence[ArrayLike], code: int, **style: Any) -> None:
    """Draw `points` (x, y) with the marker and the legend entry of the class `code`."""
    x, y = points
    add_points(axes, x, y, code, _CLASS_LABELS[code], **{"markersize": 4, "alpha": 0.6, **style})


def add_ellipse(axes: Axes, points: Sequence[ArrayLike], series: int, **style: Any) -> None:
    """Draw the closed curve `points` (x, y) in the color of `series`."""
    x, y = points
    add_line(axes, x, y, series, **{"linestyle": "solid", **style})


def plot_posterior_map(boundary: dict[str, Any]) -> Axes:
    """Plot the probability of Water from a serialized `DecisionBoundary`."""
    labeled_boundary = DecisionBoundary.model_validate(boundary | {"features": _AXIS_LABELS})
    return plot_decision_boundary(labeled_boundary, _CLASS_LABELS)
