"""Result records with fixed values, so that these tests fit no model.

A test may edit the dictionaries `raw_study`, `raw_evaluation` and `raw_fits` before it calls
`build_view_model` or `render_page`.
"""

import pytest
import yaml

from fitstudy.dataset import Column
from fitstudy.evaluation.results import Evaluation, FitSummaries
from fitstudy.report.study.page import write_study_page
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.study.loader import load_study
from fitstudy.tables.load_report import LoadReport, RowCounts

CLASSES = ["<b>x</b>", "=1+1"]
FEATURES = ("$a_b$", "攻擊")
SELECTED, REJECTED = "curved[degree=1]", "curved[degree=2]"


def make_scores(accuracy):
    scores = {"accuracy": make_estimate(accuracy)}
    return {"train": {"accuracy": {"value": 0.99}}, "cv": scores, "test": scores}


def make_estimate(value):
    return {"value": value, "low": value - 0.1, "high": value + 0.1}


def make_comparison(first, second, adjusted_p_value):
    test = {
        "split": "test",
        "method": "the exact McNemar test",
        "difference": {"value": 0.1},
        "p_value": 0.001,
    }
    return {"first": first, "second": second, "adjusted_p_value": adjusted_p_value, **test}


@pytest.fixture
def raw_study():
    return {
        "title": "<i>Odd</i> names",
        "data": {"path": "t.csv"},
        "target": "it's; here",
        "models": {
            "curved": {"kind": "logistic", "degree": [1, 2]},
            "margin": {"kind": "svm", "standardize": False},
            "broken": {"kind": "qda"},
        },
    }


@pytest.fixture
def raw_evaluation():
    """A tuned model that ranks first, one that is not significantly worse, and one that failed."""
    accuracies = {"curved": 5 / 6, SELECTED: 5 / 6, REJECTED: 0.6, "margin": 0.7, "baseline": 0.5}
    points = {"x": [0, 1], "y": [0, 1], "is_test": [False, True], "classes": [0, 1]}
    grid = {"x": [0, 1], "y": [0, 1], "predicted": [[0, 1]] * 2, "probability": [[0.2, 0.9]] * 2}
    rates = {"false_positive_rate": [0, 0.2, 1], "true_positive_rate": [0, 0.8, 1]}
    dependence = {"is_probability": True, "curves": {CLASSES[1]: [0.2, 0.7]}}
    return {
        "task": "classification",
        "metric": "accuracy",
        "classes": CLASSES,
        "positive_class": CLASSES[1],
        "selected_model": "curved",
        "protocol": {
            "split_form": "random",
            "is_stratified": True,
            "is_ordered": False,
            "copied_row_count": 0,
            "excluded_row_count": 0,
            "test_block_count": None,
            "train_row_count": 9,
            "test_row_count": 2,
            "train_group_count": None,
            "test_group_count": None,
            "train_class_counts": [5, 4],
            "test_class_counts": [1, 1],
            "fold_count": 3,
            "repeat_count": 1,
            "inner_fold_count": 2,
            "fold_method": "3-fold cross-validation",
            "interval_methods": {"accuracy": "Wilson score"},
            "test_methods": {"test": "the exact McNemar test"},
        },
        "scores": {label: make_scores(accuracy) for label, accuracy in accuracies.items()},
        "failures": {"broken": dict.fromkeys(["train", "test", "cv"], "A class has one row.")},
        "ranked_on": "cv",
        "ranking": ["curved", "margin", "baseline", "broken"],
        "comparisons": [
            make_comparison("curved", "margin", 0.3),
            make_comparison("curved", "baseline", 0.01),
        ],
        "sweeps": {
            "curved": {
                "tuning_result": {"label": SELECTED, "metric": "accuracy", "boundary_options": []},
                "candidates": {SELECTED: {"degree": 1}, REJECTED: {"degree": 2}},
            }
        },
        "diagnosed_on": "test",
        "diagnostics": {
            "curved": {
                "learning_curve": [
                    {"row_count": count, "train": 0.9, "validation": count / 9} for count in (3, 6)
                ],
                "confusion": [[1, 0], [1, 0]],
                "roc": [{"class_name": CLASSES[1], "auc": 0.8, **rates}],
                "calibration": {
                    "class_name": CLASSES[1],
                    "predicted": [0.2, 0.8],
                    "observed": [0, 1],
                    "row_counts": [1, 1],
                    "smooth_predicted": [0.2, 0.8],
                    "smooth_observed": [0.1, 0.9],
                    "intercept": make_estimate(-0.25),
                    "slope": make_estimate(0.75),
                },
                "decisions": {
                    "threshold": 0.3,
                    "true_positive_count": 11,
                    "false_positive_count": 12,
                    "false_negative_count": 13,
                    "true_negative_count": 14,
                    "rates": {"sensitivity": make_estimate(0.5), "npv": make_estimate(0.625)},
                    "curve": {
                        "thresholds": [0.1, 0.9],
                        "net_benefit": [0.4, 0],
                        "treat_all": [0.4, -4],
                    },
                },
                "boundary": {"features": FEATURES, "points": points, **grid},
            }
        },
        "importance": {
            "curved": [
                {"feature": FEATURES[1], "estimate": make_estimate(0.25)},
                {"feature": FEATURES[0], "estimate": make_estimate(0.0625)},
            ]
        },
        "partial_dependence": [
            {"feature": FEATURES[1], "values": [0, 1], "levels": [], **dependence},
            {"feature": FEATURES[0], "values": [], "levels": ["a", "b"], **dependence},
        ],
        "resampled": None,
        "warnings": [{"code": "target_leakage", "message": "'$a_b$' may leak the target."}],
    }


