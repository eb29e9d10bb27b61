import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import StudyError
from fitstudy.features.expansion import Expansion, fit_expansion
from fitstudy.features.terms import TermSpec
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet

COLORS = ("blue", "green", "red", "white")
TRAIN_INDICES = np.arange(60)


@pytest.fixture
def table():
    """The level "white" and missing values of x occur only outside TRAIN_INDICES."""
    rng = np.random.default_rng(0)
    values = rng.normal(5, 1, (70, 4))
    values[:, 2] = np.arange(70) % 3
    values[60:65, 2], values[65:, 0] = 3, np.nan
    columns = (Column("x", None, True), Column("z"), Column("color", COLORS), Column("y"))
    return Table(columns, values)


def fit_linear_model(table, row_indices=TRAIN_INDICES, **options):
    dataset = Dataset(table, ["x", "z", "color"], table["y"])
    hyperparameters = parse_hyperparameters({"kind": "linear", **options})
    return fit_model(TrainingSet(dataset, row_indices), hyperparameters)


def build_design_matrix(table, names):
    def evaluate_factor(name):
        column, _, level = name.partition("=")
        column, _, power = column.partition("^")
        values = table[column][TRAIN_INDICES]
        return values == COLORS.index(level) if level else values ** int(power or 1)

    products = [
        np.prod([evaluate_factor(part) for part in name.split("*")], 0) for name in names[1:]
    ]
    return np.column_stack([np.ones(len(TRAIN_INDICES)), *products])


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "x z color=green color=red"),
        ({"degree": 2}, "x z color=green color=red x^2 x*z z^2"),
        ({"degree": 3, "interactions": False, "features": ["x", "z"]}, "x z x^2 z^2 x^3 z^3"),
        (
            {"by": "color", "by_features": ["x"], "degree": 2},
            "color=green color=red color=blue*x color=green*x color=red*x z "
            "color=blue*x^2 color=green*x^2 color=red*x^2 x*z z^2",
        ),
    ],
)
def test_coefficients_match_least_squares_on_named_terms(table, options, names):
    coefficients = compute_coefficients(fit_linear_model(table, **options))
    assert [c.term for c in coefficients] == ["intercept", *names.split()]
    expected = np.linalg.lstsq(
        build_design_matrix(table, [c.term for c in coefficients]), table["y"][TRAIN_INDICES]
    )[0]
    np.testing.assert_allclose([c.value for c in coefficients], expected, 1e-8)


def test_predict_imputes_training_mean_and_level_frequencies(table):
    model = fit_linear_model(table)
    intercept, x, z, green, red = (c.value for c in compute_coefficients(model))
    predicted = model.predict_response(table)[:, 0] - intercept - z * table["z"]
    assert predicted[60] == pytest.approx(x * table["x"][60] + (green + red) / 3)
    assert predicted[66] == pytest.approx(x * table["x"][TRAIN_INDICES].mean())


def test_fit_imputes_from_training_rows_only(table):
    row_indices = np.arange(30, 66)
    filled = np.nan_to_num(table["x"][row_indices], nan=np.nanmean(table["x"][row_indices]))
    slope, intercept = np.polyfit(filled, table["y"][row_indices], 1)
    coefficients = compute_coefficients(fit_linear_model(table, row_indices, features=["x"]))
    assert [c.value for c in coefficients] == pytest.approx([intercept, slope])


def test_columns_and_levels_are_matched_by_name(table):
    model = fit_linear_model(table, degree=2)
    expected = model.predict_response(table, np.array([2, 1]))
    values = table.values[[2, 1], 2::-1] - [1, 0, 0]
    other = Table((Column("color", ("green", "red")), Column("z"), Column("x")), values)
    model.preprocessor = Expansion.from_json(json.loads(json.dumps(model.preprocessor.to_json())))
    np.testing.assert_array_equal(model.predict_response(other), expected)


def test_per_level_intercepts_are_not_penalized(table):
    predicted = fit_linear_model(table, by="color", l2=1e15).predict_response(table)[:3, 0]
    assert predicted == pytest.approx([table["y"][TRAIN_INDICES][k::3].mean() for k in range(3)])


def test_fit_raises_on_too_many_terms():
    wide = Table(tuple(Column(f"x{j}") for j in range(50)), np.zeros((5, 50)))
    term_spec = TermSpec(tuple(wide.column_indices), degree=12)
    with pytest.raises(StudyError, match="2,160,153,123,140 terms; the limit"):
        fit_expansion(term_spec, wide, np.arange(5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "x"}, "by: 'x' is numeric"),
        ({"by": "color", "by_features": ["color"]}, "by_features: 'color' is not one of"),
    ],
)
def test_fit_raises_on_option_with_wrong_column_type(table, options, message):
    with pytest.raises(StudyError, match=message):
        fit_linear_model(table, **options)


def test_transform_raises_on_changed_column_type(table):
    expansion = fit_expansion(TermSpec(("color",)), table, TRAIN_INDICES)
    with pytest.raises(StudyError, match="'color' must be categorical"):
        expansion.transform(Table((Column("color"),), np.zeros((1, 1))))


def test_concurrent_predictions_match_columns_of_their_own_table(table):
    model = fit_linear_model(table)
    expected = model.predict_response(table)
    permuted_tables = [
        Table(tuple(table.columns[index] for index in order), table.values[:, order])
        for order in map(list, permutations(range(4)))
    ]
    with ThreadPoolExecutor(4) as executor:
        for actual in executor.map(model.predict_response, permuted_tables * 20):
            np.testing.assert_array_equal(actual, expected)
