"""Extracts hold only the used cells, and give the same dataset as their original files."""

import csv
import gzip
import shutil
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from fitstudy.archive.reduction import reduce_study
from fitstudy.archive.staging import StudyDumper
from fitstudy.atomic_io import read_json, write_text
from fitstudy.errors import StudyError
from fitstudy.paths import get_study_file, get_study_paths, list_files
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study
from fitstudy.tables.size_estimate import estimate_file_size

# Every value that must not reach an archive contains "secret". Rows 3 and 4 are dropped.
HEADER = ["secret_column", "site", "x", "color", "y"]
ROWS = [
    [f"secret{index}", "north", index / 7, ["red", "blue"][index % 2], 1.5 * index]
    for index in range(20)
]
ROWS[2][1:4] = ["secret_site", 0.5, "secret_color"]
ROWS[3][3:5] = ["secret_shade", None]
USED_ROW_NUMBERS = [1, 2, *range(5, 21)]
FILTER = {"exclude": {"site": ["secret_site"]}}


def format_csv(rows):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    return "".join(f"{line}\n" for line in lines)


def write_delimited(path):
    text = "# secret comment\nsecret title\n\n" + format_csv([HEADER, *ROWS]) + "\nsecret footer\n"
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def write_workbook(path):
    workbook = openpyxl.Workbook()
    workbook.properties.creator = "secret author"
    for row in [["secret title"], [], HEADER, *ROWS]:
        workbook.active.append(row)
    hidden_sheet = workbook.create_sheet("secret sheet")
    hidden_sheet.append(["secret salary", 1])
    hidden_sheet.sheet_state = "hidden"
    workbook.save(path)


def write_parquet(path):
    table = pa.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True)))
    table = table.set_column(2, "x", table["x"].cast(pa.float32()))
    table = table.replace_schema_metadata({"owner": "secret"})
    if path.suffix:
        pq.write_table(table, path)
    else:
        pq.write_to_dataset(table, path, ["site"], basename_template="part-{i}.parquet")


@pytest.fixture(autouse=True)
def work_directory(tmp_path, monkeypatch):
    (tmp_path / "original").mkdir()
    monkeypatch.chdir(tmp_path / "original")


def build_table(content):
    """Write the study `s` with `content`, run its table stage and return the study."""
    text = yaml.dump(content, Dumper=StudyDumper, allow_unicode=True)
    write_text(get_study_file("s"), text)
    study = load_study(get_study_file("s"))
    run_study_stages(study, get_study_paths("s"), stages=("table",))
    return study


def read_table_results():
    paths = get_study_paths("s")
    metadata = read_json(paths.table_metadata)
    del metadata["notes"]
    return metadata, paths.table.read_bytes(), np.load(paths.rows).tolist()


def reduce_and_compare(data, directory=Path("../reduced"), **options):
    """Reduce a study, assert that it gives the same table and no secret, and return the result."""
    study = build_table(
        {"data": data, "target": "y", "models": {"m": {"kind": "linear"}}} | options
    )
    content, summaries = reduce_study(study, directory)
    expected = read_table_results()
    with chdir(directory):
        build_table(content)
        assert read_table_results() == expected
    assert [path for path in list_files(directory) if b"secret" in path.read_bytes()] == []
    return content, summaries


def read_extract(summary):
    with Path("../reduced", summary.extract_path).open(encoding="utf-8", newline="") as stream:
        stream.readline()
        return list(csv.DictReader(stream))


@pytest.mark.parametrize(
    ("name", "write_table"),
    [
        ("t.csv", write_delimited),
        ("t.csv.gz", write_delimited),
        ("t.xlsx", write_workbook),
        ("t.parquet", write_parquet),
        ("t", write_parquet),
    ],
)
@pytest.mark.parametrize("features", [{"features": ["x", "color"]}, {}], ids=["listed", "detected"])
def test_extract_holds_only_used_cells(name, write_table, features):
    write_table(Path(name))
    content, (summary,) = reduce_and_compare({"path": name} | FILTER, **features)
    rows = read_extract(summary)
    assert content["data"] == {"path": "data/s/t.csv"}
    assert set(rows[0]) == {"original_row", "y", *content["features"]}
    assert [float(row["y"]) for row in rows] == [1.5 * (number - 1) for number in USED_ROW_NUMBERS]
    if name != "t":  # partitioning reorders the rows
        assert [int(row["original_row"]) for row in rows] == USED_ROW_NUMBERS
    assert (summary.kept_row_count, summary.omitted_row_count) == (18, 2)
    assert "secret_column" in summary.omitted_columns
    extract_path = Path("../reduced", summary.extract_path)
    assert estimate_file_size(extract_path) == estimate_file_size(Path(name))


def test_test_table_gets_its_own_extract():
    write_delimited(Path("t.csv"))
    write_workbook(Path("t.xlsx"))
    content, summaries = reduce_and_compare(
        {"path": "t.csv"} | FILTER, features=["x", "color"], split={"test_path": "t.xlsx"}
    )
    assert content["split"] == {"test_path": "data/s/test/t.csv"}
    assert [len(read_extract(summary)) for summary in summaries] == [18, 18]


