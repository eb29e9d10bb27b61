import pytest

from fitstudy.errors import StudyError
from fitstudy.tables.new_rows import UNSEEN_LEVEL

DECLARED = {"categorical": ["x"]}


def test_declared_markers_replace_the_default_label_markers(read_column):
    cells = ["EU", "NA", "None", ""]
    assert read_column(cells).to_dict()["x"] == ["EU", None, "None", None]
    assert read_column(cells, data={"missing": []}).to_dict()["x"] == ["EU", "NA", "None", None]


def test_case_and_whitespace_variants_are_one_level(read_column):
    stored = read_column(["yes", "No", " Yes", "Yes ", "NO", "no", "No", "apple"])
    assert stored.table.get_column("x").levels == ("apple", "No", "Yes")
    assert "'yes' as 'Yes'" in stored.report.notes[0]


def test_full_width_letters_match_ascii_but_superscripts_do_not(read_column):
    stored = read_column(["m2", "ｍ２", "m2", "m²"])
    assert stored.table.get_column("x").levels == ("m2", "m²")


def test_match_case_keeps_case_variants_distinct(read_column):
    stored = read_column(["aa", "Aa", "AA"], data={"match_case": True})
    assert stored.table.get_column("x").levels == ("AA", "Aa", "aa")


def test_numbered_levels_sort_by_value_and_keep_every_digit(read_column):
    cells = ["10", "1.0", "1", "007", "9007199254740993", "9007199254740992", "-2"]
    levels = read_column(cells, model={"by": "x"}).table.get_column("x").levels
    assert levels == ("-2", "1", "007", "10", "9007199254740992", "9007199254740993")


def test_too_many_levels_are_rejected(read_column):
    with pytest.raises(StudyError, match="'x' has 1,001 levels, and the limit is 1,000"):
        read_column([f"name{n}" for n in range(1001)])


def test_declared_version_numbers_stay_distinct(read, fault_inputs):
    stored = read(fault_inputs / "version.csv", data={"categorical": ["VERSION"]})
    assert stored.table.get_column("VERSION").levels == ("3.1", "3.10", "3.11", "3.9")


@pytest.mark.parametrize(
    "cells", [["7", "007", "07"], ["250", "250.0", "250.00"], ["1e3", "1000"], ["1,2", "1.2"]]
)
def test_declared_codes_of_equal_value_stay_distinct(read_column, cells):
    assert read_column(cells, data=DECLARED).to_dict()["x"] == cells


def test_numerals_among_text_stay_distinct(read_column):
    cells = ["3.1", "3.10", "alpha", "beta", "beta"]
    assert read_column(cells).to_dict()["x"] == cells


def test_filter_distinguishes_declared_codes(read_column):
    stored = read_column(["3.1", "3.10", "3.9"], data={**DECLARED, "exclude": {"x": ["3.10"]}})
    assert stored.to_dict()["x"] == ["3.1", "3.9"]


@pytest.mark.parametrize(
    ("training_cells", "new_cells", "expected"),
    [
        (["1", "2"], ["1.0", "2.00", "1"], ["1", "2", "1"]),
        (["1.0", "2.0"], ["1", "2.0"], ["1", "2"]),
        (["01234", "10001"], ["1234", "10001.0"], ["01234", "10001"]),
        (["0.50", "1.25"], ["0.5"], ["0.50"]),
        (["7", "007"], ["7", "007", "7.0", "07"], ["7", "007", "7", UNSEEN_LEVEL]),
        (["3.1", "3.9"], ["3.10", "3.9"], [UNSEEN_LEVEL, "3.9"]),
        (["007", "8"], ["007", "7"], ["007", UNSEEN_LEVEL]),
    ],
)
def test_new_codes_match_by_value_only_if_unambiguous(
    read_column, training_cells, new_cells, expected
):
    stored = read_column(training_cells, data=DECLARED)
    new_text = "x,other\n" + "".join(f"{cell},5\n" for cell in new_cells)
    assert stored.read_new_rows(new_text).columns["x"] == expected


def test_levels_that_differ_in_final_punctuation_get_a_warning(read_column):
    assert read_column(["gold", "gold.", "pro"]).list_warning_codes() == ["similar_levels"]
    assert read_column(["A", "A+", "A-"]).list_warning_codes() == []
