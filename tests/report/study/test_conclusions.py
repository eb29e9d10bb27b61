import pytest

from fitstudy.report.study.conclusions import build_conclusions, convert_to_text


@pytest.fixture
def get_conclusion(build_view_model):
    return lambda key: convert_to_text(build_conclusions(build_view_model())[key])


def test_selection_names_cross_validation_and_tuned_options(get_conclusion):
    assert get_conclusion("selection") == (
        "'curved' (logistic regression; polynomial degree 1) was selected from 4 models by its "
        "accuracy in 3-fold cross-validation on the 9 training rows."
    )


@pytest.mark.parametrize(
    ("difference", "adjusted_p_value", "expected"),
    [
        (0.1, 0.3, "ahead of the runner-up, 'margin', but not significantly"),
        (-0.1, 0.3, "behind the runner-up, 'margin', but not significantly"),
        (0.1, 0.01, "significantly better than the runner-up, 'margin'"),
        (-0.1, 0.01, "significantly worse than the runner-up, 'margin'"),
        (0.0, 1.0, "tied with the runner-up, 'margin'"),
    ],
)
def test_lead_has_direction_and_adjusted_significance(
    get_conclusion, raw_evaluation, difference, adjusted_p_value, expected
):
    test = raw_evaluation["comparisons"][0]
    test |= {"difference": {"value": difference}, "adjusted_p_value": adjusted_p_value}
    assert get_conclusion("significance").startswith(f"On the test rows, it is {expected}")


def test_higher_loss_is_worse(get_conclusion, raw_evaluation):
    raw_evaluation["metric"] = "log_loss"
    for scores in raw_evaluation["scores"].values():
        scores["test"]["log_loss"] = scores["test"]["accuracy"]
    assert "significantly worse than the baseline" in get_conclusion("performance")


def test_better_test_score_does_not_change_selection(get_conclusion, raw_evaluation):
    raw_evaluation["scores"]["broken"] = raw_evaluation["scores"]["baseline"]
    test = {"second": "broken", "difference": {"value": -0.1}}
    raw_evaluation["comparisons"].append(raw_evaluation["comparisons"][1] | test)
    assert get_conclusion("selection").startswith("'curved'")
    assert "it is significantly worse than 'broken'." in get_conclusion("significance")


def test_nonsignificant_lead_over_baseline_is_stated(get_conclusion, raw_evaluation):
    comparisons = raw_evaluation["comparisons"]
    comparisons.append(comparisons[1] | {"split": "cv"})
    comparisons[1]["adjusted_p_value"] = 0.06
    assert get_conclusion("performance").endswith(
        "It is ahead of the baseline, but not significantly (adjusted p = 0.060). "
        "On the folds that selected it, its lead is significant."
    )


def test_folds_are_used_without_test_rows(get_conclusion, raw_evaluation):
    raw_evaluation["protocol"]["test_row_count"] = 0
    for test in raw_evaluation["comparisons"]:
        test["split"] = "cv"
    assert get_conclusion("significance").startswith("On the folds, it is ahead")
    assert get_conclusion("performance").startswith("In cross-validation")
    assert get_conclusion("performance").endswith("may be optimistic.")


def test_selected_baseline_is_stated(get_conclusion, raw_evaluation):
    raw_evaluation |= {"selected_model": "baseline", "ranking": ["baseline", "broken"]}
    assert "No model that uses the features does better." in get_conclusion("selection")


def test_equal_scores_have_equal_rank(get_conclusion, build_view_model, raw_evaluation):
    raw_evaluation["scores"]["margin"] = raw_evaluation["scores"]["curved"]
    assert build_view_model().ranks == {"curved": 1, "margin": 1, "baseline": 3}
    assert get_conclusion("selection").endswith("It ties with 'margin'.")


def test_study_without_held_out_rows_claims_no_selection(get_conclusion, raw_evaluation):
    raw_evaluation["protocol"] |= {"test_row_count": 0, "fold_count": 0}
    raw_evaluation |= {"ranked_on": "train", "comparisons": []}
    for scores in raw_evaluation["scores"].values():
        del scores["cv"], scores["test"]
    assert "none was selected" in get_conclusion("selection")
    assert "says little about new rows" in get_conclusion("performance")


def test_undefined_metric_names_fallback_metric(get_conclusion, raw_evaluation):
    raw_evaluation["metric"] = "auc"
    assert "by its accuracy" in get_conclusion("selection")
    assert get_conclusion("performance") == "On 2 test rows, it has no AUC."


def test_only_features_with_interval_above_zero_are_named(get_conclusion, raw_evaluation):
    assert get_conclusion("importance") == (
        "Its accuracy worsens most on permuting '攻擊' (by 25.0 percentage points). "
        "The 95% CI is above zero for 1 of the 2 features assessed."
    )
    del raw_evaluation["importance"]["curved"][0]
    assert get_conclusion("importance").startswith("No single feature")
