"""The ellipses of the full and of the diagonal covariance of each class."""

from matplotlib.axes import Axes

from fitstudy.lessons.generative.plots import add_class_scatter, add_ellipse, create_stat_axes
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_legend_entry
from fitstudy.report.plotting.style import TEXT_COLOR


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figure "ellipses"."""
    axes = create_stat_axes()
    for code, gaussian in enumerate(result["classes"]):
        add_class_scatter(axes, gaussian["points"], code, alpha=0.35)
        add_ellipse(axes, gaussian["diagonal_ellipse"], code)
        add_ellipse(axes, gaussian["full_ellipse"], code, linestyle="dashed", linewidth=1)
    add_legend_entry(axes, "Naive", color=TEXT_COLOR)
    add_legend_entry(axes, "Full", color=TEXT_COLOR, linestyle="dashed", linewidth=1)
    return {"ellipses": axes}
