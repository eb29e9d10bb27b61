import random

import pytest

from fitstudy.report.formatting import (
    format_count,
    format_fixed,
    format_list,
    format_number,
    format_option_value,
    format_p_value,
    format_percent,
    format_score,
)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.5, "0.500"),
        (-232.14, "−232"),
        (12345.6, "12,346"),
        (0.99996, "1.00"),
        (-1.2e-9, "−1.20×10⁻⁹"),
        (9.999e11, "1.00×10¹²"),
        (-0.0, "0"),
        (float("inf"), "∞"),
        (float("nan"), "–"),
        (None, "–"),
    ],
)
def test_format_number(value, expected):
    assert format_number(value) == expected


def test_format_number_round_trips_within_rounding_error():
    generator = random.Random(0)
    to_ascii = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
    for _ in range(500):
        value = generator.uniform(-1, 1) * 10.0 ** generator.randint(-20, 20)
        text = format_number(value, 4).replace("×10", "e").translate(to_ascii)
        assert float(text) == pytest.approx(value, rel=5e-4, abs=0)


def test_value_rounded_to_zero_has_no_sign():
    assert (format_fixed(-1e-9), format_percent(-1e-9)) == ("0.00", "0.0%")


def test_p_value_is_not_rounded_across_significance_level():
    actual = [format_p_value(p_value) for p_value in (0.0224, 0.04996, 0.0501, 1e-7)]
    assert actual == ["0.022", "0.04996", "0.050", "< 0.001"]


@pytest.mark.parametrize(
    ("value", "metric", "expected"),
    [(0.75, "accuracy", "75.0%"), (0.75, "auc", "0.750"), (0.00012341, "rmse", "0.0001234")],
)
def test_score_format_depends_on_metric(value, metric, expected):
    assert format_score(value, metric) == expected


def test_option_value_keeps_all_digits():
    values = [0.0, 0.125, 1000.0, 1e10, 131072.0, 2.5e-7, True, 3, "Type"]
    expected = ["0", "0.125", "1000", "10¹⁰", "1.31072×10⁵", "2.5×10⁻⁷", "true", "3", "Type"]
    assert list(map(format_option_value, values)) == expected


def test_format_count_pluralizes():
    assert format_count(1, "row") == "1 row"
    assert format_count(1200, "class", "classes") == "1,200 classes"


def test_format_list_truncates_at_max_count():
    actual = [format_list(items, max_count=3) for items in ("", "a", "ab", "abc", "abcde")]
    assert actual == ["", "a", "a and b", "a, b and c", "a, b and 3 more"]
    assert format_list(range(20), max_count=None).endswith("17, 18 and 19")
