import random
import struct
from fractions import Fraction

import pytest

from fitstudy.errors import StudyError


@pytest.mark.parametrize("marker", ["", "***"], ids=["arrow", "row by row"])
def test_floats_are_correctly_rounded(read_column, marker):
    generator = random.Random(0)
    bits = (struct.pack("Q", generator.getrandbits(62)) for _ in range(500))
    cells = [f"{struct.unpack('d', pattern)[0]:.{generator.randint(0, 25)}e}" for pattern in bits]
    cells += ["9007199254740993", "9007199254740993.0000000001", "2.2250738585072011e-308"]
    expected = [float(Fraction(cell)) for cell in cells]
    assert read_column([*cells, marker]).to_dict()["x"] == [*expected, None]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000", "1,000,000"], [1234.5, 2000, 1e6]),
        (["1.234,5", "2,5", "3.000"], [1234.5, 2.5, 3000]),
        (["1 234", "1\u202f000", "1'000.5", "12,34,567"], [1234, 1000, 1000.5, 1234567]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["−1", "(2.5)", "3-", "+4", "-.30", "1e-3"], [-1, -2.5, -3, 4, -0.3, 0.001]),
        (["$1.50", "-$2", "$-3", "($4)"], [1.5, -2, -3, -4]),
        (["1.1%", "57 %"], [0.011, 0.57]),
        (["1", "NA", "n/a", "-", "?", "None", "nan"], [1, *[None] * 6]),
        (["1970-01-02", "1970-01-01 12:00", "1969-12-31T00:00:00Z"], [1, 0.5, -1]),
    ],
)
def test_formatted_numbers_are_parsed(read_column, cells, numbers):
    assert read_column(cells).to_dict()["x"] == numbers


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "thre"], "'thre' is not a number"),
        (["1", "2", "1,234"], "'1,234' has an unclear decimal mark"),
        (["1.234", "5.678", "2,5"], "'2,5' has an unclear decimal mark"),
        (["1%", "2%", "3"], "'3' has another unit"),
        (["1", "2", "-inf"], "the number is infinite"),
        (["1", "2", "1e999"], "the number is infinite"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "'2024-02-30' is not a date"),
        (["2024-01-01", "2024-01-02", "01/02/2024"], "'01/02/2024' is not a date"),
    ],
)
def test_invalid_cell_error_reports_location(read_column, cells, message):
    with pytest.raises(StudyError, match=rf"t.csv, row 3 \(line 4\), column 'x': {message}"):
        read_column(cells)


def test_typo_beyond_the_sample_is_reported(read_column):
    with pytest.raises(StudyError, match=r"row 5001 \(line 5002\), column 'x': '7o'"):
        read_column([*[7] * 5000, "7o", 7])


def test_typo_among_numbered_classes_is_rejected(read):
    with pytest.raises(StudyError, match="column 'y': 'l' is not a number"):
        read("x,y\n5,0\n6,1\n7,l\n", kind="lda")


def test_decimal_option_resolves_ambiguous_numbers(read_column):
    cells = ["1,234", "5"]
    assert read_column(cells, data={"decimal": "."}).to_dict()["x"] == [1234, 5]
    assert read_column(cells, data={"decimal": ","}).to_dict()["x"] == [1.234, 5]
    with pytest.raises(StudyError, match="unclear decimal mark"):
        read_column(["1.234", "5"], ";")


def test_declared_markers_match_by_value(read_column):
    cells = ["1", "-999.0", "inf", "unknown", "NA"]
    stored = read_column(cells, data={"missing": [-999, "inf", "unknown"]})
    assert stored.to_dict()["x"] == [1, None, None, None, None]
    assert stored.table.get_column("x").has_missing


@pytest.mark.parametrize("file_name", ["multi.csv", "multi_pts.csv"])
def test_multi_select_answers_are_not_read_as_decimals(read, fault_inputs, file_name):
    with pytest.raises(StudyError, match=r"column 'choices': '1,2' .*data\.categorical"):
        read(fault_inputs / file_name)
    stored = read(fault_inputs / file_name, data={"categorical": ["choices"]})
    assert stored.to_dict()["choices"][:6] == ["1", "2", "1,2", "3", "2,3", "1,3"]


@pytest.mark.parametrize(
    "cells", [["1", "2", "4", "2,4", "4,1"], ["1", "10", "1,10", "2", "2,10"], ["1,2", "1", "2"]]
)
def test_multi_select_answers_between_semicolons_need_an_option(read_column, cells):
    with pytest.raises(StudyError, match="may be a list of options"):
        read_column(cells, ";")
    expected = [float(cell.replace(",", ".")) for cell in cells]
    assert read_column(cells, ";", data={"decimal": ","}).to_dict()["x"] == expected


@pytest.mark.parametrize(
    "cells",
    [["1", "1,5", "2", "2,5", "5"], ["1", "2", "3", "1,2", "3,3"], ["1,2", "2", "1,8", "1,35"]],
)
def test_small_decimals_are_not_mistaken_for_multi_select_answers(read_column, cells):
    expected = [float(cell.replace(",", ".")) for cell in cells]
    assert read_column(cells, ";").to_dict()["x"] == expected


def test_marker_with_a_point_matches_in_a_file_with_decimal_commas(read_column):
    stored = read_column(["0,5", "-99,9"], ";", data={"missing": {"x": [-99.9]}})
    assert stored.to_dict()["x"] == [0.5, None]
