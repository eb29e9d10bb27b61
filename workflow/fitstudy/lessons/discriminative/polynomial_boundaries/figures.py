"""The decision boundary of each model, and the log loss by penalty."""

from matplotlib.axes import Axes
from matplotlib.patches import Circle

from fitstudy.evaluation.results import DecisionBoundary
from fitstudy.lessons.common.curve_plots import mark_minimum
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.formatting import SPLIT_TITLES
from fitstudy.report.plotting.figure import add_legend_entry
from fitstudy.report.plotting.plots import plot_decision_boundary, plot_validation_curve
from fitstudy.report.plotting.style import TEXT_COLOR


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return one figure for each key of `result["models"]`, and the figure "sweep"."""
    figures = {
        name: _plot_boundary(model, result["radius"]) for name, model in result["models"].items()
    }
    figures["sweep"] = plot_validation_curve(
        [candidate["l2"] for candidate in result["sweep"]],
        {
            SPLIT_TITLES[split]: [candidate[split]["log_loss"] for candidate in result["sweep"]]
            for split in ("train", "test")
        },
        x_label="Penalty α (log scale)",
        y_label="Mean cross-entropy (log scale)",
        x_scale="log",
        y_scale="log",
        height=305,
    )
    best = result["models"]["best"]
    mark_minimum(figures["sweep"], best["l2"], best["test"]["log_loss"], "Least test loss")
    return figures


def _plot_boundary(model: LessonResult, radius: float) -> Axes:
    boundary = DecisionBoundary.model_validate(model["boundary"])
    axes = plot_decision_boundary(boundary, ("Outer", "Inner"), height=305)
    axes.add_patch(Circle((0, 0), radius, fill=False, color=TEXT_COLOR, linestyle=":"))
    add_legend_entry(axes, "True boundary", color=TEXT_COLOR, linestyle=":", linewidth=1)
    return axes
