import numpy as np
import pandas as pd
import pytest

from fitstudy.errors import StudyError
from fitstudy.model_selection.train_test_split import compute_test_count

LDA = {"lda": {"kind": "lda"}}
LINE = {"line": {"kind": "linear"}}


def make_frame(row_count=80, **columns):
    x = np.random.default_rng(0).normal(size=(row_count, 2))
    return pd.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "y": np.resize(["p", "q"], row_count), **columns}
    )


def find_warnings(text, evaluation):
    return [warning.message for warning in evaluation.warnings if text in warning.message]


def test_test_count_rounds_up_the_decimal_fraction():
    assert [
        compute_test_count(100, 0.07),
        compute_test_count(10, 0.25),
        compute_test_count(3, 0.01),
    ] == [7, 3, 1]


def test_test_rows_come_from_test_path(run_study):
    files = {"new.csv": make_frame(10).assign(a=np.arange(10) / 7)}
    run = run_study(make_frame(), files=files, split={"test_path": "new.csv"}, models=LDA)
    assert run.split.test_indices.tolist() == list(range(80, 90))


@pytest.mark.parametrize("start", [-100, 100])
def test_split_with_empty_side_raises(run_study, start):
    with pytest.raises(StudyError, match="split"):
        run_study(make_frame(), split={"column": "a", "test_from": start}, models=LDA)


def test_single_test_row_has_no_interval(run_study):
    frame = make_frame().assign(y=np.arange(80.0) % 7, position=np.arange(80))
    run = run_study(frame, split={"column": "position", "test_from": 79}, models=LINE)
    assert run.evaluation.scores["line"]["test"]["rmse"].low is None


def test_single_group_raises(run_study):
    with pytest.raises(StudyError, match="too few groups"):
        run_study(make_frame(site="north"), split={"group": "site"}, models=LDA)


def test_group_split_prevents_memorization(run_study):
    person = np.arange(30).repeat(6)
    frame = make_frame(180, person=person, badge=[f"b{n}" for n in person], y=person % 2)
    keys = {"features": ["badge"], "models": {"lookup": {"kind": "logistic", "l2": 1}}}
    ungrouped, grouped = (
        run_study(frame, split=split, **keys).evaluation.scores["lookup"]
        for split in ({}, {"group": "person"})
    )
    assert ungrouped["cv"]["accuracy"].value > 0.95
    assert grouped["cv"]["accuracy"].value <= 0.5
    assert grouped["test"]["auc"].value == 0.5


def test_class_only_in_test_rows_counts_as_errors(run_study):
    frame = make_frame(y=["p", "q"] * 38 + ["new"] * 4, position=np.arange(80))
    run = run_study(frame, split={"column": "position", "test_from": 60}, models=LDA)
    evaluation, predictions = run.evaluation, run.predictions[0]
    assert find_warnings("Only the test rows have the class 'new'", evaluation)
    assert not predictions.probabilities[:, evaluation.classes.index("new")].any()
    assert evaluation.scores["lda"]["test"]["log_loss"].value > 4 / 20 * 36
    assert np.sum(evaluation.diagnostics["lda"].confusion, axis=1).tolist() == [4, 8, 8]


def test_single_row_class_is_trained_on_with_warning(run_study):
    evaluation = run_study(make_frame(y=["p", "q"] * 39 + ["p", "lone"]), models=LDA).evaluation
    assert find_warnings("just one training row of the class 'lone'", evaluation)
    assert evaluation.protocol.train_class_counts[evaluation.classes.index("lone")] == 1
    assert "auc" in evaluation.scores["lda"]["cv"]


def test_failure_in_some_folds_removes_cv_score(run_study):
    evaluation = run_study(
        make_frame(y=["p"] * 79 + ["q"]), models={"m": {"kind": "logistic"}}
    ).evaluation
    assert evaluation.failures["m"]["cv"].startswith("Failed in 5 of 25 folds.")
    assert list(evaluation.scores["m"]) == ["train", "test"]
    assert "auc" not in evaluation.scores["m"]["test"]


