"""Properties of the figures and pages of every chapter."""

from importlib import import_module

import pytest

from fitstudy.lessons.syllabus import CHAPTERS
from fitstudy.report.plotting.figure import finalize_figure, use_style


@pytest.fixture(params=CHAPTERS)
def chapter(request):
    return request.getfixturevalue(f"{request.param}_chapter")


def list_visible_tick_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
    return [label.get_text() for location, label in ticks if low <= location <= high]


@use_style()
def test_axis_label_says_log_scale_exactly_if_axis_is_logarithmic(chapter):
    for name, result in chapter.results.items():
        module = import_module(f"fitstudy.lessons.{chapter.name}.{name}.figures")
        for axes in module.draw_figures(result).values():
            for axis in (axes.xaxis, axes.yaxis):
                is_logarithmic = axis.get_scale() != "linear"
                label = " ".join(axis.get_label_text().split())
                assert ("log scale" in label) == is_logarithmic, (name, label)
            if "log" in axes.get_xscale() + axes.get_yscale():
                finalize_figure(axes)
                assert len(set(list_visible_tick_labels(axes.xaxis))) >= 3, name
                assert len(set(list_visible_tick_labels(axes.yaxis))) >= 3, name


@pytest.mark.slow
@pytest.mark.parametrize("width", [360, 390])
def test_formulas_fit_phone_without_scrolling(chapter, open_page, width):
    formulas = []
    for path in chapter.render_pages().glob("*.html"):
        elements = open_page(path, width, 800).locator(".formula")
        formulas += elements.evaluate_all(
            "elements => elements.map(e => [e.textContent, e.scrollWidth - e.clientWidth])"
        )
    assert formulas
    assert [(text, overflow) for text, overflow in formulas if overflow > 0] == []
