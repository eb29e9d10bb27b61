"""The solver path of each learning rate, and their losses by step."""

from matplotlib.axes import Axes

from fitstudy.lessons.common.contour_plots import (
    PANEL_HEIGHT,
    add_optimum_marker,
    add_solver_path,
    plot_loss_contours,
)
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_reference_line, create_axes

_LOSS_STEPS = slice(101)
_DIVERGENT_STEPS = slice(7)
_SERIES = (2, 0, 1)  # series 1 is orange, for the rate that diverges


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "losses", "small", "suitable" and "large"."""
    losses = create_axes("Step", "Loss (log scale)", y_scale="log", height=PANEL_HEIGHT)
    figures = {"losses": losses}
    for series, run in zip(_SERIES, result["runs"], strict=True):
        name = run["name"]
        add_line(losses, run["step_indices"][_LOSS_STEPS], run["losses"][_LOSS_STEPS], series, name)
        figures[name.lower()] = contours = plot_loss_contours(result["surface"])
        path = run["path"][_DIVERGENT_STEPS] if run["status"] == "diverged" else run["path"]
        add_solver_path(contours, path, series, name)
        add_optimum_marker(contours, result["optimum"], "Minimum")
    add_reference_line(losses, y=result["minimum_loss"], label="Minimum")
    initial_loss = result["runs"][0]["losses"][0]
    losses.set_ylim(max(result["minimum_loss"] / 2, initial_loss / 1e6), 20 * initial_loss)
    return figures
