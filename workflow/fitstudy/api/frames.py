"""DataFrames as the input and the output of the Python interface."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fitstudy.study.schema import Study
from fitstudy.tables.csv_writer import CodedColumn, CsvColumn
from fitstudy.tables.readers.dataframe import FrameColumns
from fitstudy.tables.readers.text import normalize_text

BOOLEAN_LABELS = {"false": False, "true": True}
CLASS_COLUMNS = ("truth", "prediction")


def require_frame(parameter: str, value: object) -> pd.DataFrame:
    """Return `value`, or raise TypeError if it is not a DataFrame."""
    if not isinstance(value, pd.DataFrame):
        raise TypeError(f"{parameter} must be a pandas DataFrame, got {type(value).__name__}.")
    return value


def build_frame_columns(
    frame: pd.DataFrame, description: str, level_names: Collection[str] | None = None
) -> FrameColumns:
    """Return the columns of `frame`, followed by the named levels of its index.

    `level_names` restricts the levels. One that has the name of a column is always left out.
    """
    frame = frame.copy(deep=False)
    taken = {name.casefold() for name in FrameColumns(frame, description).header}
    allowed = None if level_names is None else {name.casefold() for name in level_names}
    for level, label in enumerate(frame.index.names):
        key = normalize_text(str(label)).casefold()
        if label is not None and key not in taken and (allowed is None or key in allowed):
            frame[str(label)] = frame.index.get_level_values(level)
            taken.add(key)
    return FrameColumns(frame, description)


def build_result_frame(columns: Mapping[str, CsvColumn]) -> pd.DataFrame:
    """Return the columns of a CSV file as a DataFrame. An empty cell is a missing value."""
    return pd.DataFrame({name: _convert_column(column) for name, column in columns.items()})


def build_prediction_frame(columns: Mapping[str, CsvColumn], study: Study) -> pd.DataFrame:
    """Like `build_result_frame`, but classes that are booleans or numbers get that dtype."""
    frame = build_result_frame(columns)
    if study.target.casefold() in map(str.casefold, study.data.verbatim):
        return frame
    for name in CLASS_COLUMNS:
        if isinstance(column := columns.get(name), CodedColumn):
            frame[name] = _parse_classes(column.levels)[column.codes.astype(np.intp)]
    return frame


def _convert_column(column: CsvColumn) -> Any:
    if isinstance(column, CodedColumn):
        levels = pd.array([level or None for level in column.levels], "str")
        return levels.take(column.codes.astype(np.intp))
    if isinstance(column, np.ndarray):
        return column
    if any(isinstance(cell, str) for cell in column):
        return pd.Series([cell or None for cell in column], dtype="str")
    return pd.Series(column, dtype=float)


def _parse_classes(labels: Sequence[str]) -> np.ndarray:
    """Return `labels` as booleans or numbers if that loses no spelling, and otherwise as text."""
    if sorted(map(str.lower, labels)) == list(BOOLEAN_LABELS):
        return np.array([BOOLEAN_LABELS[label.lower()] for label in labels])
    for number_type in (int, float):
        with suppress(ValueError):
            values = list(map(number_type, labels))
            if [str(value).removesuffix(".0") for value in values] == list(labels):
                return np.array(values)
    return np.array(labels, object)
