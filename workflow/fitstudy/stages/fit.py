"""Fit every candidate to all training rows, and select one of each sweep by its fold scores."""

from fitstudy.atomic_io import read_json
from fitstudy.evaluation.final_fits import fit_final_models
from fitstudy.evaluation.serialization import load_score_table, save_record
from fitstudy.models.serialization import save_models
from fitstudy.stages import StageFiles
from fitstudy.stages.loading import load_context
from fitstudy.study.schema import Study
from fitstudy.tables.serialization import load_schema_json


def run_stage(inputs: StageFiles, outputs: StageFiles, study: Study) -> None:
    models, summaries = fit_final_models(
        load_context(inputs, study),
        load_score_table(inputs.score_tables),
        read_json(inputs.expansions),
    )
    save_models(outputs.models, models, schema=load_schema_json(inputs.table_metadata))
    save_record(outputs.fits, summaries)
