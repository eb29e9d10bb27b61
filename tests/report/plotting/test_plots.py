import numpy as np
import pytest

from fitstudy.evaluation.results import DecisionBoundary, RegressionCurves, ScatterPoints
from fitstudy.report.plotting.plots import plot_decision_boundary, plot_regression_curves
from fitstudy.report.plotting.style import get_color, get_marker

POINTS = ScatterPoints(x=[0, 1], y=[0, 1], is_test=[False, True], classes=[0, 1])


def test_decision_boundary_is_contour_at_probability_one_half():
    x, y = np.linspace(0, 1, 11), np.linspace(0, 1, 7)
    probability = (x + 3 * y[:, None]) / 4
    grid = {"x": x, "y": y, "predicted": (probability > 0.5).tolist(), "probability": probability}
    axes = plot_decision_boundary(
        DecisionBoundary(features=("x", "y"), points=POINTS, **grid), "ab"
    )
    (line,) = axes.collections[-1].get_paths()
    assert line.vertices[:, 0] + 3 * line.vertices[:, 1] == pytest.approx(2)


@pytest.mark.parametrize("probability", [[0.05, 0.45], [0.95, 0.55]])
def test_shading_has_color_of_predicted_class_for_either_positive_class(probability):
    grid = {"x": [0, 1], "y": [0, 1], "predicted": [[0, 0]] * 2, "probability": [probability] * 2}
    axes = plot_decision_boundary(
        DecisionBoundary(features=("x", "y"), points=POINTS, **grid), "ab"
    )
    is_filled = [len(path.vertices) > 0 for path in axes.collections[0].get_paths()]
    assert is_filled == [True] * 3 + [False] * 3


def test_regions_are_labeled_if_colors_repeat():
    grid = {"x": [0, 1], "y": [0, 1], "predicted": [[0, 7]] * 2, "probability": None}
    boundary = DecisionBoundary(features=("x", "y"), points=POINTS, **grid)
    axes = plot_decision_boundary(boundary, "abcdefgh")
    assert {text.get_text(): text.get_position()[0] for text in axes.texts} == {"a": 0, "h": 1}


def test_diverging_curve_does_not_change_limits():
    curves = RegressionCurves(feature="x", x=[0, 1], fitted={"diverging": [0, 1e9]}, points=POINTS)
    low, high = plot_regression_curves(curves, "y").get_ylim()
    assert -1 < low < 0 < 1 < high < 2


def test_seventy_series_have_distinct_styles():
    assert len({(get_color(series), get_marker(series)) for series in range(70)}) == 70
