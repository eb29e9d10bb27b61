"""Translate pydantic's validation errors into the terms of a study file."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import ValidationError

from fitstudy.errors import format_suggestion

type KeyPath = tuple[str | int, ...]  # the keys and list indices that lead to a value
type Violation = tuple[KeyPath, str]  # a location and an error message

SECTION_EXAMPLES = {"data": "path: FILE", "split": "test_fraction: 0.25", "cv": "folds: 10"}
MESSAGES_BY_ERROR_TYPE = {
    "missing": "this key is missing. Add it.",
    "dict_type": "expected columns with values, such as {COLUMN: [VALUES]}.",
    "tuple_type": "expected a list, such as [a, b].",
    "string_type": "expected one value. Put it in quotes if it has brackets or a colon.",
}


def describe_validation_error(
    error: ValidationError, list_keys: Callable[[KeyPath], Iterable[str]] = lambda _: ()
) -> list[Violation]:
    """Return a violation for each item of `error`.

    `list_keys` gives the valid keys of the section at a key path, to correct an unknown key.
    """
    return [(item["loc"], _format_message(item, list_keys)) for item in error.errors()]


def _format_message(item: Any, list_keys: Callable[[KeyPath], Iterable[str]]) -> str:
    key_path, error_type = item["loc"], item["type"]
    if cause := item.get("ctx", {}).get("error"):
        return str(cause)
    if error_type == "extra_forbidden":
        return f"unknown key. {format_suggestion(key_path[-1], list_keys(key_path[:-1]))}"
    if error_type == "model_type":
        return f"expected keys with values, such as {{{SECTION_EXAMPLES[key_path[-1]]}}}."
    if error_type in MESSAGES_BY_ERROR_TYPE:
        return MESSAGES_BY_ERROR_TYPE[error_type]
    if not item["msg"].startswith("Input should be"):
        return item["msg"]
    expectation = item["msg"].split(", unable")[0].replace("Input should be", "expected")
    return f"{expectation}, not {item['input']!r:.60}."
