"""The published and computed accuracy of each step, and the posterior maps."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.generative.plots import plot_posterior_map
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.formatting import format_percent
from fitstudy.report.plotting.figure import (
    add_legend_entry,
    add_line,
    create_axes,
    set_category_ticks,
)
from fitstudy.report.plotting.style import TEXT_COLOR, get_color, get_tint

_BAR_WIDTH = 0.42  # the steps are 1 apart
_SMALL_FONT_SIZE = 10  # adjacent labels overlap at the default size


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "steps", "qda" and "lda"."""
    maps = {kind: plot_posterior_map(item["boundary"]) for kind, item in result["maps"].items()}
    return {"steps": _plot_steps(result), **maps}


def _plot_steps(result: LessonResult) -> Axes:
    steps = list(result["steps"].values())
    y_label = f"Accuracy on {result['test_row_count']:,} test rows"
    axes = create_axes("Model that tells Water from Normal", y_label, y_scale="percent")
    x = np.arange(len(steps))
    published, computed = ([step[key] for step in steps] for key in ("published", "value"))
    _add_bars(axes, x - _BAR_WIDTH / 2, published, "Published", get_tint(4, 0.4), TEXT_COLOR)
    _add_bars(axes, x + _BAR_WIDTH / 2, computed, "Computed", get_color(0), "white")
    for center, step in zip(x + _BAR_WIDTH / 2, steps, strict=True):
        add_line(axes, [center] * 2, [step["low"], step["high"]], color=TEXT_COLOR, marker="_")
    add_legend_entry(axes, "95% interval", color=TEXT_COLOR)
    set_category_ticks(axes, [step["title"] for step in steps])
    axes.tick_params("x", labelsize=_SMALL_FONT_SIZE)
    axes.set_ylim(0, 1)
    axes.grid(False, axis="x")
    return axes


def _add_bars(
    axes: Axes, x: np.ndarray, accuracies: list[float], label: str, color: str, text_color: str
) -> None:
    axes.bar(x, accuracies, _BAR_WIDTH, color=color)
    add_legend_entry(axes, label, color=color, linestyle="none", marker="s", markersize=10)
    for center, accuracy in zip(x, accuracies, strict=True):
        text = format_percent(accuracy, 0)
        axes.text(center, 0.04, text, ha="center", color=text_color, size=_SMALL_FONT_SIZE)
