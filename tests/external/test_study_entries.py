from pathlib import Path

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fitstudy
from fitstudy.errors import StudyError
from fitstudy.evaluation.serialization import load_evaluation
from fitstudy.external.study_entries import build_model_entry, has_estimator_object
from fitstudy.paths import get_study_paths
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study
from fitstudy.study.parameter_grid import expand_models


@pytest.mark.parametrize(
    ("estimator", "name", "params"),
    [
        (SVC(), "sklearn.svm.SVC", None),
        (
            RandomForestClassifier(np.int64(7), max_features=None, class_weight={1: 2.5}),
            "sklearn.ensemble.RandomForestClassifier",
            {"n_estimators": "7", "max_features": "null", "class_weight": {"1": "2.5"}},
        ),
        (
            MLPRegressor(hidden_layer_sizes=(8, 4), shuffle=False),
            "sklearn.neural_network.MLPRegressor",
            {"hidden_layer_sizes": [["8", "4"]], "shuffle": "false"},
        ),
        (LogisticRegression(C=np.inf), "sklearn.linear_model.LogisticRegression", {"C": "inf"}),
        (
            LGBMRegressor(monotone_constraints=[1, 0]),
            "lightgbm.LGBMRegressor",
            {"monotone_constraints": [["1", "0"]]},
        ),
    ],
)
def test_object_becomes_entry(estimator, name, params):
    entry = build_model_entry("m", estimator)
    assert entry == {"kind": "sklearn", "estimator": name} | ({"params": params} if params else {})
    assert (has_estimator_object(estimator), has_estimator_object(entry)) == (True, False)
    violations = []
    assert len(expand_models({"m": entry}, violations)["m"]) == 1
    assert violations == []


def test_sweep_over_object_keeps_its_labels():
    entry = {"kind": "sklearn", "estimator": SVC(C=5, tol=0.1), "params": {"C": [1, 0.5]}}
    written = build_model_entry("m", entry)
    assert written["params"] == {"C": ["1", "0.5"], "tol": "0.1"}
    for each in (entry, written):
        labels = [candidate.label for candidate in expand_models({"m": each}, [])["m"]]
        assert labels == ["m[C=1]", "m[C=0.5]"]


def test_saved_object_gives_same_scores(frame, tmp_path, monkeypatch):
    booster = LGBMRegressor(n_estimators=10, colsample_bytree=0.7, monotone_constraints=[1, 0, 0])
    models = {"m": {"kind": "sklearn", "estimator": booster, "params": {"num_leaves": [2, 4]}}}
    frame = frame.drop(columns="y")
    result = fitstudy.run_study(frame, target="amount", models=models, cv={"folds": 3})
    result.save_study(tmp_path, "saved")
    monkeypatch.chdir(tmp_path)
    paths = get_study_paths("saved")
    run_study_stages(load_study(Path("studies/saved.yaml")), paths)
    scores = load_evaluation(paths.evaluation).scores
    expected = result.metrics.query("metric == 'rmse' and split == 'cv'")
    assert len(expected) == 4
    assert [scores[label]["cv"]["rmse"].value for label in expected.model] == list(expected.value)


class LocalClassifier(SVC):
    pass


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (make_pipeline(SVC()), "'steps'"),
        (BaggingClassifier(SVC()), "'estimator'"),
        (SVC(kernel=np.dot), "'kernel'"),
        (LocalClassifier(), "LocalClassifier is not a public class"),
    ],
)
def test_inexpressible_object_is_refused(estimator, reason):
    with pytest.raises(StudyError, match=f"cannot express the model 'm': .*{reason}"):
        build_model_entry("m", estimator)
