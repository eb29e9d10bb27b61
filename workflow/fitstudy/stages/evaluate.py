"""Score and compare the fitted models."""

from fitstudy.evaluation.evaluator import Evaluator
from fitstudy.evaluation.serialization import (
    load_fit_summaries,
    load_score_table,
    save_predictions,
    save_record,
)
from fitstudy.models.serialization import load_models
from fitstudy.stages import StageFiles
from fitstudy.stages.loading import load_context, refit_models
from fitstudy.study.schema import Study


def run_stage(inputs: StageFiles, outputs: StageFiles, study: Study) -> None:
    context, models = load_context(inputs, study), load_models(inputs.models)
    refit_models({label: models[label] for label in study.labels if label in models}, context)
    evaluator = Evaluator(
        context, load_score_table(inputs.score_tables), load_fit_summaries(inputs.fits), models
    )
    save_predictions(outputs.predictions, evaluator.evaluate_models())
    save_record(outputs.evaluation, evaluator.summarize_study())
