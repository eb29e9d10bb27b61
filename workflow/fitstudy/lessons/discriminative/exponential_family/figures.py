"""The mean that each family predicts for the same 0/1 target."""

from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, create_axes
from fitstudy.report.plotting.style import MUTED_COLOR


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figure "means"."""
    negative, positive = result["classes"]
    axes = create_axes(f"{result['stat']}, standardised", f"0 for {negative}, 1 for {positive}")
    add_points(axes, result["x"], result["y"], color=MUTED_COLOR, marker="|", markeredgewidth=0.8)
    add_line(axes, result["grid"], result["linear"]["curve"], 0, "Gaussian: linear")
    add_line(axes, result["grid"], result["logistic"]["curve"], 1, "Bernoulli: logistic")
    return {"means": axes}
