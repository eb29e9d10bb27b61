"""The kind `provided`: a column of existing predictions, which is scored and never fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from pydantic import field_validator
lazy import numpy as np

from fitstudy.errors import StudyError, format_suggestion
from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.models.predictors import Array
from fitstudy.models.registry import ModelSpec
from fitstudy.study.positive_class import find_class
lazy from fitstudy.dataset import Column, Dataset, Table
lazy from fitstudy.external.responses import write_response
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet

type PredictionType = Literal["auto", "probability", "score", "label"]

TITLES = {
    "auto": "provided predictions",
    "probability": "provided probabilities",
    "score": "provided score",
    "label": "provided class labels",
}


class ProvidedHyperparameters(Hyperparameters):
    """The options of provided predictions. `resolve_options` fills in those that need the table.

    Parameters
    ----------
    column : str
        The column that holds the predictions. It is no feature unless `features` lists it.
    type : {"auto", "probability", "score", "label"}
        What the column holds in a classification. By default, its values decide.
    positive : str, optional
        The class of the probability or of a high score. By default, the study's positive class.
    cutoff : float, optional
        A score above it predicts `positive`. By default, it flags as many training rows as have
        that class.
    """

    features: tuple[str, ...] = ()
    column: str
    type: PredictionType = "auto"
    positive: str | None = None
    cutoff: float | None = None

    @property
    def column_options(self) -> dict[str, tuple[str, ...]]:
        return {"column": (self.column,)}

    def get_column_names(self, default_features: Sequence[str]) -> tuple[str, ...]:
        return (self.column,)

    @field_validator("features")
    @classmethod
    def _reject_features(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        if features:
            raise ValueError("provided reads only its column. Remove this option.")
        return features


class ProvidedColumn:
    """The preprocessor that selects the column of predictions."""

    def __init__(self, column: Column) -> None:
        self.column = column

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def term_names(self) -> tuple[str, ...]:
        return (self.column.name,)

    def transform(self, table: Table) -> tuple[Column, Array]:
        return table.get_column(self.column.name), table[self.column.name]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.column.name, "levels": self.column.levels}


class ProvidedInput:
    """The input form of provided predictions."""

    def fit_preprocessor(
        self,
        training_set: TrainingSet,
        hyperparameters: ProvidedHyperparameters,
        supports_new_tables: bool,
    ) -> ProvidedColumn:
        return ProvidedColumn(training_set.dataset.table.get_column(hyperparameters.column))

    def deserialize_preprocessor(self, stored: dict[str, Any]) -> ProvidedColumn:
        levels = stored["levels"]
        return ProvidedColumn(Column(stored["name"], None if levels is None else tuple(levels)))


@dataclass(eq=False, slots=True)
class ProvidedPredictor:
    """Converts the values of the column to a response.

    Parameters
    ----------
    type : str
        As in `ProvidedHyperparameters`. It is "auto" for a regression.
    classes : tuple of str
    positive_index : int
        The index in `classes` that a probability or score describes.
    cutoff : float
        The score of the other class.
    """

    stored_form: ClassVar[str] = "provided"

    type: PredictionType
    classes: tuple[str, ...]
    positive_index: int
    cutoff: float

    def predict(self, inputs: Any, row_indices: Array, output_transform: int, out: Array) -> bool:
        column, values = inputs[0], inputs[1][row_indices]
        _check_values(column, np.isnan(values), "is missing")
        if not self.classes:
            response = values[:, None]
        elif self.type == "label":
            class_indices = _match_classes(column, values, self.classes)
            _check_values(column, class_indices < 0, "is no class of the target")
            response = np.equal.outer(class_indices, range(len(self.classes)))
        else:
            if self.type == "probability":
                _check_values(column, (values < 0) | (values > 1), "is not between 0 and 1")
            response = np.column_stack([values, values])
            other = 1 - values if self.type == "probability" else self.cutoff
            response[:, 1 - self.positive_index] = other
        return write_response(response, self.type == "probability", output_transform, out)

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.type,
            "classes": self.classes,
            "positive": self.positive_index,
            "cutoff": self.cutoff,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        classes = tuple(stored["classes"])
        return cls(stored["type"], classes, int(stored["positive"]), float(stored["cutoff"]))


def _check_values(column: Column, is_invalid: Array, problem: str) -> None:
    if invalid_count := np.count_nonzero(is_invalid):
        raise StudyError(
            f"the prediction in '{column.name}' {problem} in {invalid_count:,} of "
            f"{len(is_invalid):,} rows. Correct the column, or remove those rows."
        )


def _match_classes(column: Column, values: Array, classes: Sequence[str]) -> Array:
    """Return the index in `classes` that each of `values` names, or -1."""
    distinct, inverse = np.unique(values, return_inverse=True)
    if column.levels is None and len(distinct) > len(classes):
        return np.full(len(values), -1)
    labels = (column.levels[int(code)] if column.levels else str(code) for code in distinct)
    indices = (find_class(classes, label) for label in labels)
    return np.array([-1 if index is None else index for index in indices], np.int64)[inverse]


def resolve_options(
    options: ProvidedHyperparameters, dataset: Dataset, train_indices: Array, positive_index: int
) -> dict[str, Any]:
    """Return the values of `type`, `positive` and `cutoff` that apply to `dataset`.

    Raise StudyError if the column cannot hold predictions of the target.
    """
    classes, name = dataset.classes, options.column
    column, values = dataset.table.get_column(name), dataset.table[name]
    prediction_type = options.type
    if not classes:
        if (options.type, options.positive, options.cutoff) != ("auto", None, None):
            raise StudyError("type, positive and cutoff apply to classification. Remove them.")
    elif prediction_type == "auto":
        prediction_type = _detect_type(column, values, classes)
    if prediction_type == "label":
        is_unknown = _match_classes(column, values, classes) < 0
        _check_values(column, is_unknown, "is no class of the target")
    elif column.levels is not None:
        raise StudyError(f"'{name}' holds labels, but these predictions must be numbers.")
    if prediction_type in ("auto", "label"):
        return {"type": prediction_type}
    if len(classes) != 2:
        raise StudyError(
            f"a {prediction_type} needs two classes, and there are {len(classes):,}. Name a "
            "column of predicted labels."
        )
    positive = classes[positive_index] if options.positive is None else options.positive
    if (class_index := find_class(classes, positive)) is None:
        raise StudyError(f"'{positive}' is not a class. {format_suggestion(positive, classes)}")
    resolved: dict[str, Any] = {"type": prediction_type, "positive": classes[class_index]}
    if prediction_type == "probability":
        _check_values(column, (values < 0) | (values > 1), "is not between 0 and 1")
        if options.cutoff is not None:
            raise StudyError("cutoff applies to a score. Use the key decision_threshold.")
    elif options.cutoff is None:
        scores = np.sort(values[train_indices])
        negative_count = np.count_nonzero(dataset.target[train_indices] != class_index)
        # The midpoint of the two distinct scores around that count, so that no row ties with it.
        high = scores[min(negative_count, len(scores) - 1)]
        low = scores[scores < high].max(initial=-np.inf)
        if low == -np.inf:
            low, high = high, scores[scores > high].min(initial=scores[-1])
        resolved["cutoff"] = float(low / 2 + high / 2)
    return resolved


def _detect_type(column: Column, values: Array, classes: Sequence[str]) -> PredictionType:
    if column.levels is not None or (_match_classes(column, values, classes) >= 0).all():
        return "label"
    if len(classes) != 2:
        return "label" if np.array_equal(values, np.floor(values)) else "score"
    is_fraction = values.min() >= 0 and values.max() <= 1
    return "probability" if is_fraction and not np.isin(values, (0, 1)).all() else "score"


def fit_provided(
    training_set: TrainingSet, column: ProvidedColumn, options: ProvidedHyperparameters
) -> FitResult:
    """Return the predictor of the resolved `options`. It does not depend on the training rows."""
    classes = training_set.dataset.classes
    positive_index = 1 if options.positive is None else classes.index(options.positive)
    return FitResult(ProvidedPredictor(options.type, classes, positive_index, options.cutoff or 0))


def build_model_spec(options: ProvidedHyperparameters) -> ModelSpec:
    """Return `PROVIDED` with the capabilities of `options.type`. "auto" may be a probability."""
    return replace(
        PROVIDED,
        title=TITLES[options.type],
        task=None if options.type == "auto" else "classification",
        is_probabilistic=options.type in ("auto", "probability"),
        predicts_labels=options.type != "score",
    )


PROVIDED = ModelSpec(
    title=TITLES["auto"],
    task=None,
    hyperparameter_class=ProvidedHyperparameters,
    fit=fit_provided,
    predictor_class=ProvidedPredictor,
    input_form=ProvidedInput(),
    specialize=build_model_spec,
    supports_single_class=True,
    supports_sample_weights=True,
    predicts_all_classes=True,
    relative_cost=0.0,
)
