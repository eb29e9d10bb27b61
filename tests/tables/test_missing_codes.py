import numpy as np
import pytest

from fitstudy.errors import StudyError
from fitstudy.tables.missing_codes import find_missing_codes

AGES = [18, 25, 40, 61, 90]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AGES, -999], ("-999",)),
        ([*AGES, 999, 999, np.nan], ("999",)),
        ([*AGES, -1, -1], ("-1",)),
        ([0, 52_000, 910_000, -9_999], ("-9999",)),
        ([-12.5, 3, 20, -999.9], ("-999.9",)),
        ([1, 2, 3, 4, 5, 98, 99, 99], ("98", "99")),
        ([0, 1, -9, -9], ("-9",)),
        ([*AGES, 99, 99], ()),
        ([-1, -1, 0, 1], ()),
        ([-1, -1, 0, 1, 2, 3, 4, 5], ()),
        ([-999, -950, 0, 700], ()),
        ([199, 249, 299, 999, 999], ()),
        ([0, 99, 99], ()),
        ([np.nan], ()),
    ],
)
def test_only_isolated_conventional_codes_are_detected(values, codes):
    assert find_missing_codes(np.array(values, float)) == codes


def test_fitted_code_gets_a_warning_until_it_is_declared(read, fault_inputs):
    stored = read(fault_inputs / "sentinel.csv")
    assert stored.list_warning_codes() == ["missing_value_code"] * 2
    assert "'x' is -999 in 8 of 48 rows" in stored.report.warnings[0].message
    assert read(fault_inputs / "sentinel.csv", data={"missing": [-999]}).report.warnings == ()


def test_column_markers_apply_to_their_column_beside_the_common_ones(read):
    text = "a,b,y\n-1,-1,1\n7,7,2\n5,5,3\n"
    assert read(text, data={"missing": {"A": [-1]}}).to_dict()["b"] == [-1, 7, 5]
    columns = read(text, data={"missing": {"*": [7], "a": [-1]}}).to_dict()
    assert (columns["a"], columns["b"]) == ([None, None, 5], [-1, None, 5])


def test_list_with_a_mapping_is_rejected_with_the_combined_form(read):
    with pytest.raises(StudyError, match=r"For both, write \{'\*'"):
        read("a,y\n1,2\n", data={"missing": [7, {"a": [-1]}]})


def test_class_read_as_missing_gets_a_warning_that_names_the_marker(read, fault_inputs):
    keys = {"target": "region", "kind": "lda"}
    [warning] = read(fault_inputs / "na_target.csv", **keys).report.warnings
    assert warning.code == "label_read_as_missing"
    assert "'NA'" in warning.message
    assert "data.missing" in warning.message
    stored = read(fault_inputs / "na_target.csv", data={"missing": {"region": []}}, **keys)
    assert stored.table.get_column("region").levels == ("AS", "EU", "NA")
    assert stored.report.warnings == ()


@pytest.mark.parametrize(
    ("levels", "warning_count"), [(["EMEA", "APAC"], 1), (["DE", "ZA"], 1), (["CA", "NY"], 0)]
)
def test_na_in_a_feature_gets_a_warning_only_among_region_codes(read_column, levels, warning_count):
    assert len(read_column([*levels, "NA"]).report.warnings) == warning_count
