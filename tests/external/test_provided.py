import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from fitstudy.errors import StudyError

STUDY = """
    target: y
    models:
      published: {kind: provided, column: risk}
      logistic: {kind: logistic}
      average: {kind: ensemble}
"""


@pytest.fixture
def table(frame):
    noise = np.random.default_rng(1).normal(size=len(frame))
    return frame.assign(risk=expit(frame.amount - 9.5 + noise).round(4)).drop(columns="amount")


@pytest.mark.parametrize("labels", [("no", "yes"), ("survived", "died")])
def test_probabilities_describe_positive_class(run_study, table, labels):
    is_positive = table.y == "yes"
    table = table.assign(y=np.where(is_positive, labels[1], labels[0]))
    run = run_study(table, f"{STUDY}    positive: {labels[1]}\n", with_report=True)
    test = run.context.test_indices
    assert run.evaluation.metric == "log_loss"
    for name, compute_metric in [("log_loss", metrics.log_loss), ("auc", metrics.roc_auc_score)]:
        expected = compute_metric(is_positive[test], table.risk[test])
        assert run.get_score("published", "test", name) == pytest.approx(expected)
    assert run.context.feature_names == ("x", "size [m]", "city")
    assert run.context.study.ensembles["average"] == ("published", "logistic")


@pytest.mark.parametrize("labels", [("no", "yes"), ("survived", "died")])
def test_score_has_only_ranking_metrics(run_study, table, labels):
    is_positive = table.y == "yes"
    table = table.assign(y=np.where(is_positive, labels[1], labels[0]), risk=(table.risk * 20) // 1)
    run = run_study(table, f"{STUDY}    positive: {labels[1]}\n", with_report=True)
    test = run.context.test_indices
    assert run.evaluation.metric == "auc"
    scores = run.evaluation.scores["published"]
    assert {name: each.value for name, each in scores["test"].items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(is_positive[test], table.risk[test]),
            "average_precision": metrics.average_precision_score(
                is_positive[test], table.risk[test]
            ),
        }
    )
    assert scores["cv"].keys() == scores["test"].keys()
    assert run.context.study.ensembles["average"] == ("logistic",)
    page = run.paths.page.read_text()
    assert f"provided score; column risk; type score; positive {labels[1]}; cutoff" in page
    assert "ensemble of logistic" in page
    is_flagged = run.predictions["published"].y_predicted == run.context.positive_index
    assert table.risk[test][is_flagged].min() > table.risk[test][~is_flagged].max()


@pytest.mark.parametrize("labels", [("No", "YES"), (0, 1), ("low", "mid", "high"), (1, 2, 3)])
def test_labels_are_matched_to_classes(run_study, table, labels):
    rng = np.random.default_rng(2)
    y, predicted = rng.choice(labels, (2, len(table)))
    run = run_study(table.assign(y=y, risk=predicted), STUDY)
    expected = np.mean((y == predicted)[run.context.test_indices])
    assert run.get_score("published", "test", "accuracy") == pytest.approx(expected)


def test_regression_needs_no_feature(run_study, frame):
    table = frame[["amount"]].assign(forecast=frame.amount.round() + 0.25)
    study = "target: amount\ntask: regression\nmodels: {m: {kind: provided, column: forecast}}"
    run = run_study(table, study, with_report=True)
    test = table.iloc[run.context.test_indices]
    expected = metrics.root_mean_squared_error(test.amount, test.forecast)
    assert run.get_score("m", "test", "rmse") == pytest.approx(expected)


def test_missing_prediction_gets_located_error(run_study, table):
    table.loc[[4, 9], "risk"] = np.nan
    with pytest.raises(StudyError, match=r"csv, row 5 \(line 6\), column 'risk': .* in 2 of 160"):
        run_study(table, STUDY)


@pytest.mark.parametrize(
    ("risk", "options", "keys", "message"),
    [
        ([1.5, 7], "", "metric: log_loss", "metric: 'm' is a score.* auc or average_precision"),
        ([1.5, 7], "", "metric: accuracy", "metric: 'm' is a score"),
        ([0.5, 7], ", type: probability", "", "models.m: .* not between 0 and 1 in 80 of 160"),
        (["yes", "maybe"], "", "", "models.m: .* no class of the target in 80 of 160"),
        (["yes", "no"], ", type: score", "", "models.m: 'risk' holds labels"),
        ([0.2, 0.7], ", positive: maybe", "", "models.m: 'maybe' is not a class"),
    ],
)
def test_unsuitable_column_is_refused(run_study, table, risk, options, keys, message):
    models = f"{{m: {{kind: provided, column: risk{options}}}}}"
    with pytest.raises(StudyError, match=f"studies/example.yaml: {message}"):
        run_study(
            table.assign(risk=risk * 80),
            f"target: y\ntask: classification\nmodels: {models}\n{keys}",
        )
