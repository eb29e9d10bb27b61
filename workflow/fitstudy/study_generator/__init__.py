"""Generation of a first study file for a table: its task, features, split and models."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from fitstudy.dataset import Table
from fitstudy.errors import StudyError
from fitstudy.metrics.registry import get_default_metric
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.train_test_split import split_train_test
from fitstudy.models.registry import Task
from fitstudy.study.data_options import DataOptions
from fitstudy.study.parameter_grid import expand_models
from fitstudy.study.schema import SplitOptions, Study
from fitstudy.study_generator.column_options import (
    find_column_index,
    find_columns,
    list_feature_names,
)
from fitstudy.study_generator.row_keys import find_row_keys
from fitstudy.study_generator.sections import build_sections, suggest_ordered_split
from fitstudy.tables.dataset_builder import DatasetBuilder, LoadedDataset
from fitstudy.tables.missing_codes import find_missing_codes
from fitstudy.tables.numeric import convert_numeric_column
from fitstudy.tables.raw_column import (
    InvalidCellError,
    RawColumn,
    find_present_columns,
    read_raw_columns,
)
from fitstudy.tables.readers import open_table
from fitstudy.tables.readers.base import TableReader

MAX_INTEGER_CLASSES = 12
MIN_MEAN_CLASS_SIZE = 5


class GeneratedStudy(NamedTuple):
    text: str  # of the study file
    notes: list[str]  # the choices that were made, for the user to check
    reasons: dict[str, list[str]]  # the notes on `data` and `split`, by keys such as `data.id`


def generate_study(
    name: str,
    data: DataOptions,
    target: str,
    task: Task | None = None,
    features: Sequence[str] = (),
    excluded: Sequence[str] = (),
    open_reader: Callable[[str, DataOptions], AbstractContextManager[TableReader]] = open_table,
) -> GeneratedStudy:
    """Read the table `data.path`, and return a study that suits it.

    Parameters
    ----------
    name
        The name of the study.
    data
        The `data` section. Missing-value codes that the table holds are added to `missing`.
    target
        The name of the target column, or its number from 1.
    task
        If None, it is inferred from the target.
    features, excluded
        The columns to use (by default the detected ones), and those not to use. Each item is a
        column's name or number, or else a comma-separated list of them.
    open_reader
        Replaces `open_table` for a table that is not in a file.
    """
    with open_reader(data.path, data) as reader:
        target_index = find_column_index(reader, target)
        target = reader.column_names[target_index]
        excluded_columns = set(find_columns(reader, excluded))
        feature_names = list_feature_names(reader, features, excluded_columns, target_index)
        task = task or _infer_task(read_raw_columns(reader, {target_index: target})[target_index])
        reserved_names = [target, *(feature_names or ()), *data.categorical]
        reserved_indices = find_present_columns(reader, reserved_names)
        row_keys = find_row_keys(reader, reserved_indices, excluded_columns)
        # The checks of the table use all rows, and a placeholder model that reads every feature.
        placeholder = {"kind": "linear" if task == "regression" else "logistic"}
        study = Study(
            name=name,
            title=name,
            data=data.model_copy(update={"id": row_keys.id_name}),
            task=task,
            target=target,
            features=feature_names,
            split=SplitOptions(test_fraction=0, group=row_keys.group_name),
            metric=get_default_metric(task).name,
            models=expand_models({"model": placeholder}, []),
        )
        dataset = _build_dataset(study, reader, excluded_columns)
    marker_notes = []
    if suggestions := dataset.marker_suggestions:
        missing = dict(data.missing or {})
        for column_name, (markers, reason) in suggestions.items():
            missing[column_name] = (*missing.get(column_name, ()), *markers)
            marker_notes.append(
                f"{reason} The study lists [{', '.join(markers)}] under data.missing for this "
                "column. Remove that entry if it is wrong."
            )
        data = study.data.model_copy(update={"missing": missing})
        study = study.model_copy(update={"data": data})
        del dataset  # to release its memory before the table is read again
        with open_reader(data.path, study.data) as reader:
            dataset = _build_dataset(study, reader, excluded_columns)
    context = _build_context(study, dataset)
    sections = build_sections(context, dataset, row_keys, is_detected=not (features or excluded))
    notes = [
        *dict.fromkeys(dataset.report.notes),
        *marker_notes,
        *(warning.message for warning in dataset.report.warnings),
        *(reason for section in sections for reason in section.reasons),
        _summarize_study(study, dataset),
    ]
    reasons = {
        "data.id": list(filter(None, [row_keys.id_reason])),
        "data.missing": marker_notes,
        "split.group": list(filter(None, [row_keys.group_reason])),
        "split.column": list(filter(None, [suggest_ordered_split(context, dataset)])),
    }
    return GeneratedStudy("\n".join(section.format_yaml() for section in sections), notes, reasons)


def _infer_task(target: RawColumn) -> Task:
    """Choose classification for labels, two values, or a few integers that each occur often."""
    if target.is_declared_categorical or target.inferred_type == "category":
        return "classification"
    values = convert_numeric_column(target).values
    codes = list(map(float, find_missing_codes(values)))
    distinct = np.setdiff1d(values[~np.isnan(values)], codes)
    is_small = len(distinct) <= min(MAX_INTEGER_CLASSES, len(values) / MIN_MEAN_CLASS_SIZE)
    is_integer = np.array_equal(distinct, np.floor(distinct))
    return "classification" if len(distinct) == 2 or (is_small and is_integer) else "regression"


def _build_dataset(
    study: Study, reader: TableReader, excluded_columns: set[int | str]
) -> LoadedDataset:
    try:
        return DatasetBuilder(study, reader, excluded_columns).build_dataset()
    except InvalidCellError as error:
        if error.column_name == study.target:
            raise
        raise StudyError(f"{error} --exclude leaves the column out.") from None


def _build_context(study: Study, dataset: LoadedDataset) -> StudyContext:
    """Move `dataset.values` to a table one column at a time, which bounds the memory."""
    values = np.empty((len(dataset.row_numbers), len(dataset.columns)), order="F")
    while dataset.values:
        values[:, len(dataset.values) - 1] = dataset.values[-1]
        del dataset.values[-1]
    table, feature_names = Table(tuple(dataset.columns), values), dataset.report.features
    split = split_train_test(study, table, feature_names, dataset.is_test)
    return StudyContext(study, table, feature_names, split)


def _summarize_study(study: Study, dataset: LoadedDataset) -> str:
    counts = dataset.report.counts
    dropped = f" ({counts.without_target:,} more have no target)" if counts.without_target else ""
    return (
        f"{study.task.capitalize()} of '{study.target}' on {counts.used:,} rows{dropped}; "
        f"features: {len(dataset.report.features):,}. --task changes the task."
    )
