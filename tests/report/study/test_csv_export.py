import csv

import numpy as np
import pytest

from fitstudy.evaluation.results import HeldOutPredictions
from fitstudy.report.study import result_tables
from fitstudy.report.study.csv_export import write_table_csv, write_tables_csv
from fitstudy.report.study.prediction_tables import generate_prediction_tables
from fitstudy.tables.csv_writer import CodedColumn


def read_rows(path):
    with path.open(newline="") as stream:
        return list(csv.reader(stream))


@pytest.fixture
def export_table(build_view_model, tmp_path):
    def write_and_read_rows(build_table):
        write_table_csv(tmp_path / "table.csv", build_table(build_view_model()))
        return read_rows(tmp_path / "table.csv")

    return write_and_read_rows


def test_metrics_have_full_precision_and_failures_have_no_value(export_table):
    header, *rows = export_table(result_tables.build_metrics_table)
    assert header == ["model", "split", "metric", "value", "low", "high"]
    values = {
        (model, split): cells for model, split, metric, *cells in rows if metric == "accuracy"
    }
    assert list(map(float, values["curved", "test"])) == [5 / 6, 5 / 6 - 0.1, 5 / 6 + 0.1]
    assert values["curved[degree=2]", "train"] == ["0.99", "", ""]
    assert values["broken", "cv"] == ["", "", ""]


@pytest.mark.parametrize("split", ["test", "cv"])
def test_metrics_include_diagnostics_on_diagnosed_split(export_table, raw_evaluation, split):
    raw_evaluation["diagnosed_on"] = split
    _, *rows = export_table(result_tables.build_metrics_table)
    assert [row[:4] for row in rows if row[2] != "accuracy"] == [
        ["curved", split, "calibration_intercept", "-0.25"],
        ["curved", split, "calibration_slope", "0.75"],
        ["curved", split, "sensitivity", "0.5"],
        ["curved", split, "npv", "0.625"],
    ]


def test_coefficients_of_tuned_model_are_listed_by_name_and_label(export_table):
    header, *rows = export_table(result_tables.build_coefficients_table)
    assert ",".join(header) == (
        "model,class,term,value,std_error,low,high,standardized_value,"
        "odds_ratio,odds_ratio_low,odds_ratio_high"
    )
    slope = ["'=1+1", "$a_b$", "0.30000000000000004", "0.25", "-0.2", "0.8", "0.6"]
    odds_ratio = ["1.35", "0.82", "2.23"]
    assert rows == [[label, *slope, *odds_ratio] for label in ("curved", "curved[degree=1]")]


def test_comparisons_have_one_row_per_pair(export_table):
    assert list(map(",".join, export_table(result_tables.build_comparisons_table))) == [
        "first,second,split,difference,low,high,p_value,adjusted_p_value",
        "curved,margin,test,0.1,,,0.001,0.3",
        "curved,baseline,test,0.1,,,0.001,0.01",
    ]


def test_importance_has_header_even_without_rows(export_table, raw_evaluation):
    header, first_row, _ = export_table(result_tables.build_importance_table)
    assert header == ["model", "feature", "value", "low", "high"]
    assert first_row == ["curved", "攻擊", "0.25", "0.15", "0.35"]
    raw_evaluation["importance"] = {}
    assert export_table(result_tables.build_importance_table) == [header]


@pytest.mark.parametrize(("id_name", "heading"), [("patient", "patient"), ("row", "id_row")])
def test_predictions_end_with_identifier(tmp_path, id_name, heading):
    values = np.array([1.5, 2.5])
    predictions = [
        HeldOutPredictions(name, np.array([0, 2]), values, values, None) for name in "ab"
    ]
    identifiers = id_name, CodedColumn(("007", "=x", "z"), np.array([1.0, 2.0, 0.0]))
    tables = generate_prediction_tables(predictions, [], np.arange(2, 5), identifiers)
    write_tables_csv(tmp_path / "p.csv", tables)
    header, *rows = read_rows(tmp_path / "p.csv")
    assert header == ["model", "row", "truth", "prediction", heading]
    assert [(row[1], row[-1]) for row in rows] == [("2", "'=x"), ("4", "007")] * 2


def test_predictions_have_source_row_numbers(tmp_path):
    row_indices, y_true = np.array([3, 10]), np.array([0, 1])
    probabilities = np.array([[2 / 3, 1 / 3], [0.75, 0.25]])
    predictions = [
        HeldOutPredictions("curved", row_indices, y_true, np.array([0, 0]), probabilities),
        HeldOutPredictions("margin", row_indices, y_true, np.array([1, 1]), None),
    ]
    path = tmp_path / "predictions.csv"
    tables = generate_prediction_tables(predictions, ["<b>x</b>", "=1+1"], np.arange(2, 13))
    write_tables_csv(path, tables)
    assert read_rows(path) == [
        ["model", "row", "truth", "prediction", "p_<b>x</b>", "p_=1+1"],
        ["curved", "5", "<b>x</b>", "<b>x</b>", repr(2 / 3), repr(1 / 3)],
        ["curved", "12", "'=1+1", "<b>x</b>", "0.75", "0.25"],
        ["margin", "5", "<b>x</b>", "'=1+1", "", ""],
        ["margin", "12", "'=1+1", "'=1+1", "", ""],
    ]
