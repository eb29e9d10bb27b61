import random
from itertools import combinations
from xml.etree import ElementTree

import pytest

from fitstudy.report.plotting.figure import (
    add_line,
    create_axes,
    finalize_figure,
    measure_text_width,
    set_category_ticks,
    wrap_text,
)
from fitstudy.report.plotting.plots import IntervalRow, plot_intervals
from fitstudy.report.plotting.svg import render_svg


def list_texts(axes):
    root = ElementTree.fromstring(render_svg(finalize_figure(axes)))
    return [element.text for element in root.findall(".//{*}text")]


def assert_labels_are_legible(axes):
    """Assert that the legend, axis labels and x tick labels are disjoint and inside the figure."""
    figure = finalize_figure(axes)
    figure.draw_without_rendering()
    low, high = axes.get_xlim()
    ticks = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
    assert len(ticks) > 1
    artists = [*figure.legends, *ticks, axes.xaxis.label, axes.yaxis.label]
    boxes = [artist.get_window_extent() for artist in artists]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    for box in boxes:
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["$a_b$", "<b>x</b>", "_x", "攻擊力", "it's; here", "1.23456 m0123456789", r"\frac{$"]
)
def test_user_text_is_literal_in_labels_and_legend(name):
    axes = create_axes(name, name)
    add_line(axes, [0, 1], [0, 1], label=name)
    assert list_texts(axes).count(name) == 3


def test_control_character_is_replaced():
    assert "a\ufffdb" in list_texts(create_axes("a\x01b"))


def test_wrap_text_keeps_characters_within_width():
    generator = random.Random(0)
    for _ in range(30):
        text = "".join(generator.choices("aWi水  ", k=generator.randint(0, 80)))
        wrapped = wrap_text(text, 100, max_lines=80)
        assert "".join(wrapped.split()) == text.replace(" ", "")
        assert measure_text_width(wrapped) <= 100


@pytest.mark.parametrize("text", ["word " * 500, "x" * 500, "水" * 500], ids=len)
def test_wrap_text_truncates_with_ellipsis(text):
    lines = wrap_text(text, 100).split("\n")
    assert len(lines) == 3
    assert lines[-1].startswith(text[0])
    assert lines[-1].endswith("…")


@pytest.mark.parametrize(
    ("scale", "values", "expected"),
    [
        ("percent", [0, 1], ["0%", "20%", "40%", "60%", "80%", "100%"]),
        ("percent", [0.99, 1], ["99.00%", "99.20%", "99.40%", "99.60%", "99.80%", "100.00%"]),
        ("integer", [1, 3], ["1", "2", "3"]),
        ("log", [0.01, 100], ["0.01", "0.1", "1", "10", "100"]),
        ("log", [1e4, 1e5], ["10⁴", "2×10⁴", "5×10⁴", "10⁵"]),
        ("log", [20, 50], ["20", "30", "40", "50"]),
    ],
)
def test_tick_labels_match_scale(scale, values, expected):
    axes = create_axes("", y_scale=scale)
    add_line(axes, [0, 1], values)
    axes.set_xticks([])
    assert list_texts(axes) == expected


@pytest.mark.parametrize(
    ("scale", "low", "high"),
    [
        ("linear", 1e9, 1e9 + 3),
        ("linear", -9e5, -3.5e5),
        ("linear", 1e-9, 7e-9),
        ("linear", -0.000155, -0.0001),
        ("percent", 0.99945, 1),
        ("log", 1e-12, 3e-11),
    ],
)
def test_numeric_ticks_do_not_overlap_in_narrow_panel(scale, low, high):
    rows = [IntervalRow("a model with a long name " * 3, (low + high) / 2, low, high)]
    assert_labels_are_legible(plot_intervals(rows, "x", x_scale=scale))


@pytest.mark.parametrize("name", ["a long column name " * 9, "攻擊力" * 30, "W" * 200], ids=len)
def test_long_labels_fit_and_keep_panel_height(name):
    axes = create_axes(name, name, height=200)
    for series in range(7):
        add_line(axes, [0, 3], [0, series], series, name[: 4 + 30 * series])
    set_category_ticks(axes, [name] * 4)
    assert_labels_are_legible(axes)
    assert axes.bbox.height == pytest.approx(200)
