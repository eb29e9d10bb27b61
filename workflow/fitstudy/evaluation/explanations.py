"""Choose the models and features whose importance and partial dependence are reported."""

from contextlib import suppress
from functools import partial

from fitstudy.errors import FitError
from fitstudy.evaluation.importance import MAX_FEATURES, HeldOutFit, compute_importance
from fitstudy.evaluation.partial_dependence import compute_partial_dependence
from fitstudy.evaluation.results import FeatureImportance, PartialDependence
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.stacking import refit_model
from fitstudy.model_selection.workers import WorkerTask, run_in_workers
from fitstudy.models.model import Model
from fitstudy.models.training_set import TrainingSet
from fitstudy.progress import announce_steps

MAX_EXPLAINED_MODELS = 5
MAX_EXPLAINED_FEATURES = 4
MIN_HELD_OUT_ROWS = 5_000  # without test rows, folds are refitted until they have this many
_FEATURE_SECONDS = 0.01  # roughly, for the permutations of one feature and its interval


def explain_models(
    plan: ResamplingPlan, ranking: list[str], models: dict[str, Model]
) -> dict[str, list[FeatureImportance]]:
    """Return the permutation importance for the first models of `ranking` that read a column."""
    names = [name for name in ranking if name in models and models[name].columns]
    tasks = []
    for name in names[:MAX_EXPLAINED_MODELS]:
        feature_count = min(len(models[name].columns), MAX_FEATURES)
        explain_model = partial(_explain_model, plan, models[name])
        tasks.append(WorkerTask(explain_model, feature_count, _FEATURE_SECONDS * feature_count))
    announce_steps(task.step_count for task in tasks)
    results = zip(list(run_in_workers(plan.context, tasks)), names, strict=False)
    return {name: features for features, name in results if features}


def _explain_model(plan: ResamplingPlan, model: Model) -> list[FeatureImportance]:
    with suppress(FitError):  # a fold cannot be fitted, or permuted rows overflow
        if fits := _list_held_out_fits(plan, model):
            return compute_importance(plan.context, fits)
    return []


def explain_features(
    context: StudyContext, model: Model, importance: list[FeatureImportance]
) -> list[PartialDependence]:
    """Return the partial dependence of `model` on the first features of `importance`."""
    curves = []
    for feature in importance[:MAX_EXPLAINED_FEATURES]:
        if feature.estimate.value > 0:
            with suppress(FitError):  # predictions overflow on the grid
                curves.append(compute_partial_dependence(context, model, feature.feature))
    return curves


def _list_held_out_fits(plan: ResamplingPlan, model: Model) -> list[HeldOutFit]:
    context = plan.context
    if len(context.test_indices):
        return [HeldOutFit(model, context.test_indices)]
    fits: list[HeldOutFit] = []
    for fold in plan.splitter.folds:
        train_indices, validation_indices = plan.splitter.get_split_indices(fold)
        training_set = TrainingSet(context.dataset, train_indices)
        fits.append(HeldOutFit(refit_model(training_set, model), validation_indices))
        if sum(len(fit.row_indices) for fit in fits) >= MIN_HELD_OUT_ROWS:
            break
    return fits
