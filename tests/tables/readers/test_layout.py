"""Titles, headers, margins, footers and summary rows."""

import csv
import random
import statistics

import pytest

from fitstudy.errors import StudyError
from fitstudy.tables.file_format import FileFormat


def test_file_without_header_keeps_its_first_row(read):
    assert read("1.5,2\n3,4\n", target="column2").to_dict() == {
        "column1": [1.5, 3],
        "column2": [2, 4],
    }


def test_first_row_of_recurring_labels_is_data(read):
    result = read("a,u\nb,v\na,u\nb,u\na,v\n", target="column2", kind="lda")
    assert result.to_dict()["column1"] == list("ababa")


def test_typo_in_first_row_does_not_make_it_a_header(read):
    with pytest.raises(StudyError, match=r"row 1 \(line 1\), column 'column1': 'I0.5'"):
        read("I0.5,2\n3,4\n5,6\n", target="column2")


def test_numbers_beside_a_name_are_a_header(read):
    assert read("2019,2020,y\n5,6,1\n7,8,2\n").report.features == ("2019", "2020")
    result = read("0,1,y\n" + "5,6,a\n7,8,b\n" * 2, kind="lda")
    assert result.report.features == ("0", "1")


def test_first_row_of_indices_requires_header_option(read):
    text = "0,1,2\n5,6,7\n8,9,1\n"
    with pytest.raises(StudyError, match=r"could be names or data. Set data.header .* to 1"):
        read(text, target="2")
    assert len(read(text, target="2", data={"header": 1}).table) == 2
    assert len(read(text, target="column3", data={"header": "none"}).table) == 3


def test_header_option_overrides_detection(read):
    assert read("a,b\nc,d\nx,y\n1,2\n", data={"header": 3}).to_dict() == {"x": [1], "y": [2]}


def test_total_is_data_where_it_is_one_of_the_labels(read):
    assert len(read("knee,y\nPartial,1\nPartial,2\nTotal,3\nTotal,4\n").table) == 4


def test_skipped_lines_are_listed(read):
    notes = read("Title\nx,y\n1,2\n,\n3,4\nSource: us\n").report.notes
    assert notes == (
        "Skipped above the table: line 1.",
        "Skipped as empty: line 4.",
        "Skipped below the table: line 6.",
    )


def test_names_match_regardless_of_case_spaces_and_unicode_form(read):
    result = read("a\u0302ge  moyen , Y\n1,2\n3,4\n", features=["Âge moyen"])
    assert result.to_dict() == {"Âge moyen": [1, 3], "y": [2, 4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv has no rows"),
        ("x,y\n", "no row follows the header"),
        ("x,z,y\n1,2,3\n4,5\n6,7,8\n", "line 3: 2 cells, but the table has 3 columns"),
        ("x,z,y\n1,2,3\n4,5,6\n7", "line 4: 1 cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: 3 cells"),
        ("x,y\n1.5,2,3\n2.5,4,5\n", "line 2: 3 cells"),
        ("x,y,y\n1,2,3\n", "columns 2 and 3 are both named 'y'"),
        ("x,yy\n1,2\n", "no column 'y'. Did you mean 'yy'"),
        ('y,c\n1,a\n2,"b\n3,c\n', "line 3: a quote"),
        pytest.param("x" * 11_000_000, "line of over 10,000,000 characters", id="long line"),
        pytest.param("x," * 200_000 + "y\n", "The limit is 200,000", id="wide"),
    ],
)
def test_malformed_table_raises_with_location(read, text, message):
    with pytest.raises(StudyError, match=message):
        read(text)


def test_unclosed_quote_in_unused_column_raises(read):
    rows = '1,"a",2\n' * 300
    with pytest.raises(StudyError, match="line 302: a quote"):
        read(f'x,c,y\n{rows}3,"b,4\n{rows}', features=["x"])


def test_note_after_a_trailing_separator_does_not_shift_names(read_raw, fault_inputs):
    columns = read_raw(fault_inputs / "shift.csv")
    first_row = {name: cells[0] for name, cells in columns.items()}
    assert first_row == {"dose": "200", "weight": "14.08", "height": "5.19", "y": "22.97"}
    assert len(columns["y"]) == 48


@pytest.mark.parametrize("note_index", [0, 5, 300])
@pytest.mark.parametrize("separator_count", [1, 3])
def test_note_right_of_the_table_is_skipped(read, note_index, separator_count):
    lines = [f"{7 * index},{index % 5}" + "," * separator_count for index in range(400)]
    lines[note_index] += "checked"
    result = read("\n".join(["x,y", *lines]))
    assert list(result.to_dict()) == ["x", "y"]
    assert result.to_dict()["x"] == list(range(0, 2800, 7))
    assert f"Skipped right of the table: line {note_index + 2}." in result.report.notes


