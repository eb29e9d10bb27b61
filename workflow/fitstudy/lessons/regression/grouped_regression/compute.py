"""One line, a line per species and the full model, from the results of the species study."""

import math

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.lecture_errors import (
    SIMULATED_STUDY,
    build_error_claims,
    compute_errors,
    select_species_study,
)
from fitstudy.lessons.serialization import LessonResult
from fitstudy.model_selection.context import StudyContext
from fitstudy.models.model import Model

_MODEL_NAMES = ("line", "per_species", "full")


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the errors of the three models, the line of each species and the claims species.*."""
    study_name = select_species_study(inputs)
    is_simulated = study_name == SIMULATED_STUDY
    evaluation, fits = inputs.load_evaluation(study_name), inputs.load_fit_summaries(study_name)
    if not fits.keys() >= set(_MODEL_NAMES):
        raise StudyError(
            f"The models line, per_species and full of {study_name} must not be swept."
        )
    models = {
        name: compute_errors(evaluation, name) | {"term_count": fits[name].term_count}
        for name in _MODEL_NAMES
    }
    per_species_model = inputs.load_models(study_name)["per_species"]
    return {
        "study_name": study_name,
        "is_simulated": is_simulated,
        "models": models,
        "species": _compute_species_lines(inputs.load_context(study_name), per_species_model),
        "claims": {} if is_simulated else build_error_claims("species", models["per_species"]),
    }


def _compute_species_lines(context: StudyContext, model: Model) -> list[LessonResult]:
    """Return the training rows of each species sorted by CP, with the predictions of `model`."""
    table, train_indices = context.table, context.train_indices
    column_names = [column.name for column in model.columns]
    if column_names != ["species", "cp"] or "cp_new" not in table.column_indices:
        raise StudyError("The model per_species must predict cp_new from cp, by species.")
    train_indices = train_indices[~np.isnan(table["cp"][train_indices])]
    train_indices = train_indices[np.argsort(table["cp"][train_indices], kind="stable")]
    lines = []
    for code, name in enumerate(table.get_column("species").levels or ()):
        row_indices = train_indices[table["species"][train_indices] == code]
        if not len(row_indices):
            continue
        evolved_cp = table["cp_new"][row_indices]
        fitted = model.predict_response(table, row_indices)[:, 0]
        residuals = evolved_cp - fitted
        lines.append(
            {
                "name": name,
                "cp": table["cp"][row_indices],
                "evolved_cp": evolved_cp,
                "fitted": fitted,
                "residuals": residuals,
                "rmse": math.sqrt(np.square(residuals).mean()),
            }
        )
    return lines
