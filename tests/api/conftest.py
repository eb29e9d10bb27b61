import numpy as np
import pandas as pd
import pytest

import fitstudy
from fitstudy.paths import get_study_file, get_study_paths
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study

ROW_COUNT = 120


@pytest.fixture(scope="session")
def make_frame():
    def create_frame(**columns):
        generator = np.random.default_rng(0)
        x, z, noise = generator.normal(size=(3, ROW_COUNT))
        return pd.DataFrame({"x": x, "z": z, "y": 2 * x - z + noise / 4}).assign(**columns)

    return create_frame


@pytest.fixture(scope="session")
def run_linear():
    """Run a study with one unpenalized linear model."""

    def run_study(frame, target="y", **keys):
        keys = {"models": {"line": {"kind": "linear"}}, "cv": {"repeats": 1}} | keys
        return fitstudy.run_study(frame, target, **keys)

    return run_study


@pytest.fixture(scope="session")
def read_csv():
    def read_exact_csv(source):
        options = {"keep_default_na": False, "na_values": [""]}
        return pd.read_csv(source, dtype={"class": "str"}, **options)

    return read_exact_csv


@pytest.fixture(scope="session")
def assert_matches_reports(read_csv):
    """Check that the DataFrames of a result equal the CSV files in a directory, bit for bit."""

    def compare_tables(result, report_directory):
        for name in ("metrics", "comparisons", "coefficients", "importance", "predictions"):
            actual, expected = getattr(result, name), read_csv(report_directory / f"{name}.csv")
            assert list(actual) == list(expected)
            for column in actual:
                values = expected[column].astype(actual[column].dtype)
                pd.testing.assert_series_equal(actual[column], values, check_exact=True)

    return compare_tables


@pytest.fixture
def assert_round_trip(assert_matches_reports, tmp_path, monkeypatch):
    """Save a result, run the stages of the workflow on the files, and compare the tables."""
    # Drawing the figures would take most of the time.
    monkeypatch.setattr("fitstudy.stages.report.write_study_page", lambda *_: None)

    def compare_saved_study(result):
        result.save_study(tmp_path, "saved")
        monkeypatch.chdir(tmp_path)
        study, paths = load_study(get_study_file("saved")), get_study_paths("saved")
        run_study_stages(study, paths)
        run_study_stages(study, paths, ["report"])
        assert_matches_reports(result, paths.page.parent)
        return study

    return compare_saved_study
