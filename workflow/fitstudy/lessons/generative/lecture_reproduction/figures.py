"""The miscentered Gaussian, its decision boundary, and the accuracy over all column orders."""

from typing import Any

from matplotlib.axes import Axes

from fitstudy.lessons.generative.plots import (
    add_class_scatter,
    add_ellipse,
    create_stat_axes,
    plot_posterior_map,
)
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_legend_entry, create_axes
from fitstudy.report.plotting.style import BORDER_COLOR, get_color, get_line_style


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "ellipses" and "map", and the histograms "qda7" and "lda7"."""
    two_stats = result["two_stats"]
    ellipses = create_stat_axes()
    add_class_scatter(ellipses, two_stats["points"], 0)
    add_ellipse(ellipses, two_stats["ellipses"]["correct"], 0, label="Correct")
    add_ellipse(ellipses, two_stats["ellipses"]["replayed"], 1, label="Replayed", linestyle="--")
    histograms = {
        name: _plot_histogram(step, result["test_row_count"])
        for name, step in result["seven_stats"]["steps"].items()
    }
    limits = [limit for axes in histograms.values() for limit in axes.get_xlim()]
    for axes in histograms.values():
        axes.set_xlim(min(limits), max(limits))
    return {"ellipses": ellipses, "map": plot_posterior_map(two_stats["boundary"]), **histograms}


def _plot_histogram(step: LessonResult, test_row_count: int) -> Axes:
    x_label = f"Test rows right, of {test_row_count:,}"
    axes = create_axes(x_label, "Column orders", x_scale="integer", y_scale="integer")
    axes.bar(step["replayed_counts"], step["order_counts"], color=BORDER_COLOR)
    published_count = step["published_count"] or step["published"] * test_row_count
    reference_counts = {"Correct": step["correct_count"], "Published": published_count}
    for series, (label, count) in enumerate(reference_counts.items()):
        style: dict[str, Any] = {"color": get_color(series), "linestyle": get_line_style(series)}
        axes.axvline(count, **style)
        add_legend_entry(axes, label, **style)
    return axes
