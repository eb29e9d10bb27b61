import numpy as np
import pytest

from fitstudy.model_selection import scoring
from fitstudy.paths import list_files
from fitstudy.progress import track_progress
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study

X, Z, NOISE = np.random.default_rng(0).normal(size=(3, 60))
COLUMNS = {"x": X, "z": Z, "y": X + NOISE}
MODELS = {"line": {"kind": "linear"}, "ridge": {"kind": "linear", "l2": [1, 10]}}


@pytest.mark.parametrize(("shard_count", "resample_count"), [(1, 0), (3, 4)])
def test_counts_equal_the_fits_and_change_no_result(
    run_study, monkeypatch, shard_count, resample_count
):
    paths = run_study(COLUMNS, shard_count, models=MODELS, resamples=resample_count).paths
    expected = {path: path.read_bytes() for path in list_files(paths.table.parent)}
    study = load_study(paths.table.parents[2] / "studies/example.yaml")
    fits, fit_model = [], scoring.fit_model
    monkeypatch.setattr(scoring, "fit_model", lambda *args: fits.append(1) or fit_model(*args))
    updates = {"resample": [], "fit": [], "evaluate": []}
    for stage, counts in updates.items():
        with track_progress(lambda *pair, counts=counts: counts.append(pair)):
            run_study_stages(study, paths, [stage])
        assert counts == sorted(counts)
    assert updates["resample"][-1] == (len(fits), len(fits))
    assert updates["fit"][-1] == (5, 5)  # three candidates, the baseline and the refit
    assert updates["evaluate"][-1] == (7, 7)  # three models, and two features of two of them
    assert {path: path.read_bytes() for path in expected} == expected
