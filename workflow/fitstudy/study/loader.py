"""Load and validate a study file. This runs whenever the Snakefile is parsed: it opens no table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fitstudy.errors import format_suggestion
from fitstudy.metrics.registry import METRICS, get_default_metric, list_metrics
from fitstudy.models.registry import MODEL_KINDS, ModelSpec, get_model_spec, resolve_model_spec
from fitstudy.study.parameter_grid import BASELINE, NAME_PATTERN, NAME_RULE, expand_models
from fitstudy.study.schema import Candidate, Study
from fitstudy.study.validation import KeyPath, Violation, describe_validation_error
from fitstudy.study.yaml_parser import YamlDocument

STUDY_KEYS = [key for key in Study.model_fields if key not in ("name", "content")]
TASKS = ("classification", "regression")
# A study's pages are written to reports/NAME, where these names are in use.
RESERVED_NAMES = ("all", "course")


def load_study(path: Path) -> Study:
    """Return the study at `path`, or raise a StudyError that lists all its errors."""
    document = YamlDocument(path)
    violations: list[Violation] = []
    if message := find_study_name_error(path.stem):
        violations.append(((), f"{message} Rename the file."))
    study = build_study(path.stem, document.content, violations)
    if study is None or violations:
        raise document.build_error(violations)
    return study


def find_study_name_error(name: str) -> str | None:
    """Return the reason why `name` is not a valid study name, or None if it is valid."""
    if not NAME_PATTERN.fullmatch(name):
        return f"for a study's name, {NAME_RULE}."
    if name.lower() in RESERVED_NAMES or name.startswith("_"):
        return f"the names {' and '.join(RESERVED_NAMES)}, and those starting with _, are reserved."
    return None


def build_study(name: str, content: dict[str, Any], violations: list[Violation]) -> Study | None:
    """Validate the top-level mapping `content` of a study file, and fill in its defaults.

    Every error is appended to `violations`. The result is usable only if there is none.
    """
    for key in content.keys() - set(STUDY_KEYS):
        violations.append(((key,), f"unknown key. {format_suggestion(key, STUDY_KEYS)}"))
    violations.extend(_validate_split_form(content.get("split")))
    models = expand_models(content.get("models"), violations)
    task = _infer_task(content.get("task"), models, violations)
    _resolve_members(models, task, violations)
    metric = get_default_metric(task, all(map(_has_probabilities, models.values())))
    fields: dict[str, Any] = {"name": name, "title": name, "metric": metric.name}
    fields |= {key: value for key, value in content.items() if key in STUDY_KEYS}
    if content.get("split") == "none":
        fields["split"] = {"test_fraction": 0}
    try:
        study = Study.model_validate({**fields, "task": task, "models": models, "content": content})
    except ValidationError as error:
        violations.extend(describe_validation_error(error, _list_section_keys))
        return None
    violations.extend(_validate_columns(study))
    if study.models.keys() - {BASELINE} or "task" in content:  # otherwise the task is unknown
        violations.extend(_validate_metric(study))
        violations.extend(_validate_task_options(study))
    return study


def _list_specs(grid: tuple[Candidate, ...]) -> list[ModelSpec]:
    """Return the spec of each candidate. Those of an outside estimator may differ in a sweep."""
    return [resolve_model_spec(candidate.hyperparameters) for candidate in grid]


def _has_probabilities(grid: tuple[Candidate, ...]) -> bool:
    return all(spec.is_probabilistic for spec in _list_specs(grid))


def _describe_kind(grid: tuple[Candidate, ...]) -> str:
    hyperparameters = grid[0].hyperparameters
    return _list_specs(grid[:1])[0].title if hyperparameters.libraries else hyperparameters.kind


def _list_section_keys(key_path: KeyPath) -> Iterable[str]:
    section: Any = Study.model_fields[str(key_path[0])].annotation
    return section.model_fields


def _infer_task(
    stated_task: Any, models: dict[str, tuple[Candidate, ...]], violations: list[Violation]
) -> str:
    """Return `stated_task`, or that of the first model. Every model must support it."""
    model_tasks = {name: _list_specs(grid[:1])[0].task for name, grid in models.items()}
    implied_task = next(filter(None, model_tasks.values()), None)
    task = stated_task or implied_task
    if task not in TASKS:
        if stated_task or not violations:  # otherwise an invalid model may imply the task
            reason = "" if stated_task else ", since no model's kind implies one. Add this key"
            violations.append((("task",), f"expected {' or '.join(TASKS)}{reason}."))
        return implied_task or TASKS[0]
    for name, model_task in model_tasks.items():
        if model_task not in (task, None):
            choices = ", ".join(kind for kind in MODEL_KINDS if get_model_spec(kind).task == task)
            kind = _describe_kind(models[name])
            message = f"{kind} is for {model_task}, but the task is {task}. Use {choices}."
            violations.append((("models", name, "kind"), message))
    return task


def _resolve_members(
    models: dict[str, tuple[Candidate, ...]], task: str, violations: list[Violation]
) -> None:
    """Check the `members` of each ensemble in `models`, and fill in their default."""
    options = {name: grid[0].hyperparameters for name, grid in models.items()}
    eligible = [
        name
        for name, each in options.items()
        if not hasattr(each, "members")
        and (task == "regression" or _has_probabilities(models[name]))
    ]
    for name, each in options.items():
        if not hasattr(each, "members"):
            continue
        members = each.members or tuple(other for other in eligible if other != BASELINE)
        invalid = [member for member in members if member not in eligible]
        if invalid and (invalid[0] in models or not violations):
            message = f"'{invalid[0]}' is no model of the study, or gives no probabilities."
            violations.append(
                (
                    ("models", name, "members"),
                    f"{message} {format_suggestion(invalid[0], eligible)}",
                )
            )
        elif not members and not violations:
            violations.append((("models", name), "there is no other model to combine. Add one."))
        resolved = each.model_copy(update={"members": members})
        models[name] = (models[name][0].model_copy(update={"hyperparameters": resolved}),)


def _validate_split_form(section: Any) -> Iterator[Violation]:
    if not isinstance(section, dict):
        return
    keys = [key for key in ("test_from", "test", "test_path", "test_fraction") if key in section]
    if len(keys) > 1:
        yield ("split",), f"{keys[0]} and {keys[1]} both choose the test rows. Keep one."
    elif ("column" in section) != (keys in (["test_from"], ["test"])):
        yield ("split",), "column goes together with test_from: VALUE or test: [VALUES]."


def _validate_columns(study: Study) -> Iterator[Violation]:
    for key_path, column_names in study.list_column_options():
        if study.target in column_names:
            yield key_path, f"'{study.target}' is the target, so no model may read it. Remove it."
        for column_name, count in Counter(column_names).items():
            if count > 1:
                yield key_path, f"'{column_name}' is listed twice. Remove one."
    for key in ("column", "group"):
        if getattr(study.split, key) == study.target:
            yield ("split", key), "the target cannot choose the test rows. Name another column."
    if study.weight == study.target:
        yield ("weight",), "the target cannot be the sample weight. Name another column."
    if study.data.id == study.target:
        yield ("data", "id"), "the target cannot identify a row. Name another column."
    if study.split.test_path == study.data.path:
        yield ("split", "test_path"), "this is the training table. Name another file."
    for name, grid in study.models.items():
        hyperparameters = grid[0].hyperparameters
        feature_names = hyperparameters.features or study.features
        for column_name in hyperparameters.column_options.get("by_features", ()):
            if feature_names is not None and column_name not in feature_names:
                hint = format_suggestion(column_name, feature_names)
                message = f"'{column_name}' is not among the features. {hint}"
                yield ("models", name, "by_features"), message


def _validate_task_options(study: Study) -> Iterator[Violation]:
    for name, grid in study.models.items():
        kind = _describe_kind(grid)
        if study.weight is not None and not _list_specs(grid[:1])[0].supports_sample_weights:
            yield (
                ("models", name, "kind"),
                f"{kind} cannot use weight. Remove the model or the key.",
            )
    for key in ("positive", "decision_threshold"):
        if study.task == "regression" and getattr(study, key) is not None:
            yield (key,), "this applies to classification only. Remove it."


def _validate_metric(study: Study) -> Iterator[Violation]:
    metrics = list_metrics(study.task)
    if METRICS.get(study.metric) not in metrics:
        yield ("metric",), f"for {study.task}, use {', '.join(each.name for each in metrics)}."
        return
    metric = METRICS[study.metric]
    for name, grid in study.models.items():
        if not metric.needs_ranking and not _list_specs(grid[:1])[0].predicts_labels:
            choices = " or ".join(each.name for each in metrics if each.needs_ranking)
            yield ("metric",), f"'{name}' is a score, which has no {metric.title}. Use {choices}."
        elif metric.needs_probabilities and not _has_probabilities(grid):
            choices = ", ".join(each.name for each in metrics if not each.needs_probabilities)
            yield ("metric",), f"'{name}' gives no probabilities for {metric.title}. Use {choices}."
