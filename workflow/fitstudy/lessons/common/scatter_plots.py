"""Scatter plots of classes in two dimensions, and linear decision boundaries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fitstudy.report.plotting.figure import add_legend_entry, add_points, create_axes
from fitstudy.report.plotting.style import TEXT_COLOR


def plot_classes(
    points: ArrayLike,
    class_codes: ArrayLike,
    classes: Sequence[str],
    axis_labels: tuple[str, str] = ("x₁", "x₂"),
    marker_size: float = 5,
    height: float = 220,
) -> Axes:
    """Plot `points`, of shape (row_count, 2), by their `class_codes` (indices into `classes`).

    The axis limits are fixed to the points, so that a boundary added later does not change them.
    """
    axes = create_axes(*axis_labels, height=height)
    for code, name in enumerate(classes):
        x, y = np.asarray(points)[np.asarray(class_codes) == code].T
        add_points(axes, x, y, code, name, markersize=marker_size)
    axes.margins(0.1)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    return axes


def add_linear_boundary(
    axes: Axes, coefficients: Sequence[float], label: str = "", **style: Any
) -> None:
    """Draw the line b + w₁x₁ + w₂x₂ = 0 for `coefficients` (b, w₁, w₂), with a Line2D `style`."""
    b, w1, w2 = coefficients
    x, y = -b * np.array([w1, w2]) / (w1 * w1 + w2 * w2)  # the point nearest to the origin
    style = {"color": TEXT_COLOR, **style}
    axes.axline((x, y), (x - w2, y + w1), **style)
    add_legend_entry(axes, label, **style)
