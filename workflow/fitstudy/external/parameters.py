"""Convert the `params` of an estimator between Python values and the text of a study file."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

lazy import numpy as np

CONSTANTS = {"null": None, "~": None, "None": None, "true": True, "false": False}
CONSTANTS |= {
    "Null": None,
    "NULL": None,
    "True": True,
    "TRUE": True,
    "False": False,
    "FALSE": False,
}
INTEGER_PATTERN = re.compile(r"[-+]?[0-9]{1,30}")
FLOAT_PATTERN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
NON_FINITE_PATTERN = re.compile(r"([-+]?)\.?(inf|nan)", re.IGNORECASE)


def parse_parameter(value: Any) -> Any:
    """Return `value` with each string that spells None, a boolean or a number converted to it."""
    if isinstance(value, Mapping):
        return {key: parse_parameter(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [parse_parameter(item) for item in value]
    if not isinstance(value, str):
        return value
    if INTEGER_PATTERN.fullmatch(value):
        return int(value)
    if FLOAT_PATTERN.fullmatch(value):
        return float(value)
    if match := NON_FINITE_PATTERN.fullmatch(value):
        return float("".join(match.groups()))
    return CONSTANTS.get(value, value)


def format_parameter(value: Any) -> Any:
    """Invert `parse_parameter`: return strings, in lists and dictionaries.

    Raise ValueError if `value` has no such form.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case int() | float():
            return repr(value)
        case str() if parse_parameter(value) is value:
            return value
        case Mapping():
            return {str(key): format_parameter(item) for key, item in value.items()}
        case list() | tuple():
            return [format_parameter(item) for item in value]
    raise ValueError(f"{value!r:.80} is not a number, a word, or a list or mapping of those")


def serialize_parameter(value: Any) -> Any:
    """Return `value` as standard JSON values. An object is only described."""
    if isinstance(value, Mapping):
        return {str(key): serialize_parameter(item) for key, item in value.items()}
    if isinstance(value, list):
        return [serialize_parameter(item) for item in value]
    if value is None or isinstance(value, bool | str):
        return value
    if _is_finite_number(value):
        return int(value) if isinstance(value, Integral) else float(value)
    return describe_parameter(value)


def describe_parameter(value: Any) -> str:
    """Return `value` on one line, for labels and prose."""
    if isinstance(value, list):
        return f"({','.join(map(describe_parameter, value))})"
    if isinstance(value, Mapping):
        items = (f"{key}:{describe_parameter(item)}" for key, item in value.items())
        return f"({','.join(items)})"
    return " ".join(getattr(value, "__name__", str(value)).split())


def describe_parameters(grid: Sequence[Any]) -> list[str]:
    """Return "name = value or value" for each item of `params` in the hyperparameters `grid`."""
    return [
        f"{name} = " + " or ".join({describe_parameter(each.params[name]): 0 for each in grid})
        for name in grid[0].params
    ]


def list_sweep_values(values: list[Any]) -> list[bool | int | float | str]:
    """Return how a sweep reports the parsed `values` of one parameter.

    They are plotted on a numeric axis only if all are finite numbers, and are text otherwise.
    """
    if all(map(_is_finite_number, values)):
        return list(map(serialize_parameter, values))
    return list(map(describe_parameter, values))


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
