"""Find outside estimators in the `models` section of a study, and write objects as entries."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fitstudy.errors import StudyError
from fitstudy.external.importing import import_estimator_class
from fitstudy.external.parameters import format_parameter
from fitstudy.study.parameter_grid import is_estimator, wrap_estimator


def list_estimator_models(content: Mapping[str, Any]) -> list[str]:
    """Return the models of kind `sklearn` in the unvalidated `content` of a study file."""
    models = content.get("models")
    return [
        name
        for name, options in (models.items() if isinstance(models, dict) else ())
        if isinstance(options, dict) and "estimator" in options
    ]


def has_estimator_object(entry: Any) -> bool:
    """Return whether `entry`, a value under `models`, is or has an estimator object."""
    options = wrap_estimator(entry)
    return isinstance(options, dict) and is_estimator(options.get("estimator"))


def build_model_entry(name: str, entry: Any) -> Any:
    """Return `entry`, a value under `models` in Python, as a study file spells it.

    An estimator object becomes the name of its class and the parameters that differ from their
    defaults. Entries of other kinds are unchanged.

    Raises
    ------
    StudyError
        If a study file cannot express the model `name`.
    """
    options = wrap_estimator(entry)
    if not isinstance(options, dict) or not isinstance(options.get("params", {}), dict):
        return entry
    params = dict(options.get("params", {}))
    try:
        if is_estimator(estimator := options.get("estimator")):
            options = options | {"estimator": _find_public_name(type(estimator))}
            for key, value in _list_changed_parameters(estimator).items():
                params.setdefault(key, [value] if isinstance(value, list) else value)
        params = {key: _format_axis(key, value) for key, value in params.items()}
    except ValueError as error:
        raise StudyError(
            f"A study file cannot express the model '{name}': {str(error).rstrip('.')}. A file "
            "takes one installed estimator class with plain parameters, and no pipeline."
        ) from None
    return options | {"params": params} if params else options


def _format_axis(key: str, value: Any) -> Any:
    """Return a list as a sweep, and any other sequence as a sweep of one literal list."""
    try:
        formatted = format_parameter(value)
    except ValueError as error:
        raise ValueError(f"in its parameter '{key}', {error}") from None
    return [formatted] if isinstance(formatted, list) and not isinstance(value, list) else formatted


def _list_changed_parameters(estimator: Any) -> dict[str, Any]:
    try:
        defaults = type(estimator)().get_params(deep=False)
    except TypeError:  # it has a required parameter
        signature = inspect.signature(type(estimator)).parameters
        defaults = {name: parameter.default for name, parameter in signature.items()}
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in defaults or repr(value) != repr(defaults[name])
    }


def _find_public_name(estimator_class: type) -> str:
    """Return the shortest name by which a study file can import `estimator_class`."""
    parts = estimator_class.__module__.split(".")
    for length in range(1, len(parts) + 1):
        name = ".".join([*parts[:length], estimator_class.__name__])
        with suppress(ValueError):
            if import_estimator_class(name) is estimator_class:
                return name
    raise ValueError(
        f"{estimator_class.__name__} is not a public class of an installed library that builds "
        "on scikit-learn"
    )
