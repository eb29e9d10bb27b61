"""The LDA posterior against w·x + b, and against the posterior of logistic regression."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.generative.plots import add_class_scatter
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_reference_line, create_axes
from fitstudy.report.plotting.style import MUTED_COLOR


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "curve" and "pairs"."""
    lda, logistic = result["posteriors"]["lda"], result["posteriors"]["logistic"]
    curve = create_axes("z = w·x + b, with the derived w and b", "P(Water) by Bayes’ rule")
    grid, probabilities = result["curve"]
    add_line(curve, grid, probabilities, label="σ(z)", color=MUTED_COLOR, linewidth=1)
    _add_test_rows(curve, result["scores"], lda, result["is_water"])
    pairs = create_axes("P(Water), shared covariance", "P(Water), logistic regression")
    add_line(pairs, [0, 1], [0, 1], label="Equal", color=MUTED_COLOR, linewidth=1)
    add_reference_line(pairs, x=0.5, y=0.5)
    _add_test_rows(pairs, lda, logistic, result["is_water"])
    return {"curve": curve, "pairs": pairs}


def _add_test_rows(axes: Axes, x: list[float], y: list[float], is_water: list[bool]) -> None:
    for code in range(2):
        points = np.array([x, y])[:, np.equal(is_water, code)]
        add_class_scatter(axes, list(points), code, markersize=6)
