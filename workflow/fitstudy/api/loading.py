"""`load_study_result`: the results that `fitstudy run` stored, as a `StudyResult`."""

import os
from pathlib import Path

import numpy as np

from fitstudy.api.result import StudyOutputs, StudyResult
from fitstudy.evaluation.serialization import load_predictions
from fitstudy.models.serialization import load_model_file
from fitstudy.paths import RESULTS, StudyPaths
from fitstudy.pipeline.provenance import require_fresh_evaluation
from fitstudy.stages.loading import load_context
from fitstudy.stages.report import load_view_model


def load_study_result(directory: str | os.PathLike[str], name: str) -> StudyResult:
    """Read the results of a study that `fitstudy run` has brought up to date. No file is written.

    Parameters
    ----------
    directory : str or path
        The work directory, which holds `studies/` and `results/`.
    name : str
        The name of the study: that of its file, without `.yaml`.

    Returns
    -------
    StudyResult

    Raises
    ------
    StudyError
        If the results are missing or stale: the study, its table, a result, or the version of
        fitstudy or of a library changed after the run.
    """
    directory = Path(directory).expanduser()
    study = require_fresh_evaluation(directory, name)
    paths = StudyPaths(directory / RESULTS / name)
    context = load_context(paths, study)
    return StudyResult(
        StudyOutputs(
            load_view_model(paths, study, context.table),
            context,
            np.load(paths.rows)[:, 0],
            list(load_predictions(paths.predictions)),
            load_model_file(paths.models),
        )
    )
