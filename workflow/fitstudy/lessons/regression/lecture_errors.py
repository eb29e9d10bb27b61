"""The stored scores of the regression studies, converted to the lecture's error measure."""

import math

from fitstudy.errors import StudyError
from fitstudy.evaluation.results import Evaluation, SplitName
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult

OBSERVED_STUDY, SIMULATED_STUDY = "species", "species_simulated"
_SPLITS: tuple[SplitName, ...] = ("train", "test")


def select_species_study(inputs: LessonInputs) -> str:
    """Return the name of the observed study if its data is fetched, else of the simulated one."""
    return OBSERVED_STUDY if OBSERVED_STUDY in inputs.studies else SIMULATED_STUDY


def compute_errors(evaluation: Evaluation, label: str) -> LessonResult:
    """Return the errors of the model `label` under the keys "train" and "test".

    "average_error" is the lecture's measure, √(Σ residual²) / row_count = RMSE / √row_count.
    """
    protocol = evaluation.protocol
    row_counts = (protocol.train_row_count, protocol.test_row_count)
    errors: LessonResult = {}
    for split, row_count in zip(_SPLITS, row_counts, strict=True):
        scores = evaluation.scores.get(label, {}).get(split, {})
        if "rmse" not in scores:
            raise StudyError(f"The model {label} has no {split} RMSE. See the page of its study.")
        errors[split] = {
            "average_error": scores["rmse"].value / math.sqrt(row_count),
            "rmse": scores["rmse"].value,
            "mae": scores["mae"].value,
            "row_count": row_count,
        }
    return errors


def list_candidates(evaluation: Evaluation, model_name: str, option: str) -> list[LessonResult]:
    """Return the candidates of a model that sweeps only `option`, sorted by that option.

    Each has the keys "label", `option`, "is_selected" (by cross-validation), "train", "test" and
    "cv". The last is {"rmse": value}, or None if the candidate was not cross-validated.
    """
    sweep = evaluation.sweeps.get(model_name)
    if sweep is None or any(list(options) != [option] for options in sweep.candidates.values()):
        raise StudyError(f"The model {model_name} must sweep {option} and no other option.")
    candidates = [
        {"label": label, "is_selected": label == sweep.tuning_result.label, **options}
        | compute_errors(evaluation, label)
        | {"cv": _get_cv_errors(evaluation, label)}
        for label, options in sweep.candidates.items()
    ]
    return sorted(candidates, key=lambda candidate: candidate[option])


def build_error_claims(prefix: str, errors: LessonResult) -> dict[str, float]:
    """Return the claims PREFIX.train and PREFIX.test for a result of `compute_errors`."""
    return {f"{prefix}.{split}": errors[split]["average_error"] for split in _SPLITS}


def _get_cv_errors(evaluation: Evaluation, label: str) -> dict[str, float] | None:
    estimate = evaluation.scores.get(label, {}).get("cv", {}).get("rmse")
    return None if estimate is None else {"rmse": estimate.value}
