"""Write the page, figures, tables and summary of one study."""

import numpy as np

from fitstudy.dataset import Table
from fitstudy.evaluation.serialization import (
    load_evaluation,
    load_fit_summaries,
    load_predictions,
    save_record,
)
from fitstudy.report.study import result_tables
from fitstudy.report.study.csv_export import write_table_csv, write_tables_csv
from fitstudy.report.study.page import write_study_page
from fitstudy.report.study.prediction_tables import generate_prediction_tables, get_identifiers
from fitstudy.report.study.summary import build_summary
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.stages import StageFiles
from fitstudy.study.schema import Study
from fitstudy.tables.serialization import load_report, load_table


def run_stage(inputs: StageFiles, outputs: StageFiles, study: Study) -> None:
    table = load_table(inputs.table, inputs.table_metadata)
    view_model = load_view_model(inputs, study, table)
    save_record(outputs.summary, build_summary(view_model))
    write_table_csv(outputs.metrics_csv, result_tables.build_metrics_table(view_model))
    write_table_csv(outputs.comparisons_csv, result_tables.build_comparisons_table(view_model))
    write_table_csv(outputs.importance_csv, result_tables.build_importance_table(view_model))
    write_table_csv(outputs.coefficients_csv, result_tables.build_coefficients_table(view_model))
    prediction_tables = generate_prediction_tables(
        load_predictions(inputs.predictions),
        view_model.evaluation.classes,
        np.load(inputs.rows, mmap_mode="r")[:, 0],
        get_identifiers(table, study.data.id),
    )
    write_tables_csv(outputs.predictions_csv, prediction_tables)
    write_study_page(outputs.page, view_model)


def load_view_model(inputs: StageFiles, study: Study, table: Table) -> StudyViewModel:
    """Return the results of `study` in `inputs`, which were computed from `table`."""
    return StudyViewModel(
        study,
        load_evaluation(inputs.evaluation),
        load_fit_summaries(inputs.fits),
        load_report(inputs.table_metadata),
        table.columns,
    )
