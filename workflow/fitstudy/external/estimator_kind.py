"""The kind `sklearn`: any installed estimator with the interface of scikit-learn.

Validating its options imports nothing. `build_model_spec` imports the estimator's library.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, PlainSerializer, WithJsonSchema, field_validator

from fitstudy.errors import FitError
from fitstudy.external.importing import (
    CLASS_NAME_PATTERN,
    SCIKIT_LEARN,
    check_class_name,
    find_distribution_name,
    has_estimator_methods,
)
from fitstudy.external.parameters import describe_parameter, parse_parameter, serialize_parameter
from fitstudy.models.hyperparameters import TargetTransformMixin
from fitstudy.models.predictors import Array
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.external.adapter import EstimatorAdapter, FittedEstimator
lazy from fitstudy.external.frames import FrameEncoder
lazy from fitstudy.external.responses import write_response
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet

# That of a random forest, since the time that an unknown estimator takes is best overestimated.
RELATIVE_COST = 300.0

# `dataclass` evaluates annotations, which would import scikit-learn, but not a type alias.
type OptionalEstimator = FittedEstimator | None


class SklearnHyperparameters(TargetTransformMixin):
    """The options of an outside estimator. docs/outside-models.md explains them.

    Parameters
    ----------
    estimator : str or estimator
        An installed scikit-learn-compatible classifier or regressor, as `package.Class`.
    params : dict
        The parameters of the estimator. A list is a sweep, so write a literal list as `[[1, 2]]`.
    encoding : {"auto", "none", "one_hot"}
        With "none", the estimator gets pandas categoricals and NaN. With "one_hot", it gets one
        indicator for each level, and the training mean for NaN unless it accepts that.
    standardize : bool
        Whether numeric features are scaled to mean 0 and variance 1 in the training rows.
    """

    estimator: Annotated[
        Any,
        PlainSerializer(describe_parameter),
        WithJsonSchema({"type": "string", "pattern": f"^{CLASS_NAME_PATTERN}$"}),
    ]
    params: Annotated[
        dict[str, Any], AfterValidator(parse_parameter), PlainSerializer(serialize_parameter)
    ] = {}
    encoding: Literal["auto", "none", "one_hot"] = "auto"
    standardize: bool = False

    def __hash__(self) -> int:
        return hash((self.kind, self.features, *self.params))

    @field_validator("estimator")
    @classmethod
    def _check_estimator(cls, estimator: Any) -> Any:
        if isinstance(estimator, type):
            raise ValueError(f"expected an estimator object. Write {estimator.__name__}().")
        if isinstance(estimator, str):
            check_class_name(estimator)
        elif not has_estimator_methods(estimator):
            raise ValueError(f"expected a classifier or regressor, got {estimator!r:.80}.")
        return estimator

    @field_validator("params", mode="before")
    @classmethod
    def _require_mapping(cls, params: Any) -> Any:
        if not isinstance(params, dict):
            raise ValueError("expected parameters with values, such as {max_depth: [3, 6]}.")
        return params

    @cached_property
    def adapter(self) -> EstimatorAdapter:
        """The unfitted estimator. Raises OptionError if the options define none."""
        return EstimatorAdapter(self.estimator, self.params)

    @property
    def libraries(self) -> tuple[str, ...]:
        names = {SCIKIT_LEARN, "pandas"}
        if isinstance(self.estimator, str):
            names.add(find_distribution_name(self.estimator))
        return tuple(sorted(name.replace("-", "_") for name in names))


class FrameInput:
    """The input form of outside estimators. Its preprocessor is a `FrameEncoder`."""

    def fit_preprocessor(
        self,
        training_set: TrainingSet,
        hyperparameters: SklearnHyperparameters,
        supports_new_tables: bool,
    ) -> FrameEncoder:
        names = hyperparameters.get_feature_names(training_set.dataset.feature_names)
        options = hyperparameters.adapter.get_frame_options(
            hyperparameters.encoding, hyperparameters.standardize
        )
        return training_set.compute_once(
            (names, options), FrameEncoder.from_training_set, training_set, names, options
        )

    def deserialize_preprocessor(self, stored: dict[str, Any]) -> FrameEncoder:
        return FrameEncoder.from_json(stored)


@dataclass(eq=False, slots=True)
class EstimatorPredictor:
    """Predicts with a fitted estimator, which is never stored.

    Parameters
    ----------
    fitted : FittedEstimator or None
        None in a model that was read from a file, until `external.refit` fits it again.
    failure : str
        Why `fitted` is None.
    """

    stored_form: ClassVar[str] = "refitted"

    fitted: OptionalEstimator
    failure: str = "An outside estimator is not stored. Refit it to its training rows."

    def predict(self, inputs: Any, row_indices: Array, output_transform: int, out: Array) -> bool:
        if self.fitted is None:
            raise FitError(self.failure)
        if not len(row_indices):  # estimators refuse an empty frame
            return True
        encoder, table = inputs
        response = self.fitted.predict_response(encoder.build_frame(table, row_indices))
        return write_response(response, self.fitted.is_probabilistic, output_transform, out)

    def to_json(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        return cls(None)


def fit_estimator(
    training_set: TrainingSet, encoder: FrameEncoder, hyperparameters: SklearnHyperparameters
) -> FitResult:
    """Fit a clone of the estimator. Raise FitError if it raises any exception."""
    frame = encoder.build_frame(training_set.dataset.table, training_set.row_indices)
    fitted = hyperparameters.adapter.fit_clone(frame, training_set)
    return FitResult(EstimatorPredictor(fitted), fitted.converged, warnings=fitted.warnings)


def build_model_spec(hyperparameters: SklearnHyperparameters) -> ModelSpec:
    """Return `SKLEARN` with the task and the capabilities of the estimator."""
    adapter = hyperparameters.adapter
    return replace(
        SKLEARN,
        title=adapter.title,
        task=adapter.task,
        is_probabilistic=adapter.is_probabilistic,
        supports_sample_weights=adapter.weight_parameter is not None,
    )


SKLEARN = ModelSpec(
    title="outside estimator",
    task=None,
    hyperparameter_class=SklearnHyperparameters,
    fit=fit_estimator,
    predictor_class=EstimatorPredictor,
    input_form=FrameInput(),
    specialize=build_model_spec,
    relative_cost=RELATIVE_COST,
)
