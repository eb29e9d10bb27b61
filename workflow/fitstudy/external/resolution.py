"""Fill in the options of provided predictions that depend on the table."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fitstudy.dataset import Dataset
from fitstudy.errors import StudyError
from fitstudy.external.provided import ProvidedHyperparameters, resolve_options
from fitstudy.metrics.registry import get_default_metric
from fitstudy.study.loader import build_study
from fitstudy.study.schema import Study
from fitstudy.study.validation import KeyPath, Violation
lazy from fitstudy.models.model import Model

type OptionsByModel = dict[str, dict[str, Any]]


def resolve_provided_options(
    study: Study, dataset: Dataset, train_indices: np.ndarray, positive_index: int
) -> OptionsByModel:
    """Return `resolve_options` for each model of `study` that has provided predictions."""
    resolved = {}
    for name, (candidate, *_) in study.models.items():
        if isinstance(options := candidate.hyperparameters, ProvidedHyperparameters):
            try:
                resolved[name] = resolve_options(options, dataset, train_indices, positive_index)
            except StudyError as error:
                raise _build_error(study, ("models", name), str(error)) from None
    return resolved


def apply_provided_options(study: Study, resolved: OptionsByModel) -> Study:
    """Return `study` as if its file stated the options in `resolved`.

    The default metric and the default members of an ensemble depend on them. Raise StudyError if
    they conflict with a stated metric or member.
    """
    models = {
        name: options | resolved[name] if name in resolved else options
        for name, options in study.content["models"].items()
    }
    violations: list[Violation] = []
    resolved_study = build_study(study.name, study.content | {"models": models}, violations)
    if resolved_study is None or violations:
        raise _build_error(study, *violations[0])
    return resolved_study


def resolve_stored_metric(study: Study, models: Iterable[Model]) -> Study:
    """Return `study` with the metric of `apply_provided_options`, given its stored `models`."""
    provided = [
        model for model in models if isinstance(model.hyperparameters, ProvidedHyperparameters)
    ]
    if "metric" in study.content or all(model.is_probabilistic for model in provided):
        return study
    return study.model_copy(update={"metric": get_default_metric(study.task, False).name})


def _build_error(study: Study, key_path: KeyPath, message: str) -> StudyError:
    return StudyError(f"studies/{study.name}.yaml: {'.'.join(map(str, key_path))}: {message}")
