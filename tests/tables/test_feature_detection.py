import pytest

from fitstudy.errors import StudyError


def test_identifiers_free_text_and_empty_columns_are_excluded(read):
    lines = (f"{n},{n % 3},said {n},2024-01-0{n},,{n * n},{n % 2},{n}" for n in range(1, 9))
    stored = read("\n".join(["n,ShopId,remark,day,blank,x,paid,y", *lines]))
    assert stored.report.features == ("day", "x", "paid")
    excluded = [note.split("'")[1] for note in stored.report.notes if "is left out" in note]
    assert excluded == ["n", "ShopId", "remark", "blank"]


def test_first_of_two_columns_is_no_row_number(read):
    assert read("x,y\n1,5\n2,7\n3,8\n").report.features == ("x",)


def test_words_that_end_in_id_are_features(read, fault_inputs):
    assert read(fault_inputs / "paid.csv").report.features == ("amount_paid", "Paid", "bid", "x")


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("userid", [907, 12, 4410, 55], False),
        ("pid", [103, 101, 104, 102], False),
        ("No.", [3, 17, 40, 95], False),
        ("lipid", [130, 187, 240, 295], True),
        ("NO", [40, 17, 95, 3], True),
    ],
)
def test_identifier_name_needs_supporting_values(read, name, values, is_feature):
    stored = read(f"x,{name},y\n" + "".join(f"0.5,{value},{value}.5\n" for value in values))
    assert (name in stored.report.features) == is_feature


@pytest.mark.parametrize(
    ("file_name", "name"), [("datemix.csv", "when"), ("dmy_unk.csv", "when"), ("bin.parquet", "c")]
)
def test_unparsable_column_is_excluded_unless_listed(read, fault_inputs, file_name, name):
    stored = read(fault_inputs / file_name)
    assert stored.report.features == ("x",)
    assert any(f"'{name}' is left out" in note for note in stored.report.notes)
    with pytest.raises(StudyError, match=f"'{name}'"):
        read(fault_inputs / file_name, features=["x", name])


def test_repeated_name_is_an_error_only_among_features(read):
    assert read("id,x,id,y\n5,1.5,7,2\n6,2.5,8,4\n").report.features == ("x",)
    with pytest.raises(StudyError, match="both named 'x'"):
        read("x,x,y\n5,1.5,2\n6,2.5,4\n")
