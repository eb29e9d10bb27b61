"""The decision boundaries without and with the distant blob, and the three classes."""

from matplotlib.axes import Axes

from fitstudy.lessons.common.scatter_plots import add_linear_boundary, plot_classes
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.style import get_color


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "near" and "all", which have the same limits, and "three"."""
    figures = {name: _plot_boundaries(result[name]) for name in ("near", "all")}
    figures["near"].set(xlim=figures["all"].get_xlim(), ylim=figures["all"].get_ylim())
    three_classes = result["three_classes"]
    figures["three"] = plot_classes(three_classes["x"], three_classes["y"], "ABC", height=160)
    return figures


def _plot_boundaries(case: LessonResult) -> Axes:
    axes = plot_classes(case["x"], case["y"], ("Class −1", "Class +1"))
    add_linear_boundary(axes, case["least_squares"]["coefficients"], "Least squares")
    logistic = case["logistic"]["coefficients"]
    add_linear_boundary(axes, logistic, "Logistic regression", color=get_color(2), linestyle="--")
    return axes
