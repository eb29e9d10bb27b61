"""Reading the inputs that the stages from `expand` to `evaluate` share."""

import numpy as np

from fitstudy.evaluation.serialization import load_split
from fitstudy.model_selection.context import StudyContext
from fitstudy.models.model import Model
from fitstudy.models.training_set import TrainingSet
from fitstudy.stages import StageFiles
from fitstudy.study.schema import BEST_MODEL, Study
from fitstudy.tables.serialization import load_report, load_table
lazy from fitstudy.external.refit import needs_refit, refit_estimators


def load_context(inputs: StageFiles, study: Study) -> StudyContext:
    """Return `study` with the table and the split in `inputs`."""
    table = load_table(inputs.table, inputs.table_metadata)
    feature_names = load_report(inputs.table_metadata).features
    return StudyContext(study, table, feature_names, load_split(inputs.split))


def refit_models(models: dict[str, Model], context: StudyContext) -> None:
    """Restore the outside estimators of `models`, some entries of the study's models.json."""
    if not context.study.outside_models:
        return
    training_set = TrainingSet(context.dataset, context.train_indices)
    for label, model in models.items():
        if label == BEST_MODEL and label not in context.study.models and needs_refit(model):
            all_indices = np.union1d(context.train_indices, context.test_indices)
            refit_estimators(model, TrainingSet(context.dataset, all_indices))
        else:
            refit_estimators(model, training_set)
