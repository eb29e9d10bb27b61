"""The archive of release 0.1.0 must stay usable."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fitstudy.cli import main
from fitstudy.dataset import Column
from fitstudy.features import expansion
from fitstudy.paths import get_study_file, get_study_paths
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study
from fitstudy_kernels.runtime.cache import get_cache_directory

CLASSIFIERS = (
    *("bernoulli_nb", "gaussian_nb", "lda", "least_squares", "logistic"),
    *("network", "one_vs_rest", "perceptron", "qda", "svm"),
)
MODELS = [*(("labels", name) for name in CLASSIFIERS), ("numbers", "curved"), ("numbers", "linear")]


def assert_released_predictions(released_directory, study, model):
    new_rows = str(released_directory / "new_rows.csv")
    result = CliRunner().invoke(main, ["predict", study, model, new_rows], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    expected_lines = (released_directory / f"expected/{study}.{model}.csv").read_text().splitlines()
    expected = [line.split(",") for line in expected_lines]
    # Later versions may append columns.
    assert [line.split(",")[: len(expected[0])] for line in result.stdout.splitlines()] == expected


@pytest.mark.usefixtures("unpacked_release")
@pytest.mark.parametrize(("study", "model"), MODELS)
def test_unpacked_archive_predicts_before_rerun(released_directory, study, model):
    assert_released_predictions(released_directory, study, model)


def read_baseline_metrics():
    lines = Path("reports/numbers/metrics.csv").read_text().splitlines()
    return {line for line in lines if line.startswith("baseline,")}


def compute_linear_predictions(train_indices):
    """Return the least-squares predictions for all rows, with indicators of missing values."""
    table = pd.read_csv("data/t.csv")
    imputed_z = table["z"].fillna(table["z"].iloc[train_indices].mean())
    color_indicators = pd.get_dummies(table["color"], dummy_na=True)
    design = np.column_stack([table["x"], imputed_z, table["z"].isna(), color_indicators])
    coefficients, *_ = np.linalg.lstsq(design[train_indices], table["y"].iloc[train_indices])
    return design @ coefficients


@pytest.mark.slow
@pytest.mark.usefixtures("unpacked_release")
@pytest.mark.parametrize("command", [("fitstudy", "run"), ("snakemake", "-c2")], ids=" ".join)
def test_unpacked_archive_runs_again_with_current_defaults(released_directory, command):
    """`z` and `color` have missing values, for which release 0.1.0 added no indicators."""
    archived_table = Path("results/numbers/table.npy").read_bytes()
    archived_baseline = read_baseline_metrics()
    with np.load("results/numbers/split.npz") as split:
        train_indices, test_indices = split["train"], split["test"]
    Path("reports/numbers/metrics.csv").unlink()
    subprocess.run([sys.executable, "-m", *command], check=True)

    assert Path("results/numbers/table.npy").read_bytes() == archived_table
    assert archived_baseline
    assert archived_baseline <= read_baseline_metrics()
    predictions = pd.read_csv("reports/numbers/predictions.csv").query("model == 'linear'")
    expected = compute_linear_predictions(train_indices)[test_indices]
    np.testing.assert_allclose(predictions["prediction"], expected, rtol=1e-10)
    new_rows = str(released_directory / "new_rows.csv")
    for study, model in MODELS:
        result = CliRunner().invoke(main, ["predict", study, model, new_rows])
        assert result.exit_code == 0, result.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("unpacked_release")
@pytest.mark.parametrize("name", ["labels", "numbers"])
def test_refit_without_missing_indicators_equals_release(name, monkeypatch):
    fit_categorical_column = expansion._fit_categorical_column

    def fit_without_missing_level(column, observed):
        column, frequencies = fit_categorical_column(column, observed)
        return column._replace(has_missing=False), frequencies

    def fit_without_indicator(name, observed):
        return Column(name), observed.compute_mean(observed.values)

    monkeypatch.setattr(expansion, "_fit_categorical_column", fit_without_missing_level)
    monkeypatch.setattr(expansion, "_fit_numeric_column", fit_without_indicator)
    study, paths = load_study(get_study_file(name)), get_study_paths(name)
    predictions_path = Path("reports", name, "predictions.csv")
    expected = pd.read_csv(predictions_path, dtype=str)
    predictions_path.unlink()
    Path("results", name, "models.json").unlink()
    run_study_stages(study, paths)
    run_study_stages(study, paths, ["report"])
    predictions = pd.read_csv(predictions_path, dtype=str)
    pd.testing.assert_frame_equal(predictions[expected.columns], expected)


@pytest.mark.slow
def test_verify_reports_intact_archive_of_another_version(released_directory, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(get_cache_directory().parent))
    result = CliRunner().invoke(main, ["verify", str(released_directory / "archive.zip")])
    assert (result.exit_code, result.stderr) == (3, "")
    assert "is intact, but was made by another version (fitstudy 0.1.0" in result.stdout
    reproduced, not_reproduced = result.stdout.split("Not reproduced:")
    assert "  results/numbers/table.npy\n" in reproduced
    # The fits differ by the indicators of missing values, which release 0.1.0 lacked.
    assert "  reports/numbers/predictions.csv: differs\n" in not_reproduced
    assert "  results/numbers/table.json: differs\n" in not_reproduced
    assert "damaged" not in result.stdout
    assert "failed" not in result.stdout


@pytest.mark.usefixtures("unpacked_release")
@pytest.mark.parametrize("arguments", [["best"], ["linear", "--interval", "0.9"]])
def test_later_prediction_features_ask_for_a_rerun(released_directory, arguments):
    new_rows = str(released_directory / "new_rows.csv")
    result = CliRunner().invoke(main, ["predict", "numbers", *arguments, new_rows])
    assert "fitstudy 0.1.0 did not store. Refit the models with `fitstudy run`" in result.stderr
