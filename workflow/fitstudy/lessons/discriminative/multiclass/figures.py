"""The confusion matrices of all types, which are too wide for an HTML table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import FIGURE_WIDTH, create_axes, wrap_text
from fitstudy.report.plotting.style import TEXT_COLOR, get_tint


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "softmax" and "one_vs_rest"."""
    case = result["all_types"]
    return {
        strategy: _plot_confusion_matrix(np.array(case[strategy]["confusion"]), case["classes"])
        for strategy in ("softmax", "one_vs_rest")
    }


def _plot_confusion_matrix(counts: np.ndarray, classes: list[str]) -> Axes:
    """Plot `counts`, indexed [true][predicted]. A cell is shaded by its fraction of the row."""
    class_count = len(classes)
    axes = create_axes("Predicted type, by its number", "True type", height=15 * class_count + 20)
    for row, column in np.argwhere((counts > 0) | np.eye(class_count, dtype=bool)).tolist():
        count, is_diagonal = counts[row, column], row == column
        strength = 0.1 + 0.5 * count / counts[row].sum() if count else 0
        cell = Rectangle(
            (column - 0.5, row - 0.5),
            width=1,
            height=1,
            facecolor=get_tint(0 if is_diagonal else 1, strength),
            edgecolor=TEXT_COLOR if is_diagonal else "none",
            linewidth=0.5,
        )
        axes.add_patch(cell)
        axes.text(column, row, str(count), ha="center", va="center", fontsize=9)
    names = [wrap_text(name, FIGURE_WIDTH / 4, max_lines=1) for name in classes]
    indices = range(class_count)
    axes.set_xticks(indices, [str(index + 1) for index in indices], fontsize=9)
    axes.set_yticks(indices, [f"{names[index]} {index + 1}" for index in indices], fontsize=10)
    axes.set(xlim=(-0.5, class_count - 0.5), ylim=(class_count - 0.5, -0.5))
    axes.grid(False)
    return axes
