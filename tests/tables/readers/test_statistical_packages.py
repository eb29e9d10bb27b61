import ctypes
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyreadstat import _readstat_writer

from fitstudy.errors import StudyError
from fitstudy.pipeline.hashing import get_table_digest
from fitstudy.tables.readers import statistical_packages
from fitstudy.tables.readers.stored_dates import find_time_scale, format_times

WRITERS = {
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "zsav": lambda *arguments: pyreadstat.write_sav(*arguments, compress=True),
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
}
SEX_LABELS = {1: "male", 2: "female"}
Y = [1.5, 2.5, 4.0, 8.0]


@pytest.fixture(autouse=True)
def current_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(name, columns, **options):
    WRITERS[name.rpartition(".")[2]](pd.DataFrame(columns), name, **options)
    return Path(name)


def write_sas_file(name, columns=None, formats=None, label_sets=None):
    """Write a table of numbers or a catalog with ReadStat, which pyreadstat bundles."""
    library, pointer, double = ctypes.CDLL(_readstat_writer.__file__), ctypes.c_void_p, 5
    chunks = []

    def call_function(function_name, *arguments):
        function = getattr(library, f"readstat_{function_name}")
        function.restype = pointer
        return pointer(function(*arguments))

    @ctypes.CFUNCTYPE(ctypes.c_ssize_t, pointer, ctypes.c_size_t, pointer)
    def append_chunk(address, size, _):
        chunks.append(ctypes.string_at(address, size))
        return size

    writer = call_function("writer_init")
    call_function("set_data_writer", writer, append_chunk)
    for set_name, labels in (label_sets or {}).items():
        label_set = call_function("add_label_set", writer, double, set_name.encode())
        for code, label in labels.items():
            call_function("label_double_value", label_set, ctypes.c_double(code), label.encode())
    if label_sets:
        call_function("begin_writing_sas7bcat", writer, None)
    else:
        variables = {
            key: call_function("add_variable", writer, key.encode(), double, ctypes.c_size_t(8))
            for key in columns
        }
        for key, display_format in (formats or {}).items():
            call_function("variable_set_format", variables[key], display_format.encode())
        rows = list(zip(*columns.values(), strict=True))
        call_function("begin_writing_sas7bdat", writer, None, ctypes.c_long(len(rows)))
        for row in rows:
            call_function("begin_row", writer)
            for variable, value in zip(variables.values(), row, strict=True):
                if isinstance(value, str):
                    call_function("insert_tagged_missing_value", writer, variable, ord(value))
                else:
                    call_function("insert_double_value", writer, variable, ctypes.c_double(value))
            call_function("end_row", writer)
    call_function("end_writing", writer)
    call_function("writer_free", writer)
    Path(name).write_bytes(b"".join(chunks))
    return Path(name)


@pytest.mark.parametrize("suffix", WRITERS)
def test_numbers_text_and_dates_are_read(read, monkeypatch, suffix):
    monkeypatch.setattr(statistical_packages, "MIN_BATCH_CELLS", 1)
    columns = {
        "x": [0.25, None, -3, 1e6],
        "city": ["Oslo", "", "Rome", "Oslo"],
        "day": [date(1970, 1, 2), date(1959, 12, 31), None, date(2024, 2, 29)],
        "moment": [datetime(1970, 1, 1, 6 * hours) for hours in range(4)],
        "clock": [time(8, 30), time(0), time(23, 45), time(12)],
        "y": Y,
    }
    dataset = read(write_file(f"t.{suffix}", columns), features=list(columns)[:-1])
    assert dataset.to_dict() == columns | {
        "city": ["Oslo", None, "Rome", "Oslo"],
        "day": [1, -3654, None, 19782],
        "moment": [0, 0.25, 0.5, 0.75],
        "clock": [8.5, 0, 23.75, 12],
    }


def test_stata_file_of_pandas_has_categories_and_periods(read):
    months = pd.to_datetime(["1970-01-01", "1970-02-01", "1969-12-01", "1971-01-01"])
    sizes = ["small", "groß", None, "small"]
    frame = pd.DataFrame({"size": pd.Categorical(sizes), "month": months, "y": Y})
    frame.to_stata("t.dta", write_index=False, convert_dates={"month": "tm"}, version=114)
    dataset = read(Path("t.dta"), features=["size", "month"])
    assert dataset.to_dict() == {"size": sizes, "month": [0, 31, -31, 365], "y": Y}


@pytest.mark.parametrize(
    ("name", "code", "options"),
    [
        ("t.sav", 9, {"missing_ranges": {"sex": [9], "age": [{"lo": 7, "hi": 9}]}}),
        ("t.dta", "a", {"missing_user_values": {"sex": ["a"], "age": ["a"]}}),
    ],
)
def test_labels_become_levels_and_declared_codes_are_missing(read, name, code, options):
    columns = {"sex": [1, 2, code, 2], "age": [30, code, 85, 41], "y": Y}
    labels = {"sex": {**SEX_LABELS, code: "refused"}, "age": {85: "85 or older", code: "refused"}}
    dataset = read(write_file(name, columns, variable_value_labels=labels, **options))
    assert dataset.to_dict() == {
        "sex": ["male", "female", None, "female"],
        "age": [30, None, 85, 41],
        "y": Y,
    }
    assert any("'age' (85 is '85 or older')" in note for note in dataset.report.notes)


