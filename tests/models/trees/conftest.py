import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet


def build_table(x, level_counts=None):
    """`level_counts` maps the index of each categorical column to its number of levels."""
    levels = {
        index: tuple(f"{code:04}" for code in range(count))
        for index, count in (level_counts or {}).items()
    }
    columns = tuple(Column(f"x{index}", levels.get(index)) for index in range(x.shape[1]))
    return Table(columns, np.asarray(x, float))


def build_training_set(x, y, class_count=0, level_counts=None, **arguments):
    table, classes = build_table(x, level_counts), tuple(map(str, range(class_count)))
    dataset = Dataset(table, list(table.column_indices), y, classes, **arguments)
    return TrainingSet(dataset, np.arange(len(y)))


@pytest.fixture
def make_table():
    return build_table


@pytest.fixture
def make_training_set():
    return build_training_set


@pytest.fixture
def fit_trees():
    """A function that fits the model `options` to the arguments of `build_training_set`."""

    def fit(options, *arguments, **keywords):
        return fit_model(build_training_set(*arguments, **keywords), parse_hyperparameters(options))

    return fit


@pytest.fixture(params=["gradient_boosting", "random_forest"])
def kind(request):
    return request.param


@pytest.fixture
def make_mixed_data():
    """A function that returns x, y and `level_counts`, with missing values and two categories."""

    def make_arrays(row_count, class_count=0, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(row_count, 6))
        x[:, 4], x[:, 5] = rng.integers(5, size=row_count), rng.integers(70, size=row_count)
        y = np.sin(2 * x[:, 0]) + x[:, 1] * (x[:, 4] % 2) + x[:, 5] % 3 / 2
        y += 0.3 * rng.normal(size=row_count)
        x[rng.random(x.shape) < 0.05] = np.nan
        if class_count:
            y = np.digitize(y, np.linspace(-1, 2, class_count + 1)[1:-1])
        return x, y, {4: 5, 5: 70}

    return make_arrays
