"""Expand the `models` section of a study file into one candidate for each grid point."""

import itertools
import math
import re
from typing import Any

from pydantic import ValidationError

from fitstudy.errors import OptionError
from fitstudy.models.registry import parse_hyperparameters, resolve_model_spec
from fitstudy.study.schema import Candidate, OptionValue
from fitstudy.study.section import wrap_scalar
from fitstudy.study.validation import KeyPath, Violation, describe_validation_error
lazy from fitstudy.external.parameters import list_sweep_values, parse_parameter

MAX_MODEL_CANDIDATES = 1_000
MAX_STUDY_CANDIDATES = 5_000

BASELINE = "baseline"
# Names are used as directory names, labels and command-line arguments.
NAME_PATTERN = re.compile(r"\w[\w-]{0,63}")
NAME_RULE = "use up to 64 letters, digits, '_' and '-'"
NAME_LIST_OPTIONS = ("features", "by_features", "members")
SINGLE_VALUE_OPTIONS = ("kind", "by", "estimator", "column", "type", "positive", "cutoff")
NESTED_OPTION = "params"  # each of its keys can be swept


def expand_models(section: Any, violations: list[Violation]) -> dict[str, tuple[Candidate, ...]]:
    """Return the candidates of each valid model in `section`, followed by the baseline.

    The errors of the other models are appended to `violations`.
    """
    if not section or not isinstance(section, dict):
        violations.append((("models",), "name at least one model, as in first: {kind: linear}."))
        return {}
    baseline_options = {"kind": BASELINE}
    if section.get(BASELINE, baseline_options) != baseline_options:
        message = "this name is taken by the mean or majority model. Choose another."
        violations.append((("models", BASELINE), message))
    models, candidate_count = {}, 0
    for name, options in {**section, BASELINE: baseline_options}.items():
        if grid := _expand_model(name, wrap_estimator(options), violations):
            models[name] = grid
        candidate_count += len(grid)
        if candidate_count > MAX_STUDY_CANDIDATES:
            message = f"the sweeps have more than {MAX_STUDY_CANDIDATES:,} points. Shorten them."
            violations.append((("models", name), message))
            break
    return models


def is_estimator(value: Any) -> bool:
    """Return whether `value` is an estimator object. Only a study made in Python can hold one."""
    return hasattr(value, "get_params") and not isinstance(value, type)


def wrap_estimator(entry: Any) -> Any:
    """Return the options of the model `entry`, which in Python may be just an estimator."""
    return {"kind": "sklearn", "estimator": entry} if hasattr(entry, "get_params") else entry


def _expand_model(name: str, options: Any, violations: list[Violation]) -> tuple[Candidate, ...]:
    """Return the candidates of one model, or none if it has an error."""
    key_path, initial_count = ("models", name), len(violations)
    if not NAME_PATTERN.fullmatch(name):
        violations.append((key_path, f"for a model's name, {NAME_RULE}."))
    if not isinstance(options, dict):
        violations.append((key_path, "expected the model's options, such as {kind: linear}."))
        return ()
    axes = {
        option_path: _list_option_values((*key_path, *option_path), value, violations)
        for option_path, value in _flatten_options(options).items()
    }
    if (point_count := math.prod(map(len, axes.values()))) > MAX_MODEL_CANDIDATES:
        message = (
            f"the sweep has {point_count:,} points, and the limit is {MAX_MODEL_CANDIDATES:,}."
        )
        violations.append((key_path, f"{message} Shorten it."))
        return ()
    candidates: dict[str, Candidate] = {}
    nested_values = {
        option_path: list_sweep_values(parse_parameter(values))
        for option_path, values in axes.items()
        if len(option_path) > 1
    }
    for indices in itertools.product(*(range(len(values)) for values in axes.values())):
        point = dict(zip(axes, indices, strict=True))
        try:
            hyperparameters = parse_hyperparameters(_select_options(axes, point))
            resolve_model_spec(hyperparameters)
        except OptionError as error:
            violations.append(((*key_path, *error.key_path), str(error)))
            break
        except ValidationError as error:
            for option_path, message in describe_validation_error(error):
                violations.append(((*key_path, *option_path), message))
            continue
        swept = {
            path[-1]: nested_values[path][index]
            if path in nested_values
            else getattr(hyperparameters, path[0])
            for path, index in point.items()
            if len(axes[path]) > 1
        }
        label = _format_label(name, swept)
        if label in candidates:
            violations.append((key_path, f"the sweep has {label} twice. Remove one value."))
        candidates[label] = Candidate(
            label=label, swept_options=swept, hyperparameters=hyperparameters
        )
    return tuple(candidates.values()) if len(violations) == initial_count else ()


def _flatten_options(options: dict[str, Any]) -> dict[tuple[str, ...], Any]:
    """Return the values of `options` by key path, with one item for each key of `params`."""
    flattened: dict[tuple[str, ...], Any] = {}
    for option, value in options.items():
        if option == NESTED_OPTION and value and isinstance(value, dict):
            flattened |= {(option, key): item for key, item in value.items()}
        else:
            flattened[option,] = value
    return flattened


def _select_options(
    axes: dict[tuple[str, ...], list[Any]], point: dict[tuple[str, ...], int]
) -> dict[str, Any]:
    """Invert `_flatten_options`, for the value of each of `axes` at its index in `point`."""
    options: dict[str, Any] = {}
    for path, index in point.items():
        mapping = options.setdefault(path[0], {}) if len(path) > 1 else options
        mapping[path[-1]] = axes[path][index]
    return options


def _list_option_values(key_path: KeyPath, value: Any, violations: list[Violation]) -> list[Any]:
    """Return the values that the option at `key_path` takes in the sweep."""
    option = key_path[2]
    if option in NAME_LIST_OPTIONS:
        return [wrap_scalar(value)]
    if not isinstance(value, list):
        return [value]
    if not value:
        violations.append((key_path, "the list is empty. Give a value, or remove the key."))
    if key_path[2:] == (NESTED_OPTION,):  # validation reports that it is no mapping
        return [value]
    if len(value) > 1 and option in SINGLE_VALUE_OPTIONS:
        violations.append((key_path, "this takes one value. Write one model for each."))
        return value[:1]
    return value


def _format_label(name: str, swept_options: dict[str, OptionValue]) -> str:
    assignments = " ".join(
        f"{key}={str(value).lower().removesuffix('.0')}" for key, value in swept_options.items()
    )
    return f"{name}[{assignments}]" if swept_options else name
