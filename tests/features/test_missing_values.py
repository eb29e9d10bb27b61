import csv
import json
from pathlib import Path

import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.features.expansion import Expansion
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet

FAULT_DIRECTORY = Path(__file__).parents[1] / "data/faults"


def fit_linear_model(table, target, row_indices=None, **options):
    dataset = Dataset(table, list(table.column_indices), target)
    training_set = TrainingSet(
        dataset, np.arange(len(table)) if row_indices is None else row_indices
    )
    hyperparameters = parse_hyperparameters({"kind": "linear", **options})
    return fit_model(training_set, hyperparameters, fit_preprocessor(training_set, hyperparameters))


def get_values(model):
    return {each.term: each.value for each in compute_coefficients(model)}


@pytest.mark.parametrize("is_categorical", [True, False])
def test_missing_value_in_a_rare_pair_of_indicators_is_harmless(is_categorical):
    records = list(csv.DictReader((FAULT_DIRECTORY / "rare_pair.csv").read_text().splitlines()))
    codes = {"dry": 0, "wet": 1, "new": 0, "old": 1, "": np.nan}
    values = [[float(row["size"]), codes[row["cellar"]], codes[row["wiring"]]] for row in records]
    columns = (
        Column("size"),
        Column("cellar", ("dry", "wet") if is_categorical else None, has_missing=True),
        Column("wiring", ("new", "old") if is_categorical else None),
    )
    table, price = Table(columns, np.array(values)), np.array([float(r["price"]) for r in records])
    is_test = np.array([row["part"] == "test" for row in records])
    model = fit_linear_model(table, price, np.flatnonzero(~is_test))
    errors = (model.predict_response(table)[:, 0] - price)[is_test]
    assert 5 < np.sqrt(np.mean(errors**2)) < 8


@pytest.mark.parametrize("options", [{}, {"by": "color"}, {"by": "color", "degree": 2}])
def test_missing_category_is_fitted_like_a_named_level(options):
    rng = np.random.default_rng(0)
    codes, x, y = np.arange(90.0) % 3, rng.normal(9, 1, 90), rng.normal(size=90)
    named = Table((Column("color", ("a", "b", "c")), Column("x")), np.column_stack([codes, x]))
    missing = Table(
        (Column("color", ("a", "b"), has_missing=True), Column("x")),
        np.column_stack([np.where(codes == 2, np.nan, codes), x]),
    )
    expected, model = (fit_linear_model(table, y, **options) for table in (named, missing))
    model.preprocessor = Expansion.from_json(json.loads(json.dumps(model.preprocessor.to_json())))
    assert get_values(model) == {
        term.replace("=c", "=(missing)"): value for term, value in get_values(expected).items()
    }
    for table in (missing, named):  # in `named`, the level "c" is unseen
        np.testing.assert_array_equal(
            model.predict_response(table), expected.predict_response(named)
        )


@pytest.mark.parametrize(
    ("row_count", "missing_count", "has_indicator"),
    [(100, 4, False), (100, 5, True), (1000, 19, False), (1000, 20, True), (10, 10, False)],
)
def test_number_gets_an_indicator_if_often_missing(row_count, missing_count, has_indicator):
    x = np.arange(float(row_count))
    x[:missing_count] = np.nan
    table = Table((Column("x", has_missing=True),), x[:, None])
    y = np.where(np.isnan(x), -50, 2 * x)
    model = fit_linear_model(table, y, degree=2)
    assert ("x=(missing)" in get_values(model)) == has_indicator
    if has_indicator:
        np.testing.assert_allclose(model.predict_response(table)[:, 0], y)


def test_indicators_depend_only_on_the_training_rows():
    values = np.column_stack([np.arange(40.0), np.arange(40) % 2])
    values[30:] = np.nan
    table = Table((Column("x", None, True), Column("color", ("a", "b"), True)), values)
    y = np.random.default_rng(0).normal(size=40)
    model = fit_linear_model(table, y, np.arange(30))
    assert list(get_values(model)) == ["intercept", "x", "color=b"]
    assert model.predict_response(table)[35, 0] == pytest.approx(y[:30].mean())
