import subprocess
import sys
from dataclasses import dataclass

import numpy as np

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.models.model import FitResult
from fitstudy.models.registry import MODEL_KINDS, ModelSpec, parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models
from fitstudy.models.training_set import TrainingSet


def list_loaded_modules(kinds):
    """Return the modules that a new process imports to validate the defaults of `kinds`."""
    script = (
        "import sys\n"
        "from fitstudy.models.registry import parse_hyperparameters\n"
        "required = {'sklearn': {'estimator': 'sklearn.svm.SVC'}, 'provided': {'column': 'c'}}\n"
        "for kind in sys.argv[1:]:\n"
        "    parse_hyperparameters({'kind': kind, **required.get(kind, {})})\n"
        "print(*sys.modules)"
    )
    return set(subprocess.check_output([sys.executable, "-c", script, *kinds], text=True).split())


def test_validation_imports_no_numerical_library():
    modules = list_loaded_modules(MODEL_KINDS)
    assert "fitstudy.models.neural_network" in modules
    assert not modules & {"numpy", "numba", "scipy", "fitstudy_kernels"}


def test_validation_imports_only_module_of_given_kind():
    kind_modules = {location.partition(":")[0] for location in MODEL_KINDS.values()}
    assert list_loaded_modules(["svm"]) & kind_modules == {"fitstudy.models.svm"}


@dataclass
class ColumnSelector:
    """A preprocessor that is not an Expansion."""

    name: str

    @property
    def columns(self):
        return (Column(self.name),)

    @property
    def term_names(self):
        return (self.name,)

    def transform(self, table):
        return table[self.name]

    def to_json(self):
        return {"name": self.name}


class ColumnInput:
    def fit_preprocessor(self, training_set, hyperparameters, supports_new_tables):
        return ColumnSelector(*hyperparameters.get_column_names(training_set.dataset.feature_names))

    def deserialize_preprocessor(self, stored):
        return ColumnSelector(**stored)


@dataclass
class RatioPredictor:
    stored_form = "ratio"
    ratio: float

    def predict(self, inputs, row_indices, output_transform, out):
        out[:, 0] = self.ratio * inputs[row_indices]
        return True

    def to_json(self):
        return {"ratio": self.ratio}

    @classmethod
    def from_json(cls, stored, term_count, score_count):
        return cls(**stored)


class RatioHyperparameters(Hyperparameters):
    shrinkage: float = 1.0


def fit_ratio(training_set, selector, hyperparameters):
    dataset, row_indices = training_set.dataset, training_set.row_indices
    ratio = dataset.target[row_indices].sum() / selector.transform(dataset.table)[row_indices].sum()
    return FitResult(RatioPredictor(hyperparameters.shrinkage * ratio))


RATIO = ModelSpec(
    title="ratio estimator",
    task="regression",
    hyperparameter_class=RatioHyperparameters,
    fit=fit_ratio,
    predictor_class=RatioPredictor,
    input_form=ColumnInput(),
)


def test_kind_with_own_input_form_and_predictor_needs_only_registration(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ratio_kind", sys.modules[__name__])
    monkeypatch.setitem(MODEL_KINDS, "ratio", "ratio_kind:RATIO")
    table = Table((Column("x"),), np.array([[1.0], [3.0], [10.0]]))
    training_set = TrainingSet(Dataset(table, ["x"], [7, 9, 0]), np.arange(2))
    model = fit_model(training_set, parse_hyperparameters({"kind": "ratio", "shrinkage": "0.5"}))
    save_models(tmp_path / "models.json", {"m": model})
    loaded = load_models(tmp_path / "models.json")["m"]
    assert loaded.predict_response(table).tolist() == [[2], [6], [20]]
    assert (loaded.columns, loaded.term_count) == (table.columns, 1)
    assert compute_coefficients(loaded, training_set) == []
