import pytest
from pydantic import ValidationError

from fitstudy.models.registry import parse_hyperparameters


def collect_errors(**options):
    """Return the message of each validation error, by option."""
    with pytest.raises(ValidationError) as raised:
        parse_hyperparameters(options)
    return {error["loc"][0]: error["msg"] for error in raised.value.errors()}


@pytest.mark.parametrize(
    ("options", "option", "message"),
    [
        ({}, "kind", "'kind' is missing. Choose from: baseline, linear"),
        ({"kind": "logistc"}, "kind", "Did you mean 'logistic'?"),
        ({"kind": "lda", "degre": 2}, "degre", "lda has no option 'degre'. Did you mean 'degree'?"),
        ({"kind": "svm", "C": 1}, "C", "Use l2"),
        ({"kind": "lda", "alpha": 1}, "alpha", "Choose from: kind, features"),
        ({"kind": "lda", "by_features": ["x"]}, "by_features", "Add by"),
        ({"kind": "linear", "learning_rate": 1}, "learning_rate", "solver: gradient_descent"),
        ({"kind": "logistic", "solver": "normal_equation"}, "solver", "'auto', 'newton'"),
        ({"kind": "network", "solver": "newton"}, "solver", "'auto', 'gradient_descent'"),
        ({"kind": "svm", "l2": -1}, "l2", "greater than or equal to 0"),
        ({"kind": "network", "l2": "inf"}, "l2", "finite"),
        ({"kind": "perceptron", "max_steps": 0}, "max_steps", "greater than or equal to 1"),
        ({"kind": "linear", "solver": "gd", "learning_rate": 1}, "solver", "'gradient_descent'"),
        ({"kind": "lda", "by": ["a"], "by_features": ["x"]}, "by", "valid string"),
    ],
)
def test_invalid_option_raises_one_error_at_that_option(options, option, message):
    errors = collect_errors(**options)
    assert list(errors) == [option]
    assert message in errors[option]


def test_all_invalid_options_are_reported_together():
    options = {"degree": 0, "C": 1, "l2": "x", "learning_rate": 1, "by_features": [], "los": "x"}
    assert collect_errors(kind="logistic", **options).keys() == options.keys()


@pytest.mark.parametrize(
    ("options", "column_names", "column_options"),
    [
        ({"kind": "lda"}, ("a", "b"), {}),
        ({"kind": "baseline"}, (), {"features": ()}),
        ({"kind": "lda", "features": ["c"]}, ("c",), {"features": ("c",)}),
        ({"kind": "lda", "by": "b"}, ("b", "a"), {"by": ("b",)}),
        (
            {"kind": "lda", "by": "c", "by_features": ["a"]},
            ("c", "a", "b"),
            {"by": ("c",), "by_features": ("a",)},
        ),
    ],
)
def test_columns_follow_from_options(options, column_names, column_options):
    hyperparameters = parse_hyperparameters(options)
    assert hyperparameters.get_column_names(["a", "b"]) == column_names
    assert hyperparameters.column_options == column_options


@pytest.mark.parametrize(
    ("kind", "l2", "is_penalized"),
    [("lda", 0, False), ("linear", 0, False), ("svm", 1, True), ("network", 0.01, True)],
)
def test_default_penalty_depends_on_kind(kind, l2, is_penalized):
    penalty = parse_hyperparameters({"kind": kind}).penalty
    assert (penalty.l2, penalty.is_penalized) == (l2, is_penalized)
