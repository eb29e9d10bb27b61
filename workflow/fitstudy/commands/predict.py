"""`fitstudy predict`: write a fitted model's predictions for a table as CSV, and score them."""

import sys
from pathlib import Path
from typing import Any
lazy from zipfile import BadZipFile

import click
lazy import numpy as np

from fitstudy.commands.options import add_reading_options, parse_data_options
from fitstudy.errors import FitError
from fitstudy.paths import get_study_file, get_study_paths, parse_study_name
lazy from fitstudy.dataset import Table
lazy from fitstudy.external.resolution import resolve_stored_metric
lazy from fitstudy.models.model import Model
lazy from fitstudy.models.serialization import load_model_file
lazy from fitstudy.pipeline.provenance import require_fresh_models
lazy from fitstudy.prediction.columns import TablePredictor, list_notes
lazy from fitstudy.prediction.outcomes import Outcomes, read_outcomes
lazy from fitstudy.prediction.overlap import count_fitted_rows
lazy from fitstudy.prediction.scores import estimate_scores, format_scores
lazy from fitstudy.stages.refit import refit_stored_model
lazy from fitstudy.study.loader import load_study
lazy from fitstudy.study.positive_class import choose_positive_class, find_class
lazy from fitstudy.study.schema import Study
lazy from fitstudy.tables.csv_writer import write_csv
lazy from fitstudy.tables.new_rows import open_prediction_input
lazy from fitstudy.tables.serialization import load_table

BATCH_ROW_COUNT = 262_144


@click.command()
@click.argument("study_name", metavar="STUDY")
@click.argument("model_name", metavar="MODEL")
@click.argument("table")
@click.option(
    "--interval",
    "level",
    type=float,
    metavar="LEVEL",
    help="Add a regression's prediction interval with this coverage, such as 0.9.",
)
@add_reading_options
def predict(
    study_name: str, model_name: str, table: str, level: float | None, **options: Any
) -> None:
    """Write a fitted MODEL's predictions for the rows of TABLE to standard output, as CSV.

    The MODEL `best` is the one that cross-validation selected, refitted to all rows. The name of a
    swept model stands for the setting that was chosen. Columns are matched by name, and TABLE is
    read like the training file unless the options say otherwise. If TABLE has the target, the
    scores of the predictions are printed on standard error.
    """
    if level is not None and not 0 < level < 1:
        message = f"expected a number between 0 and 1, such as 0.9, got {level:g}."
        raise click.BadParameter(message, param_hint="--interval")
    overrides = parse_data_options(options)
    study_name = parse_study_name(study_name)
    models_path = require_fresh_models(study_name)
    study = load_study(get_study_file(study_name))
    model_file = load_model_file(models_path)
    if study.prediction_columns:
        study = resolve_stored_metric(study, model_file.models.values())
    predictor = TablePredictor(study, model_file, model_name, level)
    model, schema = predictor.model, predictor.schema
    with open_prediction_input(
        table, study.data, model.columns, schema, overrides, study.target
    ) as (reader, rows):
        outcomes = read_outcomes(reader, study, schema, model.classes)
    del reader  # it may hold the whole file
    if study.outside_models:
        refit_stored_model(study, model_name, model)
    for note in list_notes(rows):
        click.echo(note, err=True)
    scored_responses = []
    for index, batch in enumerate(predictor.predict_batches(rows, table, BATCH_ROW_COUNT)):
        write_csv(sys.stdout.buffer, batch.columns, header=index == 0)
        if outcomes is not None:
            is_scored = np.isin(batch.row_indices, outcomes.row_indices, kind="table")
            scored_responses.append(batch.responses[is_scored])
    if outcomes is not None:
        sys.stdout.flush()
        responses = np.concatenate(scored_responses)
        lines = _describe_scores(study, model_name, model, table, rows.table, responses, outcomes)
        click.echo("\n".join([*lines, *outcomes.notes]), err=True)


def _describe_scores(
    study: Study,
    model_name: str,
    model: Model,
    path: str,
    new_table: Table,
    responses: np.ndarray,
    outcomes: Outcomes,
) -> list[str]:
    """Return the lines on the scores of `responses`, which belong to `outcomes.row_indices`."""
    if not (scored_count := len(outcomes.row_indices)):
        return [f"No scores: the column '{study.target}' has no usable value."]
    training_table, train_indices = _load_training_rows(study)
    try:
        positive_index = _find_positive_index(study, model, training_table, train_indices)
        estimates = estimate_scores(study, model, responses, outcomes, positive_index)
    except FitError:
        return [f"No scores: they overflow float64. Check the values of '{study.target}'."]
    lines = [
        f"Scores of '{model_name}' against '{study.target}', on {scored_count:,} of "
        f"{len(new_table):,} rows:",
        format_scores(estimates, study, model),
    ]
    fitted_count = 0
    if training_table is not None:
        is_refitted = model_name not in study.labels
        fitted_indices = np.arange(len(training_table)) if is_refitted else train_indices
        fitted_count = count_fitted_rows(
            model, new_table, outcomes, training_table, study.target, fitted_indices
        )
    advice = f"so they are optimistic. {get_study_paths(study.name).page} has held-out scores."
    if fitted_count:
        lines.append(f"Warning: these scores include {fitted_count:,} training rows, {advice}")
    elif Path(path).resolve() == Path(study.data.path).resolve():
        lines.append(f"Warning: these scores include the training rows, {advice}")
    return lines


def _load_training_rows(study: Study) -> tuple[Table | None, np.ndarray]:
    """Return the stored table and its training rows. A model stays usable without these files."""
    paths = get_study_paths(study.name)
    try:
        with np.load(paths.split) as split:
            return load_table(paths.table, paths.table_metadata), split["train"]
    except OSError, ValueError, EOFError, KeyError, BadZipFile:
        return None, np.empty(0, np.int64)


def _find_positive_index(
    study: Study, model: Model, training_table: Table | None, train_indices: np.ndarray
) -> int:
    """Return the index in `model.classes` of the class that the report treats as positive."""
    if len(model.classes) != 2:
        return 1
    if model.decision_threshold is not None:
        return model.decision_threshold.class_index
    if study.positive and (index := find_class(model.classes, study.positive)) is not None:
        return index
    row_counts = [0, 0]
    if training_table is not None:
        levels = training_table.get_column(study.target).levels or ()
        codes = training_table[study.target][train_indices]
        row_counts = [int((codes == levels.index(name)).sum()) for name in model.classes]
    return choose_positive_class(model.classes, row_counts)
