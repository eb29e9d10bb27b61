"""The computing stages from a table to its evaluation, against scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitstudy.atomic_io import read_json
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.statistics.random_streams import RandomStream

ROOT = Path(__file__).parents[2]
SWEEP = {"tuned": {"kind": "logistic", "l2": [0.01, 1, 100]}, "lda": {"kind": "lda"}}


def make_binary_frame(row_count=120, features=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, features))
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(y=np.where(x[:, 0] + rng.normal(size=row_count) > 0, "yes", "no"))


def run_bundled_study(run_study, name):
    study = yaml.safe_load((ROOT / "studies" / f"{name}.yaml").read_text())
    table = pd.read_csv(ROOT / study["data"]["path"])
    return run_study(table, **{**study, "resamples": 0}).evaluation


def test_water_study_matches_independent_counts(run_study):
    evaluation = run_bundled_study(run_study, "water")
    names = ["qda2", "qda7", "lda7", "logistic7"]
    assert [round(70 * evaluation.scores[n]["test"]["accuracy"].value) for n in names] == [
        36,
        45,
        54,
        55,
    ]
    [sharing] = [
        each
        for each in evaluation.comparisons
        if each.split == "test" and {each.first, each.second} == {"lda7", "qda7"}
    ]
    assert {sharing.first_only_count, sharing.second_only_count} == {11, 2}
    assert round(sharing.p_value, 3) == 0.022


def test_cp_study_overfits_at_degree_five(run_study):
    evaluation = run_bundled_study(run_study, "cp")
    rmse = evaluation.scores["polynomial[degree=5]"]["test"]["rmse"].value
    assert round(rmse / np.sqrt(10), 1) == 232.1  # the lecture divides the root by n
    curves, cp = evaluation.diagnostics["polynomial"].curves, pd.read_csv(ROOT / "data/cp.csv")
    train = cp[cp["set"] == "train"]
    parabola = np.polyval(np.polyfit(train.cp, train.cp_new, 2), curves.x)
    np.testing.assert_allclose(curves.fitted["polynomial[degree=2]"], parabola)


@pytest.mark.parametrize("folds", [2, 4])
def test_nested_cross_validation_matches_grid_search(run_study, folds):
    rng, penalties = np.random.default_rng(0), [0.1, 3, 10, 30, 300]
    x = rng.normal(size=(48, 12))
    y = x.sum(axis=1) + 3 * rng.normal(size=48)
    run = run_study(
        pd.DataFrame(x).add_prefix("x").assign(y=y),
        task="regression",
        split="none",
        cv={"folds": folds, "repeats": 1},
        models={"ridge": {"kind": "linear", "l2": penalties}},
    )
    part = (
        StratifiedGroupSampler(np.arange(48), None, None)
        .draw_partition(4, 0, RandomStream.FOLDS)
        .astype(int)
    )

    def run_grid_search(row_count, fold_of_row):
        pipeline, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": penalties}
        cv, scoring = PredefinedSplit(fold_of_row[row_count]), "neg_root_mean_squared_error"
        return GridSearchCV(pipeline, grid, cv=cv, scoring=scoring).fit(x[row_count], y[row_count])

    evaluation, grid_search = run.evaluation, run_grid_search(slice(None), part % folds)
    labels = list(evaluation.sweeps["ridge"].candidates)
    means = [-evaluation.scores[label]["cv"]["rmse"].value for label in labels]
    assert means == pytest.approx(grid_search.cv_results_["mean_test_score"])
    assert evaluation.sweeps["ridge"].tuning_result.label == labels[grid_search.best_index_]
    held_out = [part % folds == fold for fold in range(folds)]
    nested = [
        -run_grid_search(~is_held_out, part).score(x[is_held_out], y[is_held_out])
        for is_held_out in held_out
    ]
    assert evaluation.scores["ridge"]["cv"]["rmse"].value == pytest.approx(np.mean(nested))
    assert (evaluation.ranked_on, run.predictions) == ("cv", [])


def test_scores_and_diagnostics_match_scikit_learn(run_study):
    frame = make_binary_frame()
    run = run_study(
        frame,
        cv={"repeats": 1},
        metric="accuracy",
        positive="yes",
        models={"plain": {"kind": "logistic"}},
    )
    evaluation, (train, test) = run.evaluation, run.split[:2]
    x, y = frame[["x0", "x1"]].to_numpy(), (frame.y == "yes").to_numpy(int)
    reference = LogisticRegression(alpha=1e-12, solver="newton-cholesky", tol=1e-12).fit(
        x[train], y[train]
    )
    probabilities, diagnostics = (
        reference.predict_proba(x[test])[:, 1],
        evaluation.diagnostics["plain"],
    )

    predictions = run.predictions[0]
    np.testing.assert_allclose(predictions.probabilities[:, 1], probabilities, atol=1e-6)
    assert (predictions.row_indices.tolist(), predictions.y_true.tolist()) == (
        list(test),
        list(y[test]),
    )
    assert diagnostics.confusion == metrics.confusion_matrix(y[test], probabilities > 0.5).tolist()
    (roc,) = diagnostics.roc
    false, true, _ = metrics.roc_curve(y[test], probabilities, drop_intermediate=False)
    np.testing.assert_allclose([roc.false_positive_rate, roc.true_positive_rate], [false, true])
    assert roc.auc == pytest.approx(evaluation.scores["plain"]["test"]["auc"].value)
    calibration = [diagnostics.calibration.observed, diagnostics.calibration.predicted]
    expected = calibration_curve(y[test], probabilities, n_bins=5, strategy="uniform")
    np.testing.assert_allclose(calibration, expected, atol=1e-6)
    corner = reference.predict_proba([[diagnostics.boundary.x[-1], diagnostics.boundary.y[0]]])[
        0, 1
    ]
    assert diagnostics.boundary.probability[0][-1] == pytest.approx(corner, abs=1e-4)

    cv = PredefinedSplit(
        StratifiedGroupSampler(train, y, None).draw_partition(5, 0, RandomStream.FOLDS)
    )
    for metric, scoring in {"accuracy": "accuracy", "auc": "roc_auc"}.items():
        expected = cross_val_score(reference, x[train], y[train], cv=cv, scoring=scoring).mean()
        assert evaluation.scores["plain"]["cv"][metric].value == pytest.approx(expected)
    assert [point.row_count for point in diagnostics.learning_curve] == [4, 9, 18, 36, 72]
    assert (
        diagnostics.learning_curve[-1].validation
        == evaluation.scores["plain"]["cv"]["accuracy"].value
    )


def test_test_rows_affect_no_model_or_selection(run_study):
    frame = make_binary_frame().assign(
        color=["red", "blue", "green"] * 40, side=["a"] * 90 + ["b"] * 30
    )
    frame.loc[::7, "x1"] = np.nan
    changed = frame.copy()
    changed.loc[90:, ["x0", "x1"]] *= -1000
    changed.loc[100:, "color"] = "amber"
    changed.loc[110:, "y"] = "maybe"
    keys = {"split": {"column": "side", "test": ["b"]}, "models": SWEEP}
    first, second = (run_study(each, **keys) for each in (frame, changed[:-3]))
    assert first.summaries == second.summaries
    first_models, second_models = (read_json(run.paths.models)["models"] for run in (first, second))
    assert [first_models[name] for name in SWEEP] == [second_models[name] for name in SWEEP]
    before, after = (run.evaluation.scores["tuned"] for run in (first, second))
    for metric in ("accuracy", "log_loss", "auc"):
        assert before["cv"][metric] == after["cv"][metric]
    assert before["test"] != after["test"]


def test_nested_score_is_at_chance_on_shuffled_labels(run_study):
    """The best variant's own score is above chance; that is the bias which nesting removes."""
    models = {"tuned": {"kind": "perceptron", "max_steps": 3, "seed": list(range(12))}}
    nested, best = [], []
    for seed in range(16):
        labels = np.random.default_rng(seed).permutation(["no", "yes"] * 30)
        frame = make_binary_frame(60, 4, seed + 100).assign(y=labels)
        evaluation = run_study(
            frame, split="none", cv={"repeats": 1}, metric="accuracy", models=models
        ).evaluation
        nested.append(evaluation.scores["tuned"]["cv"]["accuracy"].value)
        best.append(
            evaluation.scores[evaluation.sweeps["tuned"].tuning_result.label]["cv"][
                "accuracy"
            ].value
        )
    assert np.mean(nested) == pytest.approx(0.5, abs=0.04)
    assert np.mean(best) > 0.56


