import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from fitstudy.errors import FitError, StudyError
from fitstudy.pipeline.jobs import build_study_jobs
from fitstudy.stages.loading import refit_models
from fitstudy.study.loader import build_study, load_study

FEATURES = ["x", "size [m]", "city"]


def build_python_study(models, **keys):
    content = {"data": {"path": "table.csv"}, "cv": {"folds": 3, "repeats": 1}, "target": "y"}
    violations = []
    study = build_study(
        "example", content | {"features": FEATURES, "models": models, **keys}, violations
    )
    assert violations == []
    return study


def build_pipeline(estimator):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["x", "size [m]"]),
        (OneHotEncoder(handle_unknown="ignore"), ["city"]),
    )
    return make_pipeline(columns, estimator)


def test_lightgbm_and_pipeline_match_scikit_learn_cross_validation(run_study, frame):
    pipeline = build_pipeline(LogisticRegression())
    params = {"n_estimators": "15", "min_child_samples": "5", "n_jobs": "1"}
    models = {
        "lightgbm": {"kind": "sklearn", "estimator": "lightgbm.LGBMClassifier", "params": params},
        "pipeline": pipeline,
        "logistic": {"kind": "logistic"},
        "average": {"kind": "ensemble"},
    }
    run = run_study(frame, build_python_study(models), with_report=True)
    booster = LGBMClassifier(n_estimators=15, min_child_samples=5, n_jobs=1, verbose=-1)
    train, test = run.context.train_indices, run.context.test_indices
    for name, estimator, x in [
        ("lightgbm", booster, frame[FEATURES].set_axis(["a", "b", "c"], axis=1)),
        ("pipeline", pipeline, frame[FEATURES]),
    ]:
        scores = cross_val_score(estimator, x, frame.y, cv=run.list_folds(), scoring="neg_log_loss")
        assert run.get_score(name, "cv", "log_loss") == pytest.approx(-scores.mean(), rel=1e-9)
        assert not hasattr(estimator, "classes_")  # only clones were fitted
        probabilities = estimator.fit(x.iloc[train], frame.y[train]).predict_proba(x.iloc[test])
        expected = log_loss(frame.y[test], probabilities)
        assert run.get_score(name, "test", "log_loss") == pytest.approx(expected, rel=1e-9)
        assert run.evaluation.importance[name][0].feature == "x"
    pairs = {frozenset((each.first, each.second)) for each in run.evaluation.comparisons}
    assert {frozenset(("lightgbm", "logistic")), frozenset(("pipeline", "logistic"))} <= pairs
    assert run.study.ensembles["average"] == ("lightgbm", "pipeline", "logistic")
    assert run.evaluation.failures == {}
    page = run.paths.page.read_text()
    assert "promise of the same bytes" in page
    assert "lightgbm.LGBMClassifier; n_estimators = 15" in page


def test_sweep_selects_same_candidate_as_grid_search(run_study, frame):
    study = """
        target: y
        features: [x, 'size [m]', city]
        models:
          svc:
            kind: sklearn
            estimator: sklearn.svm.SVC
            standardize: true
            params: {C: [0.01, 1, 1e2], gamma: [scale, 0.05]}
    """
    run = run_study(frame, study, with_report=True)
    assert run.evaluation.metric == "auc"
    # The standard deviation is that of the values before they are imputed.
    columns = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer()), ["x", "size [m]"]),
        (OneHotEncoder(), ["city"]),
    )
    grid = {"svc__C": [0.01, 1, 100], "svc__gamma": ["scale", 0.05]}
    search = GridSearchCV(
        make_pipeline(columns, SVC()), grid, cv=run.list_folds(), scoring="roc_auc"
    )
    search.fit(frame[FEATURES], frame.y)
    labels = [candidate.label for candidate in run.study.models["svc"]]
    assert labels[:2] == ["svc[C=0.01 gamma=scale]", "svc[C=0.01 gamma=0.05]"]
    scores = [run.get_score(label, "cv", "auc") for label in labels]
    assert scores == pytest.approx(search.cv_results_["mean_test_score"])
    assert run.summaries.tuning_results["svc"].label == labels[search.best_index_]


