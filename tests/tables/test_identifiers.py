from pathlib import Path

import pytest

from fitstudy.errors import StudyError
from fitstudy.tables.categorical import MAX_LEVELS

DATA = {"id": "key"}


def format_table(keys):
    return "key,x,y\n" + "".join(f"{key},{n % 7}.5,{n % 5}\n" for n, key in enumerate(keys))


@pytest.mark.parametrize(
    "keys",
    [
        ["007", "7", "7.0", "1e3", "1000"],
        ["a1", "A1", "a1", "Ａ1", "a  1"],
        [str(2**60), str(2**60 + 1), "3"],
        [f"k{number}" for number in range(MAX_LEVELS + 1)],
    ],
)
def test_identifiers_keep_their_spelling(read, keys):
    assert read(format_table(keys), data=DATA).to_dict()["key"] == keys


def test_identifier_is_neither_a_feature_nor_in_the_schema(read):
    stored = read(format_table([5, 3, 9, 3]), data=DATA)
    assert stored.report.features == ("x",)
    assert list(stored.schema.columns_by_name) == ["x", "y"]
    with pytest.raises(StudyError, match=r"'key' is data\.id, so no model may read it"):
        read(format_table([5, 3, 9]), data=DATA, features=["x", "key"])


@pytest.mark.parametrize("cell", ["", "NA"])
def test_missing_identifier_is_located(read, cell):
    with pytest.raises(StudyError, match=r"row 2 \(line 3\), column 'key': the identifier is miss"):
        read(format_table(["a", cell, "c"]), data=DATA)


def test_declared_markers_replace_the_default_ones(read):
    stored = read(format_table(["ZA", "NA"]), data={**DATA, "missing": {"key": []}})
    assert stored.to_dict()["key"] == ["ZA", "NA"]


def test_dropped_row_needs_no_identifier(read):
    assert read(format_table("abc") + ",1.5,\n", data=DATA).to_dict()["key"] == list("abc")


def test_identifiers_of_the_test_file_are_appended(read):
    Path("test.csv").write_text(format_table(["07", "b", "B"]))
    stored = read(format_table(["7", "b"]), data=DATA, split={"test_path": "test.csv"})
    assert stored.to_dict()["key"] == ["7", "b", "07", "b", "B"]
    assert stored.table["key"][1] == stored.table["key"][3]


def test_test_file_may_lack_the_identifier(read):
    Path("test.csv").write_text("x,y\n1.5,2\n2.5,\n0.5,1\n")
    stored = read(format_table("ab"), data=DATA, split={"test_path": "test.csv"})
    assert stored.to_dict()["key"] == ["a", "b", "test row 1", "test row 3"]


def test_identifier_that_is_the_split_column_keeps_the_time_order(read):
    stored = read(
        format_table([10, 9, 100, 2]), data=DATA, split={"column": "key", "test_from": 50}
    )
    assert stored.table["key"].argsort().tolist() == [3, 1, 0, 2]
    assert stored.to_dict()["key"] == ["10", "9", "100", "2"]


def test_identifiers_of_new_rows_are_optional(read):
    stored = read(format_table("abc"), data=DATA)
    assert stored.read_new_rows("KEY,x\n007,1.5\n,2.5\n").identifiers == ["007", ""]
    assert stored.read_new_rows("x\n1.5\n").identifiers is None
