"""Conversion of the keywords of `run_study` to the content of a study file, and its validation."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd
import yaml

from fitstudy.errors import StudyError
from fitstudy.external.study_entries import build_model_entry
from fitstudy.paths import get_study_file
from fitstudy.study.loader import build_study
from fitstudy.study.parameter_grid import wrap_estimator
from fitstudy.study.schema import Study
from fitstudy.study.validation import KeyPath, Violation
from fitstudy.study.yaml_parser import MAX_DEPTH, YamlDocument

type Content = dict[str, Any]  # the top-level mapping of a study file

STUDY_NAME = "study"  # until it is saved; no number depends on it
OBJECT_OPTIONS = ("estimator", "params")
FILE_KEYS = ("path", "url", "sha256", "encoding", "sheet", "separator", "header", "first_row")


def convert_keywords(keywords: Mapping[str, Any]) -> Content:
    """Return `keywords` with plain values, apart from estimator objects and their `params`."""
    content = {
        key: _convert_value(value, (key,)) for key, value in keywords.items() if value is not None
    }
    data = content.setdefault("data", {})
    if not isinstance(data, dict):
        raise StudyError("data: expected a dict of options, such as {'id': 'patient'}.")
    for key in FILE_KEYS:
        if key in data:
            raise StudyError(f"data.{key}: this applies to files, not to a DataFrame. Remove it.")
    return content


def format_yaml(content: Content) -> str:
    """Return the text of the study file, or raise StudyError if it cannot express a model."""
    if isinstance(models := content.get("models"), dict):
        content = content | {
            "models": {name: build_model_entry(name, models[name]) for name in models}
        }
    return "".join(
        yaml.safe_dump(
            {key: value},
            allow_unicode=True,
            sort_keys=False,
            default_flow_style=None if isinstance(value, dict | list) else False,
            width=100,
        )
        for key, value in content.items()
    )


def parse_study(content: Content) -> Study:
    """Return the study that `load_study` returns for the text of `content`, or raise StudyError."""
    objects: dict[str, dict[str, Any]] = {}  # by model name, the options that bypass the text
    if isinstance(models := content.get("models"), dict):
        content = content | {"models": dict(models)}
        for name, options in models.items():
            if isinstance(options, dict) and not isinstance(options.get("estimator", ""), str):
                objects[name] = {key: options[key] for key in OBJECT_OPTIONS if key in options}
                content["models"][name] = {
                    key: options[key] for key in options if key not in OBJECT_OPTIONS
                }
    document = YamlDocument(get_study_file(STUDY_NAME), format_yaml(content).encode())
    for name, options in objects.items():
        document.content["models"][name] |= options
    violations: list[Violation] = []
    study = build_study(STUDY_NAME, document.content, violations)
    if study is None or violations:
        raise document.build_error(violations)
    return study


def _convert_value(value: Any, key_path: KeyPath) -> Any:
    location = ".".join(map(str, key_path[:3]))
    if len(key_path) > MAX_DEPTH:
        raise StudyError(f"{location}: nested more than {MAX_DEPTH} deep.")
    match key_path:
        case ("models",) if not isinstance(value, Mapping):
            raise StudyError(
                "models: expected a dict by name, such as {'line': {'kind': 'linear'}}."
            )
        case ("data", "where" | "exclude", _, *_) | ("split", "test", int()) if (
            pd.isna(value) is True
        ):
            return ""  # matches the missing cells
        case ("models", _):
            value = wrap_estimator(value)
        case ("models", _, "params", _) if isinstance(value, np.ndarray | range):
            return np.asarray(value).tolist()
        case ("models", _, "estimator") | ("models", _, "params", _):
            return deepcopy(value)  # so that `save_study` writes what was run
    match value:
        case None | bool():
            return value
        case np.datetime64():
            return _convert_value(pd.Timestamp(value), key_path)
        case np.generic():
            return _convert_value(value.item(), key_path)
        case str():
            return str.__str__(value)  # YAML cannot write a subclass
        case int():
            return int(value)
        case float():
            return float(value)
        case datetime() if value is not pd.NaT:
            return value.date() if value.time() == time() else str(value)
        case date() if value is not pd.NaT:
            return value.replace()  # YAML would write a repeated object as an alias
        case Mapping():
            return {str(k): _convert_value(item, (*key_path, k)) for k, item in value.items()}
        case set() | frozenset():
            return _convert_value(sorted(value, key=str), key_path)
        case pd.Series() | pd.DataFrame() | bytes():
            hint = " To use a column, give its name."
        case Iterable():
            return [_convert_value(item, (*key_path, index)) for index, item in enumerate(value)]
        case _:
            hint = ""
    raise StudyError(
        f"{location}: expected text, a number, a date, a list or a dict, "
        f"got {type(value).__name__}.{hint}"
    )
