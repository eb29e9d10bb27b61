import pytest

from fitstudy.dataset import Column
from fitstudy.report.study.methods import build_methods_paragraph, describe_model


@pytest.mark.parametrize(
    "expected",
    [
        "11 rows of t.csv",
        "1 further row with a missing value of it's; here",
        "curved (logistic regression; polynomial degree 1 or 2)",
        "margin (linear support vector machine; L2 penalty 1; unstandardized terms)",
        "Missing values of $a_b$ were replaced",
        "Fitting failed for broken",
        "split at random (seed 0) into 9 training and 2 test rows, stratified by class.",
        "on the training rows by 3-fold cross-validation (seed 0)",
        "The setting chosen for curved was degree = 1.",
        "We selected curved, which had the best cross-validated accuracy.",
        "The positive class was it's; here = =1+1.",
        "an indicator of missingness",
        "was assessed on the 2 test rows by a lowess curve",
        "The importance of a feature for curved is the mean worsening of the accuracy",
        "relative to site = north",
        "Standard errors for curved are model-based.",
        "nested, with 2 inner folds",
        "95% confidence intervals: Wilson score for accuracy.",
        "compared in accuracy on the test rows by the exact McNemar test",
    ],
)
def test_paragraph_states_data_models_and_protocol(build_view_model, expected):
    assert expected in build_methods_paragraph(build_view_model())


def test_paragraph_omits_steps_that_were_not_run(build_view_model, raw_evaluation):
    raw_evaluation["protocol"] |= {"split_form": "none", "interval_methods": {}, "test_methods": {}}
    paragraph = build_methods_paragraph(build_view_model())
    assert "there was no test set" in paragraph
    for unexpected in ("reference level", "Test scores", "All pairs", "random splits"):
        assert unexpected not in paragraph


def test_paragraph_states_grouping(build_view_model, raw_study, raw_evaluation):
    raw_study["split"] = {"group": "patient"}
    raw_evaluation["protocol"] |= {"train_group_count": 4, "test_group_count": 2}
    paragraph = build_methods_paragraph(build_view_model())
    assert paragraph.count("keeping each group of 'patient' together") == 2
    assert "formed 4 groups and the test rows 2." in paragraph
    assert "units of intervals and tests on the test rows were groups." in paragraph


@pytest.mark.parametrize(
    ("split", "form", "expected"),
    [
        ({"ordered": True}, "last", "the latter being the last rows of the file"),
        ({"column": "day", "test_from": 274}, "column", "the latter with day from 274 on"),
    ],
)
def test_paragraph_states_ordered_design(
    build_view_model, raw_study, raw_evaluation, split, form, expected
):
    raw_study["split"] = split
    raw_evaluation["protocol"] |= {"split_form": form, "is_ordered": True, "test_block_count": 6}
    paragraph = build_methods_paragraph(build_view_model())
    assert expected in paragraph
    assert "predicted from earlier rows only" in paragraph
    assert "6 consecutive time blocks" in paragraph
    assert "seed" not in paragraph


def test_paragraph_states_copies_and_repeated_identifiers(
    build_view_model, raw_study, raw_evaluation
):
    raw_study["data"]["id"] = "child"
    raw_study["features"] = ["x"]
    raw_evaluation["protocol"] |= {"copied_row_count": 3, "excluded_row_count": 1}
    columns = (Column("x", ("a", "b"), has_missing=True), Column("child", ("1", "2")))
    paragraph = build_methods_paragraph(build_view_model(columns=columns))
    assert "keeping the rows of each 'child' and copies of a row together" in paragraph
    assert "3 rows to be copies" in paragraph
    assert "We excluded 1 test row" in paragraph
    assert "Missing values of x formed a level of their own." in paragraph


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (None, "are for the most probable class."),
        (0.3, "are for a probability threshold of 0.3."),
        ({"ppv": 0.9}, "a positive predictive value of at least 0.9 on out-of-fold predictions"),
    ],
)
def test_paragraph_states_threshold(build_view_model, raw_study, threshold, expected):
    if threshold:
        raw_study["decision_threshold"] = threshold
    assert expected in build_methods_paragraph(build_view_model())


def test_paragraph_truncates_no_list(build_view_model, raw_study):
    names = [f"x{index}" for index in range(40)]
    raw_study["data"]["where"] = {"site": names}
    raw_study["models"]["margin"] |= {"features": names, "l2": list(range(1, 21))}
    raw_study["models"] |= {f"copy{index}": {"kind": "lda"} for index in range(40)}
    view_model = build_view_model(columns=[Column(name, ("a", "b"), True) for name in names])
    paragraph = build_methods_paragraph(view_model)

    # The filter, the features, the categories, the incomplete columns and the model's features.
    assert paragraph.count(", ".join(names[:-1])) == 5
    assert f"L2 penalty {', '.join(map(str, range(1, 20)))} or 20" in paragraph
    assert "copy39 (linear discriminant analysis)" in paragraph
    assert " more" not in paragraph
    summary = describe_model(view_model.study, "margin", max_count=8)
    assert "x6 and 33 more; L2 penalty from 1 to 20 in 20 values" in summary


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"kind": "logistic", "l1": 2}, "; L1 penalty 2"),
        ({"kind": "logistic", "l1": "auto"}, "; L1 penalty chosen by inner cross-validation"),
        (
            {"kind": "logistic", "l2": ["auto", *range(1, 11)]},
            "; L2 penalty from 1 to 10 in 10 values or chosen by inner cross-validation",
        ),
        (
            {"kind": "gradient_boosting", "trees": [50, "auto"]},
            "; number of trees 50 or chosen automatically; L2 penalty on leaf values 1",
        ),
        ({"kind": "random_forest", "calibrate": False}, "; no calibration"),
    ],
)
def test_description_states_penalties_and_tree_options(
    build_view_model, raw_study, options, expected
):
    raw_study["models"]["margin"] = options
    assert describe_model(build_view_model().study, "margin", max_count=8).endswith(expected)


@pytest.mark.parametrize("l1", [0, 2, "auto"])
def test_paragraph_defines_l1_penalty_only_if_used(build_view_model, raw_study, l1):
    raw_study["models"]["margin"] = {"kind": "logistic", "l1": l1, "l2": 1}
    paragraph = build_methods_paragraph(build_view_model())
    assert "An L2 penalty λ adds λ‖w‖²/2" in paragraph
    assert ("an L1 penalty λ adds λ‖w‖₁" in paragraph) == bool(l1)


def test_paragraph_states_values_of_auto_options(build_view_model, raw_fits):
    raw_fits["fits"]["margin"]["selected_options"] = {"l2": 0.25}
    assert "the final fits had l2 = 0.25 for margin." in build_methods_paragraph(build_view_model())


def test_paragraph_names_fallback_tuning_metric(build_view_model, raw_evaluation):
    raw_evaluation["metric"] = "auc"
    expected = "The setting chosen by accuracy for curved was degree = 1."
    assert expected in build_methods_paragraph(build_view_model())
