import pytest

from fitstudy.evaluation.results import CoefficientEstimate
from fitstudy.report.study.coefficients import build_coefficient_tables, standardize_estimate
from fitstudy.report.text_table import Cell


def make_coefficient(term, value, standardized_value, std_error=0.1, class_name="=1+1"):
    fields = {"class_name": class_name, "term": term, "value": value, "std_error": std_error}
    return fields | {"standardized_value": standardized_value}


def test_terms_are_ordered_by_standardized_size_before_truncation(build_view_model, raw_fits):
    slopes = [
        make_coefficient(f"x{index}", 100 - index, (-1) ** index * index) for index in range(50)
    ]
    raw_fits["fits"]["curved"]["coefficients"] = [make_coefficient("intercept", 500, None), *slopes]
    [table] = build_coefficient_tables(build_view_model(), "curved")
    expected = [*(f"x{index}" for index in range(49, 19, -1)), "intercept"]
    assert [row[0].text for row in table.rows] == expected
    assert "31 of 51 terms" in table.note


def test_table_names_positive_class_references_and_odds_ratios(build_view_model):
    [table] = build_coefficient_tables(build_view_model(), "curved")
    assert table.title.endswith("for the log-odds of it's; here = =1+1")
    assert "Reference levels: site = north." in table.note
    assert dict(zip(table.headings, table.rows[0], strict=True)) == {
        "Term": Cell("$a_b$"),
        "Coefficient (95% CI)": Cell("0.3000", "−0.200 to 0.800"),
        "Std. error": Cell("0.25"),
        "Standardized": Cell("0.600"),
        "Odds ratio (95% CI)": Cell("1.35", "0.820 to 2.23"),
    }


def test_diverged_coefficient_is_named_but_has_no_value(build_view_model, raw_fits):
    raw_fits["fits"]["curved"]["coefficients"].append(make_coefficient("rare", 17, 5, None))
    [table] = build_coefficient_tables(build_view_model(), "curved")
    assert [row[0].text for row in table.rows] == ["$a_b$"]
    assert "Not estimable, because of separation or collinearity: rare." in table.note


def test_multiclass_model_has_raw_and_standardized_tables(build_view_model, raw_fits):
    raw_fits["fits"]["curved"]["coefficients"] = [
        make_coefficient(term, value, standardized_value, class_name=name)
        for name, value in zip("abc", (1, 2, -3), strict=True)
        for term, standardized_value in (("intercept", None), ("x", value / 10))
    ]
    raw, standardized = build_coefficient_tables(build_view_model(), "curved")
    assert [cell.text for cell in raw.rows[0]] == ["x", "1.000", "2.000", "−3.000"]
    assert standardized.rows == [list(map(Cell, ["x", "0.100", "0.200", "−0.300"]))]


def test_standardized_interval_is_scaled_by_standard_deviation():
    coefficient = CoefficientEstimate(**make_coefficient("x", -2, -6), low=-3, high=-1)
    estimate = standardize_estimate(coefficient)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((-6, -9, -3))
