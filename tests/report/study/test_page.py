import re
import subprocess
import sys

import pytest
from markupsafe import Markup

from fitstudy.errors import StudyWarning


def extract_header_text(html):
    return Markup(html.partition("<header>")[2].partition("</header>")[0]).striptags()


def test_header_reports_selected_model_failures_and_warnings(render_page):
    header = extract_header_text(render_page())
    assert "Selected model curved (logistic regression; polynomial degree 1)" in header
    assert "On 2 test rows, its accuracy is 83.3% (95% CI 73.3% to 93.3%), against 50.0%" in header
    assert "Fitting failed for broken. A class has one row." in header
    assert "Tuning rejected curved[degree=2], which did not converge." in header
    assert "'$a_b$' may leak the target." in header
    assert "'curved': Separable." in header


def test_header_reports_load_warnings_as_text(render_page):
    warning = StudyWarning("missing_value_code", "-999 in '<age>' may be a missing-value code.")
    assert warning.message in extract_header_text(render_page(load_warnings=(warning,)))


def test_ranking_lists_failed_model(render_page):
    assert "broken quadratic discriminant analysis failed" in Markup(render_page()).striptags()


def test_partial_failure_names_its_split(render_page, raw_evaluation):
    raw_evaluation["failures"]["curved[degree=2]"] = {"cv": "Failed in 1 of 3 folds."}
    expected = "Fitting failed for curved[degree=2] (cross-validation). Failed in 1 of 3"
    assert expected in extract_header_text(render_page())


def test_user_markup_is_escaped_once(render_page):
    html = render_page()
    assert "<b>x</b>" not in html
    assert "<i>" not in html
    assert "&amp;lt;" not in html
    assert "&lt;b&gt;x&lt;/b&gt;" in html


def test_fit_warning_that_evaluation_reports_is_shown_once(render_page, raw_evaluation):
    raw_evaluation["warnings"] = [{"code": "not_converged", "message": "'curved': Separable."}]
    assert extract_header_text(render_page()).count("Separable.") == 1


def test_page_references_every_figure_and_table_file(render_page, page_path):
    html = render_page()
    names = {path.stem for path in page_path.parent.glob("figures/*.svg")}
    assert {"boundary-curved", "roc", "sweep-curved-degree", "calibration", "importance"} < names
    assert {"decision-curve", "dependence-1", "dependence-2", "coefficients-curved"} < names
    for name in names:
        assert f'src="figures/{name}.svg"' in html
        assert f'href="figures/{name}.pdf"' in html
        assert (page_path.parent / "figures" / f"{name}.pdf").is_file()
    table_names = {path.name for path in page_path.with_name("tables").iterdir()}
    stems = ("ranking", "comparisons", "performance", "importance", "coefficients-curved")
    assert table_names == {f"{stem}.{suffix}" for stem in stems for suffix in ("tex", "md")}
    assert all(f'href="tables/{name}"' in html for name in table_names)


@pytest.mark.parametrize(("positive_index", "counts"), [(1, "14 12 13 11"), (0, "11 13 12 14")])
def test_counts_at_threshold_follow_class_order(
    render_page, raw_evaluation, positive_index, counts
):
    raw_evaluation["positive_class"] = raw_evaluation["classes"][positive_index]
    table = (
        render_page()
        .partition("from a probability of 0.3</figcaption>")[2]
        .partition("</table>")[0]
    )
    assert re.findall(r">(\d+)</td>", table) == counts.split()


def test_prediction_interval_is_shown_with_coverage(render_page, raw_evaluation):
    interval = {"level": 0.9, "half_width": 1.25, "test_coverage": {"value": 0.875}}
    raw_evaluation["diagnostics"]["curved"] = {"prediction_interval": interval}
    text = Markup(render_page()).striptags()
    assert "± 1.25 is meant to cover 90% of new rows on average, and covers 87.5%" in text


def test_models_without_coefficients_have_no_coefficient_section(render_page, raw_fits):
    raw_fits["fits"]["curved"]["coefficients"] = []
    assert 'id="coefficients"' not in render_page()


def test_empty_section_is_omitted(render_page, raw_evaluation):
    assert "Learning curves" in render_page()
    raw_evaluation["diagnostics"] = {}
    assert "Learning curves" not in render_page()


def test_page_size_is_bounded_with_many_classes_and_terms(render_page, raw_evaluation, raw_fits):
    classes = [f"class {index}" for index in range(200)]
    raw_evaluation["classes"] = classes
    raw_evaluation["protocol"] |= {"train_class_counts": [5] * 200, "test_class_counts": [1] * 200}
    raw_evaluation["diagnostics"]["curved"]["confusion"] = [[1] * 200] * 200
    raw_fits["fits"]["margin"]["coefficients"] = [
        {"class_name": name, "term": f"x{index}", "value": 1 / 3, "std_error": None}
        for name in classes
        for index in range(50)
    ]
    assert len(render_page()) < 70_000


@pytest.mark.parametrize(
    ("module", "forbidden"),
    [("study.page", {"numba", "pandas", "scipy", "matplotlib.pyplot"}), ("site", {"matplotlib"})],
)
def test_import_avoids_slow_libraries(module, forbidden):
    script = f"import sys, fitstudy.report.{module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert forbidden.isdisjoint(imported)
