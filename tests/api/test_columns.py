"""Each dtype is read as pandas holds it, and as the saved Parquet file is."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fitstudy import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.readers import open_table
from fitstudy.tables.readers.dataframe import DataFrameReader, FrameColumns

DAYS = pd.to_datetime(["2024-01-31", None, "2024-07-01"])
# A column, and the text of its cells. The second cell is missing.
COLUMNS = {
    "float": ([1.5, np.nan, 2.0], ["1.5", "2"]),
    "float16": (np.array([1.5, np.nan, 2], np.float16), ["1.5", "2"]),
    "big_endian": (np.array([1.5, np.nan, 2], ">f8"), ["1.5", "2"]),
    "long_double": (np.array([1.5, np.nan, 2], np.longdouble), ["1.5", "2"]),
    "nullable": (pd.array([1, None, 2**53 + 1], "Int64"), ["1", "9007199254740993"]),
    "arrow": (pd.array([1, None, 2], "int8[pyarrow]"), ["1", "2"]),
    "sparse": (pd.arrays.SparseArray([1.5, np.nan, 0]), ["1.5", "0"]),
    "decimal": ([Decimal("1.5"), None, Decimal(2)], ["1.5", "2.0"]),
    "huge": ([2**70, None, 1], [str(2**70), "1"]),
    "boolean": (pd.array([True, None, False]), ["true", "false"]),
    "text": (["NA", None, "007"], ["NA", "007"]),
    "object": (pd.Series(["NA", pd.NA, "007"], dtype=object), ["NA", "007"]),
    "mixed": ([1, np.nan, "a"], ["1", "a"]),
    "bytes": ([b"a", None, b"b"], ["a", "b"]),
    "category": (pd.Categorical(["b", None, "a"], ["a", "b", "c"]), ["b", "a"]),
    "dictionary": (
        pd.arrays.ArrowExtensionArray(pa.array(["b", None, "a"]).dictionary_encode()),
        ["b", "a"],
    ),
    "intervals": (pd.cut([1, np.nan, 3], [0, 2, 4]), ["(0, 2]", "(2, 4]"]),
    "seconds": (DAYS.as_unit("s"), ["2024-01-31 00:00:00.000", "2024-07-01 00:00:00.000"]),
    "zoned": (
        DAYS.as_unit("s").tz_localize("Europe/Berlin"),
        ["2024-01-31 00:00:00.000+01:00", "2024-07-01 00:00:00.000+02:00"],
    ),
    "dates": (DAYS.date, ["2024-01-31", "2024-07-01"]),
    "date64": (
        pd.array([dt.date(2024, 1, 31), None, dt.date(2024, 7, 1)], "date64[pyarrow]"),
        ["2024-01-31", "2024-07-01"],
    ),
    "date_then_datetime": (
        pd.Series([dt.date(2024, 1, 31), None, dt.datetime(2024, 7, 1, 12)], dtype=object),
        ["2024-01-31", "2024-07-01 12:00:00"],
    ),
    "period": (DAYS.to_period("M"), ["2024-01-01 00:00:00.000000", "2024-07-01 00:00:00.000000"]),
    "duration": (pd.to_timedelta(["36h", None, "-90min"]), ["36:00:00", "-01:30:00"]),
    "time": ([dt.time(8, 30), None, dt.time(17)], ["08:30:00.000000", "17:00:00.000000"]),
}


@pytest.mark.parametrize(("values", "expected"), COLUMNS.values(), ids=COLUMNS)
def test_reader_returns_the_cells_of_the_saved_file(values, expected, tmp_path):
    columns, path = FrameColumns(pd.DataFrame({"a": values}), "frame"), tmp_path / "a.parquet"
    with path.open("wb") as stream:
        columns.write_parquet(stream)
    options = DataOptions(path=str(path))
    reader = DataFrameReader(columns, options)
    assert next(reader.read_columns([0], [0])).to_pylist() == [expected[0], None, expected[1]]
    with open_table(options.path, options) as saved:
        for text_indices in ([], [0]):
            [actual], [stored] = (each.read_columns([0], text_indices) for each in (reader, saved))
            assert actual.equals(stored)


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "EU", "null"],
        ["007", "7", "07"],
        ["a", "A", "b"],
        ["1.10", "1.1", "2"],
        ["-", "?", "none"],
        pd.Categorical([10, 2, 1]),
    ],
    ids=str,
)
def test_labels_are_levels_as_written(labels, make_frame, run_linear, assert_round_trip):
    frame = make_frame(label=pd.Series(labels).take([0, 1, 2] * 40).array)
    frame["y"] = frame["x"] + [0, 10, 30] * 40
    result = run_linear(frame)
    assert result.features == ["x", "z", "label"]
    assert not any("missing" in note for note in result.notes)
    # A single row has no other labels to show that it is text.
    for index in range(3):
        row = frame.iloc[[index]]
        np.testing.assert_allclose(result.predict(row)["prediction"], row["y"], atol=1e-9)
    assert_round_trip(result)


@pytest.mark.parametrize(
    "classes",
    [["NA", "007"], [False, True], [0, 1], [0.5, 2.0], ["1", "0"], pd.Categorical([3, 5])],
    ids=str,
)
def test_predicted_classes_equal_the_values_of_the_target(classes, make_frame, run_linear):
    frame = make_frame()
    frame["y"] = pd.Series(classes).take((frame["x"] > 0).astype(int)).array
    frame["x"] += np.sign(frame["x"]) * 3
    result = run_linear(frame, models={"lda": {"kind": "lda"}}, positive=classes[1])
    assert result.predict(frame)["prediction"].tolist() == frame["y"].tolist()
    predictions = result.predictions
    assert predictions["truth"].tolist() == frame["y"].iloc[predictions["row"] - 1].tolist()


def test_dates_are_days_and_durations_are_hours(make_frame, run_linear, assert_round_trip):
    hours, minutes = np.random.default_rng(1).integers(0, 9_000, (2, 120))
    start = pd.Timestamp("2024-01-01", tz="America/New_York")
    frame = make_frame(
        when=start + pd.to_timedelta(hours, "h"),
        delay=pd.to_timedelta(minutes, "min"),
        y=2 * hours / 24 + 3 * minutes / 60,
    )
    result = run_linear(frame, features=["when", "delay"])
    values = result.coefficients.query("model == 'line'").set_index("term")["value"]
    np.testing.assert_allclose(values[["when", "delay"]], [2, 3])
    in_tokyo = frame.assign(when=frame["when"].dt.tz_convert("Asia/Tokyo"))
    np.testing.assert_allclose(result.predict(in_tokyo)["prediction"], frame["y"])
    assert_round_trip(result)


def test_missing_values_of_all_dtypes_agree(make_frame, run_linear):
    frame = make_frame(label=["a", "b", None] * 40, flag=[True, None, False, True] * 30)
    frame.loc[::7, "x"] = frame.loc[::11, "y"] = np.nan
    expected = run_linear(frame)
    assert "'label' is missing in 36 of 109 rows." in expected.notes
    for backend in ("numpy_nullable", "pyarrow"):
        assert run_linear(frame.convert_dtypes(dtype_backend=backend)).metrics.equals(
            expected.metrics
        )


@pytest.mark.parametrize("cell", [[1], {"a": 1}, 1j, object(), b"\xff", "\ud800"], ids=type)
def test_unreadable_column_is_left_out_or_refused(cell, make_frame, run_linear, assert_round_trip):
    frame = make_frame(extra=pd.Series([cell] * 120, dtype=object))
    result = run_linear(frame)
    assert result.features == ["x", "z"]
    assert "'extra' is left out" in result.notes[0]
    assert_round_trip(result)
    with pytest.raises(StudyError, match="the column 'extra' cannot be read"):
        run_linear(frame, features=["x", "extra"])


@pytest.mark.parametrize("value", [None, [np.nan], [pd.NA]], ids=str)
def test_filter_tells_missing_values_from_text(value, make_frame, run_linear):
    frame = make_frame(label=["NA", "null", None, "a"] * 30)
    result = run_linear(frame, data={"exclude": {"label": value}})
    assert set(frame["label"].iloc[result.predictions["row"] - 1]) == {"NA", "null", "a"}


def test_blank_label_is_named_by_its_position(make_frame, run_linear, assert_round_trip):
    result = run_linear(make_frame(**{"": ["a", "b"] * 60}))
    assert result.features == ["x", "z", "column4"]
    assert_round_trip(result)


def test_labels_that_are_not_strings_count_as_their_text(make_frame, run_linear):
    frame = make_frame()
    numbered = frame.set_axis([2, 1, 0], axis=1)
    result = run_linear(numbered, target=0, features=np.array([2, 1]))
    assert result.metrics.equals(run_linear(frame).metrics)
    assert len(result.predict(numbered)) == len(frame)
    with pytest.raises(StudyError, match="no column '3'"):
        run_linear(frame, target=3, models=None)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["x", "x", "y"], "2 columns named 'x'"),
        ([1, "1", "y"], "2 columns named '1'"),
        (pd.MultiIndex.from_product([["a"], ["x", "z", "y"]]), "several levels of column names"),
    ],
)
def test_ambiguous_labels_are_refused(labels, message, make_frame, run_linear):
    with pytest.raises(StudyError, match=message):
        run_linear(make_frame().set_axis(labels, axis=1))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([5] * 120, name="x"),
        pd.Index(np.arange(120.0)[::-1], name="age"),
        pd.MultiIndex.from_product([range(60), ["a", "b"]], names=["age", None]),
        pd.date_range("2024", periods=120, tz="UTC"),
    ],
    ids=lambda index: type(index).__name__,
)
def test_index_is_no_feature_and_aligns_predictions(index, make_frame, run_linear):
    frame = make_frame()
    indexed, expected = run_linear(frame.set_axis(index)), run_linear(frame)
    assert indexed.metrics.equals(expected.metrics)
    pd.testing.assert_frame_equal(
        indexed.predict(frame.set_axis(index)), expected.predict(frame).set_axis(index)
    )


def test_keyword_can_name_an_index_level(make_frame, run_linear, assert_round_trip):
    frame = make_frame(day=pd.date_range("2024-01-01", periods=120)).set_index("day")
    split = {"column": "day", "test_from": pd.Timestamp("2024-04-10")}
    result = run_linear(frame, split=split, features=["x"])
    assert set(result.predictions["row"]) == set(range(101, 121))
    assert_round_trip(result)


def test_invalid_cell_is_located_by_its_index_label(make_frame, run_linear):
    frame = make_frame().set_axis(range(1_000, 1_120))
    frame.loc[1_004, "x"] = np.inf
    with pytest.raises(StudyError, match=r"row 5 \(index 1004\), column 'x': .* infinite") as info:
        run_linear(frame)
    assert "--" not in str(info.value)
