"""The clusters over two stats, and the inertia by number of clusters."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, create_axes


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "clusters" and "left" (the inertia)."""
    return {"clusters": _plot_clusters(result), "left": _plot_inertia(result)}


def _plot_clusters(result: LessonResult) -> Axes:
    axes = create_axes("Defense", "Speed", height=250)
    column_indices = [result["stats"].index(name) for name in ("defense", "speed")]
    for series, cluster in enumerate(result["clusters"]):
        x, y = np.array(cluster["stats"])[:, column_indices].T
        add_points(axes, x, y, series, f"Cluster {series + 1}", markersize=3.5, alpha=0.8)
    return axes


def _plot_inertia(result: LessonResult) -> Axes:
    axes = create_axes(
        "Clusters k", "Scatter left", x_scale="integer", y_scale="percent", height=250
    )
    x, y = result["cluster_counts"], result["inertia_fractions"]
    add_line(axes, x, y, label="k-means", has_markers=True)
    x, y = [result["type_count"]], [result["type_inertia_fraction"]]
    add_points(axes, x, y, 1, "Grouped by type", markersize=8)
    axes.set_ylim(0, 1.05)
    return axes
