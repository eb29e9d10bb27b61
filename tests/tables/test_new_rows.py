import openpyxl
import pytest

from fitstudy.dataset import Column
from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.new_rows import UNSEEN_LEVEL, open_prediction_input


def format_rows(cells):
    return "x\tother\n" + "".join(f"{cell}\t5\n" for cell in cells)


def test_decimal_mark_of_the_training_file_applies(read, fault_inputs):
    stored = read(fault_inputs / "german.tsv")
    new_rows = stored.read_new_rows(fault_inputs / "german_new.tsv")
    assert new_rows.columns == {"umsatz": [52_000], "filialen": [3]}


@pytest.mark.parametrize("data", [{}, {"encoding": "gbk"}])
def test_encoding_of_the_training_file_and_utf8_are_both_read(read, fault_inputs, data):
    stored = read(fault_inputs / "gbk.csv", data=data, features=["x", "sex"])
    text = (fault_inputs / "gbk_new.csv").read_text("gbk")
    new_rows = stored.read_new_rows(fault_inputs / "gbk_new.csv")
    assert all(None not in values for values in new_rows.columns.values())
    assert stored.read_new_rows(text).columns == new_rows.columns


@pytest.mark.parametrize(
    ("training_cells", "new_cell", "description"),
    [
        (["10%", "20%"], "12", "percentages"),
        (["10", "20"], "12%", "plain numbers"),
        (["$10", "$20"], "€12", r"amounts in \$"),
        (["2022-01-01", "2022-06-01"], "44621", "dates such as 2024-12-31"),
        (["10", "20"], "2022-03-01", "plain numbers"),
        (["08:00", "17:00"], "0.5", "times"),
        (["25/01/2024", "03/04/2024"], "01/25/2024", "dates such as 31/12/2024"),
        (["2024-01-01 08:00+01:00"] * 2, "2024-01-01 08:00", "dates with a UTC offset"),
        (["yes", "no"], "1", "labels such as 'no', 'yes'"),
    ],
)
def test_contradicting_column_is_rejected(read_column, training_cells, new_cell, description):
    stored = read_column(training_cells)
    with pytest.raises(StudyError, match=f"new.csv, row 1 .*column 'x'.* held {description}"):
        stored.read_new_rows(format_rows([new_cell]))


@pytest.mark.parametrize(
    ("training_cells", "new_cells", "expected"),
    [
        (["$10", "$20"], ["12"], [12]),
        (["10%", "20%"], ["NA", ""], [None, None]),
        (["25/01/1970", "03/04/1970"], ["01/02/1970"], [31]),
        (["01/25/1970", "03/04/1970"], ["01/02/1970"], [1]),
        (["25/01/1970", "03/04/1970"], ["1970-01-02"], [1]),
        (["0,5", "3,3"], ["1", "2", "1,2"], [1, 2, 1.2]),
    ],
)
def test_compatible_column_is_read(read_column, training_cells, new_cells, expected):
    stored = read_column(training_cells)
    assert stored.read_new_rows(format_rows(new_cells)).columns["x"] == expected


def test_values_far_outside_the_training_range_are_flagged(read_column):
    new_rows = read_column([20, 45, 70]).read_new_rows(format_rows([700, 85, "", -40]))
    message = "'x' is far outside its training range (20 to 70)"
    assert new_rows.row_warnings == {message: [True, False, False, True]}
    assert f"{message} in 2 of 4 rows." in new_rows.notes


def test_negative_code_is_flagged_in_a_wide_non_negative_column(read_column):
    new_rows = read_column([0, 90_000]).read_new_rows(format_rows([-999, -5]))
    assert list(new_rows.row_warnings.values()) == [[True, False]]


def test_column_without_any_known_level_is_flagged_or_rejected(read_column):
    stored = read_column(["yes", "no"])
    assert stored.read_new_rows(format_rows(["maybe", "yes"])).row_warnings == {}
    flagged = stored.read_new_rows(format_rows(["maybe", ""]))
    assert list(flagged.row_warnings.values()) == [[True, False]]
    with pytest.raises(StudyError, match="neither 'ja' nor any other value"):
        stored.read_new_rows(format_rows(["ja", "nein"] * 3))