def test_options_lose_omitted_columns_and_values():
    write_delimited(Path("t.csv"))
    data = {
        "path": "t.csv",
        "url": "https://example.org/t.csv?token=secret",
        "sha256": "0" * 64,
        "where": {"site": ["north"]},
        "categorical": ["secret_column", "color"],
        "missing": {"*": ["?"], "secret_column": ["secret0"], "x": ["-9"]},
    }
    split = {"column": "color", "test": ["red", "secret_shade"]}
    with pytest.raises(StudyError, match="secret_shade"):
        reduce_and_compare(data, features=["x"], split=split)
    content, _ = reduce_and_compare(data, features=["x"], split=split | {"test": ["RED"]})
    assert content["split"]["test"] == ["red"]
    assert content["data"] == {
        "path": "data/s/t.csv",
        "categorical": ["color"],
        "missing": {"*": ["?"], "x": ["-9"]},
    }


def test_table_without_header_keeps_column_names_and_reading_options():
    Path("t.csv").write_text(format_csv(ROWS))
    data = {"path": "t.csv", "header": "none", "where": {"column2": ["north"]}}
    content, (summary,) = reduce_and_compare(data, features=["column3"], target="column5")
    assert content["data"]["header"] == "none"
    assert summary.kept_columns == ["column3", "column5"]


def test_cell_text_round_trips_and_is_no_formula():
    labels = [
        "=1+1",
        "'=1+1",
        "'quoted",
        "a,b",
        'say "no"',
        "two\nlines",
        "-x",
        "null ",
        "007",
        "7",
    ]
    rows = [
        [label, f"{index}%", date(2024, 1, 13) + timedelta(index), f"-{index},5", index**2]
        for index, label in enumerate(labels * 2)
    ]
    header = ["=label", "original_row", "day", "'amount", "y"]
    with Path("t.csv").open("w", encoding="utf-16", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([header, *rows])
    _, (summary,) = reduce_and_compare({"path": "t.csv"}, features=header[:4])
    cells = [cell for row in read_extract(summary) for item in row.items() for cell in item]
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("name", ["german.tsv", "gbk.csv", "members.csv"])
def test_extract_keeps_schema_of_unusual_file(fault_inputs, name):
    shutil.copyfile(fault_inputs / name, name)
    _, (summary,) = reduce_and_compare({"path": name})
    assert len(read_extract(summary)) == len(Path(name).read_bytes().splitlines()) - 1


def test_extract_omits_hidden_sheet_and_unused_column(fault_inputs):
    features = ["<b>age</b>", "$inc$ `id` {x}", "rate", "@SUM(1)", "zip", "joined"]
    data = {"path": str(fault_inputs / "hidden_sheet.xlsx"), "categorical": ["zip"]}
    _, (summary,) = reduce_and_compare(data, features=features, models={"m": {"kind": "lda"}})
    assert summary.omitted_columns == ["plan", "ssn"]
    text = Path("../reduced", summary.extract_path).read_text()
    assert [word for word in ("ssn", "SECRET", "payroll", "PRIVATE_PERSON") if word in text] == []


def test_extract_of_extract_has_same_bytes():
    write_delimited(Path("t.csv"))
    content, (summary,) = reduce_and_compare({"path": "t.csv"} | FILTER, features=["x"])
    with chdir("../reduced"):
        reduce_and_compare(directory=Path("../again"), **content)
    first, second = (Path("..", name, summary.extract_path) for name in ("reduced", "again"))
    assert first.read_bytes() == second.read_bytes()


def test_invalid_extract_metadata_raises():
    Path("t.csv").write_text("# fitstudy extract {}\noriginal_row,x,y\n1,2,3\n")
    with pytest.raises(StudyError, match=r"t\.csv, line 1: the metadata"):
        reduce_and_compare({"path": "t.csv"})


@pytest.mark.parametrize("test_text", ["id,x,y\n08,1.5,2\n-b,2.5,1\n", "x,y\n1.5,2\n2.5,1\n"])
def test_identifiers_keep_their_spelling(test_text):
    Path("t.csv").write_text("id,x,y\n007,1.5,2\n7,2.5,4\n7.0,0.5,3\n")
    Path("test.csv").write_text(test_text)
    _, summaries = reduce_and_compare(
        {"path": "t.csv", "id": "id"}, split={"test_path": "test.csv"}
    )
    assert [row["id"] for row in read_extract(summaries[0])] == ["007", "7", "7.0"]


def test_calendar_features_and_weights_are_rebuilt_from_the_extract():
    rows = [[date(2023, 1, 1) + timedelta(n), n % 9, "secret", n % 5] for n in range(400)]
    for name in ("t.csv", "test.csv"):
        Path(name).write_text(format_csv([["day", "w", "id", "y"], *rows]))
    split = {"test_path": "test.csv"}
    content, summaries = reduce_and_compare({"path": "t.csv"}, weight="w", split=split)
    assert content["features"] == ["day", "month(day)", "weekday(day)"]
    assert [summary.kept_columns for summary in summaries] == [["day", "w", "y"]] * 2
    _, summaries = reduce_and_compare({"path": "t.csv"}, features=["month(day)"], split=split)
    assert [summary.kept_columns for summary in summaries] == [["day", "y"]] * 2