def test_regressor_receives_sample_weights(run_study, frame):
    frame = frame.assign(w=1 + np.arange(len(frame)) % 4)
    models = {
        "ridge": {"kind": "sklearn", "estimator": Ridge(alpha=30), "features": ["size [m]"]},
        "pipeline": {"kind": "sklearn", "estimator": build_pipeline(Ridge(alpha=30))},
    }
    study = build_python_study(models, target="amount", weight="w", features=[*FEATURES, "w"])
    run = run_study(frame, study)
    train, test = frame.iloc[run.context.train_indices], frame.iloc[run.context.test_indices]
    ridge = Ridge(alpha=30).fit(train[["size [m]"]], train.amount, train.w)
    pipeline = build_pipeline(Ridge(alpha=30))
    pipeline.fit(train, train.amount, ridge__sample_weight=train.w)
    assert run.predictions["ridge"].y_predicted == pytest.approx(ridge.predict(test[["size [m]"]]))
    assert run.predictions["pipeline"].y_predicted == pytest.approx(pipeline.predict(test))


def test_forest_is_seeded_and_class_weights_use_labels(run_study, frame):
    study = """
        target: y
        features: [x, city]
        models:
          forest:
            kind: sklearn
            estimator: sklearn.ensemble.RandomForestClassifier
            params: {n_estimators: 4, max_features: null, class_weight: {yes: 5}}
    """
    run = run_study(frame, study)
    x = pd.get_dummies(frame[["x", "city"]], dummy_na=True).astype(float).to_numpy()
    forest = RandomForestClassifier(
        4, max_features=None, class_weight={"no": 1, "yes": 5}, random_state=0
    ).fit(x[run.context.train_indices], frame.y[run.context.train_indices])
    expected = forest.predict_proba(x[run.context.test_indices])
    assert run.predictions["forest"].probabilities == pytest.approx(expected)
    assert json.loads(run.paths.models.read_text())["models"]["forest"]["parameters"] == {}


def test_stored_best_model_is_refitted_to_all_rows(run_study, frame):
    study = """
        target: amount
        features: [x]
        models:
          ridge: {kind: sklearn, estimator: sklearn.linear_model.Ridge, params: {alpha: 9}}
    """
    run = run_study(frame, study)
    model, table = run.models["best"], run.context.table
    with pytest.raises(FitError, match="not stored"):
        model.predict_response(table)
    refit_models({"best": model}, run.context)
    expected = make_pipeline(SimpleImputer(), Ridge(alpha=9)).fit(frame[["x"]], frame.amount)
    assert model.predict_response(table)[:, 0] == pytest.approx(expected.predict(frame[["x"]]))


def test_exception_fails_only_that_model(run_study, frame):
    study = """
        target: y
        features: [x, city]
        models:
          invalid: {kind: sklearn, estimator: sklearn.svm.SVC, params: {C: -1}}
          unconverged:
            kind: sklearn
            estimator: sklearn.linear_model.LogisticRegression
            params: {max_iter: 1}
    """
    run = run_study(frame, study, with_report=True)
    assert "SVC raised InvalidParameterError: The 'C'" in run.evaluation.failures["invalid"]["test"]
    assert run.summaries.selected_model == "unconverged"
    assert "not_converged" in [warning.code for warning in run.evaluation.warnings]


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    """Predicts the first class, and has neither probabilities nor scores."""

    calls = []

    def __init__(self, n_jobs=None, random_state=None):
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X, y):
        print("fitting")
        self.calls.append((self.n_jobs, self.random_state, X))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


@pytest.mark.parametrize(("n_jobs", "expected_count"), [(None, 3), (-1, 3), (64, 3), (2, 2)])
def test_pipeline_gets_original_columns_seed_and_thread_limit(
    run_study, frame, monkeypatch, capsys, n_jobs, expected_count
):
    monkeypatch.setattr(RecordingClassifier, "calls", [])
    monkeypatch.setattr("fitstudy.external.adapter.get_thread_count", lambda: 3)
    run = run_study(frame, build_python_study({"m": make_pipeline(RecordingClassifier(n_jobs))}))
    assert {call[:2] for call in RecordingClassifier.calls} == {(expected_count, 0)}
    expected = frame[FEATURES].iloc[run.context.train_indices].reset_index(drop=True)
    [received] = [call[2] for call in RecordingClassifier.calls if len(call[2]) == len(expected)]
    pd.testing.assert_frame_equal(received, expected)
    assert run.get_score("m", "test", "auc") == 0.5
    assert capsys.readouterr().out == ""