def test_sas_table_uses_its_catalog_and_special_missing_values(read):
    columns = {"sex": [1, 2, "A", 2], "day": [3653, 3654, 0, "Z"], "y": Y}
    path = write_sas_file("t.sas7bdat", columns, {"sex": "SEXF", "day": "MONYY"})
    digest = get_table_digest(path)
    assert read(path, features=["sex"]).to_dict()["sex"] == [1, 2, None, 2]
    write_sas_file("formats.sas7bcat", label_sets={"SEXF": SEX_LABELS})
    assert read(path, features=["sex", "day"]).to_dict() == {
        "sex": ["male", "female", None, "female"],
        "day": [0, 1, -3653, None],
        "y": Y,
    }
    assert get_table_digest(path) != digest


@pytest.mark.parametrize(
    ("labels", "data", "expected"),
    [
        ({1: "1990", 2: "2000", 3: "later"}, {}, ["1990", "2000", "later", "1990"]),
        ({1: "other", 2: "Other", 3: "a"}, {}, ["other (1)", "Other (2)", "a", "other (1)"]),
        ({1: "never", 2: "2", 3: "always"}, {}, [1, 2, 3, 1]),
        ({1: "never", 3: "always"}, {"categorical": ["x"]}, ["never", "2", "always", "never"]),
        ({1: "a", 2: "b"}, {"missing": {"x": [3]}}, ["a", "b", None, "a"]),
    ],
)
def test_codes_are_levels_only_if_all_have_labels(read, labels, data, expected):
    path = write_file("t.sav", {"x": [1, 2, 3, 1], "y": Y}, variable_value_labels={"x": labels})
    assert read(path, data=data).to_dict()["x"] == expected


def test_labeled_target_of_a_regression_is_read_as_codes(read):
    columns = {"x": Y, "y": [1, 2, 2, 1]}
    path = write_file("t.dta", columns, variable_value_labels={"y": {1: "low", 2: "high"}})
    assert read(path).to_dict() == columns
    assert read(path, kind="logistic").to_dict()["y"] == ["low", "high", "high", "low"]


def test_new_rows_follow_the_training_types_whatever_codes_they_have(read):
    labels = {"sex": SEX_LABELS, "age": {85: "85 or older"}}
    columns = {"sex": [1, 2, 1, 2], "age": [30, 50, 85, 41], "y": Y}
    dataset = read(write_file("t.sav", columns, variable_value_labels=labels))
    path = write_file("new.dta", {"sex": [2, 3], "age": [85, 85]}, variable_value_labels=labels)
    assert dataset.read_new_rows(path).columns == {"sex": ["female", ""], "age": [85, 85]}


def test_large_identifiers_keep_their_digits(read_raw):
    path = write_file("t.sav", {"id": [1234567890123456.0, 7.0]})
    assert read_raw(path) == {"id": ["1234567890123456", "7"]}


@pytest.mark.parametrize(
    ("package", "display_format", "number", "expected"),
    [
        ("Stata", "%tdDD/NN/CCYY", 18_282, "2010-01-20"),
        ("Stata", "%tc", 1_579_598_122_120, "2010-01-20 09:15:22.120000"),
        ("Stata", "%tw", 2_602, "2010-01-15"),
        ("Stata", "%tq", -1, "1959-10-01"),
        ("Stata", "%th", 101, "2010-07-01"),
        ("Stata", "%td", 1e30, "1e+30"),
        ("SPSS", "MOYR8", 86_400, "1582-10-15"),
        ("SPSS", "DTIME11", 130_500, "36:15:00"),
        ("SAS", "DTDATE9", 86_400, "1960-01-02"),
    ],
)
def test_display_format_gives_the_time_scale(package, display_format, number, expected):
    column = pa.chunked_array([[number, None]], pa.float64())
    scale = find_time_scale(package, display_format)
    assert format_times(column, scale).to_pylist() == [expected, None]


@pytest.mark.parametrize(
    ("package", "display_format"),
    [("Stata", "%ty"), ("Stata", "%9.0g"), ("SPSS", "DOLLAR8"), ("SAS", "TIMEPOINT")],
)
def test_other_display_formats_are_numbers(package, display_format):
    assert find_time_scale(package, display_format) is None


@pytest.mark.parametrize("suffix", [*WRITERS, "sas7bdat"])
@pytest.mark.parametrize("fraction", [0, 0.1, 0.703])
def test_truncated_file_gives_a_short_error(read, suffix, fraction):
    columns = dict(zip("xy", np.random.default_rng(0).random((2, 500)), strict=True))
    path = (write_sas_file if suffix == "sas7bdat" else write_file)(f"t.{suffix}", columns)
    content = path.read_bytes()
    path.write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(StudyError, match=rf"^t\.{suffix} is damaged or is not a .{{,99}}$"):
        read(path)


def test_undeclared_encoding_can_be_stated(read):
    path = write_file("t.xpt", {"city": ["K_ln", "Oslo"] * 2, "y": Y})
    path.write_bytes(path.read_bytes().replace(b"K_ln", "Köln".encode("cp1252")))
    with pytest.raises(StudyError, match=r"Set data\.encoding"):
        read(path)
    assert read(path, data={"encoding": "cp1252"}).to_dict()["city"][0] == "Köln"


@pytest.mark.parametrize("suffix", ["zsav", "xpt"])
def test_size_limit_applies(read, monkeypatch, suffix):
    path = write_file(f"t.{suffix}", {"x": np.zeros(5000), "y": np.zeros(5000)})
    monkeypatch.setattr("fitstudy.tables.readers.decompression.MAX_EXPANDED_BYTES", 10_000)
    monkeypatch.setattr("fitstudy.tables.readers.decompression.MAX_EXPANSION_RATIO", 0)
    with pytest.raises(StudyError, match="expands from"):
        read(path)
