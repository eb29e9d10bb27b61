"""The figures and statements of the lessons on overfitting and ridge regression."""

import re

import numpy as np
import pandas as pd
import pytest

from fitstudy.lessons.regression.polynomial_degree import figures as degree_figures
from fitstudy.lessons.regression.ridge import figures as ridge_figures


@pytest.fixture(params=["regression_chapter", "fetched_regression_chapter"])
def chapter(request):
    return request.getfixturevalue(request.param)


def get_lines(axes):
    return {line.get_label().strip(): line for line in axes.lines}


def read_ridge_rmse(chapter, split):
    """Return the RMSE of each candidate, from the stored evaluation of the study."""
    evaluation = chapter.inputs.load_evaluation(chapter.results["ridge"]["study_name"])
    labels = evaluation.sweeps["ridge"].candidates
    return [evaluation.scores[label][split]["rmse"].value for label in labels]


def test_ridge_page_selects_one_strength(chapter):
    assert re.findall(r"We choose λ = ([\d,]+)", chapter.render_texts()["ridge"]) == ["100"]
    assert chapter.results["ridge"]["selected"]["cv"]["rmse"] == min(read_ridge_rmse(chapter, "cv"))


def test_ridge_page_reconciles_test_minimum_on_simulated_rows(regression_chapter):
    text = regression_chapter.render_texts()["ridge"]
    assert "lower at λ = 100,000 (67.7 against 102.0), but that does not change the choice" in text
    assert "finds that strength worse (88.5 against 81.0)" in text


def test_ridge_page_reports_agreement_on_observed_rows(fetched_regression_chapter):
    assert "The test rows agree" in fetched_regression_chapter.render_texts()["ridge"]


def test_ridge_page_selects_no_strength_without_cross_validation(build_chapter):
    chapter = build_chapter("regression")
    result = chapter.results["ridge"]
    result["selected"] = None
    for candidate in result["candidates"]:
        candidate |= {"cv": None, "is_selected": False}
    assert "we choose no λ" in chapter.render_texts()["ridge"]


def test_ridge_curves_show_rmse_of_each_split(chapter):
    lines = get_lines(ridge_figures.draw_figures(chapter.results["ridge"])["errors"])
    labels = {"train": "Training rows", "test": "Test rows", "cv": "Cross-validation"}
    for split, label in labels.items():
        assert list(lines[label].get_ydata()) == read_ridge_rmse(chapter, split)
    assert "compare it within a column only" in chapter.render_texts()["ridge"]


def test_overfitting_curves_show_rmse_if_row_counts_differ(build_chapter):
    chapter = build_chapter("regression", cp=lambda table: pd.concat([table, table.head(3)]))
    result = chapter.results["polynomial_degree"]
    lines = get_lines(degree_figures.draw_figures(result)["overfitting"])
    expected = [candidate["train"]["rmse"] for candidate in result["candidates"]]
    assert list(lines["Training rows"].get_ydata()) == expected


@pytest.mark.parametrize(
    ("name", "slug", "sign", "statement"),
    [
        (
            "polynomial_degree",
            "degrees",
            -1,
            "least squared error on the training rows cannot rise",
        ),
        ("ridge", "ridge", 1, "The training RMSE cannot fall"),
    ],
)
def test_monotonicity_is_stated_only_for_squared_error(chapter, name, slug, sign, statement):
    rmse = [candidate["train"]["rmse"] for candidate in chapter.results[name]["candidates"]]
    assert (sign * np.diff(rmse) > 0).all()
    text = chapter.render_texts()[slug]
    assert statement in text
    assert not re.search("training error cannot", text, re.IGNORECASE)


def test_pages_name_non_monotonic_training_mae(fetched_regression_chapter):
    texts = fetched_regression_chapter.render_texts()
    assert "rises from 32.7 to 33.8 as the degree goes from 3 to 4" in texts["degrees"]
    assert "falls from 10.4 to 9.8 as λ goes from 0 to 1" in texts["ridge"]


@pytest.mark.parametrize(
    ("module", "name", "figure_name", "curve_label", "marker_label", "expected_x"),
    [
        (degree_figures, "polynomial_degree", "overfitting", "Test rows", "Least test error", 3),
        (ridge_figures, "ridge", "errors", "Cross-validation", "Chosen λ", 100),
    ],
)
def test_marker_is_at_minimum_of_curve(
    chapter, module, name, figure_name, curve_label, marker_label, expected_x
):
    lines = get_lines(module.draw_figures(chapter.results[name])[figure_name])
    points = lines[curve_label].get_xydata()
    [marker] = lines[marker_label].get_xydata().tolist()
    assert marker == points[points[:, 1].argmin()].tolist()
    assert marker[0] == expected_x
