"""Contour plots of a loss over an intercept and a slope, with solver paths."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, create_axes
from fitstudy.report.plotting.style import GRAY_SERIES, MUTED_COLOR, TEXT_COLOR, get_tint

PANEL_HEIGHT = 305  # about the width of the panel, so that a square grid is not distorted
_LEVEL_COUNT = 12
_MARKED_STEP_COUNT = 60


def plot_loss_contours(surface: LessonResult) -> Axes:
    """Plot a result of `LossSurface.compute_grid`, with darker shades for a higher loss.

    The levels are evenly spaced in √(loss - minimum), so a quadratic has equidistant contours.
    """
    axes = create_axes("Intercept b", "Weight w", height=PANEL_HEIGHT)
    intercepts, slopes, losses = surface["intercepts"], surface["slopes"], surface["losses"]
    heights = np.sqrt(np.subtract(losses, np.min(losses)))
    levels = np.linspace(0, heights.max(), _LEVEL_COUNT + 1)
    colors = [get_tint(GRAY_SERIES, 0.3 * level / _LEVEL_COUNT) for level in range(_LEVEL_COUNT)]
    axes.contourf(intercepts, slopes, heights, levels, colors=colors)
    axes.contour(intercepts, slopes, heights, levels[1:-1], colors=MUTED_COLOR, linewidths=0.4)
    axes.set(xlim=(intercepts[0], intercepts[-1]), ylim=(slopes[0], slopes[-1]))
    axes.grid(False)
    return axes


def add_solver_path(axes: Axes, path: list[list[float]], series: int = 0, label: str = "") -> None:
    """Draw `path`, a list of (intercept, slope), with markers on its first steps."""
    intercepts, slopes = np.transpose(path)
    style: dict[str, Any] = {"linestyle": "-", "linewidth": 1.2, "markersize": 3.5}
    style["markevery"] = slice(_MARKED_STEP_COUNT)
    add_line(axes, intercepts, slopes, series, label, has_markers=True, **style)


def add_optimum_marker(axes: Axes, coefficients: list[float], label: str) -> None:
    """Draw a star at `coefficients` (intercept, slope)."""
    style: dict[str, Any] = {"color": TEXT_COLOR, "marker": "*", "markersize": 12, "zorder": 4}
    add_points(axes, coefficients[:1], coefficients[1:], label=label, **style)
