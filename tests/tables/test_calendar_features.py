from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from fitstudy.errors import StudyError

NAMES = ["month(t)", "weekday(t)", "hour(t)"]


def list_times(count, step, start=datetime(1969, 3, 1)):
    return [start + index * step for index in range(count)]


def format_table(cells):
    return "t,x,y\n" + "".join(f"{cell},{n % 7}.5,{n % 5}\n" for n, cell in enumerate(cells))


def test_fields_equal_those_of_the_standard_library(read):
    times = list_times(3_000, timedelta(hours=197))
    columns = read(format_table(times), features=NAMES).to_dict()
    assert list(columns) == [*NAMES, "y"]
    for name, directive in zip(NAMES, ("%b", "%a", "%H"), strict=True):
        assert columns[name] == [time.strftime(directive) for time in times]


def test_fields_use_the_local_time_and_keep_missing_values(read):
    cells = ["2024-01-01T00:30+02:00", "", "2024-06-30T23:00-05:00"]
    columns = read(format_table(cells), features=NAMES).to_dict()
    expected = [["Jan", None, "Jun"], ["Mon", None, "Sun"], ["00", None, "23"]]
    assert [columns[name] for name in NAMES] == expected


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (list_times(2_000, timedelta(hours=5)), NAMES),
        (list_times(400, timedelta(days=1)), NAMES[:2]),
        (list_times(500, timedelta(hours=1)), NAMES[1:]),
        (list_times(300, timedelta(minutes=1)), []),
        (list_times(150, timedelta(days=7)), NAMES[:1]),
        (pd.date_range("2000-01-01", periods=144, freq="MS"), NAMES[:1]),
        (pd.date_range("1850-01-01", periods=144, freq="YS"), []),
        (list_times(30, timedelta(days=1)), []),
    ],
)
def test_default_features_follow_the_span_and_resolution(read, times, expected):
    assert read(format_table(times)).report.features == ("t", *expected, "x")


def test_listed_date_gives_only_its_day_number(read):
    stored = read(format_table(list_times(400, timedelta(days=1))), features=["t"])
    assert list(stored.to_dict()) == ["t", "y"]


def test_split_column_gives_calendar_features_but_no_day_number(read):
    text = format_table(list_times(400, timedelta(days=1)))
    stored = read(text, split={"column": "t", "test_from": "1970-02-01"})
    assert stored.report.features == ("x", *NAMES[:2])


def test_column_of_the_file_has_precedence(read):
    stored = read("t,month(t),y\n2024-01-01,7.5,1\n2024-02-01,8.5,3\n", features=["month(t)"])
    assert stored.to_dict()["month(t)"] == [7.5, 8.5]


def test_column_without_dates_is_rejected(read):
    with pytest.raises(StudyError, match=r"row 1 .*column 'x': '0\.5' is not a date"):
        read(format_table("ab"), features=["month(x)"])


def test_test_file_and_new_rows_are_read_in_the_training_order(read):
    Path("test.csv").write_text(format_table(["01/02/2024", "02/01/2024"]))
    text = format_table(["25/01/2024", "26/02/2024"])
    stored = read(text, features=["month(t)", "t"], split={"test_path": "test.csv"})
    assert stored.to_dict()["month(t)"] == ["Jan", "Feb", "Feb", "Jan"]
    new_rows = stored.read_new_rows("t,other\n03/04/1970,1\n,2\n")
    assert new_rows.columns == {"month(t)": ["Apr", None], "t": [92, None]}
    with pytest.raises(StudyError, match=r"column 't'.* held dates such as 31/12/2024"):
        stored.read_new_rows("t,other\n44621,1\n")
