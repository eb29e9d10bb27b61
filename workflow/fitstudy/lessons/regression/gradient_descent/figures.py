"""The fitted line at several steps, and the path of its coefficients."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.common.contour_plots import (
    PANEL_HEIGHT,
    add_optimum_marker,
    add_solver_path,
    plot_loss_contours,
)
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, create_axes
from fitstudy.report.plotting.style import TEXT_COLOR

_PLOTTED_STEPS = (1, 10)


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "lines" and "contours"."""
    contours = plot_loss_contours(result["surface"])
    add_solver_path(contours, result["trace"]["path"], label="Gradient descent")
    add_optimum_marker(contours, result["optimum"], "Normal equation")
    return {"lines": _plot_lines(result), "contours": contours}


def _plot_lines(result: LessonResult) -> Axes:
    axes = create_axes(
        "x: CP before evolving, in hundreds", "y: CP after evolving", height=PANEL_HEIGHT
    )
    trace, x_limits = result["trace"], np.array([min(result["x"]), max(result["x"])])
    lines = {step: trace["path"][step] for step in _PLOTTED_STEPS if step < trace["step_count"]}
    lines[trace["step_count"]] = trace["coefficients"]
    for series, (step, (b, w)) in zip(range(len(lines))[::-1], lines.items(), strict=True):
        add_line(axes, x_limits, b + w * x_limits, series, f"Step {step:,}")
    add_points(axes, result["x"], result["y"], color=TEXT_COLOR)
    return axes
