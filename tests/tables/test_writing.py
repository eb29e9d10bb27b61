import csv
import io

import numpy as np
import pytest

from fitstudy.tables.csv_writer import BATCH_ROW_COUNT, CodedColumn, write_csv


def write_and_parse(columns):
    stream = io.BytesIO()
    write_csv(stream, columns)
    return list(csv.reader(io.StringIO(stream.getvalue().decode(), newline="")))


@pytest.mark.parametrize("formula", ["=1+1", "+a", "-2+3", "@SUM(A1)", "\tx", " =1"])
def test_formulas_are_escaped_in_names_and_cells(formula):
    rows = write_and_parse({formula: [formula], "coded": CodedColumn([formula], np.zeros(1))})
    assert rows == [[f"'{formula}", "coded"], [f"'{formula}", f"'{formula}"]]


def test_other_text_round_trips():
    texts = ["-1", "+1.5", "it's; here", 'a "b", c', "two\nlines", "北京", "<b>x</b>"]
    assert [row[0] for row in write_and_parse({"text": texts})[1:]] == texts


def test_floats_round_trip_across_batches():
    bits = np.random.default_rng(0).integers(0, 2**64, BATCH_ROW_COUNT + 5, dtype=np.uint64)
    values = np.nan_to_num(bits.view(np.float64))
    assert [float(row[0]) for row in write_and_parse({"x": values})[1:]] == values.tolist()


def test_missing_values_are_empty_cells():
    columns = {
        "array": np.array([np.nan, 0.5]),
        "list": [None, np.float64(2)],
        "coded": CodedColumn(["a"], np.array([np.nan, 0])),
        "count": np.arange(4)[::2],
    }
    assert write_and_parse(columns)[1:] == [["", "", "", "0"], ["0.5", "2", "a", "2"]]


def test_empty_table_has_header():
    assert write_and_parse({"a": [], "b": np.empty(0)}) == [["a", "b"]]
