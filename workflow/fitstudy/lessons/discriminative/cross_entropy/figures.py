"""The two loss surfaces with their solver paths, and each relative loss by step."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.common.contour_plots import (
    add_optimum_marker,
    add_solver_path,
    plot_loss_contours,
)
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, create_axes

_LOSS_TITLES = {"cross_entropy": "Cross-entropy", "squared_error": "Squared error"}


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "progress", "cross_entropy" and "squared_error"."""
    progress = create_axes(
        "Step (log scale)", "Loss, as a share of the first", x_scale="log", y_scale="percent"
    )
    figures = {"progress": progress}
    for series, (name, title) in enumerate(_LOSS_TITLES.items()):
        run = result[name]
        figures[name] = contours = plot_loss_contours(run["surface"])
        add_solver_path(contours, run["path"], series, title)
        add_optimum_marker(contours, run["coefficients"], "End")
        relative_losses = np.divide(run["losses"][1:], run["losses"][0])
        add_line(progress, run["step_indices"][1:], relative_losses, series, title)
    return figures
