"""The Python interface against the real commands."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.linear_model import LogisticRegression

import fitstudy
from fitstudy import StudyError

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "examples/first_study.ipynb"
TABLE_NAMES = ("metrics", "comparisons", "coefficients", "importance", "predictions")


def run_fitstudy(directory, *arguments):
    command = [sys.executable, "-m", "fitstudy", *arguments]
    return subprocess.check_output(command, cwd=directory, encoding="utf-8")


@pytest.fixture(scope="module")
def frame(make_frame):
    return make_frame(
        id=[f"{number:04}" for number in range(120)],
        region=["NA", "EU", "eu"] * 40,
        y=lambda frame: frame["y"] + 3 * np.sin(np.arange(120)) > 0,
    )


@pytest.fixture(scope="module")
def result(frame):
    models = {"own": {"kind": "logistic", "l2": [1, 10]}, "external": LogisticRegression(C=0.1)}
    return fitstudy.run_study(frame, "y", models=models, data={"id": "id"}, cv={"repeats": 1})


@pytest.fixture(scope="module")
def work_directory(result, tmp_path_factory):
    directory = tmp_path_factory.mktemp("work") / "mes études"
    result.save_study(directory, "visits")
    run_fitstudy(directory, "run")
    return directory


@pytest.mark.slow
def test_loaded_result_equals_the_saved_one(result, work_directory, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fitstudy.pipeline.hashing.MIN_CACHED_BYTES", 0)
    monkeypatch.setattr("fitstudy.pipeline.hashing.MIN_CACHED_AGE_SECONDS", 0)
    files = {path: path.stat().st_mtime_ns for path in work_directory.rglob("*")}
    loaded = fitstudy.load_study_result(work_directory, "visits")
    for name in (*TABLE_NAMES, "warnings"):
        assert getattr(loaded, name).equals(getattr(result, name))
    for model in ("best", "own", "external"):
        assert loaded.predict(frame, model).equals(result.predict(frame, model))
    assert repr(loaded) == repr(result)
    assert list(tmp_path.iterdir()) == []
    assert {path: path.stat().st_mtime_ns for path in work_directory.rglob("*")} == files
    with pytest.raises(StudyError, match="loaded from a saved study"):
        loaded.save_study(tmp_path, "copy")


@pytest.mark.slow
def test_predict_equals_the_command(result, work_directory, frame, tmp_path):
    frame.to_csv(tmp_path / "new.csv", index=False)
    output = run_fitstudy(work_directory, "predict", "visits", "best", tmp_path / "new.csv")
    expected = pd.read_csv(io.StringIO(output), dtype={"id": "str"})
    pd.testing.assert_frame_equal(result.predict(frame), expected, check_exact=True)


@pytest.mark.slow
def test_archive_of_a_saved_study_verifies(frame, tmp_path):
    models = {"lda": {"kind": "lda"}}
    fitstudy.run_study(frame, "y", models=models).save_study(tmp_path, "visits")
    run_fitstudy(tmp_path, "run")
    run_fitstudy(tmp_path, "archive", "visits.zip")
    run_fitstudy(tmp_path, "verify", "visits.zip")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "suffix", "reason"),
    [
        ("studies/visits.yaml", b"metric: auc\n", "the study changed"),
        ("data/visits.parquet", b"\0", "the data changed"),
        ("results/visits/evaluation.json", b" ", "evaluation.json was changed"),
    ],
)
def test_load_refuses_stale_results(name, suffix, reason, work_directory, tmp_path):
    directory = shutil.copytree(work_directory, tmp_path / "copy")
    assert fitstudy.load_study_result(directory, "visits").metric == "log_loss"
    with (directory / name).open("ab") as stream:
        stream.write(suffix)
    with pytest.raises(StudyError, match=f"{reason}.*fitstudy run"):
        fitstudy.load_study_result(directory, "visits")


def test_load_refuses_a_study_that_is_absent_or_has_not_run(make_frame, run_linear, tmp_path):
    run_linear(make_frame()).save_study(tmp_path, "line")
    with pytest.raises(StudyError, match=r"has not run.*fitstudy run"):
        fitstudy.load_study_result(tmp_path, "line")
    with pytest.raises(StudyError, match=r"Did you mean 'line'\?"):
        fitstudy.load_study_result(tmp_path, "lines")


def test_notebook_is_committed_without_outputs():
    cells = json.loads(NOTEBOOK.read_bytes())["cells"]
    assert [cell for cell in cells if cell.get("outputs") or cell.get("execution_count")] == []


@pytest.mark.slow
def test_notebook_saves_a_study_with_the_same_numbers(assert_matches_reports, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    (directory := tmp_path / "examples").mkdir()
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    export = (
        f"pd.to_pickle({{name: getattr(result, name) for name in {TABLE_NAMES}}}, 'tables.pkl')"
    )
    notebook.cells.append(nbformat.v4.new_code_cell(export))
    NotebookClient(notebook, timeout=None, resources={"metadata": {"path": directory}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    data = [output["data"] for output in outputs if "data" in output]
    assert any(item.get("text/html", "").startswith("<iframe") for item in data)
    assert any("image/svg+xml" in item for item in data)

    run_fitstudy(directory / "analysis", "run")
    loaded = fitstudy.load_study_result(directory / "analysis", "speed")
    assert_matches_reports(loaded, directory / "analysis/reports/speed")
    for name, table in pd.read_pickle(directory / "tables.pkl").items():
        pd.testing.assert_frame_equal(table, getattr(loaded, name), check_exact=True)
