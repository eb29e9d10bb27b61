import numpy as np
import pandas as pd
import pytest

from fitstudy.tables.size_estimate import estimate_file_size


def make_frame(row_count, column_count):
    values = np.random.default_rng(0).normal(size=(row_count, column_count))
    return pd.DataFrame(values.round(3)).add_prefix("x")


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("shape", [(50, 3), (60_000, 5), (40, 20_000)])
def test_text_file_gives_its_rows_and_columns(tmp_path, shape, separator):
    make_frame(*shape).to_csv(tmp_path / "table.csv", sep=separator, index=False)
    size = estimate_file_size(tmp_path / "table.csv")
    assert size.column_count == shape[1]
    assert size.row_count == pytest.approx(shape[0], rel=0.2)


def test_partitioned_table_has_the_rows_of_all_its_files(tmp_path):
    for name, row_count in (("a.parquet", 30), ("b.parquet", 12)):
        make_frame(row_count, 4).to_parquet(tmp_path / name)
    size = estimate_file_size(tmp_path)
    assert (size.row_count, size.column_count) == (42, 4)


@pytest.mark.parametrize("name", ["empty.csv", "empty.parquet", "absent.csv"])
def test_unreadable_file_has_no_rows(tmp_path, name):
    if name.startswith("empty"):
        (tmp_path / name).touch()
    assert estimate_file_size(tmp_path / name).row_count == 0
