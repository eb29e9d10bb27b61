"""The loss contours and the solver path for each unit of CP."""

from matplotlib.axes import Axes

from fitstudy.lessons.common.contour_plots import (
    add_optimum_marker,
    add_solver_path,
    plot_loss_contours,
)
from fitstudy.lessons.serialization import LessonResult

_MAX_PLOTTED_STEPS = 250


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "recorded", "hundreds" and "standardised"."""
    figures = {}
    for name, run in zip(("recorded", "hundreds", "standardised"), result["runs"], strict=True):
        figures[name] = axes = plot_loss_contours(run["surface"])
        is_truncated = run["step_count"] > _MAX_PLOTTED_STEPS
        label = f"First {_MAX_PLOTTED_STEPS} steps" if is_truncated else "Every step"
        add_solver_path(axes, run["path"][: _MAX_PLOTTED_STEPS + 1], label=label)
        add_optimum_marker(axes, run["optimum"], "Minimum")
    return figures
