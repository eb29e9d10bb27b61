import pytest

from fitstudy.errors import StudyError
from fitstudy.tables.load_report import RowCounts

SITES = """\
site,day,x,y
north,2024-01-01,1,10
South,2024-02-01,2,
east,2024-03-01,oops,30
south,2024-04-01,4,40
north,2024-05-01,5,50
"""
NOT_EAST = {"exclude": {"site": "east"}}


def test_rows_are_filtered_before_parsing_and_counted(read):
    stored = read(SITES, features=["x"], data={"where": {"site": ["North", "south"]}})
    assert stored.to_dict() == {"x": [1, 4, 5], "y": [10, 40, 50]}
    assert stored.rows.tolist() == [[1, 0], [4, 0], [5, 0]]
    assert stored.report.counts == RowCounts(5, filtered_out=1, without_target=1, used=3)


@pytest.mark.parametrize(
    ("split", "flags"),
    [
        ({"column": "site", "test": "south"}, [0, 1, 0]),
        ({"column": "x", "test_from": 5}, [0, 0, 1]),
        ({"column": "x", "test": ["1.0"]}, [1, 0, 0]),
        ({"column": "day", "test_from": "2024-04-01"}, [0, 1, 1]),
    ],
)
def test_split_column_marks_test_rows_and_is_no_feature(read, split, flags):
    stored = read(SITES, data=NOT_EAST, split=split)
    assert stored.rows[:, 1].tolist() == flags
    assert split["column"] not in stored.report.features


def test_test_table_is_matched_by_name_and_appended(read, tmp_path):
    (tmp_path / "test.csv").write_text("y;other;c;x\n5;q;B;0,5\n;q;a;1\n6;q;new;2\n")
    stored = read("x,c,y\n7,a,1\n9,b,2\n", split={"test_path": "test.csv"})
    assert stored.to_dict() == {"x": [7, 9, 0.5, 2], "c": ["a", "b", "b", "new"], "y": [1, 2, 5, 6]}
    assert stored.rows.tolist() == [[1, 0], [2, 0], [1, 1], [3, 1]]


def test_groups_and_by_columns_have_levels_even_if_numbered(read):
    text = "x,g,b,y\n1,7,1,1\n2,8,2,2\n"
    stored = read(text, features=["x"], split={"group": "g"}, model={"by": "b"})
    assert stored.to_dict() == {"x": [1, 2], "b": ["1", "2"], "y": [1, 2], "g": ["7", "8"]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"features": ["xx"]}, "no column 'xx'. Did you mean 'x'"),
        ({"features": ["Y"]}, "'Y' and 'y' are one column"),
        ({"data": {"where": {"site": "nort"}}}, "names 'nort'.* Did you mean 'north'"),
        ({"data": {"categorical": "sit"}}, "no column 'sit'"),
        ({"data": {"missing": {"sit": []}}}, "no column 'sit'"),
        ({"data": {"path": "gone.csv"}}, "gone.csv: no such file"),
        ({"target": "site"}, "holds labels, and regression needs numbers"),
        ({"split": {"column": "x", "test_from": 99}}, "no rows for testing"),
        ({"split": {"column": "x", "test_from": 0}}, "no rows for training"),
        ({"split": {"column": "day", "test_from": 2024}}, "holds dates"),
        ({"target": "x", "split": {"group": "y"}}, "row 2.*the group is missing"),
        ({"target": "x", "split": {"column": "y", "test_from": 40}}, "row 2.*is missing"),
        ({"target": "site", "kind": "lda", "data": {"where": {"site": "north"}}}, "two classes"),
    ],
)
def test_study_that_contradicts_its_table_is_rejected(read, tmp_path, keys, message):
    with pytest.raises(StudyError, match=message):
        read(SITES, **{"data": NOT_EAST, **keys})
    assert not (tmp_path / "results").exists()


def test_split_date_refers_to_the_local_date_of_timestamps(read):
    text = "day,x,y\n2024-01-01 23:30+01:00,1,2\n2024-01-02 00:30+01:00,3,5\n"
    stored = read(text, split={"column": "day", "test_from": "2024-01-02"})
    assert stored.rows[:, 1].tolist() == [0, 1]


def test_columns_that_no_model_lists_are_not_read(read):
    stored = read(SITES, target="x", data=NOT_EAST, model={"features": ["day"]})
    assert list(stored.to_dict()) == ["day", "x"]


def test_metadata_holds_no_value_of_unused_rows_or_columns(read, tmp_path):
    text = (
        "site,salary,x,y\nnorth,31337,1,2\nsouth,42424,3,5\nsecret,1,987654,7\nhidden,1,876543,\n"
    )
    stored = read(text, features=["site", "x"], data={"exclude": {"site": "secret"}})
    assert stored.schema.columns_by_name["x"].maximum == 3
    metadata = (tmp_path / "results/table.json").read_text()
    for unused in ("salary", "31337", "secret", "987654", "hidden", "876543"):
        assert unused not in metadata


def test_schema_records_the_format_of_each_column(read, fault_inputs):
    features = ["age", "rate", "plan", "zip", "joined"]
    stored = read(fault_inputs / "members.csv", features=features, data={"categorical": "zip"})
    age, rate, plan, zip_code, joined, _ = stored.schema.columns
    assert (age.type, age.unit, rate.unit, joined.type) == ("number", None, "%", "date")
    assert (age.minimum, age.maximum) == (min(stored.table["age"]), max(stored.table["age"]))
    assert plan.levels == ("basic", "gold", "pro")
    assert zip_code.levels[0] == "01234"
    assert (stored.schema.file_format.separator, stored.schema.file_format.decimal) == (",", ".")


def test_files_that_share_no_class_are_rejected(read, fault_inputs):
    split = {"test_path": str(fault_inputs / "dot_test.csv")}
    with pytest.raises(StudyError, match=r"share no class of 'y'.*'no', 'yes'.*'no\.', 'yes\.'"):
        read(fault_inputs / "dot_train.csv", kind="lda", split=split)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("12,2024-01-03,a,3%", "column 'rate'.*percentages"),
        ("12%,44621,a,3%", "column 'day'.*dates"),
        ("12%,2024-01-03,1,3%", "column 'plan'.*labels such as 'a', 'b'"),
        ("12%,2024-01-03,a,3", "column 'y'.*percentages"),
    ],
)
def test_test_table_that_contradicts_the_schema_is_rejected(read, tmp_path, row, message):
    header = "rate,day,plan,y\n"
    (tmp_path / "test.csv").write_text(f"{header}{row}\n")
    with pytest.raises(StudyError, match=f"test.csv, row 1 .*{message}"):
        read(
            f"{header}10%,2024-01-01,a,1%\n20%,2024-01-05,b,2%\n",
            features=["rate", "day", "plan"],
            split={"test_path": "test.csv"},
        )


def test_test_table_with_outliers_and_an_unseen_level_gets_warnings(read, tmp_path):
    (tmp_path / "test.csv").write_text("x,site,y\n700,east,1\n30,east,2\n")
    stored = read("x,site,y\n20,north,1\n60,,2\n40,south,3\n", split={"test_path": "test.csv"})
    assert stored.list_warning_codes() == ["test_values_out_of_range", "unseen_test_levels"]
    assert stored.to_dict()["site"] == ["north", None, "south", "east", "east"]
