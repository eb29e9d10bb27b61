"""Annotations of error curves."""

from matplotlib.axes import Axes

from fitstudy.report.plotting.figure import add_points
from fitstudy.report.plotting.style import TEXT_COLOR


def mark_minimum(axes: Axes, x: float, y: float, label: str) -> None:
    """Draw a ring around the point (`x`, `y`), with the legend entry `label`."""
    add_points(
        axes,
        [x],
        [y],
        label=label,
        color=TEXT_COLOR,
        marker="o",
        markersize=13,
        markerfacecolor="none",
        markeredgewidth=1.4,
    )
