import numpy as np
import pandas as pd
import pytest

from fitstudy.atomic_io import read_json
from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyError

ENSEMBLE = {"ensemble": {"kind": "ensemble"}}


def make_frame(row_count=400, seed=0):
    """The columns a and b are equally noisy measurements of y."""
    y, *noise = np.random.default_rng(seed).normal(size=(4, row_count))
    return pd.DataFrame({"a": y + noise[0] / 2, "b": y + noise[1] / 2, "c": noise[2], "y": y})


def list_single_feature_models(kind, names="abc", **options):
    return {name: {"kind": kind, "features": [name], **options} for name in names}


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize("split", [{}, {"ordered": True}, "none"])
def test_ensemble_averages_complementary_members(run_study, kind, split):
    frame = make_frame(1200)
    frame["y"] = frame.y if kind == "linear" else np.digitize(frame.y, [-0.5, 0.5])
    models = {**list_single_feature_models(kind, l2=[1, 1000]), **ENSEMBLE}
    run = run_study(frame, split=split, models=models)
    weights = run.summaries.fits["ensemble"].member_weights
    assert run.evaluation.selected_model == "ensemble"
    assert weights == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.15)
    assert {each.feature for each in run.evaluation.importance["ensemble"]} == {"a", "b"}
    table = Table(tuple(map(Column, "abc")), frame[[*"abc"]].to_numpy())
    expected = sum(
        weight * run.models[name].predict_response(table) for name, weight in weights.items()
    )
    np.testing.assert_allclose(run.models["ensemble"].predict_response(table), expected)
    np.testing.assert_allclose(run.models["best"].predict_response(table), expected, atol=0.25)


def test_ensemble_of_one_member_has_its_nested_scores(run_study):
    models = {**list_single_feature_models("linear", "a", l2=[1, 3, 10, 30]), **ENSEMBLE}
    scores = run_study(make_frame(60), models=models).evaluation.scores
    assert scores["ensemble"] == scores["a"]


def test_ensemble_score_is_not_inflated_on_noise(run_study):
    """On noise the true R² is at most 0, although some member fits the folds by chance."""
    names, ensemble_scores, best_scores = [f"x{index}" for index in range(30)], [], []
    for seed in range(10):
        frame = pd.DataFrame(
            np.random.default_rng(seed).normal(size=(50, 31)), columns=[*names, "y"]
        )
        models = {**list_single_feature_models("linear", names), **ENSEMBLE}
        run = run_study(frame, split="none", cv={"repeats": 1}, metric="r2", models=models)
        scores = {name: each["cv"]["r2"].value for name, each in run.evaluation.scores.items()}
        ensemble_scores.append(scores.pop("ensemble"))
        best_scores.append(max(scores.values()))
    assert np.mean(ensemble_scores) < 0 < np.mean(best_scores)


def test_ensemble_omits_a_failed_member_and_ignores_shard_count(run_study):
    diverging = {"kind": "linear", "solver": "gradient_descent", "learning_rate": 1000}
    models = {**list_single_feature_models("linear", "ab"), "diverging": diverging, **ENSEMBLE}
    one, many = (run_study(make_frame(), count, models=models) for count in (1, 7))
    assert set(one.summaries.fits["ensemble"].member_weights) == {"a", "b"}
    assert one.evaluation == many.evaluation
    assert read_json(one.paths.models) == read_json(many.paths.models)


def test_invalid_member_raises(run_study):
    models = {"svm": {"kind": "svm"}, "mean": {"kind": "ensemble", "members": ["svm"]}}
    with pytest.raises(StudyError, match=r"models\.mean\.members: 'svm' .* no probabilities"):
        run_study(make_frame(), models=models)
