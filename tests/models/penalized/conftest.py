import numpy as np
import pytest
from scipy.special import expit, softmax

from fitstudy.dataset import Column, Dataset, Table


@pytest.fixture
def make_arrays():
    """A function that returns correlated, unevenly scaled `x`, and a target for `kind`."""

    def generate_arrays(kind, row_count, column_count, class_count=2, seed=0):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(row_count, column_count)) + 0.7 * rng.normal(size=(row_count, 1))
        scores = z[:, :4] @ rng.normal(size=(4, class_count)) / 2
        y = {
            "linear": 3 + scores[:, 0] + rng.normal(size=row_count),
            "logistic": (2 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1),
            "poisson": rng.poisson(np.exp(1 + scores[:, 0])),
            "gamma": rng.gamma(3, np.exp(1 + scores[:, 0])),
        }[kind]
        return (z + rng.normal(size=column_count)) * np.exp(rng.normal(size=column_count)), y

    return generate_arrays


@pytest.fixture
def make_categorical_dataset():
    """A function that returns a dataset of one number and categories, and its indicator matrix."""

    def build_dataset(row_count, level_counts, is_classification=False, seed=0):
        rng = np.random.default_rng(seed)
        number = rng.normal(size=row_count)
        columns, values, terms, scores = [Column("number")], [number], [number[:, None]], number
        for index, level_count in enumerate(level_counts):
            codes = rng.permutation(row_count) % level_count
            levels = tuple(f"level{code:04}" for code in range(level_count))
            columns.append(Column(f"category{index}", levels))
            values.append(codes)
            terms.append(codes[:, None] == np.arange(1, level_count))
            scores = scores + rng.normal(size=level_count)[codes]
        target, classes = scores + rng.logistic(size=row_count), ()
        if is_classification:
            target, classes = target > 0, ("no", "yes")
        table = Table(tuple(columns), np.column_stack(values))
        return Dataset(table, list(table.column_indices), target, classes), np.hstack(terms)

    return build_dataset


@pytest.fixture
def assert_optimal():
    """A function that checks the Karush-Kuhn-Tucker conditions of standardized penalties."""

    def check_conditions(
        kind, x, y, coefficients, l1, l2, weights=None, offsets=0.0, tolerance=1e-4
    ):
        weights = np.ones(len(y)) if weights is None else weights
        scores = coefficients[:, :1] + coefficients[:, 1:] @ x.T + offsets
        if kind == "linear":
            residuals = scores - y
        elif kind == "poisson":
            residuals = np.exp(scores) - y
        elif kind == "gamma":
            residuals = 1 - y * np.exp(-scores)
        elif len(scores) == 1:
            residuals = expit(scores) - y
        else:
            residuals = softmax(scores, axis=0) - (y == np.arange(len(scores))[:, None])
        centered = x - np.average(x, axis=0, weights=weights)
        scales = np.sqrt(np.average(centered**2, axis=0, weights=weights))
        w = coefficients[:, 1:] * scales
        gradient = (residuals * weights) @ centered / scales + l2 * w
        violations = np.where(w == 0, np.abs(gradient) - l1, np.abs(gradient + l1 * np.sign(w)))
        assert violations.max() < tolerance * np.sqrt(len(y))
        assert np.abs(residuals @ weights).max() < tolerance * np.sqrt(len(y))

    return check_conditions
