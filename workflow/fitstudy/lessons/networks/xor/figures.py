"""The four points in each feature space, and the boundary and loss curve of the network."""

from matplotlib.axes import Axes

from fitstudy.evaluation.results import DecisionBoundary
from fitstudy.lessons.common.scatter_plots import add_linear_boundary, plot_classes
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, create_axes
from fitstudy.report.plotting.plots import plot_decision_boundary

_CLASS_LABELS = ("Inputs equal", "Inputs differ")
_AXIS_LABELS = {
    "plain": ("x₁", "x₂"),
    "distances": ("Distance from (0, 0)", "Distance from (1, 1)"),
    "cascade": ("First unit, h₁", "Second unit, h₂"),
}


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "plain", "distances", "cascade", "map" and "losses"."""
    figures = {
        name: plot_classes(
            result[name]["features"], result["xor"], _CLASS_LABELS, axis_labels, marker_size=10
        )
        for name, axis_labels in _AXIS_LABELS.items()
    }
    for name in ("distances", "cascade"):
        add_linear_boundary(figures[name], result[name]["coefficients"], "Boundary")
    learned = result["learned"]
    boundary = DecisionBoundary.model_validate(learned["boundary"])
    figures["map"] = plot_decision_boundary(boundary, _CLASS_LABELS)
    figures["losses"] = create_axes(
        "Step (log scale)", "Mean cross-entropy", x_scale="log", height=270
    )
    add_line(figures["losses"], learned["step_indices"], learned["losses"])
    return figures
