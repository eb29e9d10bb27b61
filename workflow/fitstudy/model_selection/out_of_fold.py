"""Predictions for training rows by models that were fitted without them."""

import numpy as np

from fitstudy.metrics.predictions import Predictions
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.models.model import Model


def get_out_of_fold_predictions(
    plan: ResamplingPlan, score_table: ScoreTable, label: str, model: Model
) -> Predictions | None:
    """Return the stored predictions of the candidate `label`, whose final fit is `model`.

    Rows of folds in which the fit failed are omitted. The result is None if no row remains.
    """
    response = score_table.out_of_fold[
        plan.context.label_indices[label], plan.get_out_of_fold_slice(0)
    ]
    is_predicted = ~np.isnan(response[:, 0])
    if not is_predicted.any():
        return None
    row_indices = plan.out_of_fold_indices[is_predicted]
    return plan.context.build_predictions(
        response[is_predicted], row_indices, model.is_probabilistic
    )
