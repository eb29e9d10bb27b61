"""Fit the outside estimators of stored models again, since models.json does not hold them."""

from collections.abc import Iterator

from fitstudy.errors import FitError
from fitstudy.external.estimator_kind import EstimatorPredictor
from fitstudy.models.ensemble import MemberModels
from fitstudy.models.fitting import fit_model
from fitstudy.models.model import FitResult, Model
from fitstudy.models.training_set import TrainingSet


def needs_refit(model: Model) -> bool:
    """Return whether `model` is an unfitted outside estimator, or has one as a member."""
    return any(_iterate_unfitted_models(model))


def refit_estimators(model: Model, training_set: TrainingSet) -> None:
    """Restore the estimators of the stored `model`, which was fitted to `training_set`.

    If a fit fails, the predictions of that model raise FitError.
    """
    for each in _iterate_unfitted_models(model):
        # The same fit is stored under a sweep's name, its best label and in ensembles.
        options = each.hyperparameters
        key = ("refit", options.model_dump_json())
        try:
            each.fit_result = training_set.compute_once(
                key, fit_model, training_set, options, each.preprocessor
            ).fit_result
        except FitError as error:
            each.fit_result = FitResult(EstimatorPredictor(None, f"The refit failed. {error}"))


def _iterate_unfitted_models(model: Model) -> Iterator[Model]:
    if isinstance(model.preprocessor, MemberModels):
        for member in model.preprocessor.models.values():
            yield from _iterate_unfitted_models(member)
    elif isinstance(model.predictor, EstimatorPredictor) and model.predictor.fitted is None:
        yield model