@pytest.fixture
def raw_fits(raw_evaluation):
    slope = {"class_name": CLASSES[1], "term": "$a_b$", "value": 0.1 + 0.2, "std_error": 0.25}
    slope |= {"low": -0.2, "high": 0.8, "standardized_value": 0.6}
    slope["odds_ratio"] = {"value": 1.35, "low": 0.82, "high": 2.23}
    selected = {"converged": True, "coefficients": [slope], "warnings": ["Separable."]}
    selected |= {"standard_error_method": "model-based", "reference_levels": {"site": "north"}}
    return {
        "fits": {
            "curved": selected,
            SELECTED: selected,
            REJECTED: {"converged": False, "warnings": ["Separable."]},
            "margin": {"converged": True},
            "broken": {"failure": "A class has one row."},
            "baseline": {"converged": True},
        },
        "selected_model": "curved",
        "tuning_results": {"curved": raw_evaluation["sweeps"]["curved"]["tuning_result"]},
    }


@pytest.fixture
def build_view_model(tmp_path, raw_study, raw_evaluation, raw_fits):
    def build_from_records(columns=None, load_warnings=()):
        columns = columns or (Column(FEATURES[0], has_missing=True), Column(FEATURES[1]))
        study_path = tmp_path / "odd.yaml"
        study_path.write_text(yaml.safe_dump(raw_study, sort_keys=False))
        load_report = LoadReport(
            features=tuple(column.name for column in columns),
            counts=RowCounts(read=12, filtered_out=0, without_target=1, used=11),
            notes=("Left out: id.",),
            warnings=load_warnings,
        )
        evaluation, fits = Evaluation(**raw_evaluation), FitSummaries(**raw_fits)
        return StudyViewModel(load_study(study_path), evaluation, fits, load_report, columns)

    return build_from_records


@pytest.fixture
def page_path(tmp_path):
    return tmp_path / "odd" / "index.html"


@pytest.fixture
def render_page(build_view_model, page_path):
    def render_html(**options):
        write_study_page(page_path, build_view_model(**options))
        return page_path.read_text()

    return render_html
