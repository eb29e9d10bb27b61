"""`run_study`: the stages of the workflow, from a DataFrame and without files."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fitstudy.api.frame_study import FrameStudy, define_study
from fitstudy.api.frames import require_frame
from fitstudy.api.messages import adapt_errors
from fitstudy.api.progress import print_status, show_progress
from fitstudy.api.result import StudyOutputs, StudyResult
from fitstudy.dataset import Table
from fitstudy.evaluation.compilation import compile_kernels
from fitstudy.evaluation.evaluator import Evaluator
from fitstudy.evaluation.final_fits import fit_final_models, fit_preprocessors
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.cross_validation import run_resampling
from fitstudy.model_selection.train_test_split import split_train_test
from fitstudy.models.serialization import ModelFile
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy_kernels.runtime.state import get_thread_count


def run_study(
    frame: pd.DataFrame, target: str | int, *, progress: bool = True, **keys: Any
) -> StudyResult:
    """Compare models that predict a column of a DataFrame. No file is written.

    Parameters
    ----------
    frame : pandas.DataFrame
        One row per observation. It is copied, and not modified.
    target : str or int
        The label of the column to predict.
    progress : bool, default=True
        Whether to show a progress bar on a terminal and in a notebook. Elsewhere there is none.
    **keys
        Any other key of a study file, such as `features`, `split`, `cv`, `metric` or `models`. A
        value of `models` can also be a scikit-learn estimator, and `split["test_path"]` is a
        DataFrame. Without `models`, the keys that are not given are chosen as by `fitstudy new`.

    Returns
    -------
    StudyResult

    Raises
    ------
    StudyError
        If a key or a column is invalid. It is a ValueError.

    Examples
    --------
    >>> result = run_study(frame, target="price", split={"group": "shop"})
    >>> result.predict(new_frame, interval=0.9)
    """
    with adapt_errors():
        source = define_study(require_frame("frame", frame), {"target": target, **keys})
        return StudyResult(_compute_outputs(source, progress), source)


def _compute_outputs(source: FrameStudy, progress: bool) -> StudyOutputs:
    study, dataset = source.study, source.load_dataset()
    table, report = Table(tuple(dataset.columns), np.column_stack(dataset.values)), dataset.report
    dataset.values.clear()  # to release their memory
    compile_kernels([study], get_thread_count(), partial(print_status, is_enabled=progress))
    split = split_train_test(study, table, report.features, dataset.is_test)
    context = StudyContext(study, table, report.features, split)
    preprocessors = fit_preprocessors(context)
    with show_progress("resample", "fits", progress):
        score_table = run_resampling(context)
    with show_progress("fit", "fits", progress):
        models, summaries = fit_final_models(context, score_table, preprocessors)
    with show_progress("evaluate", "steps", progress):
        evaluator = Evaluator(context, score_table, summaries, models)
        predictions = list(evaluator.evaluate_models())
        evaluation = evaluator.summarize_study()
    context.dataset.cache.clear()  # to release the memory that only fits need
    report = report._replace(notes=(*source.notes, *report.notes))
    view_model = StudyViewModel(study, evaluation, summaries, report, table.columns)
    model_file = ModelFile(models, dataset.schema.model_dump(mode="json"))
    return StudyOutputs(view_model, context, dataset.row_numbers, predictions, model_file)
