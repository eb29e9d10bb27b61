import math

import matplotlib
import pytest
from matplotlib.figure import Figure

from fitstudy.report.plotting.figure import finalize_figure, use_style
from fitstudy.report.plotting.plots import IntervalRow, plot_intervals, plot_validation_curve
from fitstudy.report.plotting.svg import render_svg
from fitstudy.report.study.figures import (
    clip_training_errors,
    draw_figures,
    get_metric_axis_options,
)


def test_figures_are_matplotlib_figures_independent_of_rc_params(build_view_model):
    view_model = build_view_model()
    figures = draw_figures(view_model)
    assert {type(figure) for figure in figures.values()} == {Figure}
    expected = {name: render_svg(figure) for name, figure in figures.items()}
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red"}):
        actual = {name: render_svg(figure) for name, figure in draw_figures(view_model).items()}
    assert actual == expected


@use_style()
def test_near_zero_training_error_is_clipped():
    held_out_scores = [1.0, 500.0]
    curves = {"train": [0.5, 1e-13], "test": held_out_scores}
    options = get_metric_axis_options("y", "rmse", held_out_scores)
    axes = plot_validation_curve([1, 2], curves, x_label="degree", **options)
    clip_training_errors(axes, held_out_scores)
    low, high = axes.get_ylim()
    assert axes.get_yscale() == "log"
    assert 1e-3 < low < 0.5 < 500 < high


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values", [(0, 0), (1, 1e300), (1, 1e150), (1e-300, 1e-290), (math.nan, math.nan)]
)
def test_extreme_scores_give_small_valid_figure(values):
    rows = [IntervalRow("model", value) for value in values]
    with use_style():
        figure = finalize_figure(
            plot_intervals(rows, **get_metric_axis_options("x", "rmse", values))
        )
    svg = render_svg(figure)
    assert "nan" not in svg
    assert len(svg) < 10_000