def test_three_classes_with_native_categories(run_study, frame):
    frame = frame.assign(y=pd.qcut(frame.amount, 3, labels=["low", "mid", "high"]))
    study = """
        target: y
        features: [x, city]
        models:
          boosting:
            kind: sklearn
            estimator: sklearn.ensemble.HistGradientBoostingClassifier
            params: {max_iter: 5, min_samples_leaf: 5}
          ridge: {kind: sklearn, estimator: sklearn.linear_model.RidgeClassifier}
    """
    run = run_study(frame, study)
    assert run.models["boosting"].preprocessor.term_names == ("x", "city")
    assert run.models["ridge"].preprocessor.term_names[-2:] == ("city=Rome", "city=(missing)")
    assert min(run.get_score(name, "cv", "auc") for name in ("boosting", "ridge")) > 0.7


def load_model(write_study, options, keys=""):
    text = f"target: y\n{keys}models:\n  m: {{kind: sklearn, {options}}}\n"
    return load_study(write_study(text))


def test_params_get_their_types(write_study):
    study = load_model(
        write_study,
        "estimator: sklearn.neural_network.MLPClassifier, "
        "params: {hidden_layer_sizes: [[8], [8, 4]], alpha: 1e-3, max_iter: 50, "
        "shuffle: false, solver: sgd, random_state: ~, tol: .inf}",
    )
    first, second = study.models["m"]
    assert [first.label, second.label] == [
        "m[hidden_layer_sizes=(8)]",
        "m[hidden_layer_sizes=(8,4)]",
    ]
    assert repr(second.hyperparameters.params) == (
        "{'hidden_layer_sizes': [8, 4], 'alpha': 0.001, 'max_iter': 50, 'shuffle': False, "
        "'solver': 'sgd', 'random_state': None, 'tol': inf}"
    )
    stored = json.loads(json.dumps(second.hyperparameters.model_dump(), allow_nan=False))
    assert type(second.hyperparameters)(**stored).params == second.hyperparameters.params


@pytest.mark.parametrize(
    ("options", "task", "metric"),
    [
        ("estimator: sklearn.svm.SVR", "regression", "rmse"),
        ("estimator: sklearn.svm.LinearSVC", "classification", "auc"),
        ("estimator: lightgbm.LGBMClassifier", "classification", "log_loss"),
        (
            "estimator: sklearn.linear_model.SGDClassifier, params: {loss: [log_loss, hinge]}",
            "classification",
            "auc",
        ),
    ],
)
def test_task_and_default_metric_follow_estimator(write_study, options, task, metric):
    study = load_model(write_study, options)
    assert (study.task, study.metric) == (task, metric)


@pytest.mark.parametrize(
    ("options", "keys", "message"),
    [
        ("estimator: sklearn.svm.SVC, params: {gama: 1}", "", "m.params.gama: .* mean 'gamma'"),
        ("estimator: sklearn.svm.SVC, params: [1, 2]", "", "m.params: expected parameters"),
        ("estimator: sklearn.svm.SVC, params: {C: []}", "", "m.params.C: the list is empty"),
        ("estimator: [sklearn.svm.SVC, sklearn.svm.NuSVC]", "", "takes one value"),
        ("params: {C: 1}", "", "m.estimator: this key is missing"),
        ("estimator: sklearn.svm.SVC", "task: regression\n", "SVC is for classification"),
        ("estimator: sklearn.svm.SVC", "metric: brier\n", "gives no probabilities"),
        ("estimator: sklearn.neighbors.KNeighborsRegressor", "weight: w\n", "cannot use weight"),
    ],
)
def test_invalid_options_get_located_error(write_study, options, keys, message):
    with pytest.raises(StudyError, match=rf"example.yaml, line \d: .*{message}"):
        load_model(write_study, options, keys)


def test_jobs_that_fit_depend_on_library_versions(write_study):
    jobs = build_study_jobs(load_model(write_study, "estimator: lightgbm.LGBMRegressor")).values()
    stages = {job.stage for job in jobs if {"lightgbm", "scikit_learn"} <= set(job.libraries)}
    assert stages == {"expand", "resample", "fit", "evaluate"}