def test_diverging_model_fails_and_is_not_selected(run_study):
    descent = {"kind": "linear", "solver": "gradient_descent"}
    models = {
        "diverging": {**descent, "learning_rate": 1000},
        "all_diverging": {**descent, "learning_rate": [1000, 2000]},
        "tuned": {**descent, "learning_rate": [1000, 0.1]},
    }
    frame = make_frame().assign(y=lambda frame: frame.a * frame.b + frame.a)
    run = run_study(frame, models=models, resamples=3)
    evaluation, summaries = run.evaluation, run.summaries
    for name in ("diverging", "all_diverging"):
        assert summaries.fits[name].failure
        assert evaluation.scores[name] == {}
        assert list(evaluation.failures[name]) == ["train", "test", "cv", "resampled"]
    assert evaluation.ranking[-2:] == ["diverging", "all_diverging"]
    assert summaries.tuning_results["tuned"].label == "tuned[learning_rate=0.1]"
    assert [each.model for each in run.predictions] == ["tuned", "baseline"]


def test_model_without_probabilities_has_no_log_loss(run_study):
    evaluation = run_study(make_frame(), models={"signs": {"kind": "least_squares"}}).evaluation
    assert set(evaluation.scores["signs"]["test"]) == {
        "accuracy",
        "balanced_accuracy",
        "auc",
        "average_precision",
    }
    assert evaluation.diagnostics["signs"].calibration is None


def test_tuning_falls_back_to_accuracy_without_auc(run_study):
    models = {"tuned": {"kind": "logistic", "l2": [1, 10]}}
    evaluation = run_study(make_frame(16), metric="auc", cv={"folds": 12}, models=models).evaluation
    assert "auc" not in evaluation.scores["tuned"]["cv"]
    assert find_warnings("chosen by accuracy", evaluation)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e9), (1e100, 0)])
def test_r2_and_p_values_are_invariant_to_target_units(run_study, scale, offset):
    y = make_frame().a + np.sin(np.arange(80))
    plain, transformed = (
        run_study(make_frame(y=each), models=LINE).evaluation for each in (y, y * scale + offset)
    )
    for split in ("test", "cv"):
        expected = plain.scores["line"][split]["r2"].model_dump()
        assert transformed.scores["line"][split]["r2"].model_dump() == pytest.approx(
            expected, rel=1e-5
        )
    p_values = [
        [each.p_value for each in evaluation.comparisons] for evaluation in (plain, transformed)
    ]
    assert p_values[1] == pytest.approx(p_values[0], rel=1e-3)


@pytest.mark.parametrize(("degrees", "expected"), [([1, 2], ["degree"]), ([1, 2, 12], [])])
def test_sweep_boundary_warning(run_study, degrees, expected):
    frame = make_frame().assign(y=lambda frame: 3 * frame.a**2 + frame.b)
    models = {"curve": {"kind": "linear", "degree": degrees}}
    evaluation = run_study(frame, features=["a"], models=models).evaluation
    assert evaluation.sweeps["curve"].tuning_result.boundary_options == expected
    assert len(find_warnings("degree (2) is at the edge", evaluation)) == len(expected)


def test_leaking_features_are_detected_in_sorted_file(run_study):
    frame = make_frame(y=["p"] * 40 + ["q"] * 40).assign(
        amount=lambda frame: frame.a + 10 * (frame.y == "p"),
        code=["u", "w"] * 20 + ["v"] * 40,
        coarse=lambda frame: (frame.b > 0).astype(int),
        helpful=lambda frame: frame.b + 2 * (frame.y == "p"),
    )
    evaluation = run_study(frame, models=LDA).evaluation
    assert [each.split("'")[1] for each in find_warnings("may leak", evaluation)] == [
        "amount",
        "code",
    ]


def test_monotone_transform_of_target_is_detected(run_study):
    frame = make_frame().assign(y=lambda f: np.exp(2 * f.a + f.b), log_y=lambda f: 2 * f.a + f.b)
    evaluation = run_study(frame, models=LINE).evaluation
    assert [each.split("'")[1] for each in find_warnings("may leak", evaluation)] == ["log_y"]


@pytest.mark.parametrize("row_count", [2, 3, 4, 5, 7])
@pytest.mark.parametrize("split", ["none", {}])
def test_few_rows_reduce_fold_count(run_study, row_count, split):
    frame, models = (
        make_frame(row_count, y=np.arange(row_count) ** 2),
        {"ridge": {"kind": "linear", "l2": [1, 2]}},
    )
    evaluation = run_study(frame, split=split, resamples=3, models=models).evaluation
    train_row_count = evaluation.protocol.train_row_count
    assert evaluation.protocol.fold_count == (min(5, train_row_count) if train_row_count > 1 else 0)
    assert sorted(evaluation.ranking) == ["baseline", "ridge"]
