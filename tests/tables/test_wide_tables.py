from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fitstudy.tables.load_report import MAX_NOTE_COUNT


def build_frame(row_count, feature_count):
    values = np.random.default_rng(0).normal(size=(row_count, feature_count + 1))
    return pd.DataFrame(values, columns=[*(f"g{index}" for index in range(feature_count)), "y"])


@pytest.mark.parametrize(
    ("file_name", "options"),
    [
        ("t.csv", {}),
        ("t.txt", {"sep": " ", "na_rep": "NA"}),
        ("t.csv", {"sep": ";", "decimal": ","}),
        ("t.txt", {"sep": " ", "na_rep": "NA", "decimal": ","}),
        ("t.parquet", None),
    ],
)
def test_wide_table_is_read_exactly(read, monkeypatch, file_name, options):
    monkeypatch.setattr("fitstudy.tables.readers.parquet.BATCH_CELL_COUNT", 10_000)
    frame = build_frame(30, 2_308)
    frame.iloc[25, :-1:2] = np.nan
    if options is None:
        frame.to_parquet(file_name)
    else:
        frame.to_csv(file_name, index=False, **options)
    stored = read(Path(file_name), data={"separator": options["sep"]} if options else {})
    np.testing.assert_array_equal(stored.table.values, frame)
    assert stored.report.notes[-1] == f"{1_154 - MAX_NOTE_COUNT:,} more such notes are omitted."


@pytest.mark.slow
def test_table_of_100_000_features_is_read(read):
    values = np.random.default_rng(0).normal(size=(4, 100_001))
    names = [*(f"gene{index}" for index in range(100_000)), "y"]
    text = "".join(",".join(map(str, row)) + "\n" for row in [names, *values.tolist()])
    np.testing.assert_array_equal(read(text).table.values, values)


@pytest.mark.parametrize(
    ("level_count", "repeat_count", "is_feature"),
    [(100, 2, True), (101, 4, False), (101, 5, True), (1_000, 5, True), (1_001, 9, False)],
)
def test_category_with_many_levels_is_a_feature_if_they_repeat(
    read, level_count, repeat_count, is_feature
):
    rows = (f"c{n % level_count},{n % 7}.5,{n % 5}\n" for n in range(level_count * repeat_count))
    assert ("city" in read("city,x,y\n" + "".join(rows)).report.features) == is_feature
