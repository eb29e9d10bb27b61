"""The errors of the full model by penalty strength, and the effect of penalizing the intercept."""

import math

import numpy as np

from fitstudy.lessons.common.array_models import (
    compute_linear_coefficients,
    fit_arrays,
    predict_arrays,
)
from fitstudy.lessons.common.study_data import extract_arrays
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.lecture_errors import (
    SIMULATED_STUDY,
    build_error_claims,
    list_candidates,
    select_species_study,
)
from fitstudy.lessons.serialization import LessonResult

_TARGET_SHIFTS = (0.0, 1_000.0, 10_000.0)
_SHIFT_STRENGTH = 10.0


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the errors at each λ, the fits to shifted targets and the claims ridge.*."""
    study_name = select_species_study(inputs)
    is_simulated = study_name == SIMULATED_STUDY
    candidates = list_candidates(inputs.load_evaluation(study_name), "ridge", "l2")
    claims: dict[str, float] = {}
    for candidate in candidates:
        candidate["strength"] = math.sqrt(candidate["l2"])  # the lecture's λ, with l2 = λ²
        if not is_simulated:
            claims |= build_error_claims(f"ridge.lambda{candidate['strength']:g}", candidate)
    selected = next((item for item in candidates if item["is_selected"] and item["cv"]), None)
    x, y = extract_arrays(inputs.load_context(study_name), ["cp"], "cp_new").train
    return {
        "study_name": study_name,
        "is_simulated": is_simulated,
        "candidates": candidates,
        "selected": selected,
        "shifts": [
            {
                "shift": shift,
                "unpenalized": _fit_line(x, y + shift, penalize_intercept=False),
                "penalized": _fit_line(x, y + shift, penalize_intercept=True),
            }
            for shift in _TARGET_SHIFTS
        ],
        "shift_strength": _SHIFT_STRENGTH,
        "claims": claims,
    }


def _fit_line(x: np.ndarray, y: np.ndarray, *, penalize_intercept: bool) -> LessonResult:
    """Return the slope and the training RMSE of a ridge fit with λ = `_SHIFT_STRENGTH`."""
    if penalize_intercept:  # models never penalize their intercept, so add it as a feature
        x = np.column_stack([np.ones(len(x)), x])
    l2 = _SHIFT_STRENGTH * _SHIFT_STRENGTH
    model = fit_arrays(x, y, "linear", l2=l2, standardize=False, intercept=not penalize_intercept)
    residuals = y - predict_arrays(model, x)[:, 0]
    return {
        "slope": compute_linear_coefficients(model)[1],
        "rmse": math.sqrt(np.square(residuals).mean()),
    }