@pytest.mark.parametrize("split", [{}, {"group": "person"}])
def test_results_are_independent_of_shard_count(run_study, split):
    frame = make_binary_frame(400).assign(person=np.arange(400) // 4)
    keys = {"models": SWEEP, "resamples": 60, "split": split, "features": ["x0", "x1"]}
    one, many = (
        run_study(frame, shard_count, cv={"repeats": 1}, **keys) for shard_count in (1, 30)
    )
    for name in ("models", "fits", "evaluation", "predictions"):
        assert getattr(one.paths, name).read_bytes() == getattr(many.paths, name).read_bytes()
    assert one.summaries.tuning_results["tuned"].label is not None


def test_random_splits_match_scikit_learn(run_study):
    frame = make_binary_frame()
    evaluation = run_study(
        frame, resamples=20, metric="accuracy", models={"plain": {"kind": "logistic"}}
    ).evaluation
    x, y = frame[["x0", "x1"]].to_numpy(), (frame.y == "yes").to_numpy(int)
    draws = StratifiedGroupSampler(np.arange(120), y, None).draw_holdouts(
        30, 0, RandomStream.RESAMPLES, draw_count=20
    )
    reference = LogisticRegression(alpha=1e-12, solver="newton-cholesky", tol=1e-10)
    expected = cross_val_score(
        reference, x, y, cv=[(~is_held_out, is_held_out) for is_held_out in draws]
    )
    distribution = evaluation.resampled.scores["plain"]
    assert (distribution.mean, distribution.standard_deviation) == pytest.approx(
        (expected.mean(), expected.std(ddof=1))
    )
    assert (
        distribution.histogram.counts
        == np.histogram(expected, distribution.histogram.edges)[0].tolist()
    )
    assert sum(distribution.histogram.counts) == evaluation.resampled.differences[0].win_count == 20


def test_evaluation_size_is_independent_of_row_count(run_study):
    keys = {"models": {"lda": {"kind": "lda"}}}
    runs = [run_study(make_binary_frame(row_count), **keys) for row_count in (3_000, 30_000)]
    small, large = (run.paths.evaluation.stat().st_size for run in runs)
    assert large < 1.1 * small
