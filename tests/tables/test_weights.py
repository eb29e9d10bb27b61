from pathlib import Path

import pytest

from fitstudy.errors import StudyError
from fitstudy.tables.load_report import RowCounts

TABLE = "x,w,y\n1.5,2,1\n2.5,,\n3.5,0,4\n0.5,0.25,2\n"


def test_weight_is_no_feature_and_rows_of_weight_zero_are_counted(read):
    stored = read(TABLE, weight="w")
    assert stored.to_dict() == {"x": [1.5, 0.5], "y": [1, 2], "w": [2, 0.25]}
    assert stored.report.features == ("x",)
    assert stored.report.counts == RowCounts(4, 0, without_target=1, used=2, zero_weight=1)
    assert stored.rows[:, 0].tolist() == [1, 4]
    assert "w" not in stored.schema.columns_by_name
    assert stored.read_new_rows("x\n2.5\n").columns == {"x": [2.5]}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "weight is missing"),
        ("-1", "weight is '-1'"),
        ("inf", "infinite"),
        ("a", "not a number"),
    ],
)
def test_invalid_weight_is_located(read, cell, message):
    with pytest.raises(StudyError, match=rf"row 4 \(line 5\), column 'w': .*{message}"):
        read(TABLE.replace("0.25", cell), weight="w")


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("x,w,y\n1.5,0,1\n2.5,0,3\n", {"weight": "w"}, "every weight in 'w' is zero"),
        ("x,w,y\n1.5,2024-01-01,1\n2.5,2024-01-02,3\n", {"weight": "w"}, "Expected a number"),
        (TABLE, {"weight": "y"}, "the target cannot be the sample weight"),
        (TABLE, {"weight": "w", "data": {"categorical": ["w"]}}, "cannot also be a category"),
    ],
)
def test_unusable_weight_column_is_rejected(read, content, keys, message):
    with pytest.raises(StudyError, match=message):
        read(content, **keys)


def test_test_file_has_its_own_weights(read):
    Path("test.csv").write_text("x,w,y\n1.5,0,1\n0.5,900,2\n")
    stored = read(TABLE, weight="w", split={"test_path": "test.csv"})
    assert (stored.to_dict()["w"], stored.report.counts.zero_weight) == ([2, 0.25, 900], 2)
    assert stored.list_warning_codes() == []


def test_exposure_is_no_default_feature(read):
    stored = read("x,w,y\n1.5,2,1\n0.5,3,2\n", kind="poisson", model={"exposure": "w"})
    assert stored.report.features == ("x",)
    assert "w" in stored.schema.columns_by_name