def test_short_header_that_fits_either_end_raises(read_raw):
    text = "id,x,y\n1,5,6,\n2,7,8,note\n3,9,1,\n4,2,3,\n"
    with pytest.raises(StudyError, match="line 3: 4 cells, but the header on line 1 has 3 names"):
        read_raw(text)


def test_stray_separators_are_not_a_column(read_raw, fault_inputs):
    columns = read_raw(fault_inputs / "junk.csv")
    assert list(columns) == ["a", "b", "y"]
    assert len(columns["y"]) == 48


def test_number_sign_stays_in_a_name(read_raw, fault_inputs):
    assert list(read_raw(fault_inputs / "hashhead.csv")) == ["# of rooms", "x", "y"]
    assert list(read_raw("# rooms,y\n1,2\n")) == ["# rooms", "y"]
    assert read_raw("#,y,\n#1,2,\n#2,3,\n") == {"#": ["#1", "#2"], "y": ["2", "3"]}


def test_commented_header_matches_without_its_mark(read_raw):
    assert read_raw("# x,y\n1,2\n", ["x"]) == {"x": ["1"]}
    assert list(read_raw(f"# x,y\n{1:.18e},{2:.18e}\n")) == ["x", "y"]


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(
    ("file", "name", "first_value"),
    [
        ("monkey.csv", "Do you run?", "yes"),
        ("monkey_matrix.csv", "Do you run?", "yes"),
        ("monkey_matrix.csv", "Rate these: Roads", "4"),
        ("qualnum.csv", "Q3", "2"),
        ("units.csv", "y", "22.97"),
    ],
)
def test_extra_header_rows_are_skipped(
    read_raw, write_workbook, fault_inputs, as_workbook, file, name, first_value
):
    path = fault_inputs / file
    if as_workbook:
        path = write_workbook(csv.reader(path.read_text().splitlines()))
    cells = read_raw(path)[name]
    assert (len(cells), cells[0]) == (48, first_value)


LABELS = "yes,no\nno,yes\n" * 10
NUMBERS = "".join(f"{index},{index * index % 11}\n" for index in range(20))


@pytest.mark.parametrize(
    "rows", [f"Do you swim?,Do you run?\n{LABELS}", f",kg\n{NUMBERS}", f"ND,ND\n{NUMBERS}"]
)
def test_ambiguous_second_row_requires_first_row_option(read_raw, rows):
    with pytest.raises(StudyError, match=r"line 2: .*data.first_row \(--first-row\) to 3"):
        read_raw(f"a,b\n{rows}")
    assert len(read_raw(f"a,b\n{rows}", first_row=3)["a"]) == 20
    assert len(read_raw(f"a,b\n{rows}", first_row=2)["a"]) == 21


@pytest.mark.parametrize(
    "rows", [f"maybe,yes\n{LABELS}", f"<0.5,<0.1\n{NUMBERS}", f"NA,?\n{NUMBERS}", f"I,2\n{NUMBERS}"]
)
def test_unusual_first_data_row_is_kept(read_raw, rows):
    assert len(read_raw(f"a,b\n{rows}")["a"]) == 21


def test_declared_markers_are_not_a_header_row(read_raw):
    assert len(read_raw(f"a,b\nND,lost\n{NUMBERS}", missing=["ND", "lost"])["a"]) == 21


def test_first_row_option_skips_any_lines(read_raw):
    text = "Title\nx,y\n" + "0,0\n" * 300 + "1,2\n"
    assert read_raw(text, first_row=303) == {"x": ["1"], "y": ["2"]}
    assert read_raw(text, first_row=303, header="none") == {"column1": ["1"], "column2": ["2"]}
    with pytest.raises(StudyError, match=r"no rows from line 304 on. Check data.first_row"):
        read_raw(text, first_row=304)
    with pytest.raises(StudyError, match=r"must be greater than data.header"):
        read_raw(text, first_row=2, header=2)


@pytest.mark.parametrize("text", ["x,y\n,kg\n1,2\n3,4\n", "x,y\n1,2\n3,4\n"])
def test_first_row_of_the_training_file_drops_no_data_of_another(read_raw, text):
    columns = read_raw(text, training_format=FileFormat(first_row=3), first_row=3)
    assert columns == {"x": ["1", "3"], "y": ["2", "4"]}


def test_row_of_group_names_above_unique_names_is_a_title(read_raw):
    assert list(read_raw(",Size,,Result\nid,a,b,y\n1,2,3,4\n")) == ["id", "a", "b", "y"]


def test_comment_as_wide_as_the_table_is_a_title(read_raw):
    assert list(read_raw("# exported today, by Ann\nx,y\n1,2\n3,4\n")) == ["x", "y"]
    assert list(read_raw("# of rooms,y\nrooms,EUR\n1,2\n3,4\n")) == ["# of rooms", "y"]


def test_name_in_a_skipped_row_suggests_the_header_option(read_raw):
    with pytest.raises(StudyError, match=r"no column 'y'.*data.header \(--header\) to 2"):
        read_raw("Exported by,Ann\nx,y\n1,2\n3,4\n", ["y"])


