import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

from fitstudy.errors import StudyError

LOGISTIC = {"logistic": {"kind": "logistic"}}


def make_frame(labels=("control", "case"), row_count=2000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=row_count)
    is_event = rng.random(row_count) < special.expit(1.5 * x - 1.5)
    return pd.DataFrame({"x": x, "y": np.array(labels)[is_event * 1]})


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (("control", "case"), None, "case"),
        (("Yes", "No"), None, "Yes"),
        (("1", "0"), None, "1"),
        (("control", "case"), "Control", "control"),
    ],
)
def test_curves_and_coefficients_describe_the_positive_class(run_study, labels, positive, expected):
    run = run_study(make_frame(labels, 400), positive=positive, models=LOGISTIC)
    diagnostics = run.evaluation.diagnostics["logistic"]
    slope = run.summaries.fits["logistic"].coefficients[1]
    assert run.evaluation.positive_class == expected
    assert {diagnostics.roc[0].class_name, diagnostics.calibration.class_name} == {expected}
    assert (slope.class_name, slope.value > 0) == (expected, expected == labels[1])
    assert diagnostics.roc[0].auc > 0.7


def test_unknown_positive_class_raises(run_study):
    with pytest.raises(StudyError, match=r"'cases' is not a class\. Did you mean 'case'"):
        run_study(make_frame(), positive="cases", models=LOGISTIC)


def test_first_class_is_ranked_by_scores_without_probabilities(run_study):
    run = run_study(make_frame(), models={"scores": {"kind": "least_squares"}, **LOGISTIC})
    scores, logistic = (run.evaluation.scores[name]["test"] for name in ("scores", "logistic"))
    for metric in ("auc", "average_precision"):
        assert scores[metric].value == pytest.approx(logistic[metric].value)


def test_rates_at_fixed_threshold_match_scikit_learn(run_study):
    run = run_study(make_frame(), decision_threshold=0.2, models=LOGISTIC)
    predictions, decisions = run.predictions[0], run.evaluation.diagnostics["logistic"].decisions
    is_case, is_flagged = predictions.y_true == 0, predictions.probabilities[:, 0] >= 0.2
    np.testing.assert_array_equal(predictions.y_predicted == 0, is_flagged)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        is_case, is_flagged, average=None
    )
    expected = dict(
        zip(["npv", "ppv", "specificity", "sensitivity"], [*precision, *recall], strict=True)
    )
    assert {name: rate.value for name, rate in decisions.rates.items()} == pytest.approx(expected)
    interval = stats.binomtest(decisions.true_positive_count, is_case.sum()).proportion_ci(
        0.95, "wilson"
    )
    assert (
        decisions.rates["sensitivity"].low,
        decisions.rates["sensitivity"].high,
    ) == pytest.approx(interval)
    net_benefit = np.mean(is_flagged & is_case) - np.mean(is_flagged & ~is_case) * 0.2 / 0.8
    assert decisions.curve.net_benefit[19] == pytest.approx(net_benefit)


@pytest.mark.parametrize(
    ("rate", "minimum"), [("sensitivity", 0.9), ("specificity", 0.95), ("ppv", 0.6), ("npv", 0.95)]
)
def test_threshold_goal_is_just_met_out_of_fold(run_study, rate, minimum):
    run = run_study(make_frame(), split="none", decision_threshold={rate: minimum}, models=LOGISTIC)
    decisions = run.evaluation.diagnostics["logistic"].decisions
    assert minimum <= decisions.rates[rate].value < minimum + 0.005
    assert run.models["best"].decision_threshold.probability == decisions.threshold
