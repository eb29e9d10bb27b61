"""A weighted average of other models of a study. `model_selection.stacking` fits the weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Self

from pydantic import field_validator
lazy import numpy as np

from fitstudy.errors import FitError
from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.models.predictors import Array, parse_array
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.dataset import Column, Table
lazy from fitstudy.models.model import FitResult, Model
lazy from fitstudy.models.serialization import deserialize_model, serialize_model
lazy from fitstudy_kernels.elementary import log
lazy from fitstudy_kernels.models.prediction import ARGMAX, SCORES


class EnsembleHyperparameters(Hyperparameters):
    """`members` names models of the study. Loading the study fills in the default, all others."""

    features: tuple[str, ...] = ()
    members: tuple[str, ...] | None = None

    @field_validator("features")
    @classmethod
    def _reject_features(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        if features:
            raise ValueError("an ensemble reads the features of its members. Remove this option.")
        return features


class MemberModels:
    """The preprocessor of an ensemble: its terms are the responses of the fitted `models`."""

    def __init__(self, models: dict[str, Model]) -> None:
        self.models = models

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        columns = {each.name: each for model in self.models.values() for each in model.columns}
        return tuple(columns.values())

    @property
    def term_names(self) -> tuple[str, ...]:
        return tuple(self.models)

    def transform(self, table: Table) -> tuple[list[Model], Table]:
        return list(self.models.values()), table

    def to_json(self) -> dict[str, Any]:
        return {"members": {name: serialize_model(model) for name, model in self.models.items()}}


class MemberInput:
    """The input form of an ensemble."""

    def fit_preprocessor(self, *_: Any, **__: Any) -> NoReturn:
        _require_study()

    def deserialize_preprocessor(self, stored: dict[str, Any]) -> MemberModels:
        members = stored["members"].items()
        return MemberModels({name: deserialize_model(model) for name, model in members})


@dataclass(eq=False, slots=True)
class WeightedAveragePredictor:
    """Averages the members' predictions or probabilities with `weights`, which sum to 1."""

    stored_form: ClassVar[str] = "weighted_average"

    weights: Array

    def predict(self, inputs: Any, row_indices: Array, output_transform: int, out: Array) -> bool:
        members, table = inputs
        responses = np.array([member.predict_response(table, row_indices) for member in members])
        response = (self.weights[:, None, None] * responses).sum(axis=0)
        if output_transform == ARGMAX:
            response = response.argmax(axis=1, keepdims=True)
        elif output_transform == SCORES and members[0].classes:
            response = log(response)
        out[:] = response
        return True

    def to_json(self) -> dict[str, Any]:
        return {"weights": self.weights}

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        return cls(parse_array(stored["weights"], term_count))


def build_ensemble(
    hyperparameters: Hyperparameters, members: dict[str, Model], weights: dict[str, float]
) -> Model:
    """Combine `members`, which were fitted to the same rows. Those of weight 0 are omitted."""
    members = {name: members[name] for name, weight in weights.items() if weight > 0}
    predictor = WeightedAveragePredictor(np.array([weights[name] for name in members]))
    classes = next(iter(members.values())).classes
    return Model(hyperparameters, MemberModels(members), classes, FitResult(predictor))


def get_member_weights(model: Model) -> dict[str, float]:
    """Return the weight of each member of `model`; none unless it is an ensemble."""
    if not isinstance(model.predictor, WeightedAveragePredictor):
        return {}
    return dict(zip(model.preprocessor.term_names, model.predictor.weights.tolist(), strict=True))


def _require_study(*_: Any) -> NoReturn:
    raise FitError("An ensemble needs out-of-fold predictions, so only a study can fit it.")


ENSEMBLE = ModelSpec(
    title="ensemble",
    task=None,
    hyperparameter_class=EnsembleHyperparameters,
    fit=_require_study,
    predictor_class=WeightedAveragePredictor,
    input_form=MemberInput(),
    is_probabilistic=True,
    supports_sample_weights=True,
    relative_cost=0.0,
)