def test_row_equal_to_the_header_is_data_unless_a_column_is_numeric(read_raw):
    assert read_raw("a,b\n,b\na,b\na,\n", header=1)["a"] == ["", "a", "a"]
    assert read_raw("a,b\nu,1\nv,2\na,b\nw,3\n")["b"] == ["1", "2", "3"]


def test_total_and_average_are_skipped(read, fault_inputs):
    result = read(fault_inputs / "totals.csv")
    assert len(result.table) == 100
    assert "Skipped as summary rows: line 102 and 1 more." in result.report.notes


def generate_rows(seed=0, row_count=30):
    generator = random.Random(seed)
    return [
        [generator.choice("abc"), generator.randint(1, 50), round(generator.uniform(5, 90), 2)]
        for _ in range(row_count)
    ]


def summarize_rows(rows, label, function):
    return [label, *(round(function([row[index] for row in rows]), 2) for index in (1, 2))]


def format_rows(rows, first_index=0):
    table = [["shop", "x", "y"], *rows]
    return "".join(",".join(map(str, row[first_index:])) + "\n" for row in table)


SUMMARY_BLOCKS = [
    [("Total", sum)],
    [("Total (all shops)", sum)],
    [("Whole chain", sum)],
    [("", sum)],
    [("", statistics.mean)],
    [("Average", statistics.mean), ("Total", sum)],
    [("", sum), ("", statistics.mean), ("", statistics.stdev)],
    [("Min", min), ("Max", max), ("Median", statistics.median), ("Std. dev.", statistics.stdev)],
]


@pytest.mark.parametrize("block", SUMMARY_BLOCKS)
@pytest.mark.parametrize("footer", ["", "Source: us,,\n", "\nSource: us\n"])
def test_summary_rows_at_the_end_are_skipped(read_raw, block, footer):
    rows = generate_rows()
    summary_rows = [summarize_rows(rows, label, function) for label, function in block]
    text = format_rows(rows + summary_rows) + footer
    assert read_raw(text, ["shop"]) == {"shop": [row[0] for row in rows]}


@pytest.mark.parametrize("function", [sum, statistics.mean])
def test_summary_row_of_a_numeric_table_is_skipped(read, write_workbook, function):
    rows = generate_rows()
    rows.append(summarize_rows(rows, "", function))
    assert len(read(format_rows(rows, first_index=1)).table) == 30
    assert len(read(write_workbook([["x", "y"], *(row[1:] for row in rows)])).table) == 30


def test_subtotals_and_a_leading_total_are_skipped(read, read_raw):
    groups = [generate_rows(seed, 6) for seed in range(3)]
    rows = [row for group in groups for row in group]
    total = summarize_rows(rows, "Grand Total", sum)
    grouped = [row for group in groups for row in (*group, summarize_rows(group, "Subtotal", sum))]
    for table in ([*grouped, total], [total, *rows]):
        assert read_raw(format_rows(table))["x"] == [str(row[1]) for row in rows]
    grouped[7][2] = "oops"
    with pytest.raises(StudyError, match=r"row 7 \(line 9\)"):
        read(format_rows(grouped[:10]))


@pytest.mark.parametrize("label", ["Total", "Average", "Max", "Total Wine", "Mean Girls", ""])
def test_data_row_with_a_summary_word_is_kept(read_raw, label):
    assert len(read_raw(format_rows([*generate_rows(), [label, 17, 33.21]]))["x"]) == 31
    assert len(read_raw(format_rows([["Good", 3, 5.5], [label, 17, 33.21]]))["x"]) == 2


def test_named_row_of_imputed_means_is_kept(read_raw):
    rows = generate_rows()
    rows.append(summarize_rows(rows, "a", statistics.mean))
    assert len(read_raw(format_rows(rows))["x"]) == 31


def test_center_point_of_a_design_is_kept(read_raw):
    rows = [f"{a},{b},{c}" for a in (100, 300) for b in (0.25, 7.75) for c in (10, 90)]
    assert len(read_raw("\n".join(["a,b,c", *rows, "200,4,50"]))["a"]) == 9


def test_summary_row_that_a_filter_names_is_kept(read_raw):
    rows = generate_rows()
    text = format_rows([*rows, summarize_rows(rows, "Total", sum)])
    assert read_raw(text, exclude={"shop": ["Total"]})["shop"][-1] == "Total"


@pytest.mark.parametrize("maximum", [1, 5, 30])
def test_random_discrete_tables_lose_no_row(read_raw, maximum):
    generator = random.Random(maximum)
    for row_count in [5, 6, 8, 12, 30] * 10:
        lines = [
            ",".join(str(generator.randint(0, maximum)) for _ in range(2)) for _ in range(row_count)
        ]
        assert len(read_raw("\n".join(["a,b", *lines]))["a"]) == row_count
