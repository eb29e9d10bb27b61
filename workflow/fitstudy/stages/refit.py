"""Refit the outside estimators of a stored model, for a command that predicts with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fitstudy.external.refit import needs_refit
from fitstudy.models.model import Model
from fitstudy.paths import get_study_paths
from fitstudy.pipeline.provenance import require_training_data
from fitstudy.study.schema import Study
lazy from fitstudy.stages.loading import load_context, refit_models


def refit_stored_model(study: Study, label: str, model: Model) -> None:
    """Make `model`, the entry `label` of the study's models.json, ready to predict.

    Raise StudyError if the stored table or a library is not the one that it was fitted with.
    """
    if not needs_refit(model):
        return
    require_training_data(study, label)
    with _redirect_native_output():
        refit_models({label: model}, load_context(get_study_paths(study.name), study))


@contextmanager
def _redirect_native_output() -> Iterator[None]:
    """Send what compiled libraries print to standard error, away from the CSV output."""
    original_descriptor = os.dup(1)
    try:
        os.dup2(2, 1)
        yield
    finally:
        os.dup2(original_descriptor, 1)
        os.close(original_descriptor)
