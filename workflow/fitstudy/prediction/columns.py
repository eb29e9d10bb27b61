"""The output columns of `fitstudy predict`, computed in memory."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from fitstudy.errors import FitError, NumericOverflowError, StudyError, format_suggestion
from fitstudy.models.model import Model
from fitstudy.models.serialization import ModelFile
from fitstudy.paths import get_study_paths
from fitstudy.study.schema import BEST_MODEL, Study
from fitstudy.tables.csv_writer import CodedColumn, CsvColumn
from fitstudy.tables.new_rows import PredictionInput, build_prediction_input
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.schema import TableSchema

MAX_WARNINGS_PER_ROW = 5
FIRST_RELEASE_HINT = "fitstudy 0.1.0 did not store. Refit the models with `fitstudy run`."


class PredictionBatch(NamedTuple):
    """The predictions for consecutive rows."""

    row_indices: np.ndarray
    responses: np.ndarray  # the result of `Model.predict_response`
    columns: dict[str, CsvColumn]


def predict_table(
    reader: TableReader,
    study: Study,
    model_file: ModelFile,
    model_name: str,
    level: float | None = None,
) -> tuple[dict[str, CsvColumn], list[str]]:
    """Return the output columns for all rows of `reader`, and the notes on reading them.

    `TablePredictor` describes the other parameters.
    """
    predictor = TablePredictor(study, model_file, model_name, level)
    rows = build_prediction_input(reader, predictor.model.columns, predictor.schema)
    [batch] = predictor.predict_batches(rows, reader.description, len(rows.table))
    return batch.columns, list_notes(rows)


def list_notes(rows: PredictionInput) -> list[str]:
    """Return the notes of `rows`, and the number of rows that the column `warning` flags."""
    if not rows.row_warnings:
        return rows.notes
    flagged_count = np.count_nonzero(np.any(list(rows.row_warnings.values()), axis=0))
    note = f"The column 'warning' flags {flagged_count:,} of {len(rows.table):,} rows."
    return [*rows.notes, note]


class TablePredictor:
    """One stored model of `study`. The constructor raises StudyError for invalid arguments.

    Parameters
    ----------
    study : Study
    model_file : ModelFile
    model_name : str
        A key of `model_file.models`.
    level : float, optional
        The coverage of a regression's prediction interval, between 0 and 1.

    Attributes
    ----------
    model : Model
    schema : TableSchema or None
        That of the training table. Release 0.1.0 stored none.
    """

    def __init__(
        self, study: Study, model_file: ModelFile, model_name: str, level: float | None = None
    ) -> None:
        self._id_name = study.data.id or ""
        self.model = _select_model(study, model_file, model_name)
        self.schema = _parse_schema(study, model_file, self.model)
        self._half_width = None if level is None else self._get_half_width(level)

    def predict_batches(
        self, rows: PredictionInput, source: str, batch_size: int
    ) -> Iterator[PredictionBatch]:
        """Yield the predictions for `batch_size` rows at a time. `source` names them in errors."""
        row_count = len(rows.table)
        warnings = _combine_row_warnings(rows.row_warnings, row_count)
        for start in range(0, row_count, batch_size):
            row_indices = np.arange(start, min(start + batch_size, row_count))
            responses = self._predict_responses(rows, row_indices, source)
            columns = self._build_columns(responses)
            if rows.row_warnings:
                columns["warning"] = CodedColumn(warnings.levels, warnings.codes[row_indices])
            keys: dict[str, CsvColumn] = {"row": row_indices + 1}
            if rows.identifiers is not None:
                id_name = self._id_name
                while id_name in keys | columns:
                    id_name += "_"
                keys[id_name] = rows.identifiers.slice(start, len(row_indices)).to_pylist()
            yield PredictionBatch(row_indices, responses, keys | columns)

    def _predict_responses(
        self, rows: PredictionInput, row_indices: np.ndarray, source: str
    ) -> np.ndarray:
        """Return `model.predict_response`. On overflow, bisect `row_indices` to report the row."""
        try:
            return self.model.predict_response(rows.table, row_indices)
        except NumericOverflowError:
            if len(row_indices) > 1:
                for half in np.array_split(row_indices, 2):
                    self._predict_responses(rows, half, source)
            raise StudyError(
                f"{source}, row {row_indices[0] + 1}: the prediction overflows float64. "
                "Check the row's values."
            ) from None
        except (FitError, StudyError) as error:  # of an outside estimator, or a required column
            raise StudyError(f"{source}: {error}") from None

    def _build_columns(self, responses: np.ndarray) -> dict[str, CsvColumn]:
        model, half_width = self.model, self._half_width
        if not model.classes:
            values = responses[:, 0]
            if half_width is None:
                return {"prediction": values}
            return {"prediction": values, "low": values - half_width, "high": values + half_width}
        threshold = model.decision_threshold
        indices = threshold.classify_rows(responses) if threshold else responses.argmax(axis=1)
        columns: dict[str, CsvColumn] = {"prediction": CodedColumn(model.classes, indices)}
        if model.is_probabilistic:
            columns |= {f"p_{name}": responses[:, k] for k, name in enumerate(model.classes)}
        return columns

    def _get_half_width(self, level: float) -> float:
        if self.model.classes:
            raise StudyError("--interval applies to regression, and this model is a classifier.")
        if (quantiles := self.model.error_quantiles) is None:
            if self.schema is None:
                raise StudyError(f"--interval needs out-of-fold errors, which {FIRST_RELEASE_HINT}")
            raise StudyError(
                "--interval needs out-of-fold errors, and this model has none. Name a model that "
                "has a cross-validation score in the report."
            )
        if (half_width := quantiles.get_half_width(level)) is None:
            max_level = math.floor(quantiles.levels[-1] * 10**6) / 10**6
            raise StudyError(
                f"--interval {level} needs more training rows. The highest level for this model "
                f"is {max_level}."
            )
        return half_width


def _select_model(study: Study, model_file: ModelFile, model_name: str) -> Model:
    if model_name in model_file.models:
        return model_file.models[model_name]
    page = get_study_paths(study.name).page
    if model_name in study.labels:
        raise StudyError(f"'{model_name}' could not be fitted. {page} says why.")
    if model_name == BEST_MODEL and model_file.schema is None:
        raise StudyError(f"'{BEST_MODEL}' is the selected model, which {FIRST_RELEASE_HINT}")
    if model_name == BEST_MODEL:
        raise StudyError(
            f"The selected model could not be refitted to all rows. Give its name, which is "
            f"in {page}, to use its fit to the training rows."
        )
    suggestion = format_suggestion(model_name, model_file.models)
    raise StudyError(f"{study.name} has no model '{model_name}'. {suggestion}")


def _parse_schema(study: Study, model_file: ModelFile, model: Model) -> TableSchema | None:
    if model_file.schema is None:
        return None
    with suppress(ValidationError):
        schema = TableSchema.model_validate(model_file.schema)
        if all(column.name in schema.columns_by_name for column in model.columns):
            return schema
    path = get_study_paths(study.name).models
    raise StudyError(f"{path}: the schema is damaged. Delete the file and run the study.")


def _combine_row_warnings(row_warnings: dict[str, np.ndarray], row_count: int) -> CodedColumn:
    """Return each row's first messages joined into one text. Code 0 is the empty text."""
    texts, (codes, counts) = [""], np.zeros((2, row_count), np.int64)
    for message, is_applicable in row_warnings.items():
        is_flagged = is_applicable & (counts < MAX_WARNINGS_PER_ROW)
        counts += is_flagged
        previous_codes, inverse = np.unique(codes[is_flagged], return_inverse=True)
        codes[is_flagged] = len(texts) + inverse
        texts += [f"{texts[code]}; {message}" if code else message for code in previous_codes]
    return CodedColumn(texts, codes)
