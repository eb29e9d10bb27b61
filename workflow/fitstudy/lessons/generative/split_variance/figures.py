"""The distribution of each model's test accuracy over random splits."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, create_axes
from fitstudy.report.plotting.plots import IntervalRow, plot_intervals


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "histograms" and "ranges"."""
    steps = list(result["steps"].values())
    return {"histograms": _plot_histograms(steps), "ranges": _plot_ranges(steps)}


def _plot_histograms(steps: list[LessonResult]) -> Axes:
    axes = create_axes("Test accuracy", "Random splits", x_scale="percent", y_scale="integer")
    for series, step in enumerate(steps):
        histogram = step["distribution"]["histogram"]
        edges = np.array(histogram["edges"])
        add_line(axes, (edges[:-1] + edges[1:]) / 2, histogram["counts"], series, step["title"])
    axes.set_ylim(bottom=0)
    return axes


def _plot_ranges(steps: list[LessonResult]) -> Axes:
    intervals = [
        IntervalRow(step["title"], *(step["distribution"][key] for key in ("mean", "low", "high")))
        for step in steps
    ]
    axes = plot_intervals(intervals, "Test accuracy", x_scale="percent")
    add_points(axes, [], [], label="Random splits")
    observed = [step["value"] for step in steps]
    label = "The study’s split"
    add_points(axes, observed, range(len(steps)), 1, label, is_hollow=True, markersize=8)
    return axes
