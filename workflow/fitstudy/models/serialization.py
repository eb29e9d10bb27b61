"""Reading and writing models.json. Loading runs no stored code, and floats round-trip exactly.

The keys here and in each `to_json` define format 1, which every later release must read. They are
independent of the names of the Python attributes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fitstudy.atomic_io import read_json, write_json
from fitstudy.errors import StudyError
from fitstudy.models.fitting import deserialize_preprocessor, serialize_preprocessor
from fitstudy.models.model import DecisionThreshold, FitResult, Model, Retransformation
from fitstudy.models.registry import get_model_spec, parse_hyperparameters
from fitstudy.statistics.conformal import ErrorQuantiles

FORMAT_VERSION = 1


class ModelFile(NamedTuple):
    """The content of models.json."""

    models: dict[str, Model]  # by label
    schema: dict[str, Any] | None  # of the training table; release 0.1.0 did not store it


def save_models(
    path: Path, models: Mapping[str, Model], schema: dict[str, Any] | None = None
) -> None:
    """Write `models`, by label, and the JSON form of the training table's `schema` to `path`."""
    stored_models = {label: serialize_model(model) for label, model in models.items()}
    content = {"format": FORMAT_VERSION, "models": stored_models}
    write_json(path, content if schema is None else {**content, "schema": schema})


def load_model_file(path: Path) -> ModelFile:
    """Read the file that `save_models` wrote. Raise StudyError if it is damaged or too new."""
    try:
        content = read_json(path)
        if content["format"] <= FORMAT_VERSION:
            stored_models = content["models"].items()
            models = {label: deserialize_model(stored) for label, stored in stored_models}
            return ModelFile(models, content.get("schema"))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise StudyError(f"{path}: the file is damaged. Delete it and run the study.") from error
    raise StudyError(f"{path}: format {content['format']} is from a newer fitstudy. Upgrade it.")


def load_models(path: Path) -> dict[str, Model]:
    """Return the models of `load_model_file(path)`, by label."""
    return load_model_file(path).models


def serialize_model(model: Model) -> dict[str, Any]:
    """Return the entry of `model` in models.json, as JSON values and arrays."""
    result = model.fit_result
    stored: dict[str, Any] = {
        "settings": model.hyperparameters.model_dump(),
        "classes": model.classes,
        "expansion": serialize_preprocessor(model.preprocessor),
        "form": result.predictor.stored_form,
        "parameters": result.predictor.to_json(),
        "converged": result.converged,
        "steps": result.step_count,
        "remarks": result.warnings,
        "redundant": result.redundant_terms,
    }
    if result.selected_options:
        stored["selected"] = model.selected_options
    if (retransformation := model.retransformation) is not None:
        smearing_factor, upper_limit = retransformation
        stored["retransformation"] = {"factor": smearing_factor, "upper_limit": upper_limit}
    if threshold := model.decision_threshold:
        stored["threshold"] = {"class": threshold.class_index, "probability": threshold.probability}
    if quantiles := model.error_quantiles:
        stored["intervals"] = {"levels": quantiles.levels, "half_widths": quantiles.half_widths}
    return stored


def deserialize_model(stored: dict[str, Any]) -> Model:
    """Invert `serialize_model`. `load_model_file` lists the errors that a damaged entry raises."""
    hyperparameters = parse_hyperparameters(stored["settings"])
    predictor_class = get_model_spec(hyperparameters.kind).predictor_class
    if stored["form"] != predictor_class.stored_form:
        raise ValueError(f"expected form {predictor_class.stored_form!r}, got {stored['form']!r}.")
    preprocessor = deserialize_preprocessor(hyperparameters, stored["expansion"])
    classes = tuple(stored["classes"])
    term_count = len(preprocessor.term_names)
    if not all(0 < index < term_count for index in stored["redundant"]):
        raise ValueError(f"redundant term indices must be between 1 and {term_count - 1}.")
    fit_result = FitResult(
        predictor=predictor_class.from_json(stored["parameters"], term_count, len(classes) or 1),
        converged=stored["converged"],
        step_count=stored["steps"],
        warnings=tuple(stored["remarks"]),
        redundant_terms=tuple(stored["redundant"]),
        selected_options=frozendict(stored.get("selected", {})),
    )
    model = Model(hyperparameters, preprocessor, classes, fit_result)
    if hyperparameters.has_log_target:
        factor, limit = (stored["retransformation"][key] for key in ("factor", "upper_limit"))
        model.retransformation = Retransformation(float(factor), limit and float(limit))
    if threshold := stored.get("threshold"):
        model.decision_threshold = DecisionThreshold(threshold["class"], threshold["probability"])
    if intervals := stored.get("intervals"):
        model.error_quantiles = ErrorQuantiles(intervals["levels"], intervals["half_widths"])
    return model