@pytest.mark.parametrize("prefix", ["x,z\n", "Export\nof today\nx,z\ncm,kg\n"])
def test_layout_options_of_the_study_skip_no_data_rows(read, prefix):
    training = "Export\nof yesterday\nx,z,y\ncm,kg,s\n1,2,3\n4,5,7\n9,8,6\n"
    stored = read(training, data={"header": 3, "first_row": 5}, features=["x", "z"])
    new_rows = stored.read_new_rows(prefix + "".join(f"{n},{n}.5\n" for n in range(1, 7)))
    assert new_rows.columns["x"] == [1, 2, 3, 4, 5, 6]


def test_first_row_option_of_the_command_always_applies(read_column):
    new_rows = read_column([1, 5]).read_new_rows(format_rows([2, 3, 4]), first_row=3)
    assert new_rows.columns["x"] == [3, 4]


def test_sheet_of_the_study_applies_only_if_the_new_workbook_has_it(read, tmp_path):
    def write_workbook(file_name, **x_by_sheet):
        workbook = openpyxl.Workbook(write_only=True)
        for name, x_values in x_by_sheet.items():
            sheet = workbook.create_sheet(name)
            for row in [("x", "y"), *((x, x + 0.5) for x in x_values)] if x_values else []:
                sheet.append(row)
        workbook.save(tmp_path / file_name)
        return tmp_path / file_name

    training_path = write_workbook("t.xlsx", first=[7, 8], second=[3, 9])
    stored = read(training_path, data={"sheet": "second"})
    same_sheet = stored.read_new_rows(training_path)
    assert same_sheet.columns["x"] == [3, 9]
    assert "sheet 'second' was read" in same_sheet.notes[-1]
    assert stored.read_new_rows(write_workbook("n.xlsx", other=[4, 6])).columns["x"] == [4, 6]
    with pytest.raises(StudyError, match="no row"):
        stored.read_new_rows(write_workbook("n.xlsx", first=[4, 6], second=None))


def test_model_without_a_schema_reads_any_format_and_flags_nothing(tmp_path):
    (tmp_path / "new.csv").write_text("x,code,color\n700%,7.0,green\n")
    columns = [Column("x"), Column("code", ("1", "007")), Column("color", ("blue", "red"))]
    path = str(tmp_path / "new.csv")
    with open_prediction_input(path, DataOptions(path=""), columns, None) as (_, result):
        assert result.table.values[0, :2].tolist() == [7, 1]
    assert result.row_warnings == {}


def test_unseen_level_is_distinct_from_a_missing_one(read_column):
    new_rows = read_column(["yes", "no"]).read_new_rows(format_rows(["maybe", "NA", "no"]))
    assert new_rows.columns["x"] == [UNSEEN_LEVEL, None, "no"]


HEADERLESS_ROWS = "1.5,20,300,4000\n2.5,30,200,6000\n3.5,10,100,5000\n"


@pytest.mark.parametrize(
    ("target", "new_row"),
    [
        ("column1", "21.5,301,4001"),
        ("column2", "1.6,301,4001"),
        ("column4", "1.6,21,301"),
        ("column2", "1.6,,301,4001"),
    ],
)
def test_headerless_file_may_lack_exactly_the_target(read, target, new_row):
    columns = read(HEADERLESS_ROWS, target=target).read_new_rows(f"{new_row}\n" * 2).columns
    assert target not in columns
    assert [values[0] for values in columns.values()] == [float(c) for c in new_row.split(",") if c]


@pytest.mark.parametrize("new_row", ["21.5,301", "21.5,301,4001", "7,1.6,21,301,4001"])
def test_headerless_file_of_an_ambiguous_width_is_rejected(read, new_row):
    stored = read(HEADERLESS_ROWS, target="column1", features=["column2"])
    with pytest.raises(
        StudyError, match=r"has no header and \d columns, and the training file has 4"
    ):
        stored.read_new_rows(f"{new_row}\n" * 2)


def test_headerless_file_is_aligned_for_a_model_without_a_schema(read):
    stored = read(HEADERLESS_ROWS, target="column1")._replace(schema=None)
    assert stored.read_new_rows("21.5,301,4001\n" * 2).columns["column2"] == [21.5] * 2
