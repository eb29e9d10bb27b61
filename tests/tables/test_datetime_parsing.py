import csv
from datetime import UTC, date, datetime, timedelta

import pyarrow.parquet as pq
import pytest

from fitstudy.errors import StudyError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MOMENTS = [datetime(1999, 12, 25, 0, 5, 9), datetime(2021, 3, 4, 12, 30), datetime(2024, 2, 29, 23)]


def count_days(moment):
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(days=1)


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%d",
        "%Y/%m/%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y年%m月%d日",
        "%d %b %Y",
        "%d-%b-%y",
        "%d%b%Y:%H:%M:%S",
        "%B %d, %Y",
        "%A, %d %B %Y %I:%M %p",
        "%Y-%b-%d",
        "%b %Y",
        "%d/%m/%Y",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y",
    ],
)
def test_dates_agree_with_strptime(read_column, date_format):
    cells = [moment.strftime(date_format) for moment in MOMENTS]
    expected = [count_days(datetime.strptime(cell, date_format)) for cell in cells]
    assert read_column(cells).to_dict()["x"] == expected


@pytest.mark.parametrize(
    "cell", ["4th March 2021", "4. März 2021", "4 de marzo de 2021", "04.03.2021"]
)
def test_ordinals_and_other_languages_are_parsed(read_column, cell):
    expected = (date(2021, 3, 4) - EPOCH.date()).days
    assert read_column([cell, cell]).to_dict()["x"] == [expected, expected]


def test_month_names_file_is_read_as_days(read, fault_inputs):
    rows = csv.DictReader((fault_inputs / "month_names.csv").read_text().splitlines())
    expected = [count_days(datetime.strptime(row["d"], "%d %b %Y")) for row in rows]
    assert read(fault_inputs / "month_names.csv", features=["d"]).to_dict()["d"] == expected


def test_offsets_are_converted_to_utc(read_column):
    cells = [
        "2024-03-31T01:30:00+01:00",
        "2024-03-31 03:30+0200",
        "2024-03-30 20:00-05",
        "2024-03-31T00:00Z",
    ]
    expected = [count_days(datetime.fromisoformat(cell)) for cell in cells]
    assert read_column(cells).to_dict()["x"] == expected


def test_files_with_time_zones_are_read(read, fault_inputs):
    rows = csv.DictReader((fault_inputs / "utc.csv").read_text().splitlines())
    moments = {
        "utc.csv": [datetime.fromisoformat(row["c"]) for row in rows],
        "ts_berlin.parquet": pq.read_table(fault_inputs / "ts_berlin.parquet")["c"].to_pylist(),
    }
    for file_name, expected in moments.items():
        stored = read(fault_inputs / file_name, features=["c"])
        assert stored.to_dict()["c"] == list(map(count_days, expected))


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["08:30", "0:00", "23:15:00"], [8.5, 0, 23.25]),
        (["12:30 AM", "12:00 pm", "8:45\u202fPM", "9 am"], [0.5, 12, 20.75, 9]),
        (
            ["36:15:00", "-00:00:04.5", "1 days 02:00:00", "-1 day, 23:00:00"],
            [36.25, -0.00125, 26, -1],
        ),
    ],
)
def test_times_are_hours(read_column, cells, hours):
    assert read_column(cells).to_dict()["x"] == hours


def test_workbook_times_are_hours(read, fault_inputs):
    hours = read(fault_inputs / "time.xlsx", features=["c"]).to_dict()["c"]
    assert hours[:3] == pytest.approx([0, 1 + 1 / 60, 2 + 2 / 60])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], r"'01/02/2024' .*data\.date_order"),
        (["4 Mar 2021", "31 Apr 2021"], "'31 Apr 2021' is not a date"),
        (["4-Mar-21", "4-Mar-55"], "'4-Mar-55' is not a date"),
        (["25/01/2024", "01/25/2024", "26/01/2024"], "'01/25/2024' is not a date"),
        (["2024-01-01 08:00+01:00", "2024-01-01 09:00"], "'2024-01-01 09:00' is not a date"),
        (["2024-01-01 08:00", "2024-01-01 09:00 EST"], "'2024-01-01 09:00 EST' is not a date"),
        (["1:02:10", "59:30"], "'59:30' is not a time"),
        (["08:30 AM", "13:30 PM"], "'13:30 PM' is not a time"),
    ],
)
def test_invalid_or_ambiguous_date_is_reported(read_column, cells, message):
    with pytest.raises(StudyError, match=rf"row 2 \(line 3\), column 'x': {message}"):
        read_column(cells)


@pytest.mark.parametrize(("order", "days"), [("dmy", [0, 31]), ("mdy", [0, 1])])
def test_date_order_option_resolves_ambiguous_dates(read_column, order, days):
    stored = read_column(["01/01/1970", "01/02/1970"], data={"date_order": order})
    assert stored.to_dict()["x"] == days
