"""Outside estimators and provided predictions, from `run` to `verify`."""

import io
import shutil

import pandas as pd
import pytest

from fitstudy_kernels.runtime.cache import get_cache_directory

pytestmark = pytest.mark.slow

OUTSIDE_STUDY = """\
data: {path: data/classes.csv}
target: side
cv: {folds: 3, repeats: 1}
models:
  lightgbm:
    kind: sklearn
    estimator: lightgbm.LGBMClassifier
    params: {n_estimators: [5, 20], min_child_samples: 5, verbose: 1}
  svc: {kind: sklearn, estimator: sklearn.svm.SVC, params: {verbose: true}}
  published: {kind: provided, column: y, positive: right}
  average: {kind: ensemble}
"""
BUILT_IN_STUDY = "data: {path: data/classes.csv}\ntarget: side\nmodels: {m: {kind: lda}}\n"


@pytest.fixture(scope="module")
def finished(make_workspace):
    workspace = make_workspace()
    workspace.write_table("data/classes.csv", rows=120)
    workspace.write_file("studies/outside.yaml", OUTSIDE_STUDY)
    workspace.write_file("studies/built_in.yaml", BUILT_IN_STUDY)
    workspace.run_fitstudy("run")
    return workspace


def run_predict(workspace, model):
    """Return the parsed standard output alone."""
    workspace.prefix = ["sh", "-c", '"$@" 2>/dev/null', "sh"]
    output = workspace.run_fitstudy("predict", "outside", model, "data/classes.csv")
    workspace.prefix = []
    return pd.read_csv(io.StringIO(output), index_col="row")


@pytest.mark.parametrize("model", ["lightgbm", "svc", "published", "average"])
def test_predict_repeats_reported_predictions(finished, model):
    reported = pd.read_csv(finished / "reports/outside/predictions.csv", index_col="row")
    reported = reported[reported.model == model]
    predicted = run_predict(finished, model).loc[reported.index]
    assert len(predicted) == 30
    pd.testing.assert_frame_equal(predicted, reported[predicted.columns])


def test_refit_needs_stored_table(finished, tmp_path):
    workspace = finished.copy_to(tmp_path / "copy")
    (workspace / "results/outside/table.npy").unlink()
    output = workspace.run_fitstudy(
        "predict", "outside", "svc", "data/classes.csv", expect_failure=True
    )
    assert "refitted to the training data, and results/outside/table.npy is missing" in output
    assert len(run_predict(workspace, "published")) == 120


def test_library_version_triggers_fits_and_blocks_predict(finished, tmp_path):
    workspace = finished.copy_to(tmp_path / "copy")
    (tmp_path / "site/lightgbm-99.0.dist-info").mkdir(parents=True)
    paths = [str(tmp_path / "site"), workspace.environment.get("PYTHONPATH", "")]
    workspace.environment["PYTHONPATH"] = ":".join(filter(None, paths))
    output = workspace.run_fitstudy(
        "predict", "outside", "lightgbm", "data/classes.csv", expect_failure=True
    )
    assert "lightgbm is now version 99.0" in output
    workspace.run_fitstudy("run")
    assert "99.0" in (workspace / "results/outside/receipts/fit.json").read_text()


def test_verify_runs_estimators_only_with_option(finished, tmp_path):
    workspace = finished.copy_to(tmp_path / "copy")
    workspace.environment |= {"NUMBA_CACHE_DIR": str(get_cache_directory().parent)}
    workspace.run_fitstudy("archive", "run.zip")
    shutil.rmtree(workspace / "results")
    workspace.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    output = workspace.run_fitstudy("verify", "run.zip", expect_failure=True)
    assert "results of the other studies were reproduced" in output
    assert "the studies outside, and" in output
    assert "lightgbm" not in output
    del workspace.environment["PYTHONPROFILEIMPORTTIME"]
    assert "Verified" in workspace.run_fitstudy("verify", "--run-estimators", "run.zip")
